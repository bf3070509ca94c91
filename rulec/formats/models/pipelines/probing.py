"""What a pipeline's steps compute, found by running them on made-up rows.

No step's arithmetic is copied here, so its rounding is always its own. Each column that the steps
make depends on one original column, so one row can ask a question about every original at once.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import sklearn
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import _safe_indexing  # public, despite its name

from rulec.formats.models.pipelines.tracing import Column, Source, trace
from rulec.formats.models.wrappers import NamedStep
from rulec.support.errors import FormatError, import_extra

Floats = NDArray[np.float64]
_CELLS = 2**22  # in one table of made-up rows
_FAR = {np.float64: 1e300, np.float32: 3e38}


class Question(NamedTuple):
    """For which values of its original is a column at most `limit`?"""

    column: int
    limit: float
    single: bool  # whether the column is rounded to float32 first


class Crossing(NamedTuple):
    """The answer is `at_first` up to and including `last`, and the other way beyond."""

    at_first: bool
    last: float


class Probe:
    def __init__(self, steps: Sequence[NamedStep], float32: bool) -> None:
        self._steps = steps
        self._float: type[np.floating] = np.float32 if float32 else np.float64
        name, first = steps[0]
        if not hasattr(first, "n_features_in_"):
            trace(steps[:1], [])  # which names a step that could not be undone anyway
            raise FormatError(f"the step {name!r} is not fitted yet")
        self.names: Sequence[str] | None = getattr(first, "feature_names_in_", None)
        self.sources = [Source(position) for position in range(first.n_features_in_)]
        self.columns = trace(steps, [Column(each) for each in self.sources])
        made = self._run({})
        if made.shape[1] != len(self.columns):
            raise FormatError("the steps make other columns than rulec expects of them")
        self.is_sparse = sparse.issparse(made)

    def _run(self, given: Mapping[Source, Any]) -> Any:
        """The steps' result for some values of some columns, and a harmless one in all others."""
        rows = max(map(len, given.values()), default=1)
        table = []
        for source in self.sources:
            usual = [each for each in source.named if source.holds_text or each >= source.least]
            column = np.full(rows, usual[-1] if usual else 1, self._dtype(source))
            column[: len(given.get(source, ()))] = given.get(source, ())
            table.append(column)
        if self.names is None:
            data = np.column_stack(table)
        else:
            pandas = import_extra("pandas", "sklearn")
            series = (pandas.Series(each, dtype=each.dtype) for each in table)
            data = pandas.DataFrame(dict(zip(self.names, series, strict=True)))
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            for name, step in self._steps:
                try:
                    data = step.transform(data)
                except (ValueError, TypeError) as error:
                    cause = " ".join(str(error).split())[:200]
                    raise FormatError(f"the step {name!r} fails on trial rows: {cause}") from error
        return data

    def _dtype(self, source: Source) -> Any:
        return object if source.holds_objects else self._float

    def read(self, given: Mapping[Source, Any], columns: Sequence[int]) -> Floats:
        """Some of the columns that the steps make, with a row for each of the given values."""
        rows, step = max(map(len, given.values()), default=0), _CELLS // len(self.columns) + 1
        parts = [np.empty((0, len(columns)))]
        for start in range(0, rows if columns else 0, step):
            made = self._run({key: values[start : start + step] for key, values in given.items()})
            made = _safe_indexing(made.tocsr() if self.is_sparse else made, list(columns), axis=1)
            parts.append(np.asarray(made.toarray() if self.is_sparse else made, np.float64))
        return np.concatenate(parts)

    def taken(self, given: Mapping[Source, Any], columns: Sequence[int]) -> dict[Source, Floats]:
        """For each source whose value the steps do not refuse, a row that holds the result."""
        try:
            rows = self.read({source: [value] for source, value in given.items()}, columns)
            return dict.fromkeys(given, rows.ravel())
        except FormatError:
            if len(pairs := list(given.items())) < 2:
                return {}
            first, second = dict(pairs[: len(pairs) // 2]), dict(pairs[len(pairs) // 2 :])
            return self.taken(first, columns) | self.taken(second, columns)

    def crossings(self, questions: Sequence[Question]) -> list[Crossing]:
        """Bisect over the floats, numbered in order, until two neighbours answer differently."""
        if not questions:
            return []
        asked: dict[Source, list[int]] = {}
        rows = []
        for number, question in enumerate(questions):
            numbers = asked.setdefault(self.columns[question.column].source, [])
            rows.append(len(numbers))
            numbers.append(number)
        columns, places = np.unique([each.column for each in questions], return_inverse=True)
        limits = np.array([each.limit for each in questions])
        singles = np.array([each.single for each in questions])

        def answers(ranks: NDArray[np.int64]) -> NDArray[np.bool_]:
            values = self._floats(ranks)
            given = {source: self._unnamed(source, values[at]) for source, at in asked.items()}
            with sklearn.config_context(assume_finite=True), np.errstate(all="ignore"):
                found = self.read(given, columns.tolist())[rows, places]
                found = np.where(singles, found.astype(np.float32), found)
            if np.isnan(found).any():
                raise FormatError("the steps turn some numbers into blanks")
            return np.asarray(found <= limits)

        far, tiny = _FAR[self._float], float(np.finfo(self._float).smallest_normal)
        leasts = np.array([self.columns[each.column].source.least for each in questions])
        low = self._ranks(np.where(leasts > 0, tiny, leasts).clip(-far))
        low += (self._floats(low) < leasts).astype(np.int64)
        high = self._ranks(np.full(len(questions), far))
        at_first = answers(low)
        never = answers(high) == at_first
        while (low + 1 < high).any():
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
            is_low = answers(middle) == at_first
            low, high = np.where(is_low, middle, low), np.where(is_low, high, middle)
        lasts = np.where(never, math.inf, self._floats(low))
        return list(map(Crossing, at_first.tolist(), lasts.tolist()))

    def _unnamed(self, source: Source, values: Floats) -> Floats:
        """A named value is off the curve, so its neighbour stands in for it."""
        return np.where(
            np.isin(values, list(source.named)), np.nextafter(values, np.inf), values
        ).astype(self._float)

    def _ranks(self, values: Floats) -> NDArray[np.int64]:
        floats = values.astype(self._float)
        sizes = np.abs(floats).view(f"i{floats.itemsize}").astype(np.int64)
        return np.where(floats < 0, -sizes, sizes)

    def _floats(self, ranks: NDArray[np.int64]) -> Any:
        sizes = np.abs(ranks).astype(f"i{np.dtype(self._float).itemsize}").view(self._float)
        return np.where(ranks < 0, -sizes, sizes)
