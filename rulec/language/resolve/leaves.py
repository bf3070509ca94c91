"""What follows an arrow: the outcome, the leaf's name and its statistics."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from itertools import islice

from rulec.language.resolve.formulas import FormulaReader, ungrouped
from rulec.language.resolve.literals import is_name, name_of, natural_kind, number_of, text_of
from rulec.language.resolve.lookalikes import constant
from rulec.language.resolve.scope import Entry, Scope
from rulec.language.syntax.mistakes import AlreadyReported, Mistake, Mistakes, cite
from rulec.language.syntax.tokens import Part, Token, Tree, span_of
from rulec.spec.model import Leaf, Stats
from rulec.spec.printer import show_name
from rulec.spec.shares import Counts, as_counts, classes_of
from rulec.spec.types import Value
from rulec.support.prose import listed

Reading = Callable[[Entry, Part], Value | None]


def assigned(assignments: list[Tree]) -> Iterable[tuple[Token, Part]]:
    """The names and terms of `a = 1, b = 2`, in which no name may stand twice."""
    seen: dict[str, Token] = {}
    for assignment in assignments[::2]:
        name, _, term = assignment.children
        _claim(seen, name_of(name), name)
        yield name, term


def _claim(seen: dict[str, Token], key: str, token: Token) -> None:
    if seen.setdefault(key, token) is not token:
        message = f"{cite(token.text)} is given twice"
        raise Mistake("type", token, message, see=(seen[key], "first here"))


class LeafReader:
    def __init__(self, outputs: Scope, formulas: FormulaReader, mistakes: Mistakes) -> None:
        self.outputs = outputs
        self.formulas = formulas
        self.mistakes = mistakes
        self._names: dict[str, Token] = {}
        self._unnamed: dict[int, Tree] = {}  # by position in the file
        self._count = 0
        is_alone = len(outputs.entries) == 1 and not outputs.faulty
        self._only = next(iter(outputs.entries.values())) if is_alone else None

    def read(self, tree: Tree) -> Leaf:
        _, outcome, *rest = tree.children
        self._count += 1
        name = stats = None
        values: tuple[Value | None, ...] = ()
        with self.mistakes:
            if rest and rest[0].rule == "leaf_name":
                name = self._name(rest.pop(0).children[1])
            else:
                self._unnamed[self._count] = outcome
            values = self._values(outcome)
            if rest:
                stats = self._statistics(rest[0])
        return Leaf(values, name, stats, span_of(outcome, tree))

    def finish(self) -> None:
        """Report a chosen name that another leaf has by its position."""
        if self._names:
            for position, outcome in self._unnamed.items():
                if token := self._names.get(f"R{position}"):
                    see = outcome, f"this one is leaf number {position}, and has no other name"
                    self.mistakes.add(
                        Mistake("type", token, f"two leaves are named R{position}", see=see)
                    )

    def _name(self, token: Token) -> str:
        name = text_of(token)
        if not name:
            raise Mistake("type", token, "a leaf's name cannot be empty")
        if self._names.setdefault(name, token) is not token:
            message = f"two leaves are named {cite(token.text)}"
            raise Mistake("type", token, message, see=(self._names[name], "the first"))
        return name

    def _values(self, outcome: Tree) -> tuple[Value | None, ...]:
        first = outcome.children[0]
        if self._only and first.rule != "assignment":
            return (self._value(self._only, first),)
        given = outcome_of(outcome, self.outputs, self.mistakes, self._value)
        entries = self.outputs.entries
        if len(given) < len(entries):
            absent = [cite(show_name(name)) for name in entries if name not in given]
            advice = "every leaf gives every output, if only as `missing`"
            raise Mistake(
                "type", outcome, f"this leaf gives no {listed(absent, last='or')}", advice
            )
        return tuple([given[name] for name in entries])

    def _value(self, entry: Entry, term: Part) -> Value | None:
        inner = ungrouped(term)
        if isinstance(inner, Token) and not (is_name(inner) and self._is_a_name(entry, term)):
            return self.outputs.member(entry, inner)
        return self.formulas.in_place(self.formulas.value(term, entry), term)

    def _is_a_name(self, entry: Entry, term: Part) -> bool:
        """Whether a word stands for the value of an input or a step, rather than for itself."""
        names = self.formulas.scope
        if isinstance(term, Tree):
            return True
        if not names.declared or term.text in entry.labels:
            return False
        name = text_of(term)
        if not entry.type.is_label:
            return names.defines(term) or bool(
                names.has_steps and names.closest(name, names.entries)
            )
        if term.text[0] == "`" or not names.defines(term):
            return names.defines(term)
        if not entry.labels and entry.role != "step":
            return False
        if known := names.entries.get(name):
            return known.type.is_label
        step = names.pending.get(name)
        return bool(entry.labels or (step and step.is_block and name not in names.current))

    def _statistics(self, tree: Tree) -> Stats:
        numbers: dict[str, Decimal] = {}
        counts: Counts = ()
        seen: dict[str, Token] = {}
        shares = [each for each in tree.children[1::2] if each.rule == "share"]
        if shares:
            counts = self._shares(shares)
            seen["counts"] = shares[0].children[0]
        for statistic in tree.children[1::2]:
            if statistic.rule == "share":
                continue
            word, value = statistic.children[0], statistic.children[-1]
            key = name_of(word)
            _claim(seen, key, word)
            if key == "counts" and isinstance(value, Tree):
                counts = self._amounts(each.children[::2] for each in value.children[1:-1:2])
            elif (key == "fixed") != (value is word) or key == "counts" or isinstance(value, Tree):
                advice = (
                    "statistics look like `[n = 90, sd = 0.47]`, `[counts = {yes: 4}]` or `[fixed]`"
                )
                raise Mistake("syntax", statistic, "this is not a statistic", advice)
            elif key != "fixed":
                numbers[key] = _amount(value) if key in ("n", "sd") else number_of(value)
        n, sd = numbers.pop("n", None), numbers.pop("sd", None)
        return Stats(n, sd, counts, "fixed" in seen, tuple(numbers.items()))

    def _shares(self, shares: list[Tree]) -> Counts:
        place = span_of(shares[0], shares[-1])
        if [len(each.children) for each in shares] != [3] * (len(shares) - 1) + [5]:
            advice = "shares look like `[69% bad of 478]` or `[50% a, 30% b, 20% c of 90]`"
            raise Mistake("syntax", place, "shares end in the number of rows, given once", advice)
        size = shares[-1].children[-1]
        total = _amount(size)
        if total != int(total):
            advice = "for weights, write `counts = {yes: 4.5, no: 2}`"
            raise Mistake("type", size, "shares are of a whole number of rows", advice)
        given = self._amounts((each.children[2], each.children[0]) for each in shares)
        counts = as_counts(given, int(total), classes_of(self._counted().type))
        if (rows := sum(int(each) for _, each in counts)) != total:
            advice = "name every class, and give enough digits to tell the rows of each"
            raise Mistake("type", place, f"these shares make {rows:,} rows, not {total:,}", advice)
        return counts

    def _counted(self) -> Entry:
        entry = next(iter(self.outputs.entries.values()), None)
        if entry is None:
            raise AlreadyReported
        return entry

    def _amounts(self, pairs: Iterable[Sequence[Token]]) -> Counts:
        entry = self._counted()
        counts: dict[Value, Decimal] = {}
        for term, rows in pairs:
            label = self.outputs.value(entry, term)
            if label in counts:
                raise Mistake("type", term, f"{cite(term.text)} is counted twice")
            counts[label] = _amount(rows)
        return tuple(counts.items())


def _amount(token: Token) -> Decimal:
    number = number_of(token)
    if number < 0:
        raise Mistake("type", token, "this statistic cannot be negative")
    return number


def outcome_of(
    outcome: Tree, outputs: Scope, mistakes: Mistakes, read: Reading | None = None
) -> dict[str, Value | None]:
    """The values after an arrow, by output. Without `read` they are constants."""
    first = outcome.children[0]
    if first.rule == "assignment":
        return read_row(assigned(outcome.children), outputs, mistakes, read)
    if outputs.faulty or not outputs.entries:
        raise AlreadyReported
    if len(outputs.entries) == 1:
        (entry,) = outputs.entries.values()
        value = read(entry, first) if read else outputs.member(entry, constant(first, mistakes))
        return {entry.name: value}
    if first.text == "missing":
        return dict.fromkeys(outputs.entries)
    pattern = ", ".join(f"{show_name(name)} = ..." for name in islice(outputs.entries, 6))
    message = "there are several outputs, so each value needs its name"
    raise Mistake("type", first, message, f"write {cite(pattern)}")


def read_row(
    pairs: Iterable[tuple[Token, Part]],
    scope: Scope,
    mistakes: Mistakes,
    read: Reading | None = None,
) -> dict[str, Value | None]:
    """The values of `a = 1, b = x`, by name. Every fault among them is reported."""
    row: dict[str, Value | None] = {}
    given = 0
    for name, part in pairs:
        given += 1
        with mistakes:
            if read:
                entry = scope.by_spelling.get(name.text) or scope.find(name, None)
                row[entry.name] = read(entry, part)
            else:
                term = constant(part, mistakes)
                entry = scope.by_spelling.get(name.text) or scope.find(name, natural_kind([term]))
                row[entry.name] = scope.member(entry, term)
    if len(row) < given:
        raise AlreadyReported
    return row
