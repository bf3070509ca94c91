"""A Spec and its parts as text that parses back to the same thing."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from datetime import date
from decimal import Decimal
from functools import lru_cache
from hashlib import blake2b

from rulec.spec.blanks import STATEMENT, written_inputs
from rulec.spec.computed import Computation, Computed, Difference, Holds, IsEmpty
from rulec.spec.conditions import (
    And,
    Compare,
    Condition,
    Constant,
    IsMissing,
    Member,
    Not,
    Or,
    Within,
    atoms,
)
from rulec.spec.findings import Datum
from rulec.spec.formulas import Call, Chain, Formula, Name, Number, Operation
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
    Require,
    Statement,
    Stats,
    once,
)
from rulec.spec.shares import as_shares, classes_of
from rulec.spec.types import Interval, Kind, Type, Value, Variable
from rulec.support.collector import paused

# Words that the parser or a reader could take for something else, and so are always quoted.
_RESERVED = frozenset({"true", "false", "missing", "inf", "not", "and", "or", "in", "is", "as"})
_LEADS = {keyword: keyword.value for keyword in Keyword} | {Keyword.ALWAYS: ""}
ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


@lru_cache(maxsize=4096)
def show_name(name: str) -> str:
    if isinstance(name, Computed):
        return str.__str__(name)
    return name if name.isidentifier() and name not in _RESERVED else quoted(name, "`")


def show_value(value: Value | Datum) -> str:
    if isinstance(value, Decimal):
        return _show_number(value)
    if isinstance(value, Computed):
        return show_name(value)
    if isinstance(value, str):
        return value if value.isidentifier() and value not in _RESERVED else quoted(value)
    if value is None:
        return "missing"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, date):
        return value.isoformat()
    return _show_number(Decimal(str(value).removesuffix(".0")))


def _show_number(number: Decimal) -> str:
    text = str(number)
    if "E" not in text:
        return text.replace("Infinity", "inf")
    return f"{number:f}" if -8 < number.adjusted() < 19 else f"{number:e}".replace("+", "")


def quoted(text: str, quote: str = '"') -> str:
    if not text.isprintable() or "\\" in text:
        text = "".join(ESCAPES.get(each) or _visible(each) for each in text)
    return quote + text.replace(quote, "\\" + quote) + quote


def _visible(character: str) -> str:
    if character.isprintable():
        return character
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def show_interval(interval: Interval) -> str:
    low, high, low_closed, high_closed = interval
    return (
        f"{'[' if low_closed else '('}{'-inf' if low is None else show_value(low)}, "
        f"{'inf' if high is None else show_value(high)}{']' if high_closed else ')'}"
    )


def _show_set(values: Iterable[Value]) -> str:
    return f"{{{', '.join(map(show_value, values))}}}"


def show_type(type: Type) -> str:
    words = {
        Kind.DECIMAL: [f"decimal({type.places})"],
        Kind.CATEGORY: ["category(exact)" if type.exact else "category"],
        Kind.LABELS: [_show_set(type.labels)],
        Kind.ORDERED: ["ordered", _show_set(type.labels)],
    }.get(type.kind, [type.kind.value])
    if type.rounding:
        words.append("rounded" if type.rounding == "nearest" else f"rounded {type.rounding}")
    if type.bounds:
        words.append(f"in {show_interval(type.bounds)}")
    if type.missing:
        words.append("or missing")
    return " ".join(words)


def show_condition(condition: Condition, inputs: Container[str] = ()) -> str:
    """A condition on one line. A label that is also the name of one of `inputs` is quoted."""
    if isinstance(condition, Compare):  # by far the most common, and quicker than a `case`
        name, value = show_name(condition.name), condition.value
        if isinstance(condition.name, Computed) and (said := _show_computed(condition)):
            return said
        if value is True and condition.operator == "=":
            return name
        shown = quoted(value) if isinstance(value, str) and value in inputs else show_value(value)
        return f"{name} {condition.operator} {shown}"
    match condition:
        case And(parts=parts):
            return " and ".join([_show_part(part, (And, Or), inputs) for part in parts]) or "true"
        case Or(parts=parts):
            sides = [_show_part(part, (Or,), inputs) for part in parts]
            if _ends_in_blank(condition):
                sides[-1] = "missing"
            return " or ".join(sides) or "false"
        case Not(part=part):
            shown = show_condition(part, inputs)
            is_flag = isinstance(part, Compare) and shown == show_name(part.name)
            return f"not {shown}" if is_flag else f"not ({shown})"
        case Within():
            return _show_within(condition)
        case Member(name=name, values=values, negated=negated):
            return f"{show_name(name)} {'not in' if negated else 'in'} {_show_set(values)}"
        case IsMissing(name=name, negated=negated):
            return f"{show_name(name)} is {'not missing' if negated else 'missing'}"
        case Constant(value=value):
            return show_value(value)


def _ends_in_blank(either: Or) -> bool:
    """Whether this tests one name, and last for a blank: `x <= 100 or missing`."""
    if len(either.parts) < 2:
        return False
    before, last = either.parts[-2:]
    if not isinstance(last, IsMissing) or last.negated or isinstance(last.name, Computed):
        return False
    is_test = isinstance(
        before.part if isinstance(before, Not) else before, Compare | Within | Member
    )
    return is_test and all(atom.name == last.name for atom in atoms(either))


def _show_computed(test: Compare) -> str | None:
    """A test of a list, or a comparison of two values, as it is written."""
    assert isinstance(test.name, Computed)
    holds = test.value == (test.operator == "=")
    match test.name.computation:
        case Difference(left, right) if test.value == 0:
            return f"{show_formula(left)} {test.operator} {show_formula(right)}"
        case Holds(value, list):
            return f"{show_value(value)} {'in' if holds else 'not in'} {show_name(list)}"
        case IsEmpty(list):
            return f"{show_name(list)} is {'empty' if holds else 'not empty'}"
    return None


def show_formula(formula: Formula, binding: int = 0) -> str:
    """A formula, in brackets unless it binds more tightly than `binding`."""
    match formula:
        case Name(name):
            return show_name(name)
        case Number(value):
            text, own = _show_number(value), 3 if value.is_signed() else 5
        case Chain(first, rest):
            own = 1 if rest[0][0] in (Operation.ADD, Operation.SUBTRACT) else 2
            later = (f" {sign} {show_formula(operand, own)}" for sign, operand in rest)
            text = show_formula(first, own) + "".join(later)
        case Call(Operation.NEGATE, (part,)):
            text, own = f"-{show_formula(part, 5 if isinstance(part, Number) else 3)}", 3
        case Call(Operation.POWER, (base, exponent)):
            text, own = f"{show_formula(base, 4)} ^ {show_formula(exponent, 2)}", 4
        case Call(operation, arguments):
            return f"{operation}({', '.join(map(show_formula, arguments))})"
    return text if own > binding else f"({text})"


def computed(computation: Computation) -> Computed:
    match computation:
        case Difference(left, right):
            text = f"{show_formula(left)} - {show_formula(right, 1)}"
        case Holds(value, list):
            text = f"{show_value(value)} in {show_name(list)}"
        case IsEmpty(list):
            text = f"{show_name(list)} is empty"
        case _:
            text = show_formula(computation)
    return Computed(text, computation)


def _show_part(part: Condition, loose: tuple[type, ...], inputs: Container[str]) -> str:
    shown = show_condition(part, inputs)
    return f"({shown})" if isinstance(part, loose) or _is_outside_open(part) else shown


def _is_outside_open(part: Condition) -> bool:
    """Whether this is `x not in (1, 2)`, which could be misread and so is printed with `or`."""
    if not (isinstance(part, Within) and part.negated):
        return False
    low, high, low_closed, high_closed = part.interval
    return not (low is None or high is None or low_closed or high_closed)


def _show_within(within: Within) -> str:
    name = show_name(within.name)
    low, high, low_closed, high_closed = within.interval
    if _is_outside_open(within):
        return f"{name} <= {show_value(low)} or {name} >= {show_value(high)}"
    if within.negated or low is None or high is None:
        return f"{name} {'not in' if within.negated else 'in'} {show_interval(within.interval)}"
    return (
        f"{show_value(low)} {'<=' if low_closed else '<'} {name} "
        f"{'<=' if high_closed else '<'} {show_value(high)}"
    )


def show_assignments(pairs: Iterable[tuple[str, Value | Datum]]) -> str:
    """`age = 40, region = north`."""
    return ", ".join(f"{show_name(name)} = {show_value(value)}" for name, value in pairs)


def _outcome_is_bare(spec: Decision) -> bool:
    outputs = spec.outputs
    return len(outputs) == 1 and (spec.outputs_declared or outputs[0].name == DEFAULT_OUTPUT)


def show_outcome(spec: Decision, leaf: Leaf) -> str:
    """A leaf's values, as they stand after `->`."""
    if _outcome_is_bare(spec):
        return show_value(leaf.values[0])
    return show_assignments(zip((each.name for each in spec.outputs), leaf.values, strict=True))


