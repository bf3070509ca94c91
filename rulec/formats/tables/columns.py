"""One column of a decision table: what sort of value it holds, and what each cell says.

Unless a type is declared, the column as a whole decides. It holds numbers, dates or yes and no if
every cell can be read so, and labels otherwise.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from functools import cache, lru_cache, partial
from typing import NamedTuple, TypeVar

from rulec.data.convert.spelling import (
    AmbiguousCell,
    Conventions,
    Unreadable,
    fold,
    looks_like_date,
)
from rulec.data.options import ReadOptions
from rulec.formats.read.assembling import (
    NUMBER,
    as_real,
    at,
    check_sort,
    exact_float,
    excerpt,
    infer_type,
    is_ordering,
    named_values,
    read_number,
)
from rulec.formats.read.conforming import TRUE, conform
from rulec.formats.shared.unary_tests import parse_literal, parse_tests
from rulec.geometry.axes import Axis, make_axes
from rulec.geometry.scales import EPOCH
from rulec.language.resolve.literals import is_int64
from rulec.spec.conditions import Condition, IsMissing, Not, atoms
from rulec.spec.types import Kind, Type, Value, Variable
from rulec.support.errors import FormatError

Read = TypeVar("Read")
_TRUTHS = {"true": True, "yes": True, "y": True, "false": False, "no": False, "n": False}
_NOT_APPLICABLE = {"n/a", "na", "n.a.", "#n/a"}
_DASHES = {"-", "--"}
_AMOUNT = re.compile(r"([-+]?) ?[$€£¥]? ?([\d.,' ]*\d(?:e[-+]?\d+)?) ?(%?) ?[$€£¥]?", re.ASCII)
_RAISED = re.compile("[¹²³⁰-⁹]")
_DIGITS = re.compile(r"\d[\d.,]*\d")
_BARE_LIST = re.compile(r"\d+(?:,\d+)+")
_BAND = re.compile(
    r"[<>≤≥+]|\d(?: ?[a-z]{2,9})?\s*(?:[-–—]|to|\.\.)\s*\d|^(?:under|over|up to|above|below)\b",
    re.I,
)
_MULTIPLIER = r"(?i:[kmbe]|bn|mm| ?(?:thousand|million|billion|lakh|crore)s?)\b|[eE][-+]?\d"
_UNIT = re.compile(rf"(?<=\d)(?!{_MULTIPLIER}| (?:to|or|and)\b) ?(°?[^\W\d¹²³⁰-⁹][\w/]*)")
_SLIP = re.compile(r"\d|^#|^-?(?:nan|inf|infinity)$", re.I)
_OR = re.compile(r"\s+or\s+|\s*;\s+", re.I)


class Cell(NamedTuple):
    place: str  # such as "row 7"
    text: str


class Spelling:
    """How the whole table writes numbers and dates."""

    def __init__(
        self,
        tests: Iterable[str],
        outcomes: Iterable[str],
        options: ReadOptions,
        percent: str | None,
        usual_mark: str | None,
    ) -> None:
        texts = [*(each for each in tests if not _BARE_LIST.fullmatch(each)), *outcomes]
        # What may be a list, such as 1,2 or [1,5), says nothing of the decimal mark.
        evidence = (each for each in texts if not re.match(r'"|[\[(\]][^,;]*,[^,;]*$', each))
        words = [word for text in evidence for word in _DIGITS.findall(text)]
        words += ["0.5"] * any("$" in text or "£" in text for text in texts)
        words += [day for text in texts for day in re.findall(r"\d\d?[-/.]\d\d?[-/.]\d{4}", text)]
        self._conventions = Conventions(options, lambda: words, lambda: words, lambda: usual_mark)
        self._percent = percent
        self.notes: list[str] = []

    def listed(self, text: str) -> str:
        """A cell of digits and commas, with a space after those that part a list."""
        if not _BARE_LIST.fullmatch(text) or re.search(r",0\d", text):
            return text
        conventions = self._conventions
        is_grouped = re.fullmatch(r"\d{1,3}(?:,\d{3})+", text)
        if text.count(",") == 1 and conventions.mark == ",":
            return text
        if not is_grouped and (text.count(",") > 1 or conventions.options.decimal):
            return text.replace(",", ", ")
        raise FormatError(
            f"{excerpt(text)} may be one number or a list; put a space after the comma of a list, "
            "drop a thousands separator, or pass --decimal ,"
        )

    def point(self, text: str) -> Decimal | date | None:
        """The number or date that a word is, if any."""
        try:
            if looks_like_date(text) and not text.isdecimal():
                day = self._conventions.read_date(text)
                if not isinstance(day, int):
                    raise FormatError(f"{excerpt(text)} {day.why if day else 'is blank'}")
                return EPOCH + timedelta(day)
            # Folding would turn 10², or 5 with a footnote's ¹, into another number.
            return None if _RAISED.search(text) else self._number(fold(text))
        except AmbiguousCell as error:
            raise FormatError(f"{excerpt(text)} {error}") from None

    def _number(self, text: str) -> Decimal | None:
        found = _AMOUNT.fullmatch(text)
        if found is None or re.match(r"0\d", found[2]):  # 007 is a code
            return None
        digits = found[1] + found[2]
        number: Decimal | None = None
        if re.fullmatch(NUMBER, digits) and ("." not in digits or self._conventions.mark == "."):
            number = read_number(digits)
        elif isinstance(read := self._conventions.read_number(digits), (int, float)):
            number = Decimal(read) if isinstance(read, int) else exact_float(read)
        elif isinstance(read, Unreadable) and "--decimal" in read.why:
            raise FormatError(f"{excerpt(text)} {read.why}")
        if number is None or not found[3] or self._percent == "points":
            return number
        return number.scaleb(-2) if self._percent else None

    def check_percent(self, text: str) -> None:
        if self._percent is None and re.search(r"\d ?%", text) and text[:1] != '"':
            raise FormatError(
                f"in {excerpt(text)}, 5% could be 5 or 0.05 in the data; "
                "say which with --percent points or --percent fraction"
            )

    def word(self, text: str, type: Type | None) -> Value:
        """An unquoted word, in a column of this type or of a type that is not yet known."""
        if not text:
            raise FormatError("a value is left out")
        if type and type.kind is Kind.BOOLEAN:
            return (_TRUTHS | {"1": True, "0": False}).get(fold(text), text)
        point = self.point(text)
        return _TRUTHS.get(fold(text), text) if point is None else point


def _each(cells: Sequence[Cell], name: str, read: Callable[[str], Read]) -> list[Read]:
    read, found = cache(read), []
    try:
        for cell in cells:
            found.append(read(cell.text))
    except FormatError:
        with at(f"{cells[len(found)].place}, {name}"):
            raise
    return found


def _labeller(type: Type | None) -> Callable[[str], str]:
    """Gives a label its declared spelling or, without a type, the first that was used."""
    known = set(type.labels if type else ())
    spellings = {fold(label): label for label in known}

    def label(text: str) -> str:
        if not text:
            raise FormatError("a value is left out")
        if text in known or (type and not known):
            return text
        if known and fold(text) not in spellings:
            raise FormatError(f"{excerpt(text)} is not one of its labels")
        return spellings.setdefault(fold(text), text)

    return label


def read_tests(
    cells: Sequence[Cell], name: str, type: Type | None, spelling: Spelling
) -> tuple[Variable, list[Condition]]:
    """An input, and the condition in each cell."""
    own_name = re.compile(rf"^(?:{re.escape(name)}|x)\s*(?=[<>=≤≥≠!])", re.I)
    cells = [Cell(place, own_name.sub("", text)) for place, text in cells]
    tests = None if type and type.is_label else _point_tests(cells, name, type, spelling)
    if tests is None:
        tests = _label_tests(cells, name, type)
    variable = Variable(name, type or _implied_type(cells, name, tests, spelling))
    by_text = {cell.text: test for cell, test in zip(cells, tests, strict=True)}
    return variable, _each(cells, name, lambda text: conform(by_text[text], variable))


def _point_tests(
    cells: Sequence[Cell], name: str, type: Type | None, spelling: Spelling
) -> list[Condition] | None:
    """The cells as tests of numbers, dates or booleans; None if they must be labels."""
    texts = {cell.text for cell in cells if '"' not in cell.text}
    has_bands = any(map(_BAND.search, texts))
    units = {unit.removesuffix("s") for text in texts for unit in _UNIT.findall(text)}
    drops_unit = has_bands and len(units) == 1 and not any(map(looks_like_date, texts))

    def read(text: str) -> Condition:
        spelling.check_percent(text)
        if fold(text) in _NOT_APPLICABLE:
            raise FormatError(f"{text} could be any value or none; write - or missing")
        text = spelling.listed(_UNIT.sub("", text) if drops_unit else text)
        text = re.sub(r"\s+or\s+(?=[-<>≤≥=\[(\d]|missing|blank|null)", ", ", text, flags=re.I)
        return parse_tests(text, name, loose=True, literal=partial(spelling.word, type=type))

    tests = _each(cells, name, read)
    sorts = [
        {value.__class__ for atom in atoms(test) for value in named_values(atom)} - {None.__class__}
        for test in tests
    ]
    found = set().union(*sorts)
    is_ordered = any(is_ordering(atom) for test in tests for atom in atoms(test))
    if type is None and not is_ordered and (str in found or len(found) > 1):
        if Decimal in found:
            _refuse_slips((c for c, own in zip(cells, sorts, strict=True) if str in own), name)
        return None
    wanted = next((each for each in (Decimal, date, bool) if each in found), Decimal)
    for cell, own in zip(cells, sorts, strict=True):
        if own - {wanted} and re.search(rf"\d(?:{_MULTIPLIER})", cell.text):
            raise FormatError(
                f"{cell.place}, {name}: write out the numbers in {excerpt(cell.text)}"
            )
        if own - {wanted}:
            raise FormatError(
                f"{cell.place}, {name}: {excerpt(cell.text)} is no test of a "
                f"{ {date: 'date', bool: 'boolean'}.get(wanted, 'number') }; if the column holds "
                f"labels, declare it, as in --type '{name}: ordered {{low, high}}'"
            )
    if drops_unit:
        spelling.notes.append(f"The unit {units.pop()} is dropped from {name}.")
    return tests


def _refuse_slips(words: Iterable[Cell], name: str) -> None:
    """Among numbers, `about 5` or `#DIV/0!` is far likelier a mistake than a label."""
    for place, text in words:
        if _SLIP.search(text) and not re.fullmatch(r'[\d, ]+|".*"', text):
            raise FormatError(
                f"{place}, {name}: {excerpt(text)} is not a number, as other cells are; "
                f"if they are all labels, pass --type '{name}: category'"
            )


def _label_tests(cells: Sequence[Cell], name: str, type: Type | None) -> list[Condition]:
    label = _labeller(type)
    alone = {fold(each) for each in (type.labels if type else [cell.text for cell in cells])}

    def read(text: str) -> Condition:
        # `a or b` is a list only if a side is known to be a label: think of `Hispanic or Latino`.
        sides = _OR.split(text)
        is_list = fold(text) not in alone if type else len(sides) > 1
        if is_list and '"' not in text and not alone.isdisjoint(map(fold, sides)):
            text = ", ".join(sides)
        elif is_list and '"' not in text and type is None:
            raise FormatError(
                f"{excerpt(text)} may be one label or several; put it in quotes, or use commas"
            )
        return parse_tests(text, name, loose=True, literal=label)

    return _each(cells, name, read)


def _implied_type(
    cells: Sequence[Cell], name: str, tests: Sequence[Condition], spelling: Spelling
) -> Type:
    every = [atom for test in tests for atom in atoms(test)]
    values = dict.fromkeys(value for atom in every for value in named_values(atom))
    type = replace(
        infer_type(name, values), missing=any(isinstance(each, IsMissing) for each in every)
    )
    is_open = any(test == TRUE or isinstance(test, Not) or _is_present(test) for test in tests)
    labels = tuple(value for value in values if isinstance(value, str))
    if type.kind is Kind.CATEGORY and labels and not is_open:
        return replace(type, kind=Kind.LABELS, labels=labels)
    if type.kind is Kind.REAL and any(
        re.search(r"\d\s*(?:[-–—]|to)\s*\d", cell.text) for cell in cells
    ):
        spelling.notes.append(
            f"{name} is read as any real number, so there are values between its bands; if it "
            "is whole or rounded, change its declaration, or pass --type."
        )
    return type


def _is_present(test: Condition) -> bool:
    return isinstance(test, IsMissing) and test.negated


def read_outcomes(
    cells: Sequence[Cell], name: str, type: Type | None, spelling: Spelling
) -> tuple[Variable | str, list[Value | None]]:
    """An output, and the value in each cell."""

    def point(text: str) -> Value | None:
        if fold(text) in _NOT_APPLICABLE | _DASHES:
            return None
        is_truth = type or fold(text) in ("true", "false")
        value = spelling.word(text, type) if is_truth else spelling.point(text)
        return text if value is None else value

    def reader(word: Callable[[str], Value | None]) -> Callable[[str], Value | None]:
        def read(text: str) -> Value | None:
            if not text:
                raise FormatError("there is no outcome; write `missing` if that is meant")
            value = parse_literal(text, loose=True, literal=word)
            if isinstance(value, Decimal) and (type is None or type.kind is Kind.REAL):
                value = as_real(value)
            if type and value is not None:
                _check_outcome(Variable(name, type), value)
            return value

        return read

    values = [] if type and type.is_label else _each(cells, name, reader(point))
    sorts = {value.__class__ for value in values if value is not None}
    if type.is_label if type else str in sorts or len(sorts) > 1:
        if Decimal in sorts:
            pairs = zip(cells, values, strict=True)
            words = [cell for cell, value in pairs if not isinstance(value, Decimal | None)]
            _refuse_slips(words, name)
            place, text = words[0]
            spelling.notes.append(f"{name} is text, since {place} has {excerpt(text)}.")
        values = _each(cells, name, reader(_labeller(type)))
    return Variable(name, type) if type else name, values


def _check_outcome(variable: Variable, value: Value) -> None:
    check_sort(variable, value)
    is_integer = variable.type.kind is Kind.INTEGER
    overflows = is_integer and isinstance(value, Decimal) and not is_int64(value)
    if overflows or _axis_of(variable).cell_of(value) is None:
        raise FormatError(f"{excerpt(str(value))} is outside its type")


@lru_cache(maxsize=16)
def _axis_of(variable: Variable) -> Axis:
    return make_axes([variable], [])[0]
