"""Signing in and out."""

from typing import Annotated

from fastapi import APIRouter, Body, Request, Response

from farlane.annotation_tools.people import owner_of
from farlane.annotation_tools.refusals import NotSignedIn
from farlane.annotation_tools.routes.context import Here, identify
from farlane.annotation_tools.views import Json

SIGNED_IN_S = 30 * 24 * 3600

router = APIRouter()


@router.get("/session")
def session(request: Request, station: Here) -> Json:
    try:
        person = identify(request, station)
    except NotSignedIn:
        return {"name": None}
    signed_in = station.cookie in request.cookies
    return {"name": person.name, "lead": person.lead, "signed_in": signed_in, "workspace": station.workspace_id}


@router.post("/session")
def sign_in(key: Annotated[str, Body(embed=True, max_length=200)], station: Here, response: Response) -> Json:
    with station.workspace.reading() as db:
        person = owner_of(db, key)
    if person is None:
        raise NotSignedIn("That key is not known, or has been revoked.")
    secure = station.address.url.startswith("https")
    response.set_cookie(station.cookie, key.strip(), SIGNED_IN_S, httponly=True, secure=secure, samesite="strict")
    return {"name": person.name}


@router.delete("/session")
def sign_out(station: Here, response: Response) -> Json:
    response.delete_cookie(station.cookie)
    return {}
