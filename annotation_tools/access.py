"""Where the review server may listen, and which requests it lets in."""

from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from farlane.annotation_tools.people import list_users
from farlane.storage.errors import FarlaneError
from farlane.storage.workspace import Workspace

LOOPBACK_NAMES = {"localhost", "127.0.0.1", "::1"}
LARGEST_BODY_BYTES = 8_000_000
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Address:
    host: str = "127.0.0.1"
    port: int = 8765
    name: str | None = None
    """The host name that people type, where it is not `host`."""
    certificate: Path | None = None
    key: Path | None = None
    tls_proxy: str | None = None
    """The https:// URL of a proxy that ends TLS in front of this server."""

    @property
    def loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    @property
    def shared(self) -> bool:
        """Whether other machines can reach the page."""
        return not self.loopback or self.tls_proxy is not None or self.name not in {None, *LOOPBACK_NAMES}

    @property
    def url(self) -> str:
        name = self.name or self.host
        own = f"{'https' if self.certificate else 'http'}://{f'[{name}]' if ':' in name else name}:{self.port}"
        return (self.tls_proxy or own).rstrip("/")

    def check(self, workspace: Workspace) -> None:
        """Refuses an address at which the workspace would be open to others, or its logins readable on the way."""
        proxy = urlsplit(self.tls_proxy or "")
        if self.tls_proxy is not None and not (proxy.scheme == "https" and proxy.hostname and proxy.path in "/"):
            raise FarlaneError("--tls-proxy takes the proxy's own address, such as https://review.example.org.")
        if not self.shared:
            return
        with workspace.reading() as db:
            if not any(user.key_sha256 for user in list_users(db)):
                raise FarlaneError("Serving other machines needs logins. Add one with `farlane user add NAME --lead`.")
        if not (self.certificate or self.tls_proxy):
            raise FarlaneError("Serving other machines needs TLS: give --certificate and --key, or --tls-proxy URL.")
        if self.host in ("0.0.0.0", "::", "") and not (self.name or self.tls_proxy):
            raise FarlaneError("Give --name, the host name that people will type. Requests for others are refused.")


class Gate:
    """Turns away requests with a foreign Host or Origin, which another site's page could have made."""

    def __init__(self, app: ASGIApp, address: Address) -> None:
        self.app = app
        self.address = address
        names = {urlsplit(address.url).hostname, address.host.lower()}
        self.names = names | (LOOPBACK_NAMES if address.loopback else set())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self.app
        if scope["type"] != "lifespan" and (refusal := self.refusal(Headers(scope=scope))):
            answer = JSONResponse({"message": refusal[1]}, refusal[0])
        await answer(scope, receive, send)

    def refusal(self, headers: Headers) -> tuple[int, str] | None:
        host = headers.get("host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if name not in self.names:
            return 403, "This server does not answer to that host name."
        own_origin = f"{'https' if self.address.certificate else 'http'}://{host}"
        proxy_origin = self.address.url.lower().removesuffix(":443") if self.address.tls_proxy else own_origin
        if headers.get("origin", own_origin) not in (own_origin, proxy_origin):
            return 403, "Requests from other sites are refused."
        return None


class PageRules:
    """Refuses a request that is too large before reading it, and keeps replies out of other sites' pages."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_PAGE_HEADERS)
            await send(message)

        answer, headers = self.app, Headers(raw=scope.get("headers", []))
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > LARGEST_BODY_BYTES:
            answer = JSONResponse(
                {"message": f"A request states its length: {LARGEST_BODY_BYTES:,} bytes at most."}, 413
            )
        await answer(scope, receive, send_with_headers)
