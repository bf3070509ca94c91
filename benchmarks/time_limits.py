"""Every command on the largest specs that must work, and `check` on inputs meant to break it.

Each runs as a whole process, with 2 GiB of addresses. One that crashes, runs out of memory or gives
the wrong verdict stops the benchmark.
"""

from __future__ import annotations

import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import RULEC, Row, run_process
from benchmarks.tables import chain_text, tree_text

CAPPED = ["prlimit", f"--as={2 * 2**30}", RULEC]
COMMANDS = [
    "check {spec}",
    "extremes {spec}",
    "regions {spec}",
    "rules {spec}",
    "fmt {spec} --check",
    "predict {spec} {data} -o {out}.csv",
    "explain {spec} x0=0.5",
    "evaluate {spec} {data} --target y",
    "refit {spec} {data} --target y -o {out}.rules",
    "prune {out}.rules --leaves 5",
    "diff {spec} {edited}",
    "simplify {spec}",
    "export {spec} --to sql",
    "export {spec} --to python",
    "plot {spec} -o {out}.png",
    "report {spec} -o {out}.html",
]
MAIN_COMMANDS = [each for each in COMMANDS if each.split()[0] in ("check", "predict", "report")]


def deep_text(depth: int) -> str:
    """Nested `depth` blocks deep, each on an input of its own."""
    down = [f"{'    ' * at}if x{at} > 0.001:\n" for at in range(depth)]
    up = [f"{'    ' * at}else -> {at % 10}\n" for at in reversed(range(depth))]
    return "".join([*down, f"{'    ' * depth}-> 1\n", *up])


def large_specs(scale: int) -> Iterator[tuple[str, str, int, list[str]]]:
    """What each is, its text, how many inputs it has, and the commands to run."""
    leaves, arms, depth = 100_000 // scale, 20_000 // scale, 1_000 // scale
    yield f"{leaves:,} leaves", tree_text(leaves), 7, COMMANDS
    yield f"a {arms:,}-way block", chain_text(arms).replace("x <=", "x0 <="), 1, MAIN_COMMANDS
    yield f"depth {depth:,}, {depth:,} inputs", deep_text(depth), depth, MAIN_COMMANDS


def hostile_specs() -> Iterator[tuple[str, bytes, int]]:
    """What each is, its content, and the exit status that it must get."""
    rng = random.Random(0)
    product = " and ".join(f"(a{at} > 0 or b{at} > 0)" for at in range(60))
    clauses = [
        " and ".join(f"{rng.choice(['', 'not '])}v{at}" for at in rng.sample(range(250), 3))
        for _ in range(1065)
    ]
    yield "50,000 nested parentheses", f"when {'(' * 50_000}x{')' * 50_000} -> a".encode(), 2
    yield "`1e999999999`", b"when x < 1e999999999 -> a", 2
    yield "an empty file", b"", 2
    yield "a binary file", rng.randbytes(1_000_000), 2
    yield "20,000 identical rules", b"when x < 1 and y > 2 -> a\n" * 20_000, 1
    yield "a 60-clause product of sums", f"when {product} -> a".encode(), 1
    yield (
        "hard 3-SAT as an `elif` chain",
        "".join(f"elif {c} -> a\n" for c in clauses)[2:].encode(),
        3,
    )


def run(quick: bool) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        names = {"spec": "a.rules", "edited": "b.rules", "data": "rows.csv", "out": "out"}
        paths = {key: Path(folder, name) for key, name in names.items()}
        for work, content, status in hostile_specs():
            paths["spec"].write_bytes(content)
            seconds, memory = run_process([*CAPPED, "check", paths["spec"]], [status])
            yield Row(f"`check`, {work}", seconds, note=f"exit {status}, {memory:,.0f} MiB")
        for work, text, inputs, commands in large_specs(10 if quick else 1):
            paths["spec"].write_text(text)
            paths["edited"].write_text(text.rstrip() + "7\n")
            header = ",".join([*(f"x{at}" for at in range(inputs)), "y"])
            count = 2_000 if quick or inputs > 10 else 200_000
            rows = np.random.default_rng(0).random((count, inputs + 1))
            np.savetxt(paths["data"], rows, "%.6f", ",", header=header, comments="")
            for command in commands:
                words = [word.format(**paths) for word in command.split()]
                statuses = [1] if words[0] == "diff" else [0, 1] if words[0] == "fmt" else [0]
                seconds, memory = run_process([*CAPPED, *words], statuses)
                name = " ".join(words[:1] + words[2:]) if words[0] == "export" else words[0]
                yield Row(f"`{name}`, {work}", seconds, note=f"{memory:,.0f} MiB, capped at 2 GiB")
