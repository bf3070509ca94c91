"""`rulec fmt`."""

from __future__ import annotations

import logging
import sys
from difflib import unified_diff
from io import StringIO
from pathlib import Path
from typing import Annotated

import typer

from rulec.cli.common import emit
from rulec.spec.diagnostics import SpecError, render_findings, wants_colour
from rulec.support.errors import RulecError
from rulec.support.files import write_text
from rulec.support.prose import counted

logger = logging.getLogger("rulec")
STANDARD_INPUT = Path("-")


def command(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="SPEC...", help="Files, folders to search, or - for standard input."
        ),
    ],
    check: Annotated[
        bool, typer.Option("--check", help="Change nothing; exit 1 if any file would change.")
    ] = False,
    diff: Annotated[
        bool, typer.Option("--diff", help="As --check, and print the changes.")
    ] = False,
) -> None:
    """Rewrite specs in the canonical layout, keeping their comments and meaning.

    Example: rulec fmt --check policies/
    """
    from rulec.language.files import spec_files

    files = spec_files(paths)
    rewrite = not (check or diff)
    changed = failed = 0
    for path in files:
        try:
            changed += _format(path, rewrite, diff)
        except SpecError as error:
            failed += 1
            shown = render_findings(error.findings, error.source, wants_colour(sys.stderr))
            logger.error("%s\n", shown)
        except RulecError as error:
            failed += 1
            logger.error("error: %s", error)
    if files != [STANDARD_INPUT]:
        tally = {
            "reformatted" if rewrite else "to reformat": changed,
            "already formatted": len(files) - changed - failed,
            "not formatted because of errors": failed,
        }
        logger.info(", ".join(f"{counted(n, 'file')} {state}" for state, n in tally.items() if n))
    raise typer.Exit(RulecError.exit_status if failed else int(changed > 0 and not rewrite))


def _format(path: Path, rewrite: bool, diff: bool) -> bool:
    """Format one file, and say whether that changes it."""
    from rulec.language.files import decode_source, read_source
    from rulec.language.formatter import format_text, with_line_ends_of

    piped = path == STANDARD_INPUT
    name = "<stdin>" if piped else str(path)
    before = decode_source(sys.stdin.buffer, name) if piped else read_source(path)
    after = with_line_ends_of(before, format_text(before, name))
    if piped and rewrite:
        emit(after)
    elif after != before:
        if rewrite:
            write_text(path, after)
        if diff:
            emit(_differences(before, after, name))
        logger.info("%s %s", "reformatted" if rewrite else "would reformat", name)
    return after != before


def _differences(before: str, after: str, name: str) -> str:
    old, new = (list(StringIO(text, newline="\n")) for text in (before, after))
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
        for line in unified_diff(old, new, name, name)
    )
