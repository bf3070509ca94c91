"""The inputs, or the outputs, of a spec: their names, and the values that each can take."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from decimal import Decimal

from rulec.language.resolve import literals
from rulec.language.resolve.literals import Form, form_of, name_of, text_of
from rulec.language.syntax.mistakes import AlreadyReported, Mistake, cite
from rulec.language.syntax.tokens import Token, span_of
from rulec.spec.blanks import widened
from rulec.spec.printer import quoted, show_name, show_type, show_value
from rulec.spec.types import Kind, Span, Type, Value, Variable, natural_key
from rulec.support.limits import MAX_INPUTS
from rulec.support.prose import closest, listed

AXIS_ALIGNED = "regions must be axis-aligned: compare one input with constants"
# How many words one run may look through for suggestions, which cost more than all the rest.
_SUGGESTION_BUDGET = 100_000


class Entry:
    """A variable, with the meaning of each term that it has been compared with so far."""

    __slots__ = ("has_order", "labels", "name", "values", "variable")

    def __init__(self, variable: Variable) -> None:
        self.variable = variable
        self.name = variable.name
        self.labels = dict.fromkeys(variable.type.labels)
        self.has_order = variable.type.kind not in (Kind.LABELS, Kind.CATEGORY, Kind.BOOLEAN)
        self.values: dict[str, Value] = {}


class Scope:
    def __init__(self, role: str, variables: Iterable[Variable] = ()) -> None:
        self.role = role  # "input" or "output"
        self.entries = {each.name: Entry(each) for each in variables}
        self.declared = bool(self.entries)
        self.closed = self.declared  # whether an unknown name is an error, or is inferred
        self.faulty: set[str] = set()
        self.by_spelling: dict[str, Entry] = {}
        self.other_names: Collection[str] = ()  # the outputs' if these are inputs, and vice versa
        self.takes_blanks = False  # `else takes blanks and new labels`
        self._untyped: dict[str, Token] = {}
        self._budget = _SUGGESTION_BUDGET

    def add(self, variable: Variable) -> Entry:
        assert variable.span
        if len(self.entries) >= MAX_INPUTS:
            raise Mistake("type", variable.span, f"there are more than {MAX_INPUTS:,} {self.role}s")
        if self.takes_blanks:
            variable = replace(variable, type=widened(variable.type))
        self.entries[variable.name] = entry = Entry(variable)
        return entry

    def variables(self) -> tuple[Variable, ...]:
        for name, token in self._untyped.items():
            if name not in self.entries:
                self.add(Variable(name, Type(Kind.CATEGORY), span_of(token)))
        return tuple(entry.variable for entry in self.entries.values())

    def in_natural_order(self) -> tuple[Variable, ...]:
        return tuple(sorted(self.variables(), key=lambda each: (natural_key(each.name), each.name)))

    def mention(self, token: Token) -> str:
        """The name in a use that says nothing about its type."""
        name = name_of(token)
        if self.closed:
            return self.find(token, None).name
        self._untyped.setdefault(name, token)
        return name

    def find(self, token: Token, suggested: Kind | None) -> Entry:
        """The variable with this name. An undeclared one takes its type from its first use."""
        name = name_of(token)
        entry = self.entries.get(name)
        if entry is None:
            if name in self.faulty:
                raise AlreadyReported
            if self.closed:
                raise self._unknown(token, name)
            entry = self.add(Variable(name, Type(suggested or Kind.CATEGORY), span_of(token)))
        self.by_spelling[token.text] = entry
        return entry

    def _unknown(self, token: Token, name: str) -> Mistake:
        if name in self.other_names:
            other = "output" if self.role == "input" else "input"
            message = f"{cite(token.text)} is an {other}, but an {self.role} belongs here"
            return Mistake("type", token, message)
        message = f"there is no {self.role} named {cite(token.text)}"
        if (meant := self._closest(name, self.entries)) is not None:
            spelling = show_name(meant)
            return Mistake(
                "type", token, message, f"did you mean {cite(spelling)}?", write=[spelling]
            )
        if self.declared:
            advice = f"declare it, as in {cite(f'{self.role} {token.text}: real')}"
        else:
            advice = f"the {self.role}s are: {listed([show_name(each) for each in self.entries])}"
        return Mistake("type", token, message, advice)

    def owner_of(self, label: str) -> Entry | None:
        """The variable that declares a label, for a condition such as `colour = red or blue`."""
        if not self.declared:
            return None
        return next((entry for entry in self.entries.values() if label in entry.labels), None)

    def _closest(self, word: str, known: Collection[str]) -> str | None:
        self._budget -= len(known)
        return closest(word, known) if self._budget >= 0 and len(word) < 200 else None

    def value(self, entry: Entry, token: Token) -> Value:
        """A constant to compare a variable with. It may lie off the grid or out of range."""
        value = entry.values.get(token.text)
        if value is None:
            value = entry.values[token.text] = self._read(entry, token)
        return value

    def _read(self, entry: Entry, token: Token) -> Value:
        type, form = entry.variable.type, form_of(token.text)
        if form is Form.NUMBER and type.is_number:
            return literals.number_for(token, type.kind)
        if type.is_label and form not in (Form.BACKTICKED, Form.MISSING):
            return self._label(entry, token)
        if form is Form.DATE and type.kind is Kind.DATE:
            return literals.date_of(token)
        if form is Form.TRUTH and type.kind is Kind.BOOLEAN:
            return token.text == "true"
        raise self._mismatch(entry, token)

    def _label(self, entry: Entry, token: Token) -> str:
        label = text_of(token)
        if label in entry.labels or not entry.labels:
            return label
        message = f"{cite(token.text)} is not a label of {cite(show_name(entry.name))}"
        if literals.is_name(token) and label in self.entries:
            raise self.two_variables(token)
        if (meant := self._closest(label, entry.labels)) is not None:
            spelling = show_value(meant)
            raise Mistake(
                "type", token, message, f"did you mean {cite(spelling)}?", write=[spelling]
            )
        labels = entry.variable.type.labels
        shown = [show_value(each) for each in labels[:8]] + list(labels[8:])
        raise Mistake("type", token, message, f"its labels are {listed(shown, most=8)}")

    def two_variables(self, token: Token, may_be_label: bool = False) -> Mistake:
        label = [quoted(text_of(token))] if may_be_label else []
        advice = "add a column to the data, such as their difference, and test that"
        return Mistake(
            "type",
            token,
            f"{cite(token.text)} is an {self.role} too, but {AXIS_ALIGNED}",
            f"for the label, write {label[0]}" if label else advice,
            write=label,
        )

    def _mismatch(self, entry: Entry, token: Token) -> Mistake:
        type, form, text = entry.variable.type, form_of(token.text), text_of(token)
        name = cite(show_name(entry.name))
        if form is Form.MISSING:
            test = f"test for it with {cite(f'{show_name(entry.name)} is missing')}"
            return Mistake("syntax", token, "`missing` is not a value to compare with", test)
        if literals.is_name(token) and text in self.entries:
            return self.two_variables(token)
        if type.is_label:
            return Mistake(
                "syntax", token, "backticks are for names, not labels", write=[quoted(text)]
            )
        if form is Form.INFINITY and type.is_number:
            return Mistake("type", token, f"{name} is never infinite", "`inf` can only end a range")
        holds = {Kind.DATE: "dates", Kind.BOOLEAN: "`true` or `false`"}.get(type.kind, "numbers")
        message = f"{name} holds {holds}, but {cite(token.text)} is {form.value}"
        spelling = _respelt(text, type)
        advice = None if spelling else self._advice(entry, token)
        return Mistake("type", token, message, advice, write=spelling, see=self.origin(entry))

    def _advice(self, entry: Entry, token: Token) -> str | None:
        type = entry.variable.type
        if type.kind is Kind.DATE:
            return "a date is written year-month-day: 2024-02-29"
        if self.role != "input":
            return None
        if not self.declared:
            declaration = f"input {show_name(entry.name)}: category"
            return f"if its values are labels, declare {cite(declaration)}"
        return AXIS_ALIGNED if type.is_number and literals.is_name(token) else None

    def origin(self, entry: Entry) -> tuple[Span, str] | None:
        """Where a variable got its type."""
        if entry.variable.span is None:
            return None
        if self.declared:
            return entry.variable.span, "declared here"
        return entry.variable.span, f"inferred to be {show_type(entry.variable.type)} from this"

    def member(self, entry: Entry, token: Token) -> Value | None:
        """A value that a variable is said to take, which must lie in its type. None is missing."""
        type = entry.variable.type
        is_input = self.role == "input"
        if token.text == "missing":
            if type.missing or not is_input:
                return None
            message = f"{cite(show_name(entry.name))} is never missing"
            advice = "declare it with `or missing`"
            raise Mistake("type", token, message, advice, see=self.origin(entry))
        if is_input and type.kind is Kind.CATEGORY and form_of(token.text) is not Form.BACKTICKED:
            return text_of(token)  # a row may hold a new label, though no condition can name one
        value = self.value(entry, token)
        unlimited = type.kind is Kind.REAL and type.bounds is None
        if unlimited or not (isinstance(value, Decimal) or type.kind is Kind.DATE):
            return value
        if reason := literals.why_outside(value, type, rounds=is_input):
            message = (
                f"{cite(token.text)} {reason}: {cite(show_name(entry.name))} is {show_type(type)}"
            )
            raise Mistake("type", token, message, see=self.origin(entry))
        return value


def _respelt(text: str, type: Type) -> list[str]:
    """The right spelling of a value that is merely quoted, or written as another language would."""
    if type.kind is Kind.BOOLEAN:
        for truth, spellings in {"true": "true yes y t 1", "false": "false no n f 0"}.items():
            if text.lower() in spellings.split():
                return [truth]
        return []
    wanted = r"[0-9]{4}-[0-9]{2}-[0-9]{2}" if type.kind is Kind.DATE else r"-?[0-9]+(\.[0-9]+)?"
    return [text] if re.fullmatch(wanted, text) else []
