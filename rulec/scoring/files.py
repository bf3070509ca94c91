"""Scoring a file into a file, in bounded memory.

Reading, scoring and writing each run a batch ahead of the next, on their own threads.
"""

from __future__ import annotations

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TYPE_CHECKING, TypeVar, Unpack

import polars as pl

from rulec.data.convert.spelling import fold
from rulec.data.options import ReadKeywords, read_options
from rulec.data.sources.batches import OutputFormat, Source, positions
from rulec.data.sources.headers import with_added
from rulec.data.sources.opening import open_source
from rulec.data.table import FileTable
from rulec.data.writing import output_format, write_table
from rulec.scoring.columns import TreeColumns
from rulec.scoring.rows.fallen import Fallen
from rulec.scoring.rows.refusals import EXAMPLES, no_answer, refuse_partial
from rulec.scoring.rows.verdicts import Verdicts
from rulec.spec.model import Spec, decision_of, require_spec
from rulec.spec.steps import Policy
from rulec.support.files import PathLike
from rulec.support.progress import progress

if TYPE_CHECKING:
    from rulec.scoring.steps.columns import StepColumns

Item = TypeVar("Item")


def predict_file(
    spec: Spec,
    data: PathLike,
    out: PathLike | None = None,
    *,
    proba: bool = False,
    keep_going: bool = False,
    partial: bool = False,
    steps: bool = False,
    **read: Unpack[ReadKeywords],
) -> None:
    """Write the rows of `data` with their outputs, to `out` or standard output.

    One tree adds its leaf, and `steps` adds the `let`s of a spec that has them.
    Rows without an answer raise NoAnswerError. Then nothing is written, unless `keep_going`.
    """
    require_spec(spec)
    format = output_format(out)
    as_text = format in ("csv", "tsv")
    columns: TreeColumns | StepColumns
    if isinstance(spec, Policy):
        from rulec.scoring.steps.columns import StepColumns

        refuse_partial(partial)
        columns = StepColumns(spec, as_text, proba, steps)
    else:
        columns = TreeColumns(decision_of(spec), as_text, proba, partial)
    job, scorer = _Job(columns, format, keep_going), columns.scorer
    with open_source(data, scorer.needed, read_options(read), scorer.optional) as source:
        source.refuse_overwriting(out)
        names = with_added(source.header.written, columns.names + ["reason"] * keep_going)
        numbers = {fold(each.name) for each in spec.inputs if each.type.is_number}
        numeric = [at for at, name in enumerate(source.header.written) if fold(name) in numbers]
        with closing(_ahead(job.frames(source))) as frames:
            write_table(out, names, frames, numeric, source.holds_objects)
    job.require_answers()


class _Job:
    """What to add to each row, and the tally of rows without an answer."""

    def __init__(
        self, columns: TreeColumns | StepColumns, format: OutputFormat, keep_going: bool
    ) -> None:
        self._columns, self._format, self._keep_going = columns, format, keep_going
        self._rows = self._refused = 0
        self._examples: list[str] = []

    def frames(self, source: Source) -> Generator[pl.DataFrame]:
        """The finished batches. Past a refusal that ends the job, rows are only counted."""
        small = source.file.is_small
        shown, skipped, fallen = 0.0, 0, Fallen()
        with progress("Scoring", 1.0) as advance, closing(_ahead(source.batches())) as batches:
            for batch in batches:
                placement, added = self._columns.add(FileTable(source, batch), small)
                self._rows += len(batch)
                if len(placement.refused):
                    self._refused += len(placement.refused)
                    if len(self._examples) < EXAMPLES:
                        self._examples += placement.examples()
                skipped += batch.skipped
                fallen = fallen.plus(placement.fallen())
                given = source.as_written(batch, self._format)
                finished = self._finished([*given, *added], placement)
                yield finished if self._keep_going or not self._refused else finished.clear()
                advance(source.file.share_read - shown)
                shown = source.file.share_read
        source.mention_skipped(skipped)
        if not self._keep_going:
            self.require_answers()
        fallen.report(self._rows)

    def _finished(self, columns: list[pl.Series], placement: Verdicts) -> pl.DataFrame:
        if self._keep_going:
            columns.append(pl.repeat(None, len(columns[-1]), dtype=pl.String, eager=True))
            if len(placement.refused):
                columns[-1].scatter(placement.refused, placement.reasons(placement.refused))
        return pl.DataFrame(dict(zip(positions(len(columns)), columns, strict=True)))

    def require_answers(self) -> None:
        if self._refused:
            raise no_answer(self._refused, self._rows, self._examples)


def _ahead(items: Generator[Item]) -> Generator[Item]:
    """The same items, each made on another thread while the one before it is in use."""
    with closing(items), ThreadPoolExecutor(1) as thread:
        # A Ctrl-C while the thread is starting would leave it at work on `items`, unawaited.
        thread.submit(int).result()
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item
