"""Reading and writing the XML of PMML and DMN, and the types that neither can declare."""

from __future__ import annotations

import re
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, fromstring
from xml.sax.saxutils import escape

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from rulec.formats.read.assembling import excerpt
from rulec.spec.printer import show_type
from rulec.spec.types import Kind, Rounding, Type
from rulec.support.errors import FormatError
from rulec.support.files import read_bytes

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ENTITIES = {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
_HINT = re.compile(
    r"(real|float32|integer|decimal|date|boolean|category|ordered)(?:\((1?[0-8]|9)\))?"
    r"( rounded| rounded down| rounded up)?( or missing)?"
)
_ROUNDINGS: dict[str, Rounding] = {
    " rounded": "nearest",
    " rounded down": "down",
    " rounded up": "up",
}


def read_xml(path: Path, root_tag: str) -> Element:
    """A document with the namespaces taken off its tags, since they differ in every version."""
    content = read_bytes(path).lstrip()
    try:
        # Entities can be defined only before the first tag. The guarded parser is slow, so it
        # reads just that far.
        next(iterparse(BytesIO(content), events=("start",)))
        root = fromstring(content)
    except DefusedXmlException:
        raise FormatError("it defines XML entities, which rulec never expands") from None
    except (ParseError, LookupError, ValueError) as error:
        raise FormatError(f"it is not well-formed XML: {error}") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag != root_tag:
        raise FormatError(f"expected <{root_tag}> at the top, but found {excerpt(root.tag)}")
    return root


def required(element: Element, attribute: str) -> str:
    if attribute not in element.attrib:
        raise FormatError(f"a <{element.tag}> has no {attribute}")
    return element.attrib[attribute]


def xml_text(text: str, entities: dict[str, str] | None = None) -> str:
    if _FORBIDDEN.search(text):
        raise FormatError(f"{excerpt(text)} has a control character, which XML cannot hold")
    return escape(text, entities or {})


def start_tag(tag: str, /, **attributes: str | None) -> str:
    """`<tag a="1">`, without the attributes that are None."""
    pairs = [
        f' {key}="{xml_text(value, _ENTITIES)}"'
        for key, value in attributes.items()
        if value is not None
    ]
    return f"<{tag}{''.join(pairs)}>"


def element(tag: str, content: str = "", /, **attributes: str | None) -> str:
    """A whole element on one line; `content` is already XML."""
    start = start_tag(tag, **attributes)
    return f"{start}{content}</{tag}>" if content else f"{start[:-1]}/>"


def indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def nested(tag: str, lines: list[str], /, **attributes: str | None) -> list[str]:
    """An element around some lines."""
    if not lines:
        return [element(tag, **attributes)]
    return [start_tag(tag, **attributes), *indented(lines), f"</{tag}>"]


def type_hint(declared: Type) -> str:
    """What rulec adds to an export so as to read the same type back. Other tools ignore it.

    Labels and bounds are left to the format's own means, where people may edit them.
    """
    if declared.labels:
        kind = "ordered" if declared.kind is Kind.ORDERED else "category"
        return kind + " or missing" * declared.missing
    return show_type(replace(declared, bounds=None))


def read_type_hint(hint: str) -> Type:
    if hint.startswith("category(exact)"):
        return replace(read_type_hint(hint.replace("(exact)", "")), exact=True)
    found = _HINT.fullmatch(hint)
    if (
        not found
        or (found[1] == "decimal") != bool(found[2])
        or (found[3] and found[1] not in ("integer", "decimal"))
    ):
        raise FormatError(f"{excerpt(hint)} is not a type")
    rounding = _ROUNDINGS.get(found[3])
    return Type(Kind(found[1]), int(found[2] or 0), rounding=rounding, missing=bool(found[4]))
