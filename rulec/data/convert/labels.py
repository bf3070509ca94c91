"""What a text means as a label. The scorer and the exports all read it here.

A proof is about values, so a cell's value may depend on its type, but never on which labels the
branches happen to name: two specs that are proved the same would then score it differently.

    type               `north`   ` North`            `NA`            `west`
    {north, south}     north     north               blank           refused
    that, widened      north     north               blank           a new label
    category           north     itself, or north    NA, or blank    west
    category(exact)    north     itself              NA              west

A cell with several readings is *doubtful*. Its row is answered only if they all agree, so the
labels that a spec names can turn an answer into a refusal, and never into another answer.

The Python export carries this source with it, so it uses only the standard library.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Literal

from rulec.data.convert.spelling import BLANK_LABELS, fold

Sort = Literal["closed", "widened", "category", "exact"]
Readings = tuple[str | None, ...]  # None is a blank
PADDING = " \t\n\r\xa0\u3000"
MOST_READINGS = 4096  # of one row; with more, it is refused untried
_NUMERAL = re.compile(r"(-?)([0-9]+)(?:\.([0-9]*))?")


def likeness(text: str) -> str:
    """What a label shares with its near misses, which differ in case, padding, form or zeros."""
    text = fold(text)
    if text > ":" or not (numeral := _NUMERAL.fullmatch(text)):  # digits sort below letters
        return text
    sign, whole, places = numeral.groups("")
    return f"{sign}{whole.lstrip('0') or 0}.{places.rstrip('0')}".removesuffix(".")


def respellings(label: str) -> list[str]:
    """A label's usual near misses, apart from padding and ASCII case. SQL knows just these."""
    curly = [label.replace("'", mark) for mark in "’‘"]
    forms = {label, fold(label), likeness(label), *curly, re.sub('"(.*?)"', r"“\1”", label)}
    if _NUMERAL.fullmatch(label) and "." not in label:
        forms |= {f"{each}.0" for each in forms}
    forms |= {case(each) for each in forms for case in (str.lower, str.upper, str.title)}
    forms |= {unicodedata.normalize(form, each) for each in forms for form in ("NFC", "NFD")}
    return sorted(set(map(_roughly, forms)))


def _roughly(text: str) -> str:
    return re.sub(f"[{PADDING}]+", " ", text).strip(" ").encode(errors="replace").lower().decode()


class LabelReader:
    """`labels` are those that the spec names. `missing` and `match` are the reading options."""

    def __init__(
        self,
        labels: Iterable[str],
        sort: Sort,
        may_be_blank: bool = False,
        missing: Collection[str] | None = None,
        match: str | None = None,
    ) -> None:
        self.labels, self.sort, self._may_be_blank = dict.fromkeys(labels), sort, may_be_blank
        self._missing, self._match = missing, match
        self._words = BLANK_LABELS if missing is None else missing
        self._alike: dict[str, list[str]] | None = None

    def readings(self, text: str) -> Readings:
        """Each value that a cell may stand for. A closed set can have only its own labels."""
        if not text:
            return (None,)
        return self._in_set(text) if self.sort in ("closed", "widened") else self._as_text(text)

    def alike(self, text: str) -> list[str]:
        """The labels of which a text is a near miss."""
        if self._alike is None:
            alike: dict[str, list[str]] = {}
            for label in self.labels:
                alike.setdefault(likeness(label), []).append(label)
            self._alike = alike
        return self._alike.get(likeness(text), []) if self.labels else []

    def _in_set(self, text: str) -> Readings:
        if text in self.labels:
            return (text,)
        text = text.strip(PADDING)
        if text not in self.labels and unicodedata.is_normalized("NFD", text):
            text = unicodedata.normalize("NFC", text)
        if text in self.labels:
            return (text,)
        if not text or text in self._words:
            return (None,)
        alike = self.alike(text)
        if self.sort == "closed" or self._match == "loose":
            return (*alike,) or (text,)
        # SQL would take a rarer near miss for a new label, so that must stay one of its readings.
        if len(alike) == 1 and _roughly(text) in respellings(alike[0]):
            return (*alike,)
        return (text,) if self._match == "exact" else (text, *alike)

    def _as_text(self, text: str) -> Readings:
        bare, is_named = text.strip(PADDING), text in self.labels
        if bare and bare not in self._words and not self.alike(text):
            return (text,)  # by far the commonest
        if bare in (self._missing or ()) and (bare or self.sort != "exact"):
            return (None,)
        if self.sort == "exact":
            return (text,)
        found: Readings = (text,)
        if self._match == "loose":
            found = (*self.alike(text),) or found if bare else (None,)
        elif self._match is None and not is_named:
            found += (*self.alike(text),)
        is_word = self._missing is None and bare in BLANK_LABELS
        looks_blank = is_word or (not bare and self._match is None)
        return (*found, None) if looks_blank and (self._may_be_blank or not is_named) else found
