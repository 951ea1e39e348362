"""Progress for everybody, and the lead's page."""

from collections import Counter

from fastapi import APIRouter

from farlane.annotation_tools import team
from farlane.annotation_tools.cross_checks import Policy, read_policy, set_policy
from farlane.annotation_tools.routes.context import Here, Who
from farlane.annotation_tools.views import Json

router = APIRouter()


@router.get("/scenes")
def read_scenes(station: Here) -> list[Json]:
    with station.workspace.reading() as db:
        return team.list_scenes(db)


@router.get("/progress")
def read_progress(station: Here) -> dict[int, Counter[str]]:
    with station.workspace.reading() as db:
        return team.states_by_clip(db)


@router.get("/team")
def read_team(station: Here, person: Who) -> Json:
    person.must_lead("see the team's figures")
    with station.workspace.reading() as db:
        return team.team_report(db) | {"policy": read_policy(db)}


@router.put("/policy")
def change_policy(policy: Policy, station: Here, person: Who) -> Policy:
    person.must_lead("set the share of cross-checks")
    with station.workspace.writing() as db:
        set_policy(db, person.name, policy)
    return policy


@router.post("/exports")
def start_export(station: Here, person: Who) -> Json:
    person.must_lead("start an export")
    return {"message": station.start_export()}
