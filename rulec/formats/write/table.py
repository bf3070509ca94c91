"""The formats that rulec writes. A new one is a file with its writer, and a row here."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from rulec.support.errors import OptionError
from rulec.support.files import PathLike
from rulec.support.options import chosen
from rulec.support.prose import listed


class Format(NamedTuple):
    """A writer is `module:function` beneath `rulec.formats`. Its keywords are its options."""

    tree: str  # takes a Program, which is proved to have no gap or overlap
    suffix: str | None = None
    aliases: tuple[str, ...] = ()
    steps: str | None = None  # takes a Plan, proved likewise; without it, one step must be picked
    needs_proof: bool = True  # if not, it takes a faulty spec too


FORMATS = {
    "sql": Format("sql.writing:write_sql", ".sql", steps="sql.steps.query:write_sql"),
    "python": Format(
        "write.python.writing:write_python", ".py", steps="write.python.steps:write_python"
    ),
    "pmml": Format("pmml.write.trees:write_pmml", ".pmml", steps="pmml.write.steps:write_pmml"),
    "dmn": Format("dmn.write.lone_table:write_dmn", ".dmn", steps="dmn.write.steps:write_model"),
    "csv": Format("tables.writing:write_csv", ".csv"),
    "xlsx": Format("tables.writing:write_xlsx", ".xlsx", ("excel",)),
    "markdown": Format("tables.writing:write_markdown", ".md"),
    "json": Format("write.json_tree:write_json", ".json", steps="write.json_steps:write_json"),
    "latex": Format("write.latex:write_latex", ".tex"),
    "piecewise": Format("write.piecewise:write_piecewise", None, ("sympy",)),
    "dot": Format("write.dot:write_dot", ".dot", ("graphviz", "gv")),
    "cases": Format("tables.cases:write_cases", steps="tables.step_cases:write_cases"),
    "smtlib": Format(
        "write.smtlib:write_smtlib",
        ".smt2",
        ("smt",),
        "write.smtlib_steps:write_smtlib",
        needs_proof=False,
    ),
}
CHOICES = listed([*FORMATS], len(FORMATS), last="or")


def format_named(format: str | None, path: PathLike | None) -> str:
    """The key in FORMATS for a name, or else for a file's extension."""
    word = str(format or Path(path or "").suffix[1:]).lower()
    for name, each in FORMATS.items():
        if word in (name, *each.aliases) or f".{word}" == each.suffix:
            return name
    if format is None:
        raise OptionError(f"name a format with --to: {CHOICES}")
    return chosen("format", word, FORMATS)
