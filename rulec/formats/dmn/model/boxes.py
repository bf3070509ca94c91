"""One DMN file: its names, and the boxed expressions of its decisions and knowledge models."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from xml.etree.ElementTree import Element

from lark import Tree

from rulec.formats.dmn.columns import (
    Column,
    Definitions,
    allowed_text,
    column_of,
    imported_model,
    listed_values,
    own,
    require_feel,
    text_of,
    title_of,
)
from rulec.formats.dmn.feel.evaluating import Evaluator
from rulec.formats.dmn.feel.functions import BUILT_IN, items_of
from rulec.formats.dmn.feel.parsing import Parser, boxed, loop, plain_name
from rulec.formats.dmn.feel.values import (
    Arm,
    Feel,
    Function,
    Items,
    Record,
    Scope,
    Term,
    extended,
    known,
    record,
)
from rulec.formats.dmn.model.inputs import Inputs
from rulec.formats.dmn.model.tables import Table, Tested
from rulec.formats.read.assembling import at, excerpt
from rulec.formats.read.conforming import TRUE, both, either
from rulec.spec.conditions import Condition
from rulec.spec.formulas import Name
from rulec.spec.model import Require
from rulec.spec.types import Kind, Type, Value
from rulec.support.errors import FormatError

_BOXES = (
    *("literalExpression", "decisionTable", "context", "invocation", "functionDefinition"),
    *("list", "relation", "conditional", "filter", "for", "some", "every"),
)
# The boxes that are FEEL expressions drawn out, each with its rule of the grammar and its parts.
_DRAWN = {
    "conditional": ("choice", "if", "then", "else"),
    "filter": ("filter", "in", "match"),
    "for": ("for_each", "in", "return"),
    "some": ("some", "in", "satisfies"),
    "every": ("every", "in", "satisfies"),
}
_WORDY = ("date and time", "years and months duration", "day of week", "day of year", "index of")


@dataclass
class Work:
    """What the files of one model share."""

    inputs: Inputs
    defaults: bool
    notes: list[str] = field(default_factory=list)
    claims: list[Require] = field(default_factory=list)
    models: dict[str | None, Model] = field(default_factory=dict)


def box_in(parent: Element | None) -> Element | None:
    return next((each for each in ([] if parent is None else parent) if each.tag in _BOXES), None)


class Model:
    def __init__(self, document: Element, path: Path, work: Work, prefix: str = "") -> None:
        self._work, self._draft, self._prefix = work, work.inputs.draft, prefix
        work.models[document.get("namespace")] = self
        self._types = Definitions(document, path)
        work.notes += self._types.notes
        self._evaluator = Evaluator(self._draft, self._undeclared)
        self._open: list[Element] = []  # the decisions that are being worked out
        self._decided: dict[Element, Feel] = {}
        self.outputs: list[Element] = []
        # A model without input data, as Camunda's are, takes any name for an input.
        self._is_loose = self._takes_any_name = document.find("inputData") is None
        self._scope: Scope = ChainMap(self._names(document, path))
        names = [each.get("name", "") for each in document.iter() if each.tag != "definitions"]
        self._parser = Parser([*names, *self._scope, *BUILT_IN, *_WORDY])
        for each in document.findall("inputData"):
            if own(each, "type"):  # rulec wrote it, and `assume` may be all that names it
                self._scope[title_of(each)]()

    def _names(self, document: Element, path: Path) -> dict[str, Callable[[], Feel]]:
        names: dict[str, Callable[[], Feel]] = {}
        for each in document:
            get: Callable[[], Feel]
            if each.tag == "decision":
                get = partial(self.decide, each)
            elif each.tag == "inputData":
                get = partial(
                    self._input, self._prefix + (own(each, "name") or title_of(each)), each
                )
            elif each.tag == "businessKnowledgeModel":
                get = cache(partial(self._knowledge, each))
            elif each.tag == "decisionService":
                get = partial(_refuse, f"it calls the decision service {excerpt(title_of(each))}")
            elif each.tag == "import":
                get = partial(self._import, each, path)
            else:
                continue
            names[title_of(each)] = get
            if (variable := each.find("variable")) is not None:
                names[title_of(variable)] = get
        return names

    def _import(self, element: Element, path: Path) -> Feel:
        namespace = element.get("namespace")
        if namespace not in self._work.models:
            if (document := imported_model(namespace, path)) is None:
                _refuse(f"the model {excerpt(title_of(element))} is not in a file beside this one")
            else:
                Model(document, path, self._work, f"{self._prefix}{title_of(element)}.")
        return Record(self._work.models[namespace]._scope)

    def _input(self, name: str, element: Element) -> Feel:
        variable = element.find("variable")
        items = self._types.resolve(None if variable is None else variable.get("typeRef"))
        return self._typed_input(name, element, items)

    def _typed_input(self, name: str, element: Element, items: list[Element | str]) -> Feel:
        column = column_of(name, element, items, "")
        if fields := self._types.fields(items):
            typed = self._typed_input
            return Record({x: partial(typed, f"{name}.{x}", *each) for x, each in fields.items()})
        if any(
            isinstance(x, str) and ("time" in x.lower() or "duration" in x.lower()) for x in items
        ):
            _refuse(f"{excerpt(name)} is a time or a duration, for which rulec has no type")
        return self._work.inputs.term(column)

    def _undeclared(self, name: str) -> Feel:
        if not (self._takes_any_name or name in self._work.inputs):
            _refuse(f"{excerpt(name)} is not a plain value, nor a name in the model")
        return self._work.inputs.term(Column(name, None, TRUE))

    def decide(self, decision: Element) -> Feel:
        if decision in self._decided:
            return self._decided[decision]
        title, draft = title_of(decision), self._draft
        if decision in self._open:
            _refuse(f"{excerpt(title)} depends on itself")
        self._open.append(decision)
        outer = draft.title, draft.path, draft.helpers
        draft.title, draft.path, draft.helpers = (
            self._prefix + (own(decision, "name") or title),
            [],
            {},
        )
        with at(f"decision {excerpt(title)}"):
            value = self._decided[decision] = self._decision(decision)
        draft.title, draft.path, draft.helpers = outer
        self._open.pop()
        return value

    def _decision(self, decision: Element) -> Feel:
        draft, box = self._draft, box_in(decision)
        if box is None:
            self._work.notes.append(f"{draft.title} has no logic, so it is an input.")
            return self._input(draft.title, decision)
        value = self._box(box, self._scope_of(decision), decision)
        variable = decision.find("variable")
        items = self._types.resolve(None if variable is None else variable.get("typeRef"))
        is_list = any(not isinstance(x, str) and x.get("isCollection") == "true" for x in items)
        column = column_of(draft.title, decision, [] if is_list else items, "")
        labels = tuple(x for x in listed_values(column.allowed) if isinstance(x, str))
        is_output = decision in self.outputs
        # FEEL turns a value into a list of one, or back, to fit the decision's type.
        if is_list and isinstance(value, Term | Value):
            value = items_of(value)
        elif column.type and isinstance(value, Items) and [x[0] for x in value.arms] == [TRUE]:
            value = value.arms[0].value
        value = draft.named(value, is_output, Type(Kind.LABELS, labels=labels) if labels else None)
        self._conform(value, items)
        return value

    def _scope_of(self, decision: Element) -> Scope:
        """Camunda's engines know a decision that is required by its id, or by its outputs."""
        aliases: dict[str, Callable[[], Feel]] = {}
        for required in self._types.required(decision):
            get = partial(self.decide, required)
            heads = [x.get("name") for x in required.findall("decisionTable/output")]
            for head in filter(None, heads):
                aliases[head] = get if len(heads) == 1 else partial(_field, get, head)
            aliases[required.get("id", "")] = get
        title = title_of(decision)
        itself = {title: partial(self._undeclared, title)} if self._is_loose else {}
        return ChainMap(dict(itself), *self._scope.maps, aliases)

    def _knowledge(self, element: Element) -> Feel:
        logic = element.find("encapsulatedLogic")
        if logic is None:
            return _refuse(f"the knowledge model {excerpt(title_of(element))} has no logic")
        return self._function(title_of(element), logic, self._scope)

    def _function(self, name: str, logic: Element, scope: Scope) -> Feel:
        kind = next((value for key, value in logic.items() if key.endswith("kind")), "FEEL")
        if kind not in ("FEEL", "F"):
            _refuse(f"{excerpt(name)} is a function in {kind}, but rulec reads FEEL")
        types = {
            title_of(each): self._types.resolve(each.get("typeRef"))
            for each in logic.findall("formalParameter")
        }

        def body(arguments: Mapping[str, Feel]) -> Feel:
            for parameter, value in arguments.items():
                if not isinstance(value, Record):  # or each of its fields would be asked for
                    self._conform(value, types[parameter])
            return self._box(box_in(logic), extended(scope, arguments))

        return Function(name, [*types], body)

    def _feel(self, element: Element, scope: Scope) -> Feel:
        require_feel(element, "an expression")
        if not (text := text_of(element)):
            return None
        return self._evaluator.value(self._parser.parse(text, _Known(scope)), scope)

    def _box(self, box: Element | None, scope: Scope, owner: Element | None = None) -> Feel:
        if box is None:
            return None
        match box.tag:
            case "literalExpression":
                return self._feel(box, scope)
            case "decisionTable":
                return self._table(box, scope, box if owner is None else owner)
            case "context":
                return self._context(box, scope)
            case "functionDefinition":
                return self._function(self._draft.title, box, scope)
            case "invocation":
                arguments = {
                    title_of(parameter): self._box(box_in(binding), scope)
                    for binding in box.findall("binding")
                    for parameter in binding.findall("parameter")
                }
                return self._evaluator.call(self._box(box_in(box), scope), arguments)
            case "list":
                return Items(tuple(Arm(TRUE, self._box(x, scope)) for x in box if x.tag in _BOXES))
            case "relation":
                heads = [title_of(each) for each in box.findall("column")]
                rows = (
                    [self._box(x, scope) for x in row if x.tag in _BOXES]
                    for row in box.findall("row")
                )
                return Items(
                    tuple(Arm(TRUE, record(dict(zip(heads, x, strict=False)))) for x in rows)
                )
        return self._drawn(box, scope)

    def _drawn(self, box: Element, scope: Scope) -> Feel:
        rule, *tags = _DRAWN[box.tag]
        parts = [boxed(partial(self._box, box_in(box.find(tag)))) for tag in tags]
        if rule not in ("choice", "filter"):
            parts[0] = loop(plain_name(box.get("iteratorVariable", "")), parts[0])
        return self._evaluator.value(Tree(rule, [*parts]), scope)

    def _context(self, box: Element, scope: Scope) -> Feel:
        entries: dict[str, Callable[[], Feel]] = {}
        scope = scope.new_child(entries)
        for entry in box.findall("contextEntry"):
            if (variable := entry.find("variable")) is None:
                return self._box(box_in(entry), scope)
            name = title_of(variable)
            with at(f"entry {excerpt(name)}"), self._draft.titled(name):
                value = self._draft.named(self._box(box_in(entry), scope, entry))
                if not isinstance(value, Record):
                    self._conform(value, self._types.resolve(variable.get("typeRef")))
                entries[name] = known(value)
        return Record(entries)

    def _table(self, table: Element, scope: Scope, owner: Element) -> Feel:
        heads = table.findall("output")
        outputs = [
            Column(name, None, self._types.allowed(head, name, owner, len(heads) == 1))
            for head in heads
            for name in [plain_name(head.get("name") or head.get("label") or "")]
        ]
        reader = Table(table, outputs, self._draft, self._work.notes)
        columns = [self._column(each, scope) for each in table.findall("input")]
        results = [partial(self._result, text_of(x.find("outputValues")), scope) for x in heads]
        return reader.value(columns, results, self._work.defaults)

    def _result(self, allowed: str, scope: Scope, entry: Element) -> Feel:
        value = self._feel(entry, scope)
        self._confine(value, allowed, scope)
        return value

    def _column(self, head: Element, scope: Scope) -> Tested:
        expression = head.find("inputExpression")
        if expression is None or not text_of(expression):
            raise FormatError("an input column has no expression")
        outer, self._takes_any_name = self._takes_any_name, True
        with at(f"column {excerpt(text_of(expression))}"):
            value = self._draft.simple(self._feel(expression, scope))
        self._takes_any_name = outer
        allowed, inputs = text_of(head.find("inputValues")), self._work.inputs
        if (
            isinstance(value, Term)
            and isinstance(value.formula, Name)
            and value.formula.name in inputs
        ):
            is_always = both(*self._draft.path) == TRUE
            items = self._types.resolve(expression.get("typeRef"))
            inputs.refine(column_of(value.formula.name, head, items, allowed if is_always else ""))
        self._confine(value, allowed, scope)
        return Tested(value, cache(partial(self._passes, value, scope=scope)))

    def _passes(self, value: Feel, text: str, scope: Scope) -> Condition:
        if text in ("", "-"):
            return TRUE
        # A bare word in an entry is more often a label without its quotes than a new input.
        outer, self._takes_any_name = self._takes_any_name, False
        holds = self._evaluator.passes(
            value, self._parser.parse(text, _Known(scope), "cell"), scope
        )
        self._takes_any_name = outer
        return holds

    def _conform(self, value: Feel, items: list[Element | str]) -> None:
        """Confine a value to its type, and its fields to theirs."""
        self._confine(value, allowed_text(items), self._scope)
        for arm in items_of(value).arms:
            fields = arm.value.fields if isinstance(arm.value, Record) else {}
            for key, (_, types) in self._types.fields(items).items():
                if key in fields and (allowed_text(types) or self._types.fields(types)):
                    with self._draft.under(arm.condition):
                        self._conform(fields[key](), types)

    def _confine(self, value: Feel, allowed: str, scope: Scope) -> None:
        """Allowed values that the type does not already ensure become a claim."""
        draft = self._draft
        for arm in items_of(value).arms if allowed else ():
            if isinstance(arm.value, Record | Items | Function):
                continue
            with draft.under(arm.condition):
                member = draft.simple(arm.value)
                holds = either(self._passes(member, allowed, scope), draft.is_null(member))
                if draft.is_possible(draft.unless(holds)):
                    claim = Require(both(*draft.path), holds, comment="allowed values")
                    self._work.claims.append(claim)


class _Known:
    """The names that mean something in a scope."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def __contains__(self, name: object) -> bool:
        return name in self._scope or name in BUILT_IN or name in _WORDY


def _field(get: Callable[[], Feel], key: str) -> Feel:
    whole = get()
    return whole.fields[key]() if isinstance(whole, Record) else whole


def _refuse(cause: str) -> Feel:
    raise FormatError(cause)
