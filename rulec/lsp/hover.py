"""What the editor shows: the exact region that reaches a branch, and the range of a step."""

from __future__ import annotations

import re

from lsprotocol import types

from rulec.geometry.paths import branch_region
from rulec.geometry.steps.plan import plan_of
from rulec.language.highlight import classified
from rulec.language.resolve.literals import text_of
from rulec.language.syntax.tokens import Token
from rulec.lsp.checking import QUICK_STEPS
from rulec.lsp.document import Document
from rulec.spec.layout import Line, lay_out
from rulec.spec.model import Spec, decision_of
from rulec.spec.printer import show_assignments, show_name, show_outcome, show_type
from rulec.spec.steps import Policy, as_policy
from rulec.spec.types import Kind, Span
from rulec.support.errors import NoAnswerError, UndecidedError
from rulec.verifier.check.inquiry import Inquiry

_MOST_CHARACTERS = 4_000
_HOVER_STEPS = 4 * QUICK_STEPS


def hover(document: Document, spec: Spec, position: types.Position) -> types.Hover | None:
    line, column = document.place(position)
    if isinstance(spec, Policy) and (named := _step_at(document, spec, line, column)):
        return _shown(document, _describe_step(spec, named[0]), named[1])
    for number, step in enumerate(as_policy(spec).steps):
        if step.span and step.span.line == line and not step.is_top_level:
            return _shown(document, _describe_step(as_policy(spec), step.name), step.span)
        for term, nodes in enumerate(step.trees):
            for index, node in enumerate(nodes):
                if node.span and node.span.line <= line <= node.span.end_line:
                    return _shown(document, _describe_branch(spec, number, term, index), node.span)
    return None


def _shown(document: Document, text: str, span: Span) -> types.Hover:
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text), document.range(span))


def _step_at(document: Document, policy: Policy, line: int, column: int) -> tuple[str, Span] | None:
    """The step whose name is under the cursor."""
    for offset, _, text in classified(document.lines[line - 1]):
        name = text_of(Token("TERM", text, line, offset + 1))
        if offset < column <= offset + len(text) and text[0] != '"' and name in policy.step_of:
            return name, Span(line, offset + 1, line, offset + len(text) + 1)
    return None


def _describe_step(policy: Policy, name: str) -> str:
    step, type = policy.step_of[name], policy.variables[name].type
    head = f"{'output' if step.is_output else 'let'} {show_name(name)}: {show_type(type)}"
    if step.is_list:
        return _code(f"{head} = list of")
    if type.kind in (Kind.LABELS, Kind.CATEGORY):
        return _code(head)
    from rulec.verifier.steps.extremes import extremes  # a lone tree never needs it

    try:
        found = extremes(policy, name, max_steps=_HOVER_STEPS)
    except NoAnswerError:
        return f"{_code(head)}\nNo input gives it a value."
    except UndecidedError:
        return f"{_code(head)}\nIts range takes too long to work out here; try `rulec extremes`."
    ends = f"least:    {found.least.words}\ngreatest: {found.greatest.words}"
    return f"{_code(head)}\nWhat the inputs can make it:\n{_code(ends, 'text')}"


def _describe_branch(spec: Spec, step: int, term: int, node: int) -> str:
    if isinstance(spec, Policy):
        from rulec.verifier.check.policy.inquiry import BlockInquiry

        blocks = BlockInquiry(plan_of(spec), _HOVER_STEPS, strict=False)
        blocks.enter(blocks.plan.stages[step], blocks.plan.stages[step].trees[term])
        return _describe(blocks, node, "values")
    return _describe(Inquiry(decision_of(spec), _HOVER_STEPS, strict=False), node, "inputs")


def _describe(inquiry: Inquiry, node: int, what: str) -> str:
    spec = inquiry.spec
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
    text = f"The {what} that reach this branch:\n{_code(rule)}"
    if evidence.witness:
        text += f"\nFor example:\n{_code(show_assignments(evidence.witness.items()))}"
    return text


def _code(text: str, language: str = "rules") -> str:
    """A Markdown code block that no backticks in the text can close."""
    if len(text) > _MOST_CHARACTERS:
        text = text[:_MOST_CHARACTERS] + " …"
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
