"""What the editor shows over a branch: the exact region of inputs that reach it."""

from __future__ import annotations

import re

from lsprotocol import types

from rulec.geometry.paths import branch_region
from rulec.lsp.checking import QUICK_STEPS
from rulec.lsp.document import Document
from rulec.spec.layout import Line, lay_out
from rulec.spec.model import Decision
from rulec.spec.printer import show_assignments, show_name, show_outcome
from rulec.support.errors import UndecidedError
from rulec.verifier.check.inquiry import Inquiry

_MOST_CHARACTERS = 4_000


def hover(document: Document, spec: Decision, position: types.Position) -> types.Hover | None:
    line = position.line + 1
    for index, node in enumerate(spec.nodes):
        if node.span and node.span.line <= line <= node.span.end_line:
            contents = types.MarkupContent(types.MarkupKind.Markdown, _describe(spec, index))
            return types.Hover(contents, document.range(node.span))
    return None


def _describe(spec: Decision, node: int) -> str:
    inquiry = Inquiry(spec, 4 * QUICK_STEPS, strict=False)
    try:
        region = branch_region(inquiry.program, inquiry.search, node)
        if region is None or (box := inquiry.search.find(region)) is None:
            return "No input reaches this branch."
        evidence = inquiry.evidence(region, box)
    except UndecidedError:
        return "The region of this branch takes too long to work out here; try `rulec regions`."
    leaf = spec.nodes[node].leaf
    name = show_name(spec.leaf_names[node]) if leaf else ""
    outcome = f"-> {show_outcome(spec, leaf)} as {name}" if leaf else ""
    rule = lay_out([Line(0, "when", evidence.region, outcome)])
    text = f"The inputs that reach this branch:\n{_code(rule)}"
    if evidence.witness:
        text += f"\nFor example:\n{_code(show_assignments(evidence.witness.items()))}"
    return text


def _code(text: str) -> str:
    """A Markdown code block that no backticks in the text can close."""
    if len(text) > _MOST_CHARACTERS:
        text = text[:_MOST_CHARACTERS] + " …"
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}rules\n{text.rstrip()}\n{fence}"
