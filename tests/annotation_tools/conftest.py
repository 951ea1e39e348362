from support.browser import chromium, visit
from support.reviewing import recording
from support.team import any_workspace, team, team_workspace

__all__ = ["any_workspace", "chromium", "recording", "team", "team_workspace", "visit"]
