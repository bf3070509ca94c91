"""What the languages that run a spec have in common: tests as comparisons on raw data.

A target says how it spells one comparison. Rounding, float32 and `not` are already resolved, so
the tests that come out are joined only by `and` and `or`. That is what makes SQL's three-valued
logic harmless: with no NOT above it, an unknown is as good as a false.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import Generic, NamedTuple, Protocol, TypeVar

from rulec.data.convert.spelling import looks_like_number
from rulec.data.options import ReadOptions, read_options
from rulec.geometry.axes import Axis, LabelAxis, NumberAxis
from rulec.geometry.cells import Cells, contains, meet, runs
from rulec.geometry.pieces import Labels, labels_in
from rulec.geometry.regions import EVERYWHERE, Region, fold
from rulec.geometry.scales import EPOCH, MOST_NOISE, NOISE, RELATIVE_NOISE
from rulec.geometry.thresholds import Cut, shortest_decimal
from rulec.scoring.rows.grids import SINGLE_NOISE
from rulec.spec.conditions import Operator
from rulec.spec.printer import show_interval
from rulec.spec.types import Kind, Value
from rulec.support.errors import OptionError

Test = TypeVar("Test")
Limit = int | Decimal | date  # an int is exact; a Decimal may be read as its nearest float64
_HALVES_END = 2**52  # from here on, a float64 holds no halves


class Noise(NamedTuple):
    """How far from a grid the scorer lets a value lie, both counted in steps of the grid:

    max(min((size + floor) / ratio, most), size / precision)

    The last term is for decimals only. These divisors are large, so that nothing can underflow.
    """

    floor: Decimal
    ratio: int
    most: Decimal
    precision: int


def noise(single: bool = False) -> Noise:
    floor, share = (1.0, SINGLE_NOISE) if single else (NOISE / RELATIVE_NOISE, RELATIVE_NOISE)
    most = shortest_decimal(MOST_NOISE)
    return Noise(shortest_decimal(floor), int(1 / share), most, 2**24 if single else 2**52)


class Demand(NamedTuple, Generic[Test]):
    """Something that a row must meet to get an answer."""

    test: Test
    axis: Axis | None  # None for `assume`
    otherwise: str  # why the row is refused, to follow the input's name


class Lowered(Protocol):
    """What a target needs of a Program."""

    @property
    def axes(self) -> Sequence[Axis]: ...
    @property
    def tested(self) -> Sequence[int]: ...  # the inputs that a row must supply
    @property
    def assumed(self) -> Region | None: ...
    @property
    def conditions(self) -> Iterable[Region | None]: ...


def reading_options(missing: str | Sequence[str] | None, labels: str | None) -> ReadOptions:
    """The options that settle doubtful labels, checked."""
    options = read_options({"missing": missing, "labels": labels})
    for word in filter(looks_like_number, options.missing or ()):
        raise OptionError(f"an export reads numbers as they are, so {word} cannot be a blank")
    return options


class Target(ABC, Generic[Test]):
    def __init__(self, program: Lowered) -> None:
        self.program = program
        self.tested = [program.axes[number] for number in program.tested]
        self._tests: dict[tuple[int, Cells], Test] = {}

    @abstractmethod
    def compare(self, axis: NumberAxis, operator: Operator, limit: Limit) -> Test: ...

    @abstractmethod
    def among(self, axis: LabelAxis, labels: Sequence[Value], negated: bool) -> Test: ...

    @abstractmethod
    def is_missing(self, axis: Axis, negated: bool = False) -> Test: ...

    @abstractmethod
    def on_grid(self, axis: NumberAxis) -> Test: ...

    @abstractmethod
    def every(self, parts: list[Test]) -> Test: ...

    @abstractmethod
    def some(self, parts: list[Test]) -> Test: ...

    def needs_presence(self, axis: Axis, cells: Cells) -> bool:
        """Whether the comparisons for these cells could pass a missing value, or fail on it."""
        return True

    def regions(self, regions: Sequence[Region | None]) -> Test:
        """The test that all of these hold."""
        axes = self.program.axes
        parts = [fold(each, axes, self._test, self.every, self.some) for each in regions]
        return parts[0] if len(parts) == 1 else self.every(parts)

    def _test(self, number: int, cells: Cells) -> Test:
        if (number, cells) not in self._tests:
            self._tests[number, cells] = self._cells(self.program.axes[number], cells)
        return self._tests[number, cells]

    def _cells(self, axis: Axis, cells: Cells) -> Test:
        present = meet(cells, axis.present) if axis.missing else cells
        if not present:
            return self.is_missing(axis)
        if present == axis.present:
            return self.is_missing(axis, negated=True)
        if isinstance(axis, NumberAxis):
            bands = (
                self.band(axis, start or None, stop if stop < axis.size else None)
                for start, stop in runs(present)
            )
            test = self.some(list(bands))
        else:
            assert isinstance(axis, LabelAxis)
            test = self.among(axis, *shorter_side(axis, present))
        if contains(cells, axis.size):
            return self.some([self.is_missing(axis), test])
        if axis.missing and self.needs_presence(axis, present):
            return self.every([self.is_missing(axis, negated=True), test])
        return test

    def band(self, axis: NumberAxis, start: int | None, stop: int | None) -> Test:
        """The test for the values between two edges; None is an open end."""
        ends = [] if start is None else [self._above(axis, start)]
        ends += [] if stop is None else [self._below(axis, stop)]
        if len(ends) == 2 and (ends[0][0], ends[1]) == (">=", ("<=", ends[0][1])):
            ends = [("=", ends[0][1])]
        return self.every([self.compare(axis, *end) for end in ends])

    def _below(self, axis: NumberAxis, edge: int) -> tuple[Operator, Limit]:
        if axis.type.kind is Kind.DATE:
            return "<=", EPOCH + timedelta(axis.threshold(edge, "int64"))
        limit, inclusive = self.limit(axis, edge)
        return "<=" if inclusive else "<", limit

    def _above(self, axis: NumberAxis, edge: int) -> tuple[Operator, Limit]:
        if axis.type.kind is Kind.DATE:
            return ">=", EPOCH + timedelta(axis.threshold(edge, "int64") + 1)
        limit, inclusive = self.limit(axis, edge)
        return ">" if inclusive else ">=", limit

    def limit(self, axis: NumberAxis, edge: int) -> tuple[int | Decimal, bool]:
        """The number at an edge and whether it is below, for float64 and int64 data alike."""
        cut = axis.cut(edge)
        if cut and _HALVES_END <= abs(cut.value) <= 2**63 + 1 and _counts_ones(axis, cut):
            last = int(axis.threshold(edge, "int64"))
            rounds_up = float(last) > axis.threshold(edge, "float64")
            return (last + 1, False) if rounds_up else (last, True)
        if cut and shortest_decimal(float(cut.value)) == cut.value:
            return cut
        return shortest_decimal(axis.threshold(edge, "float64")), True

    def demands(self) -> list[Demand[Test]]:
        """All that the scorer asks of a row, in the order in which to ask it."""
        found = []
        for axis in self.tested:
            if not axis.missing:
                found.append(Demand(self.is_missing(axis, negated=True), axis, "is missing"))
            for test, otherwise in self.demands_on_value(axis):
                either = self.some([self.is_missing(axis), test]) if axis.missing else test
                found.append(Demand(either, axis, otherwise))
        if self.program.assumed != EVERYWHERE:
            assumed = self.regions([self.program.assumed])
            found.append(Demand(assumed, None, "the row goes against `assume`"))
        return found

    def demands_on_value(self, axis: Axis) -> Iterator[tuple[Test, str]]:
        """What a finite number, a date or a label must meet to lie in its type."""
        type = axis.type
        if isinstance(axis, LabelAxis):
            if type.is_closed:
                yield self.among(axis, axis.labels, False), "is not one of its labels"
            return
        assert isinstance(axis, NumberAxis)
        overflows = type.kind is Kind.FLOAT32
        start, stop = (edge if overflows or axis.cut(edge) else None for edge in (0, axis.size))
        if (start, stop) != (None, None):
            limits = show_interval(type.bounds) if type.bounds else "single precision"
            yield self.band(axis, start, stop), f"is outside {limits}"
        if type.kind is Kind.INTEGER and not type.rounding:
            yield self.on_grid(axis), "is not a whole number"
        if type.kind is Kind.DECIMAL and not type.rounding:
            yield self.on_grid(axis), f"has more decimal places than {type.places}"


def shorter_side(axis: LabelAxis, cells: Cells) -> Labels:
    return labels_in(axis, cells, most=1 / 2)


def _counts_ones(axis: NumberAxis, cut: Cut) -> bool:
    """Whether a large cut is better written as an integer than as a float."""
    nearest = float(cut.value)
    is_float = shortest_decimal(nearest) == cut.value != Decimal(nearest)
    return axis.type.kind is Kind.INTEGER or not is_float


class Phrase(NamedTuple):
    """A test as text."""

    text: str
    joiner: str = ""  # its outermost `and` or `or`
    parts: int = 1  # how many that joins
    depth: int = 0  # of its parentheses


_LONGEST_RUN = 50  # SQLite reads `a OR b OR ...` as a tree, and stops at 1,000 levels


def joined(parts: Sequence[Phrase], joiner: str, gap: str = " ") -> Phrase:
    """One or more phrases joined by a word."""
    if len(parts) == 1:
        return parts[0]
    if len(parts) > _LONGEST_RUN:
        starts = range(0, len(parts), _LONGEST_RUN)
        groups = [joined(parts[at : at + _LONGEST_RUN], joiner, gap) for at in starts]
        return joined(groups, joiner, gap)
    is_short = sum(part.parts for part in parts) <= _LONGEST_RUN
    parts = [
        part
        if not part.joiner or (is_short and part.joiner == joiner)
        else Phrase(f"({part.text})", depth=part.depth + 1)
        for part in parts
    ]
    return Phrase(
        f"{gap}{joiner} ".join([part.text for part in parts]),
        joiner,
        sum(part.parts for part in parts),
        max(part.depth for part in parts),
    )
