"""The `rulec` command: finds the subcommand, and turns errors into messages and exit statuses."""

from __future__ import annotations

import logging
import sys
from importlib import import_module
from typing import Annotated

import typer

from rulec.cli.common import abandon_stdout
from rulec.spec.diagnostics import SpecError
from rulec.support.errors import RulecError

# Subcommand `name` is the function `command` in `rulec.cli.name_command`.
COMMANDS = {
    "Write and prove": ("check", "extremes", "regions", "fmt", "lsp"),
    "Learn": ("learn", "distil", "splits", "prune", "refit"),
    "Run": ("predict", "explain", "evaluate"),
    "Edit and review": ("rules", "diff", "simplify", "plot", "report"),
    "Exchange": ("import", "export"),
}


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"rulec {version('rulec')}")
        raise typer.Exit


def _overview(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Decision trees as source code: write them, prove them, learn them, run them anywhere."""


def build_app(wanted: str | None = None) -> typer.Typer:
    """The whole command line or, to start sooner, only the subcommand that is `wanted`."""
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(_overview)
    panels = {name: panel for panel, names in COMMANDS.items() for name in names}
    for name in [wanted] if wanted in panels else panels:
        command = import_module(f"rulec.cli.{name}_command").command
        app.command(name, rich_help_panel=panels[name])(command)
    return app


def main() -> None:
    # The library speaks through this logger: what it chose, dropped or rounded.
    logger = logging.getLogger("rulec")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        try:
            build_app(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="rulec")
        finally:
            sys.stdout.flush()
    except RulecError as error:
        print(error if isinstance(error, SpecError) else f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        sys.exit(130)
    except MemoryError:
        print("error: out of memory", file=sys.stderr)
        sys.exit(RulecError.exit_status)
    except OSError as error:
        abandon_stdout()
        if isinstance(error, BrokenPipeError):
            sys.exit(0)
        print(f"error: {error}", file=sys.stderr)
        sys.exit(RulecError.exit_status)
