"""From a syntax tree to a Spec: declarations first, then steps and claims in file order.

A file that needs nothing beyond one tree is a Decision, and any other is a Policy.
"""

from __future__ import annotations

from typing import Any

from rulec.language.resolve.blocks import BRANCH_RULES, leaves_in
from rulec.language.resolve.claims import CLAIM_RULES, ClaimReader
from rulec.language.resolve.comments import Comments
from rulec.language.resolve.computing import ComputingReader
from rulec.language.resolve.declarations import declared_type
from rulec.language.resolve.leaves import assigned
from rulec.language.resolve.literals import name_of, natural_value, text_of
from rulec.language.resolve.lookalikes import constant
from rulec.language.resolve.order import Pending
from rulec.language.resolve.outcomes import terms_by_output, undeclared
from rulec.language.resolve.scope import UNDECLARED, Scope
from rulec.language.resolve.steps import StepReader, Written
from rulec.language.syntax.mistakes import Mistake, Mistakes, cite
from rulec.language.syntax.reading import Syntax
from rulec.language.syntax.tokens import Part, Tree, span_of
from rulec.spec.model import Assume, CatchAll, Claim, Decision, Learned, Spec
from rulec.spec.printer import show_name
from rulec.spec.steps import Policy, Step, outputs_of
from rulec.spec.types import Span, Variable
from rulec.support.limits import MAX_STEPS

_START = Span(1, 1, 1, 1)


def resolve(syntax: Syntax, mistakes: Mistakes) -> Spec:
    try:
        return _Resolver(syntax, mistakes, computes=False).spec()
    except _Computes:
        return _Resolver(syntax, Mistakes(mistakes.source), computes=True).spec()


class _Computes(Exception):
    """A lone tree turns out to compute, so it is read again with its words as names."""