def show_leaf(spec: Decision, leaf: Leaf) -> str:
    """Everything after `->`: the values, the leaf's name and its statistics."""
    text = show_outcome(spec, leaf)
    if leaf.name is not None:
        text += f" as {show_name(leaf.name)}"
    if leaf.stats and (stats := ", ".join(_show_stats(spec, leaf.stats))):
        text += f" [{stats}]"
    return text


@once
def _classes(spec: Decision) -> tuple[tuple[Value, ...], Value | None]:
    """The classes that statistics count, and the one that was learned as the event."""
    options = dict(spec.learned.options if spec.learned else ())
    return classes_of(spec.outputs[0].type), options.get("event")


def _show_stats(spec: Decision, stats: Stats) -> list[str]:
    shown = [] if stats.n is None else [f"n = {_show_number(stats.n)}"]
    if stats.sd is not None:
        shown.append(f"sd = {_show_number(stats.sd)}")
    if stats.extra:
        shown.append(show_assignments(stats.extra))
    if stats.counts and (shares := as_shares(stats.counts, *_classes(spec))):
        parts = [f"{share:f}% {show_value(label)}" for label, share in shares[0]]
        shown.append(f"{', '.join(parts)} of {shares[1]}")
    elif stats.counts:
        counts = [f"{show_value(label)}: {_show_number(rows)}" for label, rows in stats.counts]
        shown.append(f"counts = {{{', '.join(counts)}}}")
    return [*shown, "fixed"] if stats.fixed else shown


