"""Scoring whole policies, against DuckDB running their exported SQL on its own table."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

import rulec
from benchmarks.harness import Row, best_time
from benchmarks.time_steps import CASES
from rulec.spec.types import Kind, Type


def column(type: Type, rows: int, rng: np.random.Generator) -> pl.Series:
    """Values spread evenly over a type, a tenth of them blank if it allows that."""
    if type.kind is Kind.BOOLEAN:
        values = pl.Series(rng.random(rows) < 0.2)
    elif type.labels:
        values = pl.Series(rng.choice(type.labels, rows))
    else:
        assert type.bounds
        unit = 10**type.places
        ticks = rng.integers(type.bounds.low * unit, (type.bounds.high or 50_000) * unit + 1, rows)
        values = pl.Series(ticks / unit if type.places else ticks)
    return values.scatter(np.flatnonzero(rng.random(rows) < 0.1 * type.missing), None)


def race(path: Path, rows: int) -> Row:
    """Both sides check their inputs, use every core, and give all the outputs as numpy arrays."""
    spec, rng = rulec.load(path), np.random.default_rng(0)
    frame = pl.DataFrame({each.name: column(each.type, rows, rng) for each in spec.inputs})
    engine = duckdb.connect()
    engine.from_arrow(frame.to_arrow()).create("data")
    names = [each.name for each in spec.outputs]
    query = f"SELECT {', '.join(names)} FROM ({rulec.export(spec, 'sql')})"

    def in_duckdb() -> pl.DataFrame:
        return pl.DataFrame(engine.sql(query).to_arrow_table())

    ours, theirs = rulec.predict(spec, frame), in_duckdb()
    for name in names:
        assert [None if it != it else it for it in ours[name].tolist()] == theirs[name].to_list()
    seconds = best_time(partial(rulec.predict, spec, frame))
    work = f"`predict`, {path.name}, {rows:,} rows"
    peer = best_time(lambda: engine.execute(query).fetchnumpy())
    note = f"DuckDB to Arrow instead: {best_time(in_duckdb) * 1e3:.0f} ms"
    return Row(work, seconds, "DuckDB on the exported SQL", peer, at_least=2, note=note)


def run(quick: bool) -> Iterable[Row]:
    for name in ("lending.rules", "motor.rules") if CASES.is_dir() else ():
        yield race(CASES / name, 50_000 if quick else 1_000_000)
