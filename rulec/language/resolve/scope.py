"""The inputs, outputs or steps of a spec: their names, and the values that each can take."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from decimal import Decimal

from rulec.language.resolve import literals
from rulec.language.resolve.digits import ORDINARY
from rulec.language.resolve.literals import Form, form_of, name_of, text_of
from rulec.language.resolve.order import Pending, too_early
from rulec.language.syntax.mistakes import AlreadyReported, Mistake, cite
from rulec.language.syntax.tokens import Token, span_of
from rulec.spec.blanks import widened
from rulec.spec.printer import quoted, show_name, show_type, show_value
from rulec.spec.types import Kind, Span, Type, Value, Variable, natural_key
from rulec.support.limits import MAX_INPUTS
from rulec.support.prose import closest, listed

UNDECLARED = "a file that computes with its inputs must declare them"
# How many words one run may look through for suggestions, which cost more than all the rest.
_SUGGESTION_BUDGET = 100_000


class Entry:
    """A variable, with the meaning of each term that it has been compared with so far."""

    __slots__ = (
        "has_order",
        "is_declared",
        "is_list",
        "labels",
        "name",
        "role",
        "size",
        "type",
        "values",
        "variable",
    )

    def __init__(self, variable: Variable, role: str = "input", is_declared: bool = True) -> None:
        self.variable, self.name, self.type = variable, variable.name, variable.type
        self.role = role  # "input", "output" for that of a lone tree, or "step"
        self.is_declared = is_declared
        self.is_list = False
        self.size = ORDINARY
        self.labels = dict.fromkeys(variable.type.labels)
        self.has_order = variable.type.kind not in (Kind.LABELS, Kind.CATEGORY, Kind.BOOLEAN)
        self.values: dict[str, Value] = {}

    @property
    def cited(self) -> str:
        return cite(show_name(self.name))

    def origin(self) -> tuple[Span, str] | None:
        """Where it got its type."""
        if self.variable.span is None:
            return None
        if self.is_declared:
            return self.variable.span, "declared here"
        shown = holds(self.type) if self.role == "step" else show_type(self.type)
        return self.variable.span, f"inferred to be {shown} from this"


def holds(type: Type) -> str:
    """What sort of values a type has. Values of one sort can stand in for each other."""
    if type.is_label:
        return "labels"
    return {Kind.DATE: "dates", Kind.BOOLEAN: "`true` or `false`"}.get(type.kind, "numbers")


class Scope:
    def __init__(self, role: str) -> None:
        self.role = role  # what messages call a name in it
        self.entries: dict[str, Entry] = {}
        self.declared = False
        self.closed = False  # whether an unknown name is an error, or is inferred
        self.takes_blanks = False  # `else takes blanks and new labels`
        self.faulty: set[str] = set()
        self.by_spelling: dict[str, Entry] = {}
        # The names that do not belong here, and what they are instead.
        self.other_names: Collection[str] = ()
        self.other_role = "an output" if role == "input" else "an input"
        self.has_steps = False
        self.pending: dict[str, Pending] = {}  # the steps that have not been read yet
        self.current: Collection[str] = ()  # those of them that are being read
        self.computed_at: Span | None = None  # the first place that computes with these names
        self._untyped: dict[str, Token] = {}
        self._budget = _SUGGESTION_BUDGET

    @classmethod
    def of(cls, role: str, entries: Iterable[Entry]) -> Scope:
        scope = cls(role)
        scope.entries = {each.name: each for each in entries}
        scope.declared = scope.closed = True
        return scope

    @classmethod
    def joined(cls, *scopes: Scope, has_steps: bool = False) -> Scope:
        entries = (each for scope in scopes for each in scope.entries.values())
        joined = cls.of("input or step" if has_steps else "input or output", entries)
        joined.faulty = {name for scope in scopes for name in scope.faulty}
        joined.has_steps = has_steps
        return joined

    def add(self, variable: Variable) -> Entry:
        assert variable.span
        if len(self.entries) >= MAX_INPUTS:
            raise Mistake("type", variable.span, f"there are more than {MAX_INPUTS:,} {self.role}s")
        if self.takes_blanks:
            variable = replace(variable, type=widened(variable.type))
        self.entries[variable.name] = entry = Entry(variable, self.role, self.declared)
        return entry

    def defines(self, token: Token) -> bool:
        """Whether a term is a name that the file gives to something, here or further down."""
        name = text_of(token)
        is_known = name in self.entries or name in self.pending or name in self.faulty
        return is_known and literals.is_name(token)

    def means_a_list(self, token: Token) -> bool:
        """Whether an unknown word is a step not yet read, or is nearly the name of a list."""
        lists = [name for name, entry in self.entries.items() if entry.is_list]
        return self.defines(token) or bool(lists and self.closest(text_of(token), lists))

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
            if name in self.pending:
                raise too_early(token, self.pending, self.current, self.faulty)
            if self.closed:
                raise self._unknown(token, name)
            entry = self.add(Variable(name, Type(suggested or Kind.CATEGORY), span_of(token)))
        if entry.is_list:
            member = show_value(next(iter(entry.labels), "a"))
            tests = f"{cite(f'{token.text} is empty')} or {cite(f'{member} in {token.text}')}"
            message = f"{entry.cited} is a list, not one value"
            raise Mistake("type", token, message, f"test it with {tests}")
        self.by_spelling[token.text] = entry
        return entry

    def _unknown(self, token: Token, name: str) -> Mistake:
        if name in self.other_names:
            message = f"{cite(token.text)} is {self.other_role}, but an {self.role} belongs here"
            return Mistake("type", token, message)
        message = f"there is no {self.role} named {cite(token.text)}"
        if (meant := self.closest(name, self.entries)) is not None:
            spelling = show_name(meant)
            return Mistake(
                "type", token, message, f"did you mean {cite(spelling)}?", write=[spelling]
            )
        if self.declared:
            advice = f"declare it, as in {cite(f'{self.role.split()[0]} {token.text}: real')}"
            advice += ", or define it above with `let`" * self.has_steps
        else:
            advice = f"the {self.role}s are: {listed([show_name(each) for each in self.entries])}"
        return Mistake("type", token, message, advice)

    def owner_of(self, label: str) -> Entry | None:
        """The variable that declares a label, for a condition such as `colour = red or blue`."""
        if not self.declared:
            return None
        return next((entry for entry in self.entries.values() if label in entry.labels), None)

    def closest(self, word: str, known: Collection[str]) -> str | None:
        self._budget -= len(known)
        return closest(word, known) if self._budget >= 0 and len(word) < 200 else None

    def value(self, entry: Entry, token: Token) -> Value:
        """A constant to compare a variable with. It may lie off the grid or out of range."""
        value = entry.values.get(token.text)
        if value is None:
            value = entry.values[token.text] = self._read(entry, token)
        return value

    def _read(self, entry: Entry, token: Token) -> Value:
        type, form = entry.type, form_of(token.text)
        if form is Form.NUMBER and type.is_number:
            is_exact = entry.role == "step"
            return literals.number_of(token) if is_exact else literals.number_for(token, type.kind)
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
        if (meant := self.closest(label, entry.labels)) is not None:
            spelling = show_value(meant)
            raise Mistake(
                "type", token, message, f"did you mean {cite(spelling)}?", write=[spelling]
            )
        labels = entry.type.labels
        shown = [show_value(each) for each in labels[:8]] + list(labels[8:])
        raise Mistake("type", token, message, f"its labels are {listed(shown, most=8)}")

    def two_variables(self, token: Token, may_be_label: bool = False) -> Mistake:
        if not may_be_label and not self.declared:
            advice = "declare each input above, as in `input age: integer`"
            return Mistake(
                "type", token, f"{cite(token.text)} is an input too, and {UNDECLARED}", advice
            )
        label = quoted(text_of(token))
        return Mistake(
            "type",
            token,
            f"{cite(token.text)} is a name too, but only a constant can stand here",
            f"for the label, write {label}" if may_be_label else None,
            write=[label] if may_be_label else [],
        )

    def _mismatch(self, entry: Entry, token: Token) -> Mistake:
        type, form, text = entry.type, form_of(token.text), text_of(token)
        name = cite(show_name(entry.name))
        if form is Form.MISSING:
            test = f"test for it with {cite(f'{show_name(entry.name)} is missing')}"
            return Mistake("syntax", token, "`missing` is not a value to compare with", test)
        if literals.is_name(token) and text in self.entries:
            return self.two_variables(token)
        if literals.is_name(token) and text in self.other_names and self.other_role == "a step":
            return self._unknown(token, text)
        if type.is_label:
            return Mistake(
                "syntax", token, "backticks are for names, not labels", write=[quoted(text)]
            )
        if form is Form.INFINITY and type.is_number:
            return Mistake("type", token, f"{name} is never infinite", "`inf` can only end a range")
        is_word = form is Form.WORD and self.has_steps and type.kind is not Kind.BOOLEAN
        if is_word and self.closest(text, self.entries) is not None:
            return self._unknown(token, text)
        message = f"{name} holds {holds(type)}, but {cite(token.text)} is {form.value}"
        spelling = _respelt(text, type)
        advice = None if spelling else self._advice(entry, token)
        return Mistake("type", token, message, advice, write=spelling, see=entry.origin())

    def _advice(self, entry: Entry, token: Token) -> str | None:
        type = entry.type
        if type.kind is Kind.DATE:
            return "a date is written year-month-day: 2024-02-29"
        if entry.role == "step" and not entry.is_declared and self.role == "output":
            if entry.variable.span is None:
                return "`sum of` adds numbers; to gather labels, write `list of`"
            return "if its values are labels, declare them, as in `let band: {1, 2, other} =`"
        if self.role != "input":
            return None
        if not self.declared:
            declaration = f"input {show_name(entry.name)}: category"
            return f"if its values are labels, declare {cite(declaration)}"
        return None

    def member(self, entry: Entry, token: Token) -> Value | None:
        """A value that a variable is said to take, which must lie in its type. None is missing."""
        type = entry.type
        is_input = entry.role == "input"
        if token.text == "missing":
            if type.missing or not is_input:
                return None
            message = f"{cite(show_name(entry.name))} is never missing"
            advice = "declare it with `or missing`"
            raise Mistake("type", token, message, advice, see=entry.origin())
        if is_input and type.kind is Kind.CATEGORY and form_of(token.text) is not Form.BACKTICKED:
            return text_of(token)  # a row may hold a new label, though no condition can name one
        value = self.value(entry, token)
        unlimited = type.kind is Kind.REAL and type.bounds is None
        if unlimited or not (isinstance(value, Decimal) or type.kind is Kind.DATE):
            return value
        if reason := literals.why_outside(value, type, rounds=entry.role != "output"):
            message = (
                f"{cite(token.text)} {reason}: {cite(show_name(entry.name))} is {show_type(type)}"
            )
            raise Mistake("type", token, message, see=entry.origin())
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
