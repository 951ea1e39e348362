"""The review server: the page, and its API behind the access checks."""

from hashlib import sha256
from pathlib import Path

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError

from farlane.annotation_tools.access import Address, Gate, PageRules
from farlane.annotation_tools.footage import Footage
from farlane.annotation_tools.refusals import Refusal
from farlane.annotation_tools.routes import clips, maps, proposals, session, team, tracks
from farlane.annotation_tools.routes.context import StartExport, Station, identify
from farlane.storage.database import DatabaseError
from farlane.storage.errors import FarlaneError
from farlane.storage.wording import explained
from farlane.storage.workspace import Workspace

LOOPBACK = Address()


def create_app(workspace: Workspace, *, start_export: StartExport, address: Address = LOOPBACK) -> FastAPI:
    address.check(workspace)
    app = FastAPI(title="Farlane review", openapi_url=None)
    workspace_id = sha256(bytes(workspace.folder)).hexdigest()[:12]
    app.state.station = Station(workspace, address, start_export, Footage(workspace), workspace_id)
    app.add_middleware(PageRules)
    app.add_middleware(Gate, address=address)
    for error in (FarlaneError, OSError, RequestValidationError, ValidationError):
        app.add_exception_handler(error, _explain)
    app.include_router(session.router, prefix="/api")
    for part in (tracks, clips, proposals, maps, team):
        app.include_router(part.router, prefix="/api", dependencies=[Depends(identify)])
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app


async def _explain(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError | ValidationError):
        problem = error.errors()[0]
        return JSONResponse({"message": f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"}, 422)
    if isinstance(error, DatabaseError | OSError):
        return JSONResponse({"message": explained(error)}, 503)
    return JSONResponse({"message": str(error)}, error.status if isinstance(error, Refusal) else 400)
