"""`farlane review` and `farlane user`."""

from functools import partial
from pathlib import Path
from threading import Event
from typing import Annotated

import typer

from farlane.cli.terminal import DEFAULT_WORKSPACE, WorkspaceOption, say, show_table, until_stopped

app = typer.Typer()
user = typer.Typer(help="Logins for annotators and leads.", no_args_is_help=True)
app.add_typer(user, name="user")


@app.command()
def review(
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8765,
    host: Annotated[str, typer.Option(help="Any address but loopback needs logins and TLS.")] = "127.0.0.1",
    name: Annotated[str | None, typer.Option(help="The host name that people type, if it is not --host.")] = None,
    certificate: Annotated[Path | None, typer.Option(help="A TLS certificate, as PEM.")] = None,
    key: Annotated[Path | None, typer.Option(help="Its private key, as PEM.")] = None,
    tls_proxy: Annotated[str | None, typer.Option(help="The https:// URL of a proxy that ends TLS.")] = None,
) -> None:
    """Serve the annotators' page."""
    from farlane.annotation_tools.access import Address
    from farlane.annotation_tools.server import serving
    from farlane.flows.control import start_export
    from farlane.storage.workspace import Workspace

    opened = Workspace(workspace)
    address = Address(host, port, name, certificate, key, tls_proxy)
    with until_stopped(), serving(opened, address, partial(start_export, opened)) as url:
        say(f"Review page: {url}")
        Event().wait()


@user.command()
def add(
    name: str,
    lead: Annotated[bool, typer.Option("--lead", help="May settle disputes, set cross-checks and export.")] = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Give someone a personal key. From the first key on, everybody has to sign in."""
    from farlane.annotation_tools.people import add_user
    from farlane.storage.workspace import Workspace

    with Workspace(workspace).writing() as db:
        key = add_user(db, name, lead=lead)
    say(f"The key of {name}, which cannot be shown again:\n{key}")


@user.command()
def revoke(name: str, workspace: WorkspaceOption = DEFAULT_WORKSPACE) -> None:
    """End someone's login at once. Their work stays, under their name."""
    from farlane.annotation_tools.people import revoke_user
    from farlane.storage.workspace import Workspace

    with Workspace(workspace).writing() as db:
        revoke_user(db, name)
    say(f"The key of {name} no longer works.")


@user.command("list")
def list_logins(workspace: WorkspaceOption = DEFAULT_WORKSPACE) -> None:
    """Show who has a login."""
    from farlane.annotation_tools.people import list_users
    from farlane.storage.workspace import Workspace

    with Workspace(workspace).reading() as db:
        users = list_users(db)
    if not users:
        say("There are no logins, so the page is open to whoever sits at this machine.")
    show_table(
        {"name": row.name, "role": "lead" if row.lead else "annotator", "key": "valid" if row.key_sha256 else "revoked"}
        for row in users
    )
