"""The parts of a Spec as text that parses back to the same thing."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from datetime import date
from decimal import Decimal
from functools import lru_cache
from hashlib import blake2b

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
from rulec.spec.formulas import Call, Chain, Formula, Name, Number, Operation, names_in
from rulec.spec.layout import Line
from rulec.spec.model import (
    DEFAULT_OUTPUT,
    Decision,
    Leaf,
    Spec,
    Stats,
    once,
)
from rulec.spec.shares import as_shares, classes_of, shows_first
from rulec.spec.types import Interval, Kind, Type, Value, Variable

# Words that the parser or a reader could take for something else, and so are always quoted.
_RESERVED = frozenset({"true", "false", "missing", "inf", "not", "and", "or", "in", "is", "as"})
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


def plain_text(value: Value | Datum) -> str:
    """A value as a cell or a column's name holds it: a label has no quotes."""
    return value if isinstance(value, str) else show_value(value)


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
        if isinstance(condition.name, Computed) and (said := _show_computed(condition, inputs)):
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


def _show_computed(test: Compare, inputs: Container[str]) -> str | None:
    """A test of a list, or a comparison of two values, as it is written."""
    assert isinstance(test.name, Computed)
    holds = test.value == (test.operator == "=")
    match test.name.computation:
        case Difference(left, right) if test.value == 0:
            # `x = 18 - 24` is refused, as it looks like a range.
            is_constant = test.operator == "=" and not names_in(right)
            return f"{show_formula(left)} {test.operator} {show_formula(right, is_constant)}"
        case Holds(value, list):
            member = (
                quoted(value) if isinstance(value, str) and value in inputs else show_value(value)
            )
            return f"{member} {'in' if holds else 'not in'} {show_name(list)}"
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


def outcome_is_bare(spec: Decision) -> bool:
    outputs = spec.outputs
    return len(outputs) == 1 and (spec.outputs_declared or outputs[0].name == DEFAULT_OUTPUT)


def show_outcome(spec: Decision, leaf: Leaf) -> str:
    """A leaf's values, as they stand after `->`."""
    if outcome_is_bare(spec):
        return show_value(leaf.values[0])
    return show_assignments(zip((each.name for each in spec.outputs), leaf.values, strict=True))


def show_leaf(spec: Decision, leaf: Leaf) -> str:
    """Everything after `->`: the values, the leaf's name and its statistics."""
    classes = classes_of(spec.outputs[0].type)
    return show_outcome(spec, leaf) + show_name_and_stats(leaf, classes, shown_class(spec))


@once
def shown_class(spec: Decision) -> Value | None:
    """The class whose share a learned tree shows, if not simply the later of two."""
    labels, event = spec.outputs[0].type.labels, learned_event(spec)
    if event is not None or len(labels) != 2 or spec.learned is None:
        return event
    if "class_threshold" in dict(spec.learned.options):  # it speaks of the later
        return None
    counts = [dict(leaf.stats.counts) for leaf in spec.leaves.values() if leaf.stats]
    first, second = (sum(each.get(label, 0) for each in counts) for label in labels)
    return labels[0] if shows_first(labels, first, second) else None


def learned_event(spec: Spec) -> Value | None:
    return dict(spec.learned.options).get("event") if spec.learned else None


def show_name_and_stats(leaf: Leaf, classes: Sequence[Value], event: Value | None) -> str:
    text = "" if leaf.name is None else f" as {show_name(leaf.name)}"
    if leaf.stats and (stats := ", ".join(_show_stats(leaf.stats, classes, event))):
        text += f" [{stats}]"
    return text


def _show_stats(stats: Stats, classes: Sequence[Value], event: Value | None) -> list[str]:
    shown = [] if stats.n is None else [f"n = {_show_number(stats.n)}"]
    if stats.sd is not None:
        shown.append(f"sd = {_show_number(stats.sd)}")
    if stats.extra:
        shown.append(show_assignments(stats.extra))
    if stats.counts and (shares := as_shares(stats.counts, classes, event)):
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
    recorded = None if spec.learned is None else spec.learned.splits
    return recorded is not None and recorded != fingerprint(spec)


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


def declaration_line(role: str, variable: Variable) -> Line:
    return Line(0, f"{role} {show_name(variable.name)}:", show_type(variable.type))
