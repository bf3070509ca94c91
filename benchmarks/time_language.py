"""Reading, printing and formatting specs, and how soon the language server answers an edit."""

from __future__ import annotations

import asyncio
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from lark import Lark
from lark.indenter import Indenter
from lsprotocol import types
from pygls.lsp.client import LanguageClient

import rulec
from benchmarks.harness import RULEC, Row, best_time, run_process
from benchmarks.tables import chain_text, labels_text, partition, table_text, tree_text
from rulec.spec.rendering import render


class _Indenter(Indenter):
    NL_type, INDENT_type, DEDENT_type = "_NEWLINE", "_INDENT", "_DEDENT"
    OPEN_PAREN_types, CLOSE_PAREN_types = ("LPAR", "LSQB", "LBRACE"), ("RPAR", "RSQB", "RBRACE")
    tab_len = 4


def plain_lark() -> Lark:
    """The same grammar with Lark's own lexer, giving a tree in which nothing is resolved."""
    grammar = files("rulec_grammar").joinpath("rules.lark").read_text(encoding="utf-8")
    grammar = grammar.replace("%declare _NEWLINE", '_NEWLINE: /(\\n *)+/\n%ignore " "\n%declare')
    return Lark(grammar, parser="lalr", regex=True, postlex=_Indenter())


def against_lark() -> Iterator[Row]:
    lark = plain_lark()
    for work, text in {
        "parse a table of 1,500 rules × 7 inputs": table_text(partition(1_500, 7)),
        "parse a tree of 2,000 leaves": tree_text(2_000),
    }.items():
        ours, theirs = (best_time(lambda f=f, t=text: f(t)) for f in (rulec.parse, lark.parse))
        yield Row(work, ours, "Lark's own lexer, syntax only", theirs)


def growth(quick: bool, folder: Path) -> Iterator[Row]:
    shapes = {
        "rules": (lambda size: table_text(partition(size, 7)), 100_000),
        "leaves": (tree_text, 100_000),
        "elif arms": (chain_text, 20_000),
        "labels": (labels_text, 20_000),
        "steps": (steps_text, 10_000),
        "summed trees of depth 8": (ensemble_text, 200),
    }
    for noun, (make, size) in shapes.items():
        size //= 10 if quick else 1
        small, large = make(size // 10), make(size)
        tenth, whole = _times(small), _times(large, repeats=1)
        for job, seconds in whole.items():
            yield Row(f"{job}, {size:,} {noun}", seconds, "a tenth", tenth[job], at_most=15)
    for size in (50, 10_000):
        path = folder / "tree.rules"
        path.write_text(tree_text(size))
        seconds, peak = run_process([RULEC, "fmt", path])
        yield Row(f"`rulec fmt`, {size:,} leaves", seconds, note=f"{peak:.0f} MiB")


def ensemble_text(trees: int, depth: int = 8) -> str:
    rng = random.Random(0)

    def branches(level: int) -> Iterator[str]:
        for guard in (f"if x{rng.randrange(30)} < {rng.random():.6f}", "else"):
            if level == depth:
                yield f"{'    ' * level}{guard} -> {rng.gauss(0, 0.1):.7f}"
            else:
                yield f"{'    ' * level}{guard}:"
                yield from branches(level + 1)

    lines = [*(f"input x{number}: real" for number in range(30)), "output y = sum of"]
    return "\n".join(lines + [line for _ in range(trees) for line in branches(1)])


def steps_text(count: int) -> str:
    """A scorecard with a running total: a block and a formula for each input."""
    lines = [f"input x{number}: integer" for number in range(count // 2)] + ["let s0 = 0"]
    for number in range(count // 2):
        lines += [
            f"let p{number} =",
            f"    when x{number} <= 5 -> 1",
            f"    when x{number} > 5 -> 3",
        ]
        lines.append(f"let s{number + 1} = s{number} + p{number} / 2")
    return "\n".join([*lines, f"output y = s{count // 2}"])


def _times(text: str, repeats: int = 2) -> dict[str, float]:
    specs = []
    times = {"parse": best_time(lambda: specs.append(rulec.parse(text)), repeats)}
    spec = specs.pop()
    times["print"] = best_time(lambda: render(spec), repeats)
    if len(text) < 5_000_000:
        times["format"] = best_time(lambda: rulec.format_text(text), repeats)
    return times


async def edit_latency(text: str) -> float:
    """The median time from an edit to its findings, through a real client."""
    client, uri = LanguageClient("benchmark", "1"), "file:///a.rules"
    published: asyncio.Queue[types.PublishDiagnosticsParams] = asyncio.Queue()
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda sent: published.put_nowait(sent))
    await client.start_io(RULEC, "lsp")
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
    item = types.TextDocumentItem(uri, "rules", 0, text)
    client.text_document_did_open(types.DidOpenTextDocumentParams(item))
    await published.get()
    times = []
    for version in range(1, 8):
        # Each edit loosens one more comparison, which makes an overlap.
        edited = types.TextDocumentContentChangeWholeDocument(text.replace(" > ", " >= ", version))
        start = time.perf_counter()
        client.text_document_did_change(
            types.DidChangeTextDocumentParams(
                types.VersionedTextDocumentIdentifier(version, uri), [edited]
            )
        )
        while (answer := await published.get()).version != version:
            pass
        found = answer.diagnostics
        times.append(time.perf_counter() - start)
        if any(each.code in ("undecided", "syntax", "type") for each in found):
            raise RuntimeError("the first answer was not the verdict")
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return statistics.median(times)


def run(quick: bool) -> Iterator[Row]:
    yield from against_lark()
    with tempfile.TemporaryDirectory() as folder:
        yield from growth(quick, Path(folder))
    shapes = {"500-leaf tree": tree_text(500), "500-leaf table": table_text(partition(500, 7))}
    for shape, text in (shapes | {"blocks of 100 steps": steps_text(100)}).items():
        seconds = asyncio.run(edit_latency(text))
        yield Row(f"`rulec lsp`, edit to findings, {shape}", seconds, "budget", 0.2, at_most=1)
