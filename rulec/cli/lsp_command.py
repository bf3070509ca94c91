"""`rulec lsp`."""

from __future__ import annotations

from typing import Annotated

import typer

from rulec.support.errors import import_extra


def command(
    # Many clients pass this flag, though there is no other transport to choose.
    stdio: Annotated[bool, typer.Option("--stdio", hidden=True)] = True,
) -> None:
    """Run the language server, for an editor to talk to over standard input and output.

    Example: rulec lsp
    """
    import_extra("pygls", "lsp")
    from rulec.lsp.server import serve

    if not serve():
        raise typer.Exit(1)  # as the protocol asks
