"""`rulec predict` from file to file, against polars only reading and writing the same file."""

from __future__ import annotations

import os
import sys
import textwrap
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.harness import RULEC, Row, run_process
from benchmarks.tables import tree_text

REGIONS = ["north", "south", "east", "west", "Isle of Man"]
NUMBERS = [f"x{number}" for number in range(5)]
CHUNK_ROWS = 100_000


def applicants(rows: int) -> pl.DataFrame:
    draw = np.random.default_rng(0)
    numbers = {name: draw.random(rows).round(3 + at) for at, name in enumerate(NUMBERS)}
    return pl.DataFrame(
        {
            "id": np.arange(rows),
            **numbers,
            "age": draw.integers(18, 99, rows),
            "region": draw.choice(REGIONS, rows),
        }
    )


def spec_text() -> str:
    """A tree that tests every column but the id."""
    inputs = [f"input {name}: real or missing" for name in NUMBERS]
    inputs += ["input age: integer in [18, 100]", "input region: category"]
    tree = textwrap.indent(tree_text(256, len(NUMBERS)), "    ")
    return "\n".join([*inputs, "if region in {north, east} and age > 80 -> 0", "else:", tree])


def save_csv(path: Path, frame: pl.DataFrame, rows: int) -> None:
    body = frame.write_csv(include_header=False).encode()
    with path.open("wb") as file:
        file.write(frame.clear().write_csv().encode())
        for _ in range(rows // len(frame)):
            file.write(body)


def run(quick: bool) -> Iterable[Row]:
    most = 1_000_000 if quick else 10_000_000
    plain = applicants(CHUNK_ROWS)
    messy = plain.with_columns(
        pl.when(pl.col("id") % 10 > 0).then(pl.col("x1", "x2")),
        note=pl.format('Flat {}, "The Oaks"', pl.col("id") % 97),
    )
    with TemporaryDirectory() as name:
        folder = Path(name)
        spec, data, out = folder / "tree.rules", folder / "in.csv", folder / "out.csv"
        spec.write_text(spec_text())

        def compare(work: str, peer: str, code: str, at_most: float | None = None) -> Row:
            ours, memory = _best(lambda: run_process([RULEC, "predict", spec, data, "-o", out]))
            script = f"import sys, polars as pl; _, data, out = sys.argv; {code}"
            theirs, their_memory = _best(
                lambda: run_process([sys.executable, "-c", script, data, out])
            )
            note = f"peak {memory:.0f} MiB against {their_memory:.0f}"
            return Row(f"`rulec predict`, {work}", ours, peer, theirs, at_most=at_most, note=note)

        peer, copy = "polars read and write", "pl.read_csv(data).write_csv(out)"
        for rows in (most // 10, most):
            save_csv(data, plain, rows)
            yield compare(f"CSV, {rows:,} rows", peer, copy, None if rows < 10_000_000 else 1.5)

        rows = most // 4
        save_csv(data, messy, rows)
        yield compare(f"CSV with quotes and blanks, {rows:,} rows", peer, copy)
        data, out = folder / "in.parquet", folder / "out.parquet"
        applicants(rows).write_parquet(data)
        yield compare(f"Parquet, {rows:,} rows", peer, "pl.read_parquet(data).write_parquet(out)")


def _best(measure: Callable[[], tuple[float, float]]) -> tuple[float, float]:
    """The best of three runs, none of which waits for the disk to take an earlier file."""
    runs = []
    for _ in range(3):
        os.sync()
        runs.append(measure())
    return min(runs)
