"""A whole Spec as text, in the canonical layout."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

from rulec.spec.blanks import STATEMENT, written_inputs
from rulec.spec.computed import Computed
from rulec.spec.conditions import Compare, Condition, Constant
from rulec.spec.formulas import Formula, Name
from rulec.spec.layout import Line, lay_out, plain_spaces
from rulec.spec.model import (
    DEFAULT_OUTPUT,
    ROOT,
    Claim,
    Decision,
    Example,
    Independent,
    Keyword,
    Leaf,
    Learned,
    Node,
    Require,
    Spec,
    Statement,
)
from rulec.spec.printer import (
    declaration_line,
    fingerprint,
    learned_event,
    outcome_is_bare,
    quoted,
    show_assignments,
    show_condition,
    show_formula,
    show_name,
    show_name_and_stats,
    show_type,
    show_value,
    shown_class,
)
from rulec.spec.shares import classes_of
from rulec.spec.steps import Step, Terms, Tree, as_policy
from rulec.spec.types import Kind, Value, Variable
from rulec.support.collector import paused

_LEADS = {keyword: keyword.value for keyword in Keyword} | {Keyword.ALWAYS: ""}


def render(spec: Spec) -> str:
    """The whole spec, printed afresh."""
    policy, is_tree = as_policy(spec), isinstance(spec, Decision)
    names = {each.name for each in spec.inputs} if is_tree else policy.variables
    tree = next((step for step in policy.steps if step.is_top_level), None)
    declared = [("input", each) for each in written_inputs(spec) if spec.inputs_declared]
    declared += [("output", each) for each in tree.variables] if tree and tree.is_declared else []
    with paused():
        sections = [
            list(_comment_lines(spec.header, 0)),
            _commented((each, declaration_line(role, each)) for role, each in declared)
            + _commented([(spec.catch_all, Line(0, STATEMENT))] if spec.catch_all else []),
            _commented([(spec.learned, _learned_line(spec, spec.learned))] if spec.learned else []),
            _commented(
                (each, Line(0, "assume", show_condition(each.condition, names)))
                for each in spec.assumptions
            ),
            *_step_sections(spec, policy.steps, names),
            _commented((claim, _claim_line(spec, claim, names)) for claim in spec.claims),
            list(_comment_lines(spec.footer, 0)),
        ]
        return "\n".join(lay_out(lines) for lines in sections if lines)


def _comment(text: str) -> str:
    """Text at the end of a line, where a line break would start a statement."""
    return f"# {plain_spaces(' '.join(text.splitlines()))}".rstrip()


def _comment_lines(comments: Iterable[str], depth: int) -> Iterator[Line]:
    for comment in comments:
        for text in comment.splitlines() or [""]:
            yield Line(depth, comment=_comment(text))


def _commented(statements: Iterable[tuple[Statement | Variable, Line]]) -> list[Line]:
    lines: list[Line] = []
    for statement, line in statements:
        lines += _comment_lines(statement.comments_above, 0)
        lines.append(line._replace(comment=statement.comment and _comment(statement.comment)))
    return lines


def _learned_line(spec: Spec, learned: Learned) -> Line:
    splits = learned.splits or (fingerprint(spec) if isinstance(spec, Decision) else None)
    options = [show_assignments(learned.options), splits and f"splits = {quoted(splits)}"]
    return Line(0, f"learned {', '.join(filter(None, options))}".rstrip())


def _step_sections(
    spec: Spec, steps: Sequence[Step], names: Collection[str]
) -> Iterator[list[Line]]:
    """Steps of one line stand together, and a step with a block stands apart."""
    run: list[Line] = []
    for step in steps:
        writer = _StepWriter(spec, step, names)
        body = writer.one_line()
        head = [] if step.is_top_level else _commented([(step, writer.head(body))])
        if body:
            run += head
        else:
            yield run
            yield [*head, *writer.branches()]
            run = []
    yield run


class _StepWriter:
    def __init__(self, spec: Spec, step: Step, names: Collection[str]) -> None:
        self.step, self.names = step, names
        self.is_top_level = step.is_top_level
        # A lone tree reads every word after an arrow as a label, so none needs quotes.
        self.taken = () if isinstance(spec, Decision) else names
        self.is_bare = len(step.variables) == 1 and (
            step.is_declared or step.name == DEFAULT_OUTPUT or not self.is_top_level
        )
        is_known = isinstance(spec, Decision) or step.is_declared
        is_whole = isinstance(step.definition, Tree)
        self.classes = classes_of(step.variables[0].type) if is_known and is_whole else ()
        self.event = shown_class(spec) if isinstance(spec, Decision) else learned_event(spec)

    def head(self, body: str) -> Line:
        step = self.step
        lead = f"{'output' if step.is_output else 'let'} {show_name(step.name)}"
        lead += f": {show_type(step.variables[0].type)} =" if step.is_declared else " ="
        if isinstance(step.definition, Terms):
            return Line(0, f"{lead} {step.definition.combine}")
        return Line(0, lead, body)

    def one_line(self) -> str:
        """What follows the `=` of a step that needs no block."""
        definition = self.step.definition
        if isinstance(definition, Name):
            return self._name(definition.name, self.step.variables[0])
        if isinstance(definition, Formula):
            return show_formula(definition)
        if isinstance(definition, Condition):
            shown = show_condition(definition, self.names)
            name = definition.name if isinstance(definition, Compare) else None
            is_flag = name and not isinstance(name, Computed) and shown == show_name(name)
            return f"{shown} = true" if is_flag else shown  # a lone name would pass a blank on
        if self.is_top_level or isinstance(definition, Terms):
            return ""
        node = definition.nodes[0]
        if node.keyword is not Keyword.ALWAYS or node.comment or node.comments_above:
            return ""
        assert node.leaf
        (value,) = node.leaf.values
        if node.leaf != Leaf((value,)) or isinstance(value, Computed):
            return ""
        if isinstance(value, str):
            return quoted(value)
        type = self.step.variables[0].type
        return show_value(value) if value is None or type.kind is Kind.DATE else ""

    def branches(self) -> Iterator[Line]:
        for nodes in self.step.trees:
            yield from self._lines(nodes)

    def _lines(self, nodes: Sequence[Node]) -> Iterator[Line]:
        depths = {ROOT: -self.is_top_level}
        for index, node in enumerate(nodes):
            depths[index] = depth = depths[node.parent] + 1
            if node.comments_above:
                yield from _comment_lines(node.comments_above, depth)
            leaf, condition = node.leaf, node.condition
            lead = _LEADS[node.keyword]
            body = show_condition(condition, self.names) if condition else ""
            tail = f"-> {self._leaf(leaf)}" if leaf else ":"
            comment = node.comment and _comment(node.comment)
            outcome = leaf.values[0] if leaf and self.is_bare else None
            is_formula = isinstance(outcome, Computed) and not isinstance(outcome.computation, Name)
            formula = show_value(outcome) if is_formula else ""
            yield Line(depth, lead, body, tail, comment, bool(lead and leaf), formula)

    def _leaf(self, leaf: Leaf) -> str:
        variables = self.step.variables
        if self.is_bare:
            outcome = self._value(leaf.values[0], variables[0])
        else:
            pairs = zip(variables, leaf.values, strict=True)
            outcome = ", ".join([f"{show_name(x.name)} = {self._value(v, x)}" for x, v in pairs])
        return outcome + show_name_and_stats(leaf, self.classes, self.event)

    def _value(self, value: Value | None, variable: Variable) -> str:
        if isinstance(value, Computed):
            is_name = isinstance(value.computation, Name)
            return self._name(value.names[0], variable) if is_name else show_value(value)
        return (
            quoted(value) if isinstance(value, str) and value in self.taken else show_value(value)
        )

    def _name(self, name: str, variable: Variable) -> str:
        """A name after an arrow, in brackets wherever a word could be read as a label."""
        type, is_declared = variable.type, self.step.is_declared
        is_open = self.is_top_level and (type.kind is Kind.CATEGORY or not is_declared)
        is_label = is_declared and name in type.labels
        return f"({show_name(name)})" if is_open or is_label else show_name(name)


def _claim_line(spec: Spec, claim: Claim, names: Collection[str]) -> Line:
    is_tree = isinstance(spec, Decision)
    if isinstance(claim, Example):
        lead = f"example {show_assignments(claim.inputs)}".rstrip()
        return Line(0, lead, "", f"-> {_stated(spec, claim)}")
    if isinstance(claim, Require):
        promised = {each.name for each in spec.outputs} if is_tree else names
        promise = show_condition(claim.outputs, promised)
        if claim.condition == Constant(True):
            return Line(0, "require", promise)
        return Line(0, "require", show_condition(claim.condition, names), f"-> {promise}")
    output, input = show_name(claim.output), show_name(claim.input)
    if isinstance(claim, Independent):
        within = "" if claim.within is None else f" within {show_value(claim.within)}"
        lead = f"independent {output} of {input}{within}"
    else:
        lead = f"monotone {output} {'increasing' if claim.increasing else 'decreasing'} in {input}"
    if claim.where is None:
        return Line(0, lead)
    return Line(0, f"{lead} where", show_condition(claim.where, names))


def _stated(spec: Spec, example: Example) -> str:
    if isinstance(spec, Decision) and outcome_is_bare(spec):
        return show_value(example.outputs[0][1])
    lists = [
        f"{show_name(name)} = [{', '.join(map(show_value, members))}]"
        for name, members in example.lists
    ]
    return ", ".join(filter(None, [show_assignments(example.outputs), *lists]))
