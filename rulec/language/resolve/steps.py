"""From the syntax of each `let` and `output` step, and of the top-level tree, to a `Step`."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from rulec.language.resolve.blocks import BlockReader, leaves_in
from rulec.language.resolve.comments import Comments
from rulec.language.resolve.computing import ComputingReader
from rulec.language.resolve.declarations import NAMED_KINDS, declared_type
from rulec.language.resolve.digits import ORDINARY, Size, size_of, widest
from rulec.language.resolve.formulas import FORMULA_RULES, ungrouped
from rulec.language.resolve.leaves import LeafReader
from rulec.language.resolve.literals import Form, form_of, is_name, name_of, text_of
from rulec.language.resolve.outcomes import undeclared
from rulec.language.resolve.scope import Entry, Scope, holds
from rulec.language.syntax.mistakes import AlreadyReported, Mistake, Mistakes, cite
from rulec.language.syntax.tokens import Token, Tree, span_of
from rulec.spec import steps as model
from rulec.spec.computed import Computed
from rulec.spec.formulas import Formula
from rulec.spec.inference import outcomes, step_type
from rulec.spec.model import ROOT, Keyword, Leaf, Node
from rulec.spec.steps import Combine, Definition, Step, Terms
from rulec.spec.types import Kind, Span, Type, Variable
from rulec.support.limits import MAX_TERMS
from rulec.support.prose import closest, listed

_COMBINES = {each.value.split()[0]: each for each in Combine}
_SYNONYMS = {"total": "sum", "all": "list"}
_SYNONYMS |= dict.fromkeys(["max", "maximum", "greatest", "largest"], "highest")
_SYNONYMS |= dict.fromkeys(["min", "minimum", "least", "smallest"], "lowest")


class Written(NamedTuple):
    """A step's first line, which the top-level tree lacks, and its block if it has one."""

    head: Tree | None
    block: Tree | None


