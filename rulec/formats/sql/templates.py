"""What tools put around SQL: dbt's Jinja, SQL Server's GO, the commas of a pasted column.

Jinja is never run. Each tag that writes something leaves a name that holds MARK, so the rest of
the query can be read, and a rule that depends on the tag is refused. Every line stays where it is.
"""

from __future__ import annotations

import re

from rulec.support.errors import FormatError

MARK = "_jinja_"
ADVICE = "run `dbt compile`, and import the file that it writes under target/"
_TAG = re.compile(r"\{#.*?#\}|\{\{(.*?)\}\}|\{%[-+]?\s*(\w+)(.*?)%\}", re.S)
_TABLE = re.compile(r"-?\s*(?:(?:ref|source)\s*\(.*?(\w*)['\"]?\s*\)|this)\s*-?", re.S)
_BLOCKS = {"if", "for", "macro", "call", "filter", "raw"}
_LOOSE_COMMA = re.compile(r"\A(\s*),|,(?=\s*\Z)")
_GO = re.compile(r"^[ \t]*GO[ \t\r]*$", re.I | re.M)


def plain_sql(text: str) -> str:
    pieces, done, depth, opening = [], 0, 0, None
    for tag in _TAG.finditer(text) if _may_be_closed(text) else ():
        word = tag[2] or ""
        opens = word in _BLOCKS or (word == "set" and "=" not in tag[3])
        if not depth:
            pieces.append(text[done : tag.start()])
            done, opening = tag.start(), tag
        depth += opens - (
            bool(depth) and word.removeprefix("end") in _BLOCKS | {"set"} and word[0] == "e"
        )
        if not depth and opening:
            body = _TAG.sub(" ", text[opening.end() : tag.start()])
            written = _of_tag(tag) if tag is opening else _of_block(opening[2], body)
            pieces.append(written + "\n" * text.count("\n", done, tag.end()))
            done = tag.end()
    if depth:
        line = text.count("\n", 0, done) + 1
        raise FormatError(f"line {line}: a Jinja block is never closed")
    return _GO.sub(";", _LOOSE_COMMA.sub(r"\1", "".join([*pieces, text[done:]])))


def _may_be_closed(text: str) -> bool:
    """Searching from each of many openings that nothing closes would take quadratic time."""
    pairs = ("{{", "}}"), ("{%", "%}"), ("{#", "#}")
    return all(text.count(start, text.rfind(end) + 1) < 100 for start, end in pairs)


def _of_tag(tag: re.Match[str]) -> str:
    if tag[1] is None or re.match(r"-?\s*config\b", tag[1]):
        return ""
    table = _TABLE.fullmatch(tag[1])
    # With a schema, the table cannot be taken for the CTE that dbt's style names after it.
    return f"{MARK}.{table[1] or 'this'}" if table else MARK


def _of_block(word: str, body: str) -> str:
    body = re.sub(r"--.*", "", body).strip()
    if word in ("macro", "set", "call"):
        return ""
    if clause := re.match(r"(?:where|and|or|having|qualify|limit|when|else|join)\b|,", body, re.I):
        return f" {clause[0]} {MARK}" + f" THEN {MARK}" * (clause[0].lower() == "when") + " "
    return f" {MARK}{',' * body.endswith(',')} "
