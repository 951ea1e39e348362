"""Runs the review server in a thread."""

import gc
import socket
import ssl
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from threading import Thread

import uvicorn

from farlane.annotation_tools.access import Address
from farlane.annotation_tools.app import create_app
from farlane.annotation_tools.routes.context import StartExport
from farlane.storage.errors import FarlaneError
from farlane.storage.workspace import Workspace

THREAD_TURN_S = 0.0005


@contextmanager
def serving(workspace: Workspace, address: Address, start_export: StartExport) -> Iterator[str]:
    """Yields the page's URL while a thread serves it. Port 0 picks a free one."""
    server, listener, url = _prepare(workspace, address, start_export)
    # An edit would otherwise wait for a collection to walk every imported module, or 5 ms for each turn at the GIL.
    gc.freeze()
    sys.setswitchinterval(THREAD_TURN_S)
    thread = Thread(target=server.run, args=([listener],), name="review-server")
    thread.start()
    try:
        yield url
    finally:
        server.should_exit = True
        thread.join()
        listener.close()


def _prepare(
    workspace: Workspace, address: Address, start_export: StartExport
) -> tuple[uvicorn.Server, socket.socket, str]:
    """The socket listens at once, so a request that comes before the server has started only waits."""
    config = uvicorn.Config(
        create_app(workspace, start_export=start_export, address=address),
        ssl_certfile=address.certificate,
        ssl_keyfile=address.key,
        log_level="warning",
        proxy_headers=False,
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    try:
        config.load()
    except (ssl.SSLError, FileNotFoundError) as error:
        raise FarlaneError(f"--certificate and --key must be a matching pair of PEM files: {error}") from None
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        listener = socket.create_server((address.host, address.port), family=family)
    except OSError as error:
        where = f"{address.host}:{address.port}"
        raise FarlaneError(f"Cannot listen on {where}: {error.strerror}. Choose another with --port.") from None
    # Connections inherit this. Without it a reply's body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return uvicorn.Server(config), listener, replace(address, port=listener.getsockname()[1]).url