def fingerprint(spec: Decision) -> str:
    """A short hash of the tree's shape and conditions, whatever their layout and spelling."""
    digest = blake2b(digest_size=6)
    for node in spec.nodes:
        condition = _normal_form(node.condition) if node.condition else ""
        digest.update(f"{node.parent} {node.keyword} {condition}\n".encode())
    return digest.hexdigest()


@once
def is_stale(spec: Decision) -> bool:
    """Whether the splits were edited after the statistics were learned."""
    return spec.learned is not None and spec.learned.splits not in (None, fingerprint(spec))


def _normal_form(condition: Condition) -> str:
    def normal(value: Value | None) -> str:
        if isinstance(value, Decimal):
            return "{}/{}".format(*value.as_integer_ratio())
        return ascii(str(value))

    match condition:
        case Compare(name=name, operator=operator, value=value):
            return f"{name!a}{operator}{normal(value)}"
        case And(parts=parts) | Or(parts=parts):
            return f"{type(condition).__name__}({','.join(map(_normal_form, parts))})"
        case Not(part=part):
            return f"Not({_normal_form(part)})"
        case Within(name=name, interval=(low, high, *closed), negated=negated):
            if _is_outside_open(condition):
                return f"Or({name!a}<={normal(low)},{name!a}>={normal(high)})"
            return f"{name!a}{negated}[{normal(low)},{normal(high)}]{list(map(bool, closed))}"
        case Member(name=name, values=values, negated=negated):
            return f"{name!a}{negated}{{{','.join(sorted(map(normal, values)))}}}"
        case IsMissing(name=name, negated=negated):
            return f"{name!a}{negated}"
    return show_condition(condition)


def render(spec: Decision) -> str:
    """The whole spec, in the canonical layout."""
    inputs = {each.name for each in spec.inputs}
    declared = [("input", each) for each in written_inputs(spec) if spec.inputs_declared]
    declared += [("output", each) for each in spec.outputs if spec.outputs_declared]
    with paused():
        sections = [
            list(_comment_lines(spec.header, 0)),
            _commented((each, declaration_line(role, each)) for role, each in declared)
            + _commented([(spec.catch_all, Line(0, STATEMENT))] if spec.catch_all else []),
            _commented([(spec.learned, _learned_line(spec, spec.learned))] if spec.learned else []),
            _commented(
                (each, Line(0, "assume", show_condition(each.condition, inputs)))
                for each in spec.assumptions
            ),
            list(_branch_lines(spec, inputs)),
            _commented((claim, _claim_line(spec, claim, inputs)) for claim in spec.claims),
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


def declaration_line(role: str, variable: Variable) -> Line:
    return Line(0, f"{role} {show_name(variable.name)}:", show_type(variable.type))


def _learned_line(spec: Decision, learned: Learned) -> Line:
    splits = f"splits = {quoted(learned.splits or fingerprint(spec))}"
    return Line(
        0, f"learned {', '.join(filter(None, [show_assignments(learned.options), splits]))}"
    )


def _branch_lines(spec: Decision, inputs: Container[str]) -> Iterator[Line]:
    depths = {ROOT: -1}
    for index, node in enumerate(spec.nodes):
        depths[index] = depth = depths[node.parent] + 1
        if node.comments_above:
            yield from _comment_lines(node.comments_above, depth)
        leaf, condition = node.leaf, node.condition
        lead = _LEADS[node.keyword]
        body = show_condition(condition, inputs) if condition else ""
        tail = f"-> {show_leaf(spec, leaf)}" if leaf else ":"
        comment = node.comment and _comment(node.comment)
        yield Line(depth, lead, body, tail, comment, bool(lead and leaf))


def _claim_line(spec: Decision, claim: Claim, inputs: Container[str]) -> Line:
    if isinstance(claim, Example):
        bare = _outcome_is_bare(spec)
        outcome = show_value(claim.outputs[0][1]) if bare else show_assignments(claim.outputs)
        return Line(0, f"example {show_assignments(claim.inputs)}".rstrip(), "", f"-> {outcome}")
    if isinstance(claim, Require):
        promise = show_condition(claim.outputs, {each.name for each in spec.outputs})
        return Line(0, "require", show_condition(claim.condition, inputs), f"-> {promise}")
    output, input = show_name(claim.output), show_name(claim.input)
    if isinstance(claim, Independent):
        within = "" if claim.within is None else f" within {show_value(claim.within)}"
        lead = f"independent {output} of {input}{within}"
    else:
        lead = f"monotone {output} {'increasing' if claim.increasing else 'decreasing'} in {input}"
    if claim.where is None:
        return Line(0, lead)
    return Line(0, f"{lead} where", show_condition(claim.where, inputs))
