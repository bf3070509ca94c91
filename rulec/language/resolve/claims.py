"""`require`, `example`, `monotone` and `independent`."""

from __future__ import annotations

from rulec.language.resolve.computing import ComputingReader
from rulec.language.resolve.leaves import assigned, outcome_of, read_row
from rulec.language.resolve.literals import number_of, terms_of, text_of
from rulec.language.resolve.scope import Entry, Scope
from rulec.language.syntax.mistakes import Mistake, Mistakes, cite
from rulec.language.syntax.tokens import Token, Tree, span_of
from rulec.spec.conditions import Condition, Constant
from rulec.spec.diagnostics import SpecError
from rulec.spec.model import Claim, Example, Independent, Monotone, Require
from rulec.spec.types import Kind, Value

CLAIM_RULES = ("require", "example", "monotone", "independent")


class ClaimReader:
    """`names` holds the inputs and steps together; it is None if they cannot be told apart."""

    def __init__(
        self, inputs: Scope, outputs: Scope, names: Scope | None, mistakes: Mistakes
    ) -> None:
        self.inputs, self.outputs, self.names = inputs, outputs, names
        self.steps = names if names and names.has_steps else outputs
        self.mistakes = mistakes
        self._readers = {
            scope: ComputingReader(scope, mistakes) for scope in (inputs, outputs, names) if scope
        }
        self.needs_steps: Tree | None = None  # the first claim that a lone tree cannot make

    def read(self, tree: Tree) -> Claim:
        if tree.rule == "require":
            return self._require(tree)
        if tree.rule == "example":
            return self._example(tree)
        return self._monotone(tree) if tree.rule == "monotone" else self._independent(tree)

    def finish(self) -> None:
        for reader in self._readers.values():
            reader.finish()

    def _condition(self, tree: Tree, own: Scope) -> Condition:
        """With a lone tree, the inputs or the outputs are tried first, as a word may be a label."""
        if self.names is None:
            return self._readers[own].read(tree)
        if not self.names.has_steps:
            trial = Mistakes(self.mistakes.source)
            try:
                reader = ComputingReader(own, trial)
                condition = reader.read(tree)
                reader.finish()
                trial.raise_any()
                return condition
            except SpecError:
                pass
        before = self.mistakes.count
        condition = self._readers[self.names].read(tree)
        if self.mistakes.count == before:
            self.needs_steps = self.needs_steps or tree
        return condition

    def _require(self, tree: Tree) -> Require:
        _, *given, promise = tree.children
        condition = (
            self._condition(given[0], self.inputs)
            if given
            else Constant(True, span_of(tree.children[0]))
        )
        return Require(condition, self._condition(promise, self.outputs), span_of(tree))

    def _example(self, tree: Tree) -> Example:
        row, outcome = {}, tree.children[-1]
        with self.mistakes:
            row = read_row(assigned(tree.children[1:-2]), self.inputs, self.mistakes)
        lists: dict[str, tuple[Value, ...]] = {}
        if outcome.children[0].rule != "assignment":
            for each in self.outputs.entries.values():
                if each.is_list:
                    advice = f"write {cite(f'{each.name} = [a, b]')}"
                    raise Mistake("type", outcome, f"{each.cited} is a list", advice)
            stated = outcome_of(outcome, self.outputs, self.mistakes)
        else:
            single = []
            for name, term in assigned(outcome.children):
                entry = self.steps.entries.get(text_of(name))
                if entry and entry.role == "input":
                    message = f"{entry.cited} is an input, so it goes before the arrow"
                    raise Mistake("type", name, message)
                if entry and entry.is_list:
                    lists[entry.name] = self._members(entry, term)
                else:
                    single.append((name, term))
            stated = read_row(single, self.steps, self.mistakes)
        return Example(
            tuple(row.items()), tuple(stated.items()), span_of(tree), lists=tuple(lists.items())
        )

    def _members(self, entry: Entry, term: Token | Tree) -> tuple[Value, ...]:
        if isinstance(term, Token) or term.rule != "listing":
            write = [f"[{term.text}]"] if term.text else []
            message = f"{entry.cited} is a list, so its members go in square brackets"
            raise Mistake("type", term, message, write=write)
        return tuple(self.steps.value(entry, each) for each in terms_of(term))

    def _pair(self, output: Token, input: Token, ordered: bool) -> list[Entry]:
        """The output and the input that a claim relates."""
        entries = []
        for scope, token in ((self.steps, output), (self.inputs, input)):
            with self.mistakes:
                entry = scope.entries.get(text_of(token))
                if ordered or not (entry and entry.is_list):
                    entry = scope.find(token, Kind.REAL)
                assert entry
                if token is output and entry.role == "input":
                    message = f"{entry.cited} is an input, but an output or a step belongs here"
                    raise Mistake("type", token, message)
                if ordered and entry.type.kind in (Kind.LABELS, Kind.CATEGORY):
                    raise Mistake(
                        "type",
                        token,
                        f"the values of {cite(token.text)} have no order",
                        "declare its labels from lowest to highest: `ordered {low, medium, high}`",
                        see=entry.origin(),
                    )
                entries.append(entry)
        return entries

    def _where(self, tree: Tree) -> Condition | None:
        last = tree.children[-1]
        return self._condition(last, self.inputs) if isinstance(last, Tree) else None

    def _monotone(self, tree: Tree) -> Monotone:
        _, output, direction, _, input, *_ = tree.children
        where, increasing = self._where(tree), direction.text == "increasing"
        self._pair(output, input, ordered=True)
        return Monotone(text_of(output), text_of(input), increasing, where, span_of(tree))

    def _independent(self, tree: Tree) -> Independent:
        _, output, _, input, *rest = tree.children
        self.needs_steps = self.needs_steps or tree
        where, entries = self._where(tree), self._pair(output, input, ordered=False)
        within = None
        if rest and rest[0].text == "within":
            within = number_of(rest[1])
            if within < 0:
                raise Mistake("type", rest[1], "a tolerance cannot be negative")
            if len(entries) == 2 and (entries[0].is_list or not entries[0].type.is_number):
                message = f"{entries[0].cited} is not a number, so it has no tolerance"
                raise Mistake("type", span_of(*rest[:2]), message, "delete this", write=[""])
        return Independent(text_of(output), text_of(input), within, where, span_of(tree))
