"""One tree as a Python module with `predict(row)`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

from rulec.formats.write.answers import Answer, answers
from rulec.formats.write.nesting import Arm, nest
from rulec.formats.write.python import cells
from rulec.formats.write.python.bundling import bundle
from rulec.formats.write.python.target import INDENT, Python, literal
from rulec.formats.write.targets import reading_options
from rulec.geometry.lowering import Program
from rulec.spec.types import Kind

LEVELS = 20
_MODULE = '''\
"""Written by rulec. Change the spec and export it again, rather than this."""

from __future__ import annotations

{imports}


def predict(row):
    """The answer for a mapping of input names to values; ValueError if it has none.

    None, NaN and "" are missing. Numbers, booleans and ISO dates may be given as text.
    """
{body}

# The rest is the same for every spec, but for the last lines.

{runtime}
'''


def write_python(
    program: Program,
    *,
    output: str | None = None,
    missing: str | Sequence[str] | None = None,
    labels: Literal["exact", "loose"] | None = None,
) -> str:
    """With several outputs, and none picked, `predict` returns a dict of them."""
    python = Python(program, reading_options(missing, labels), cells.__name__)
    chosen = answers(program.spec, output)
    results = {node: [f"return {_result(chosen, node)}"] for node in program.spec.leaves}
    return module(python, [*python.reading(), *returning(python, nest(program, LEVELS), results)])


def module(python: Python, body: Iterable[str]) -> str:
    """The whole module, around the lines of `predict`."""
    lines = "".join(f"{INDENT}{line}\n" if line else "\n" for line in body)
    imports, runtime = bundle(python.runtime, sorted(python.used))
    last = [*python.constants]
    last += ["predict = settling_doubts(predict)"] * ("settling_doubts" in python.used)
    runtime = "\n\n\n".join(filter(None, [runtime, "\n".join(last)]))
    return _MODULE.format(imports=imports, body=lines, runtime=runtime)


def returning(
    python: Python, arms: list[Arm], results: Mapping[int, Sequence[str]], indent: str = ""
) -> Iterator[str]:
    """Each arm returns, so none needs `elif`, which Python nests and would overflow on."""
    for regions, then in arms:
        if regions:
            yield f"{indent}if {python.regions(regions).text}:"
        inner = indent + INDENT * bool(regions)
        if isinstance(then, int):
            yield from (inner + line for line in results[then])
        else:
            yield from returning(python, then, results, inner)


def _result(chosen: Sequence[Answer], node: int) -> str:
    texts = [literal(each.values[node], each.type.kind is Kind.INTEGER) for each in chosen]
    if len(chosen) == 1:
        return texts[0]
    pairs = (f"{each.name!r}: {text}" for each, text in zip(chosen, texts, strict=True))
    return "{" + ", ".join(pairs) + "}"
