"""An axis is one input, cut into cells at the values that the spec names.

No condition can tell two values of one cell apart, so a proof over cells is a proof over all
inputs. With `x <= 4` and `x > 7` on a real input that may be missing:

    cell    0        1    2       3    4       5
            (-∞, 4)  {4}  (4, 7)  {7}  (7, ∞)  missing

A label axis has a cell for each label and, for a `category`, one for any other label.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from itertools import chain

from rulec.geometry.cells import Cells, join, minus
from rulec.geometry.scales import scale_of
from rulec.geometry.thresholds import Cut, Dtype, threshold
from rulec.spec.conditions import Atom, Compare, Condition, Member, Within, atoms
from rulec.spec.types import Interval, Kind, Value, Variable


class Axis(ABC):
    # For each named value: the first cell at or above it, and the first cell above it.
    _ranks: dict[Value, tuple[int, int]]

    def __init__(self, variable: Variable, size: int) -> None:
        self.name = variable.name
        self.type = variable.type
        self.size = size  # the cells of present values; the missing cell, if any, is the next
        self.present: Cells = _run(0, size)
        self.missing: Cells = (size, size + 1) if variable.type.missing else ()
        self.all: Cells = _run(0, size + variable.type.missing)

    @abstractmethod
    def _cell_of_present(self, value: Value) -> int | None: ...

    def cell_of(self, value: Value | None) -> int | None:
        """The cell of an exact value, after any rounding; None if it is outside the type."""
        if value is None:
            return self.size if self.missing else None
        return self._cell_of_present(value)

    def cells(self, atom: Atom) -> Cells:
        """Where a comparison is true. Every one but `is missing` is false on a missing value."""
        if isinstance(atom, Compare):
            at, above = self._ranks[atom.value]
            operator = atom.operator
            if operator[0] == "<":
                return _run(0, at if operator == "<" else above)
            if operator[0] == ">":
                return _run(above if operator == ">" else at, self.size)
            found, negated = _run(at, above), operator == "!="
        elif isinstance(atom, Within):
            low, high, low_closed, high_closed = atom.interval
            start = 0 if low is None else self._ranks[low][not low_closed]
            stop = self.size if high is None else self._ranks[high][high_closed]
            found, negated = _run(start, stop), atom.negated
        elif isinstance(atom, Member):
            found, negated = join(_run(*self._ranks[value]) for value in atom.values), atom.negated
        else:
            return self.present if atom.negated else self.missing
        return minus(self.present, found) if negated else found


class LabelAxis(Axis):
    """Labels and booleans. Cell `k` is `labels[k]`; `other` is the cell of all unnamed labels."""

    def __init__(self, variable: Variable, named: Collection[Value]) -> None:
        kind = variable.type.kind
        is_open = kind is Kind.CATEGORY
        self.labels: tuple[Value, ...] = (
            (False, True)
            if kind is Kind.BOOLEAN
            else tuple(dict.fromkeys((*variable.type.labels, *named)))
            if is_open
            else variable.type.labels
        )
        self.other = len(self.labels) if is_open else None
        super().__init__(variable, len(self.labels) + is_open)
        self._ranks = dict.fromkeys(named, (0, 0))
        self._ranks.update((label, (cell, cell + 1)) for cell, label in enumerate(self.labels))

    def _cell_of_present(self, value: Value) -> int | None:
        at, above = self._ranks.get(value, (0, 0))
        return at if at < above else self.other


class NumberAxis(Axis):
    """Numbers and dates. Cell `k` lies between edge `k` and edge `k + 1`."""

    def __init__(self, variable: Variable, named: Collection[Value], is_data: bool = True) -> None:
        self.scale = scale = scale_of(variable.type, is_data)
        low, high, low_closed, high_closed = variable.type.bounds or (None, None, False, False)
        first = scale.least if low is None else max(scale.least, scale.around(low)[not low_closed])
        last = scale.greatest if high is None else scale.around(high)[high_closed]
        last = max(first, min(last, scale.greatest))
        around = {value: scale.around(value) for value in sorted(named)}
        self._edges = edges = [first]
        rank = {}
        for edge in sorted([*chain.from_iterable(around.values()), last]):
            if edges[-1] < edge <= last and not scale.coincide(edges[-1], edge):
                edges.append(edge)
            rank[edge] = len(edges) - 1
        super().__init__(variable, len(edges) - 1)
        self._ranks = {value: (rank[at], rank[above]) for value, (at, above) in around.items()}

    def _cell_of_present(self, value: Value) -> int | None:
        at, above = self.scale.around(self.scale.snap(value))
        cell = bisect_right(self._edges, at) - 1
        return cell if at != above and 0 <= cell < self.size else None

    def _is_unbounded(self, edge: int) -> bool:
        return self._edges[edge] in (self.scale.least, self.scale.greatest)

    def interval(self, start: int, stop: int) -> Interval:
        """The values in the cells from `start` up to `stop`, as users know them: 18 to 64."""
        low, low_closed = (
            (None, False) if self._is_unbounded(start) else self.scale.start(self._edges[start])
        )
        high, high_closed = (
            (None, False) if self._is_unbounded(stop) else self.scale.stop(self._edges[stop])
        )
        return Interval(low, high, low_closed, high_closed)

    def cut(self, edge: int) -> Cut | None:
        """An edge on raw data, with rounding resolved. Edges 0 and `size` are the type's bounds.

        None stands for no bound.
        """
        return None if self._is_unbounded(edge) else self.scale.cut(self._edges[edge])

    def threshold(self, edge: int, dtype: Dtype) -> float | int:
        """The `t` for which raw data of this dtype is below the edge exactly when `x <= t`.

        At edges 0 and `size` it also shuts out infinities and whatever would overflow the type.
        """
        return threshold(self.scale.cut(self._edges[edge]), dtype)


def _run(start: int, stop: int) -> Cells:
    return (start, stop) if start < stop else ()


def named_values(
    variables: Sequence[Variable], conditions: Iterable[Condition]
) -> dict[str, dict[Value, None]]:
    """For each variable, the values that these conditions name, in the order they first do."""
    named: dict[str, dict[Value, None]] = {variable.name: {} for variable in variables}
    for condition in conditions:
        for atom in atoms(condition):
            values = named[atom.name]
            if isinstance(atom, Compare):
                values[atom.value] = None
            elif isinstance(atom, Within):
                for end in atom.interval.low, atom.interval.high:
                    if end is not None:
                        values[end] = None
            elif isinstance(atom, Member):
                values.update(dict.fromkeys(atom.values))
    return named


def make_axes(
    variables: Sequence[Variable], conditions: Iterable[Condition], inputs: int | None = None
) -> list[Axis]:
    """One axis for each variable, cut finely enough for all these conditions.

    If only the first few are `inputs`, the rest are computed.
    """
    named = named_values(variables, conditions)
    return [
        LabelAxis(each, named[each.name])
        if each.type.is_label or each.type.kind is Kind.BOOLEAN
        else NumberAxis(each, named[each.name], inputs is None or number < inputs)
        for number, each in enumerate(variables)
    ]
