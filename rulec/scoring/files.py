"""Scoring a file into a file, in bounded memory.

Reading, scoring and writing each run a batch ahead of the next, on their own threads.
"""

from __future__ import annotations

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal
from typing import TypeVar, Unpack

import numpy as np
import polars as pl

from rulec.data.convert.spelling import fold
from rulec.data.options import ReadKeywords, read_options
from rulec.data.sources.batches import OutputFormat, Source, positions
from rulec.data.sources.headers import with_added
from rulec.data.sources.opening import open_source
from rulec.data.table import FileTable
from rulec.data.writing import output_format, write_table
from rulec.scoring.rows.fallen import Fallen
from rulec.scoring.rows.refusals import EXAMPLES, no_answer
from rulec.scoring.scorer import Placement, scorer_of, warn_if_stale
from rulec.spec.model import Decision, Spec, decision_of
from rulec.spec.printer import show_value
from rulec.spec.types import Kind, Type, Value
from rulec.support.files import PathLike
from rulec.support.progress import progress

Item = TypeVar("Item")


def predict_file(
    spec: Spec,
    data: PathLike,
    out: PathLike | None = None,
    *,
    proba: bool = False,
    keep_going: bool = False,
    partial: bool = False,
    **read: Unpack[ReadKeywords],
) -> None:
    """Write the rows of `data` with their outputs and leaf, to `out` or standard output.

    Rows without an answer raise NoAnswerError. Then nothing is written, unless `keep_going`.
    """
    spec = decision_of(spec)
    warn_if_stale(spec)
    job = _Job(spec, output_format(out), proba, keep_going, partial)
    with open_source(data, job.scorer.needed, read_options(read), job.scorer.optional) as source:
        source.refuse_overwriting(out)
        names = with_added(source.header.written, job.added_names)
        numbers = {fold(each.name) for each in spec.inputs if each.type.is_number}
        numeric = [at for at, name in enumerate(source.header.written) if fold(name) in numbers]
        with closing(_ahead(job.frames(source))) as frames:
            write_table(out, names, frames, numeric, source.holds_objects)
    job.require_answers()


class _Job:
    """What to add to each row, and the tally of rows without an answer."""

    def __init__(
        self, spec: Decision, format: OutputFormat, proba: bool, keep_going: bool, partial: bool
    ) -> None:
        self.scorer = scorer_of(spec)
        self._format, self._keep_going, self._partial = format, keep_going, partial
        as_text = format in ("csv", "tsv")
        self._proba = proba
        leaves = spec.leaves.values()
        # One row for each leaf.
        self._outputs = [
            _by_leaf(output.name, [leaf.values[at] for leaf in leaves], output.type, as_text)
            for at, output in enumerate(spec.outputs)
        ]
        self._details = self._shares(as_text) if proba else []
        self._details.append(pl.Series("leaf", list(spec.leaf_names.values())))
        self.added_names = [column.name for column in self._outputs + self._details]
        self.added_names += ["reason"] * keep_going
        self._rows = self._refused = 0
        self._examples: list[str] = []

    def _shares(self, as_text: bool) -> list[pl.Series]:
        outcomes = self.scorer.outcomes
        return [
            pl.Series(f"p_{_spelled(value)}", shares, nan_to_null=True).cast(
                pl.String if as_text else pl.Float64
            )
            for value, shares in zip(outcomes.classes(), outcomes.shares().T, strict=True)
        ]

    def frames(self, source: Source) -> Generator[pl.DataFrame]:
        """The finished batches. Past a refusal that ends the job, rows are only counted."""
        small = source.file.is_small
        shown, skipped, fallen = 0.0, 0, Fallen()
        with progress("Scoring", 1.0) as advance, closing(_ahead(source.batches())) as batches:
            for batch in batches:
                placement = self.scorer.place(
                    FileTable(source, batch), self._partial, small, self._proba
                )
                self._rows += len(batch)
                if len(placement.refused):
                    self._refused += len(placement.refused)
                    if len(self._examples) < EXAMPLES:
                        self._examples += placement.examples()
                skipped += batch.skipped
                fallen = fallen.plus(self.scorer.fallen(placement))
                given = source.as_written(batch, self._format)
                finished = self._finished(given, placement)
                yield finished if self._keep_going or not self._refused else finished.clear()
                advance(source.file.share_read - shown)
                shown = source.file.share_read
        source.mention_skipped(skipped)
        if not self._keep_going:
            self.require_answers()
        fallen.report(self._rows)

    def _finished(self, given: pl.DataFrame, placement: Placement) -> pl.DataFrame:
        leaves = pl.Series(placement.leaves)
        if len(placement.refused):
            leaves = leaves.clone().scatter(placement.refused, None)
        columns = [*given, *(column.gather(leaves) for column in self._outputs)]
        if placement.several is not None:
            leaves = leaves.clone().scatter(np.flatnonzero(placement.several), None)
        columns += [column.gather(leaves) for column in self._details]
        if self._keep_going:
            columns.append(pl.repeat(None, len(leaves), dtype=pl.String, eager=True))
            if len(placement.refused):
                columns[-1].scatter(placement.refused, placement.reasons(placement.refused))
        return pl.DataFrame(dict(zip(positions(len(columns)), columns, strict=True)))

    def require_answers(self) -> None:
        if self._refused:
            raise no_answer(self._refused, self._rows, self._examples)


def _spelled(value: Value) -> str:
    return value if isinstance(value, str) else show_value(value)


def _by_leaf(name: str, values: list[Value | None], type_: Type, as_text: bool) -> pl.Series:
    """An output's values: in text as the spec writes them, and elsewhere in their own type."""
    if as_text or type_.is_label:
        return pl.Series(name, [None if v is None else _spelled(v) for v in values], pl.String)
    if type_.is_number:
        whole = type_.kind is Kind.INTEGER
        number = int if whole else float
        numbers = [number(value) if isinstance(value, Decimal) else None for value in values]
        return pl.Series(name, numbers, pl.Int64 if whole else pl.Float64)
    return pl.Series(name, values, pl.Date if type_.kind is Kind.DATE else pl.Boolean)


def _ahead(items: Generator[Item]) -> Generator[Item]:
    """The same items, each made on another thread while the one before it is in use."""
    with closing(items), ThreadPoolExecutor(1) as thread:
        # A Ctrl-C while the thread is starting would leave it at work on `items`, unawaited.
        thread.submit(int).result()
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item