class StepReader:
    """Reads steps in order. Each joins `names`, for those below it to use."""

    def __init__(self, names: Scope, comments: Comments, mistakes: Mistakes) -> None:
        self.names = names
        self.comments = comments
        self.mistakes = mistakes
        self.conditions = ComputingReader(names, mistakes)
        self.formulas = self.conditions.formulas
        self.blocks = BlockReader(self.conditions, comments, mistakes)
        self.types = {name: entry.type for name, entry in names.entries.items()}

    def tree(self, block: Tree, outputs: Scope) -> Step:
        """The top-level tree, which gives all of `outputs`."""
        before = self.mistakes.count
        nodes = self.blocks.read(block, LeafReader(outputs, self.formulas, self.mistakes))
        definition = model.Tree(nodes, top_level=True)
        if self.mistakes.count > before or outputs.faulty:
            raise AlreadyReported
        for position, entry in enumerate(list(outputs.entries.values())):
            if self.names.has_steps:
                declared = entry.type if outputs.declared else None
                outputs.entries[entry.name] = self._entry(
                    entry.variable, definition, declared, position
                )
                outputs.by_spelling.clear()
        return Step(outputs.variables(), definition, True, outputs.declared, span_of(block))

    def step(self, head: Tree, block: Tree | None) -> Step:
        role, token, mark, *_ = head.children
        name, span, before = name_of(token), span_of(head), self.mistakes.count
        declared = (
            declared_type(head, name, self.names, self.mistakes) if mark.text == ":" else None
        )
        variable = Variable(name, declared or Type(Kind.REAL), span)
        wanted = Entry(variable, "step") if declared else None
        if block is None:
            definition = self._one_line(head, wanted)
        else:
            combine = _combine(head.children[-2]) if head.children[-1].text == "of" else None
            definition = self._block(variable, block, combine, wanted)
        if self.mistakes.count > before:
            if wanted:  # its type is enough to read the steps below
                wanted.is_list = head.children[-2].text == "list"
                self.define(wanted)
            raise AlreadyReported
        entry = self._entry(variable, definition, declared)
        self.define(entry)
        step = Step((entry.variable,), definition, role.text == "output", bool(declared), span)
        return self.comments.on(step, span)

    def define(self, entry: Entry) -> None:
        self.types[entry.name] = entry.type
        self.names.entries[entry.name] = entry

    def _entry(
        self, variable: Variable, definition: Definition, declared: Type | None, position: int = 0
    ) -> Entry:
        type = step_type(definition, declared, self.types, position)
        entry = Entry(replace(variable, type=type), "step", is_declared=declared is not None)
        entry.is_list = isinstance(definition, Terms) and definition.combine is Combine.LIST
        if type.is_number and not (declared and declared.kind in (Kind.INTEGER, Kind.DECIMAL)):
            entry.size = self._size(definition, position)
        return entry

    def _size(self, definition: Definition, position: int) -> Size:
        def size(formula: object) -> Size:
            if not isinstance(formula, Formula):
                return ORDINARY
            return size_of(formula, lambda name: self.names.entries[name].size)

        if not isinstance(definition, model.Tree | Terms):
            return size(definition)
        found = (each for each in outcomes(definition, position) if isinstance(each, Computed))
        return widest([ORDINARY, *(size(each.computation) for each in found)])

    def _one_line(self, head: Tree, wanted: Entry | None) -> Definition:
        body: Tree = head.children[-1]
        inner = ungrouped(body)
        if isinstance(inner, Tree):
            if inner.rule in FORMULA_RULES:
                return self.formulas.value(inner, wanted)
        elif not wanted and inner.text in NAMED_KINDS and not self.names.defines(inner):
            message = "a colon goes between the name and the type"
            place = Span(*span_of(head.children[1])[2:], *span_of(head.children[2])[2:])
            raise Mistake("syntax", place, message, write=[":"])
        elif self._is_constant(inner, body, wanted):
            entry = wanted or undeclared(text_of(head.children[1]), [inner], self.formulas)
            leaf = Leaf((self.names.member(entry, inner),), span=span_of(inner))
            return model.Tree((Node(ROOT, Keyword.ALWAYS, None, leaf, span_of(inner)),))
        elif form_of(inner.text) is not Form.TRUTH:
            return self.formulas.value(inner, wanted)
        if wanted and wanted.type.kind is not Kind.BOOLEAN:
            raise self.formulas.unlike(wanted, body, "a condition is `true` or `false`")
        return self.conditions.read(body)

    def _is_constant(self, term: Token, body: Tree, wanted: Entry | None) -> bool:
        """Whether a lone term is a label, a date or `missing`, which no formula can hold."""
        if wanted and wanted.type.is_label:
            return not self.names.defines(term) or (
                body.rule == "flag" and term.text in wanted.labels
            )
        return not is_name(term) and form_of(term.text) not in (Form.NUMBER, Form.TRUTH)

    def _block(
        self, variable: Variable, block: Tree, combine: Combine | None, wanted: Entry | None
    ) -> Definition:
        if combine is Combine.SUM and not wanted:
            entry = Entry(replace(variable, span=None), "step", is_declared=False)
        else:
            terms = [leaf.children[1].children[0] for leaf in leaves_in(block)]
            terms = [each.children[2] if each.rule == "assignment" else each for each in terms]
            entry = wanted or undeclared(variable.name, terms, self.formulas)
        if combine not in (None, Combine.LIST) and entry.type.is_number:
            # The type is a claim about the whole, not about each term.
            entry = Entry(replace(entry.variable, type=Type(Kind.REAL)), "step", entry.is_declared)
        own = Scope.of("output", [entry])

        def read(part: Tree) -> tuple[Node, ...]:
            return self.blocks.read(part, LeafReader(own, self.formulas, self.mistakes))

        if combine is None:
            return model.Tree(read(block))
        before = self.mistakes.count
        definition = Terms(combine, tuple(map(read, self._terms(block, combine))))
        if (
            self.mistakes.count == before
            and combine is not Combine.LIST
            and not entry.type.is_number
        ):
            assert variable.span
            _need_combinable(
                combine,
                step_type(definition, wanted.type if wanted else None, self.types),
                variable.span,
            )
        return definition

    def _terms(self, block: Tree, combine: Combine) -> list[Tree]:
        terms: list[Tree] = []
        for child in block.children:
            word = child.children[0]
            if child.rule != "block" and word.text == "when":
                message = f"each term of `{combine}` starts with `if` or `->`, not `when`"
                advice = "write `if` for a new term, or `elif` for the next band of the one above"
                write = ["if", "elif"] if terms else ["if"]
                self.mistakes.add(Mistake("syntax", word, message, advice, write=write))
            if not terms or word.text in ("if", "when", "->"):
                terms.append(Tree("block", []))
            terms[-1].children.append(child)
            if len(terms) > MAX_TERMS:
                raise Mistake("syntax", word, f"a step may have at most {MAX_TERMS:,} terms")
        return terms


def _combine(word: Token) -> Combine:
    if word.text in _COMBINES:
        return _COMBINES[word.text]
    message, lower = f"there is no {cite(f'{word.text} of')}", word.text.lower()[:50]
    if meant := _SYNONYMS.get(lower) or closest(lower, _COMBINES):
        raise Mistake("syntax", word, message, f"did you mean `{meant} of`?", write=[meant])
    advice = f"terms combine by {listed([f'`{each}`' for each in Combine], last='or')}"
    raise Mistake("syntax", word, message, advice)


def _need_combinable(combine: Combine, type: Type, place: Span) -> None:
    if combine is Combine.SUM and not type.is_number:
        message = f"`sum of` adds numbers, but this step holds {holds(type)}"
        raise Mistake("type", place, message, "to gather labels, write `list of`")
    if type.kind in (Kind.LABELS, Kind.CATEGORY, Kind.BOOLEAN):
        advice = "declare the step's labels from lowest to highest: `ordered {low, medium, high}`"
        raise Mistake("type", place, f"`{combine}` needs values that have an order", advice)
