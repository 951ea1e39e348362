"""One video to candidate tracklets. `candidates.py` walks through the stages in order."""