class _Resolver:
    def __init__(self, syntax: Syntax, mistakes: Mistakes, computes: bool) -> None:
        self.mistakes = mistakes
        self.comments = Comments(syntax)
        self.inputs, self.outputs = Scope("input"), Scope("output")
        self.declared_missing: set[str] = set()
        self.written: list[Written] = []
        self.tree = Tree("block", [])  # the branches at the margin
        self.others: list[Tree] = []
        self._sort(syntax.root.children)
        self.has_steps = computes or any(each.head for each in self.written)

    def _sort(self, statements: list[Tree]) -> None:
        for tree in statements:
            if tree.rule in ("step", "step_opener"):
                self.written.append(Written(tree, None))
            elif tree.rule == "block" and self.written[-1].head:
                self.written[-1] = self.written[-1]._replace(block=tree)
            elif tree.rule == "block" or tree.rule in BRANCH_RULES:
                if not self.tree.children:
                    self.written.append(Written(None, self.tree))
                elif head := self.written[-1].head:
                    message = "this step stands in the middle of the top-level tree"
                    advice = (
                        "move it above the tree; if the branches below are its own, indent them"
                    )
                    self.mistakes.stop(Mistake("syntax", head, message, advice))
                self.tree.children.append(tree)
            else:
                self.others.append(tree)
        if len(self.written) > MAX_STEPS:
            place = self.written[MAX_STEPS].head or _START
            self.mistakes.stop(Mistake("syntax", place, f"there are more than {MAX_STEPS:,} steps"))

    def _of(self, *rules: str) -> list[Tree]:
        return [tree for tree in self.others if tree.rule in rules]

    def spec(self) -> Spec:
        inputs, mistakes = self.inputs, self.mistakes
        inputs.takes_blanks = bool(self._of("catch_all"))
        inputs.declared = inputs.closed = self.has_steps
        for tree in self._of("declaration"):
            with mistakes:
                self._declare(tree)
        names = Scope.joined(inputs, has_steps=True) if self.has_steps else inputs
        reader = StepReader(names, self.comments, mistakes)
        steps = self._steps(reader)
        if self.has_steps:
            inputs.other_names, inputs.other_role = names.entries, "a step"
            known = (names.entries.get(each.name) for each in outputs_of(steps))
            self.outputs, tree_outputs = Scope.of("output", filter(None, known)), self.outputs
            self.outputs.faulty = {*names.entries, *names.faulty} if mistakes.count else set()
            claims = ClaimReader(inputs, self.outputs, names, mistakes)
        else:
            tree_outputs = self.outputs
            is_clear = inputs.declared and inputs.entries.keys().isdisjoint(self.outputs.entries)
            both = Scope.joined(inputs, self.outputs) if is_clear else None
            claims = ClaimReader(inputs, self.outputs, both, mistakes)
        assumptions, stated = self._claims(claims)
        reader.conditions.finish()
        needs_steps = inputs.computed_at or self.outputs.computed_at or claims.needs_steps
        if needs_steps and not self.has_steps:
            if inputs.declared:
                raise _Computes
            advice = "declare each input above, as in `input age: integer`"
            mistakes.add(Mistake("type", needs_steps, UNDECLARED, advice))
        shared: dict[str, Any] = {
            "assumptions": assumptions,
            "claims": stated,
            "learned": self._learned(),
            "catch_all": self._catch_all(),
            "inputs_declared": inputs.declared,
            "outputs_declared": tree_outputs.declared or not self.tree.children,
            "header": self.comments.header,
            "footer": self.comments.footer,
        }
        mistakes.raise_any()
        variables = inputs.variables() if inputs.declared else inputs.in_natural_order()
        if self.has_steps:
            return Policy(variables, outputs_of(steps), steps, **shared)
        return Decision(variables, steps[0].variables, steps[0].trees[0], **shared)

    def _declare(self, tree: Tree) -> None:
        role, token, *_ = tree.children
        scope = self.inputs if role.text == "input" else self.outputs
        scope.declared = scope.closed = True
        name, span = text_of(token), span_of(tree)
        if first := scope.entries.get(name):
            message = f"the {role.text} {cite(token.text)} is declared twice"
            raise Mistake("type", token, message, see=(first.variable.span or span, "first here"))
        scope.faulty.add(name)  # until its type has been read
        type = declared_type(tree, name_of(token), scope, self.mistakes)
        scope.add(Variable(name, type, span, *self.comments.at(span)))
        scope.faulty.remove(name)
        if type.missing and scope is self.inputs:
            self.declared_missing.add(name)

    def _steps(self, reader: StepReader) -> tuple[Step, ...]:
        names, outputs = reader.names, self.outputs
        terms = {} if outputs.declared else terms_by_output(leaves_in(self.tree))
        self.inputs.other_names, outputs.other_names = outputs.entries, self.inputs.entries
        defined = self._announce(names, terms)
        self._need_results()
        steps: list[Step] = []
        for (head, block), own in zip(self.written, defined, strict=True):
            names.current = own
            if head is None:
                assert block
                for name, given in terms.items():
                    outputs.entries[name] = undeclared(name, given, reader.formulas)
                outputs.closed = True
                with self.mistakes:
                    steps.append(reader.tree(block, outputs))
                for name in own:
                    if name in outputs.entries:
                        reader.define(outputs.entries[name])
            elif own:
                with self.mistakes:
                    steps.append(reader.step(head, block))
            for name in own:
                del names.pending[name]
                if name not in names.entries:
                    names.faulty.add(name)
        return tuple(steps)

    def _announce(self, names: Scope, terms: dict[str, list[Part]]) -> list[list[str]]:
        """The names that each step defines. All are pending until they have been read."""
        defined: list[list[str]] = [[] for _ in self.written]
        if not self.has_steps:
            return defined
        names.faulty |= self.outputs.faulty
        for (head, block), own in zip(self.written, defined, strict=True):
            if head:
                places = {text_of(head.children[1]): span_of(head.children[1])}
            else:
                places = {name: span_of(given[0]) for name, given in terms.items()}
                places |= {x.name: x.span or _START for x in self.outputs.variables()}
            for name, place in places.items():
                entry, step = names.entries.get(name), names.pending.get(name)
                if first := (entry and entry.variable.span) or (step and step.place):
                    message = f"there is already {'an input' if entry else 'a step'} named"
                    advice = "a name has one value throughout, so choose another"
                    message = f"{message} {cite(show_name(name))}"
                    self.mistakes.add(Mistake("type", place, message, advice, see=(first, "here")))
                else:
                    body = block or (head and head.children[-1])
                    assert body
                    names.pending[name] = Pending(place, [body], block is not None)
                    own.append(name)
        return defined

    def _need_results(self) -> None:
        if self.tree.children:
            return
        heads = [each.head for each in self.written if each.head]
        if not heads:
            advice = "a spec needs at least one, such as `when age < 18 -> minor`"
            self.mistakes.add(Mistake("syntax", _START, "there are no branches here", advice))
        elif self.outputs.declared:
            for each in self.outputs.entries.values():
                advice = "put `=` and its definition after the type, on this line"
                place = each.variable.span or _START
                self.mistakes.add(Mistake("type", place, f"nothing defines {each.cited}", advice))
        elif all(head.children[0].text == "let" for head in heads):
            advice = "write `output` in place of `let` for each result"
            word = heads[-1].children[0]
            self.mistakes.add(
                Mistake("type", word, "no step is an output", advice, write=["output"])
            )

    def _claims(self, reader: ClaimReader) -> tuple[tuple[Assume, ...], tuple[Claim, ...]]:
        assumptions: list[Assume] = []
        claims: list[Claim] = []
        conditions = ComputingReader(self.inputs, self.mistakes)
        for tree in self._of("assume", *CLAIM_RULES):
            with self.mistakes:
                span = span_of(tree)
                if tree.rule == "assume":
                    assumption = Assume(conditions.read(tree.children[1]), span)
                    assumptions.append(self.comments.on(assumption, span))
                else:
                    claims.append(self.comments.on(reader.read(tree), span))
        conditions.finish()
        reader.finish()
        return tuple(assumptions), tuple(claims)

    def _only(self, rule: str, complaint: str) -> Tree | None:
        found = self._of(rule)
        for again in found[1:]:
            see = found[0], "the first"
            self.mistakes.add(Mistake("syntax", again.children[0], complaint, see=see))
        return found[0] if found else None

    def _catch_all(self) -> CatchAll | None:
        if tree := self._only("catch_all", "this is said twice"):
            span = span_of(tree)
            return self.comments.on(CatchAll(frozenset(self.declared_missing), span), span)
        return None

    def _learned(self) -> Learned | None:
        if tree := self._only("learned", "a spec has only one `learned` line"):
            with self.mistakes:
                terms = {
                    text_of(name): constant(term, self.mistakes)
                    for name, term in assigned(tree.children[1:])
                }
                splits, span = terms.pop("splits", None), span_of(tree)
                options = tuple((name, natural_value(term)) for name, term in terms.items())
                learned = Learned(options, text_of(splits) if splits else None, span)
                return self.comments.on(learned, span)
        return None
