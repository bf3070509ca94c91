"""HTML in which every plain string is escaped, so users' text cannot become anything else."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from importlib.resources import files
from typing import NamedTuple

from rulec.pictures.draw.phrases import RIGHT_TO_LEFT

# The letters that fit a printed table. A wider one turns the page, and then breaks its headings.
_UPRIGHT, _ACROSS = 85, 150


class Html(str):
    """Text that is already markup."""


Content = str | Iterable["Content"] | None


def _as_text(text: str) -> Html:
    """A right-to-left word is isolated, or it would take the sign and number beside it along."""
    text = escape(text, quote=False)
    return Html(text if text.isascii() else RIGHT_TO_LEFT.sub(r"<bdi>\g<0></bdi>", text))


def joined(content: Content) -> Html:
    if isinstance(content, str):
        return content if isinstance(content, Html) else _as_text(content)
    return Html("".join(map(joined, content or ())))


def tag(name: str, /, *content: Content, **attributes: object) -> Html:
    """`tag("p.note", "text", data_node=3)` is `<p class="note" data-node="3">text</p>`."""
    name, *classes = name.split(".")
    opening = f'{name} class="{" ".join(classes)}"' if classes else name
    for key, value in attributes.items():
        if value is not None:
            opening += f' {key.replace("_", "-")}="{escape(str(value))}"'
    return Html(f"<{opening}>{joined(content)}</{name}>")


class Figure(NamedTuple):
    """A table's cell that holds a number: its words, and the value by which it sorts."""

    words: str
    value: float | None


def cell(content: Content | Figure) -> Html:
    if isinstance(content, Figure):
        return tag("td.number", content.words, data_value=content.value)
    return tag("td", content)


class Row(NamedTuple):
    cells: Sequence[Content | Figure]
    attributes: Mapping[str, object]


def row(cells: Sequence[Content | Figure], **attributes: object) -> Row:
    return Row(cells, attributes)


def table(headings: Sequence[Content], rows: Sequence[Row], kind: str = "plain") -> Html:
    names = (
        ["th.number" if isinstance(each, Figure) else "th" for each in rows[0].cells]
        if rows
        else []
    )
    head = [tag(name, heading, scope="col") for name, heading in zip(names, headings, strict=False)]
    body = [tag("tr", map(cell, cells), **attributes) for cells, attributes in rows]
    longest = (max(map(len, str(each).split()), default=0) for each in headings)
    letters = sum(max(each, 5) + 2 for each in longest)
    return tag(
        "div.scrolls" + ".wide" * (letters > _UPRIGHT) + ".widest" * (letters > _ACROSS),
        tag(f"table.{kind}", tag("thead", tag("tr", head)), tag("tbody", body)),
    )


def asset(name: str) -> Html:
    return Html(files("rulec.pictures.html").joinpath(name).read_text(encoding="utf-8"))
