"""Answer the three questions by branch and bound, where they are about large sums of trees."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice, pairwise

from rulec.geometry.search import Search
from rulec.support.errors import UndecidedError
from rulec.verifier.steps.comparing import falls
from rulec.verifier.steps.methods.forests.contest import Contest, Leaves, leaves_of
from rulec.verifier.steps.methods.forests.reading import Case, Reader, TooManyCases, Total
from rulec.verifier.steps.methods.forests.shapes import Box, Shape, Space
from rulec.verifier.steps.methods.method import NEVER, Answer, Method, Unfinished
from rulec.verifier.steps.terms.circuit import Circuit, conjuncts
from rulec.verifier.steps.terms.points import Point
from rulec.verifier.steps.terms.terms import Number, Op, Row, Term, beneath, independent_groups

FEWEST_FORKS = 150  # with fewer, the other methods are as quick, and need no compiled code
_STEPS_A_LEAF = 12
_PAIRED_LEAVES = 4  # times the leaves of two trees, that their difference may have


class Forests(Method):
    def __init__(self, circuit: Circuit, search: Search, trials: Method) -> None:
        """`trials` is asked first, as a few rows are cheaper than laying the trees out."""
        self.circuit, self.search, self.reader = circuit, search, Reader(circuit)
        self._trials = trials
        self.space = Space([])
        self._seen: dict[Term, None] = {}
        self._forks: dict[Term, int] = {}
        self._large: set[Term] = set()
        self._leaves: dict[tuple[Shape, Shape | None], list[tuple[Number, Box]]] = {}
        self._laid_out: dict[tuple[Term, int], list[Leaves]] = {}

    def find(self, condition: Term) -> Answer | None:
        if not self._may_have_a_forest(condition):
            return None
        if (answer := self._trials.find(condition)) is not None:
            return answer
        cases = self._cases(condition)
        if not any(self._is_a_forest(level.term) for case in cases for level in case.levels):
            return None
        is_certain = True
        for case in cases:
            contest = self._contest(case)
            for cells, totals in contest.rows():
                if self._reaches(case, totals):
                    point = Point(self.space.row(cells))
                    if point[condition]:
                        return Answer(partial(point.row, self.circuit.variables_of(condition)))
                    is_certain = False  # some part of the condition was not understood
                    break
        return NEVER if is_certain else None

    def highest(self, value: Term, where: Term) -> Row | None:
        total = self._forest_beneath(value)
        if total is None:
            return None
        variables = [*self.circuit.variables_of(value), *self.circuit.variables_of(where)]
        best = None
        try:
            for point in self._ever_higher(total, where):
                best = point
        except UndecidedError:
            if best and best[where]:
                raise Unfinished(best.row(variables)) from None
            raise
        return best.row(variables) if best and best[where] else None

    def _ever_higher(self, total: Total, where: Term) -> Iterator[Point]:
        highest: Number | None = None
        for case in self._cases(where):
            contest, last = self._contest(case, total), len(case.levels) + 1
            if highest is not None:
                contest.require(last, highest, strictly=True)
            for cells, totals in contest.rows():
                if self._reaches(case, totals) and (highest is None or totals[-1] > highest):
                    highest = totals[-1]
                    contest.require(last, highest, strictly=True)
                    yield Point(self.space.row(cells))

    def fall(self, value: Term, variable: Term, where: Term) -> Answer | None:
        """Between any two rows it falls at some cut, and there most of the trees do not change."""
        total = self._forest_beneath(value)
        own = [each for each in conjuncts(where) if each.support & variable.support]
        if total is None or not all(map(self.reader.is_plain, own)):
            return None
        circuit, cases = self.circuit, self._cases(where)
        self._cover([total.term, where, *(it for case in cases for it in case.terms)])
        space, axis = self.space, self.space.axis_of(variable)
        if axis is None:
            return None if value.support & variable.support else NEVER
        if any(space.axis_of(each) != axis for each in own):
            return None
        allowed = space.full[axis]
        for each in conjuncts(where):
            allowed &= space.cells(each, axis) if space.axis_of(each) == axis else allowed
        trees = [
            (space.shape(tree), total.way * it) for tree, it in self.reader.trees(total.term)[0]
        ]
        edges = [space.edges(shape, axis) for shape, _ in trees]
        values, is_certain = space.values[axis], True
        for low, high in pairwise(it for it in range(len(values)) if allowed >> it & 1):
            drops = [
                self._tree(space.at(shape, axis, low), space.at(shape, axis, high), weight)
                for (shape, weight), parted in zip(trees, edges, strict=True)
                if parted & (1 << high) - (1 << low)
            ]
            if all(each.values[0] <= 0 for each in drops):
                continue
            pair = {variable: values[low], circuit.twin(variable): values[high]}
            for case in cases:
                contest = self._contest(case, drops)
                contest.require(len(case.levels) + 1, 0, strictly=True)
                for cells, totals in contest.rows():
                    if self._reaches(case, totals) and totals[-1] > 0:
                        before = Point(space.row(cells) | pair)
                        if (
                            before[where]
                            and before.moved(variable, values[high])[value] < before[value]
                        ):
                            names = [
                                *circuit.variables_of(value),
                                *circuit.variables_of(where),
                                *pair,
                            ]
                            return Answer(partial(before.row, names))
                        is_certain = False  # the sum falls, but perhaps not the grade that it gives
                        break
        return NEVER if is_certain else self._fall_at_a_cut(value, variable, where)

    def _fall_at_a_cut(self, value: Term, variable: Term, where: Term) -> Answer | None:
        circuit, twin = self.circuit, self.circuit.twin(variable)
        axis = self.space.axis_of(variable)
        assert axis is not None
        pair, values = falls(circuit, value, variable, where), self.space.values[axis]
        for at, high in enumerate(values[1:]):
            sides = circuit.compare(variable, "<=", values[at]), circuit.compare(twin, "=", high)
            if (answer := self.find(circuit.all([pair, *sides]))) is not NEVER:
                return answer
        return NEVER

    def _may_have_a_forest(self, root: Term) -> bool:
        """Whether a sum beneath it has plain trees with many forks. Each term is looked at once."""
        forks, is_plain = self._forks, self.reader.is_plain
        for term in beneath([root], lambda it: it not in forks):
            if term not in forks:
                self.search.spend(1)
                is_tree = term.op is Op.CHOICE and is_plain(term)
                below = sum(forks[each] for each in term.arguments)
                forks[term] = (
                    below + len(term.arguments) // 2 if is_tree else below * (term.op is Op.SUM)
                )
                is_large = term.op is Op.SUM and forks[term] >= FEWEST_FORKS
                if is_large or not self._large.isdisjoint(term.arguments):
                    self._large.add(term)
        return root in self._large

    def _is_a_forest(self, total: Term) -> bool:
        """Trees that share no input are better left to `ValueSets`."""
        trees = [tree for tree, _ in self.reader.trees(total)[0]]
        return self._may_have_a_forest(total) and len(independent_groups(trees)) < len(trees)

    def _forest_beneath(self, value: Term) -> Total | None:
        total = self.reader.total_beneath(value) if self._may_have_a_forest(value) else None
        return total if total and self._is_a_forest(total.term) else None

    def _cases(self, condition: Term) -> list[Case]:
        with suppress(TooManyCases):
            return self.reader.read(condition)
        return [Case()]

    def _cover(self, roots: Sequence[Term]) -> None:
        """Make sure that the space is cut for these terms."""
        fresh = [
            it for it in beneath(roots, lambda it: it not in self._seen) if it not in self._seen
        ]
        self.search.spend(len(fresh))
        self._seen.update(dict.fromkeys(fresh))
        if any(it.op is Op.TEST and self.reader.is_plain(it) for it in fresh):
            self.space = Space(self._seen)
            self._leaves.clear()
            self._laid_out.clear()

    def _contest(self, case: Case, last: Total | list[Leaves] | None = None) -> Contest:
        """The sums are the fences, the case's levels, and then perhaps one more."""
        totals = [*case.levels, *([last] if isinstance(last, Total) else ())]
        self._cover([*case.terms, *(each.term for each in totals)])
        fences = (part for each in case.fences for part in conjuncts(each))
        sums = [[self._tree(self.space.fence(each), None, 1) for each in fences]]
        sums += [self._trees(each.term, each.way) for each in totals]
        sums += [last] if isinstance(last, list) else []
        contest = Contest(sums, self.space.sizes, self.search)
        for which, level in enumerate(self._levels(case), 1):
            contest.require(which, level)
        return contest

    def _levels(self, case: Case) -> Iterator[Number]:
        return (it.least - it.way * self.reader.trees(it.term)[1] for it in case.levels)

    def _reaches(self, case: Case, totals: Sequence[Number]) -> bool:
        return all(total >= it for total, it in zip(totals[1:], self._levels(case), strict=False))

    def _trees(self, total: Term, way: int) -> list[Leaves]:
        """In a difference of two versions, a tree is taken with its counterpart, if brief."""
        if (total, way) not in self._laid_out:
            trees = [
                (self.space.shape(it), way * weight) for it, weight in self.reader.trees(total)[0]
            ]
            added, taken = ([it for it in trees if sign * it[1] > 0] for sign in (1, -1))
            found = []
            if len(added) == len(taken):
                trees = []
                for (one, weight), (other, less) in zip(added, taken, strict=True):
                    most = _PAIRED_LEAVES * sum(len(self._listed(it, None)) for it in (one, other))
                    if weight == -less and not [
                        *islice(self.space.leaves(one, other), most, most + 1)
                    ]:
                        found.append(self._tree(one, other, weight))
                    else:
                        trees += (one, weight), (other, less)
            self._laid_out[total, way] = found + [
                self._tree(it, None, weight) for it, weight in trees
            ]
        return self._laid_out[total, way]

    def _tree(self, shape: Shape, less: Shape | None, weight: Number) -> Leaves:
        return leaves_of(self._listed(shape, less), weight)

    def _listed(self, shape: Shape, less: Shape | None) -> list[tuple[Number, Box]]:
        if (shape, less) not in self._leaves:
            found = []
            for leaf in self.space.leaves(shape, less):
                self.search.spend(_STEPS_A_LEAF)
                found.append(leaf)
            self._leaves[shape, less] = found
        return self._leaves[shape, less]
