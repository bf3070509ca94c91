"""`splits`: every candidate split of the root, with its loss, as a textbook would list them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Unpack

import numpy as np

from rulec.data.convert.columns import Column
from rulec.data.options import ReadKeywords
from rulec.learner.cart.dividing import sum_up
from rulec.learner.cart.growing import grow, make_scratch, make_work, root_nodes
from rulec.learner.cart.scanning import sweep
from rulec.learner.cart.search import BLANKS_FIRST, BY_SCORE, arrange, find_groups, price_subsets
from rulec.learner.cuts import RARE, cuts_between
from rulec.learner.nodes import Tested, cut_test, label_test, or_blank, value_at
from rulec.learner.problem.options import Names, Request, Task
from rulec.learner.rounding import midpoints, roundest
from rulec.learner.training import Training
from rulec.learner.work import (
    BARE,
    BLANK,
    INPUT,
    LOSS,
    MOST_LABELS_TRIED_IN_FULL,
    POSITION,
    TIE,
    Entries,
    Node,
    Scratch,
    Totals,
    Work,
)
from rulec.spec.conditions import Condition, IsMissing
from rulec.spec.printer import show_condition
from rulec.spec.types import Kind
from rulec.support.compiling import kernel
from rulec.support.prose import aligned, counted


class Candidate(NamedTuple):
    input: str
    condition: str  # of the left child
    left_rows: int
    right_rows: int
    loss: float  # of the two children together
    mean_loss: float  # the same per row: for classes, the children's impurity weighted by rows
    gain: float


@dataclass(frozen=True)
class Splits:
    """Iterating gives the candidates, by input and then in order of their cuts."""

    measure: str
    rows: int
    loss: float  # before any split
    mean_loss: float
    candidates: list[Candidate]
    taken: Candidate | None = None  # by `learn`, whose leaves have a least size

    def __iter__(self) -> Iterator[Candidate]:
        return iter(self.candidates)

    def __len__(self) -> int:
        return len(self.candidates)

    def __getitem__(self, index: int) -> Candidate:
        return self.candidates[index]

    @property
    def best(self) -> Candidate | None:
        return self._best_of(self.candidates, 1)[0] if self.candidates else None

    def _best_of(self, candidates: list[Candidate], count: int) -> list[Candidate]:
        """Kept in their order. Losses that differ only by rounding tie, and the first wins."""
        step = TIE * self.loss or 1
        ranked = sorted(range(len(candidates)), key=lambda at: round(candidates[at].loss / step))
        return [candidates[at] for at in sorted(ranked[:count])]

    def __str__(self) -> str:
        return self.text()

    def text(self, most: int | None = None) -> str:
        """The table, with at most the `most` best candidates of each input."""
        by_input: dict[str, list[Candidate]] = {}
        for candidate in self.candidates:
            by_input.setdefault(candidate.input, []).append(candidate)
        best = self.best
        rows = [
            ["split", "left", "right", self.measure, "per row", "gain", ""],
            ["(none)", f"{self.rows:,}", "", f"{self.loss:.7g}", f"{self.mean_loss:.6g}", "", ""],
        ]
        for candidates in by_input.values():
            shown = {self.taken, *self._best_of(candidates, most or len(candidates))}
            for each in filter(shown.__contains__, candidates):
                sizes = f"{each.left_rows:,}", f"{each.right_rows:,}"
                losses = f"{each.loss:.7g}", f"{each.mean_loss:.6g}", f"{each.gain:.6g}"
                marks = ["best"] * (each is best) + ["learn takes it"] * (each is self.taken)
                mark = f"<- {'; '.join(marks)}" if marks else ""
                rows.append([each.condition, *sizes, *losses, mark])
        lines = [aligned(rows, right=range(1, 6))]
        if (count := len(rows) - 2) < len(self):
            lines.append(
                f"Shown: {count:,} of {counted(len(self), 'candidate')}; --all lists them all."
            )
        return "\n".join(lines)

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {
            "candidates": [each._asdict() for each in self.candidates],
            "best": self.best and self.best._asdict(),
            "taken": self.taken and self.taken._asdict(),
        }


def splits(
    data: Any,
    target: Any,
    *,
    task: Task | None = None,
    loss: str | None = None,
    inputs: Names | None = None,
    exclude: Names | None = None,
    weights: Any = None,
    exposure: Any = None,
    ordered: Mapping[str, Names] | Names | None = None,
    event: str | bool | float | None = None,
    class_weights: str | Mapping[Any, float] | None = None,
    class_threshold: float | None = None,
    min_leaf: int | None = None,
    cuts: Literal["round", "midpoint"] = "midpoint",
    **read: Unpack[ReadKeywords],
) -> Splits:
    """The candidates for the first split, and the one that `learn` takes with the same options.

    With `min_leaf`, those that leave fewer rows on a side are not listed.
    """
    training = Training.read(data, target, Request.of(locals()))
    with training.job():
        return _list_splits(training, 1 if min_leaf is None else training.options.min_leaf)


def _list_splits(training: Training, fewest: int) -> Splits:
    root = _Root(training)
    weight, rows = training.response.total_weight(root.work.rows), root.node.end
    candidates = []
    for number, tested in enumerate(training.tested()):
        for test, size, gain in root.candidates(number, training.columns[number], tested):
            if min(size, rows - size) >= fewest:
                gain = gain if gain > TIE * root.totals.loss else 0.0
                left = root.totals.loss - gain if gain < root.totals.loss * (1 - TIE) else 0.0
                text = show_condition(test)
                candidates.append(
                    Candidate(tested.name, text, size, rows - size, left, left / weight, gain)
                )
    unsplit = root.totals.loss
    found = Splits(training.response.loss.total, rows, unsplit, unsplit / weight, candidates)
    return replace(found, taken=_taken(training, found))


def _taken(training: Training, found: Splits) -> Candidate | None:
    """Ask the grower, and find its split in the list."""
    budget = training.options.budget._replace(max_depth=1)
    tree = grow(training.sort(may_tally=False), training.response, budget)
    if not len(tree.splits):
        return None
    name, size = training.columns[tree.splits[0, INPUT]].name, tree.end[1]
    alike = [it for it in found if it.input == name and size in (it.left_rows, it.right_rows)]
    best = [it for it in alike if it.loss <= min(each.loss for each in alike) + TIE * found.loss]
    return next((it for it in best if it.left_rows == size), best[0] if best else None)


class _Root:
    """Prices candidates with the grower's own sweeps. Each is a test, its rows and its gain."""

    def __init__(self, training: Training) -> None:
        sample = training.sort(may_tally=False)
        self.work = make_work(sample, training.response, training.options.budget)
        self.scratch = make_scratch(self.work, training.columns, training.response, sweeps=True)
        self.is_round = training.style.is_round
        (self.node,) = root_nodes(sample)
        self.totals = sum_up(self.work, self.scratch, self.node)
        self.join = np.add if training.response.loss.is_additive else np.maximum

    def candidates(
        self, number: int, column: Column, tested: Tested
    ) -> Iterator[tuple[Condition, int, float]]:
        entries = self.work.entries[number]
        if entries[0] >> 32 == entries[-1] >> 32:
            return
        if tested.kind is not Kind.LABELS:
            yield from self._cuts(entries, column, tested)
            if entries[-1] >> 32 == BLANK:
                yield from self._cuts(self._arranged(entries, BLANKS_FIRST), column, tested)
        elif len(tested_codes := self._codes(entries, column)) <= MOST_LABELS_TRIED_IN_FULL:
            _price_subsets(self.work, self.scratch, entries, self.node, self.totals)
            loss, rows = self.scratch.sides[0, LOSS], self.scratch.sides[1, 2]
            everything = 2 ** len(tested_codes) - 1
            for left in range(1, (everything + 1) // 2):
                codes = [code for bit, code in enumerate(tested_codes) if left >> bit & 1]
                gain = loss[everything] - self.join(loss[left], loss[everything - left])
                yield _among(tested, codes, tested_codes), int(rows[left]), float(gain)
        else:
            sequence = self._arranged(entries, BY_SCORE)
            codes = self._codes(sequence, column)
            for count, (size, gain) in enumerate(zip(*self._gains(sequence), strict=True), 1):
                yield _among(tested, codes[:count], codes), int(size), float(gain)

    def _cuts(
        self, sequence: Entries, column: Column, tested: Tested
    ) -> Iterator[tuple[Condition, int, float]]:
        sizes, gains = self._gains(sequence)
        blanks_first, blanks_last = sequence[0] >> 32 == BLANK, sequence[-1] >> 32 == BLANK
        # The cut beside the blanks is listed once, last among those that leave them on the right.
        real = slice(int(blanks_first), len(sizes) - blanks_last)
        rows = self.work.rows[sequence & POSITION]
        low, high, whole = cuts_between(
            column, rows[sizes[real] - 1], rows[sizes[real]], self.is_round
        )
        found = (
            (roundest if self.is_round else midpoints)(low, high),
            whole,
            sizes[real],
            gains[real],
        )
        for cut, whole_cut, size, gain in zip(*(each.tolist() for each in found), strict=True):
            test = cut_test(tested, value_at(tested, cut, whole_cut), left=True)
            yield or_blank(tested, test) if blanks_first else test, size, gain
        if blanks_last:
            yield IsMissing(tested.name, negated=True), int(sizes[-1]), float(gains[-1])

    def _arranged(self, entries: Entries, arrangement: int) -> Entries:
        arrange(self.work, self.scratch, entries, self.node, self.totals, arrangement)
        return self.scratch.sequence[: len(entries)]

    def _codes(self, sequence: Entries, column: Column) -> list[int]:
        firsts = sequence[np.append(0, np.flatnonzero(np.diff(sequence >> 32)) + 1)]
        codes: list[int] = column.values[self.work.rows[firsts & POSITION]].tolist()
        return codes

    def _gains(self, sequence: Entries) -> tuple[Any, Any]:
        for side in range(2):
            _sweep(self.work, self.scratch, sequence, self.node, self.totals, side)
        sizes, count = np.flatnonzero(np.diff(sequence >> 32)) + 1, len(sequence)
        left, right = self.scratch.sides[:, LOSS]
        return sizes, left[count] - self.join(left[sizes], right[count - sizes])


def _among(tested: Tested, codes: list[int], every: list[int]) -> Condition:
    if codes == [-1]:
        return IsMissing(tested.name)
    if tested.labels[-1] is RARE and len(tested.labels) - 1 in codes:  # which have no one name
        if not (others := list(set(every) - {-1, *codes})):
            return IsMissing(tested.name, negated=True)
        test = label_test(tested, others, among=False)
    else:
        test = label_test(tested, [code for code in codes if code >= 0], among=True)
    return or_blank(tested, test) if -1 in codes else test


@kernel(**BARE)
def _sweep(
    work: Work, scratch: Scratch, sequence: Entries, node: Node, totals: Totals, side: int
) -> None:
    sweep(work, scratch, sequence, node, totals, side)


@kernel(**BARE)
def _price_subsets(
    work: Work, scratch: Scratch, entries: Entries, node: Node, totals: Totals
) -> None:
    price_subsets(work, scratch, entries, node, totals, find_groups(scratch, entries))
