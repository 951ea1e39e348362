"""Prefect's own server, behind a gate."""

import os

import uvicorn
from prefect.server.api.server import create_app
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import Message, Receive, Scope, Send

from farlane.annotation_tools.access import Address, Gate
from farlane.flows.control import LOGIN_VARIABLE

PAGE_POLICY = "connect-src 'self'; frame-ancestors 'none'"
"""Prefect's page can report to no other host, and no other page can frame it."""


class PrefectGate(Gate):
    """Without a login, any web page that the user opens could otherwise start runs, and so run code.

    A login does the same job, since the browser never adds it by itself, and leaves room for a proxy's host name.
    """

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = PAGE_POLICY
            await send(message)

        guarded = scope["type"] != "lifespan" and not os.environ.get(LOGIN_VARIABLE)
        refusal = self.refusal(Headers(scope=scope)) if guarded else None
        answer = JSONResponse({"message": refusal[1]}, refusal[0]) if refusal else self.app
        await answer(scope, receive, send_with_policy)


def serve(host: str, port: int) -> None:
    gated = PrefectGate(create_app(final=True), Address(host, port))
    uvicorn.run(gated, host=host, port=port, log_level="warning", timeout_keep_alive=75, timeout_graceful_shutdown=2)
