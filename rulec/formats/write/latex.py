"""A spec as a function by cases, each with its leaf's whole region. It needs amsmath."""

from __future__ import annotations

import re
from decimal import Decimal

from rulec.formats.write.answers import answers
from rulec.formats.write.rule_rows import rule_rows
from rulec.geometry.describing import describe_box
from rulec.geometry.lowering import Program
from rulec.spec.conditions import (
    And,
    Compare,
    Condition,
    IsMissing,
    Member,
    Not,
    Or,
    Within,
    conjuncts,
)
from rulec.spec.printer import plain_text, show_condition, show_value
from rulec.spec.types import Value

_SIGNS = {"<=": r"\le", ">=": r"\ge", "!=": r"\ne"}
_WIDTH = 50  # characters of a region that fit on a line
# Characters that pdfLaTeX has only as mathematics.
_MATHEMATICS = (
    "αalpha βbeta γgamma δdelta εvarepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi "
    "πpi ρrho σsigma τtau υupsilon φvarphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi "
    "ΠPi ΣSigma ΦPhi ΨPsi ΩOmega ≤le ≥ge ≠ne ≈approx ∞infty"
)
_ESCAPES = {
    **{ord(each[0]): rf"\ensuremath{{\{each[1:]}}}" for each in _MATHEMATICS.split()},
    **{ord(each): "\\" + each for each in "#$%&_{}"},
    **dict.fromkeys(range(32), " "),
    ord("\\"): r"\textbackslash{}",
    ord("~"): r"\textasciitilde{}",
    ord("^"): r"\textasciicircum{}",
    ord("<"): r"\textless{}",
    ord(">"): r"\textgreater{}",
    ord("|"): r"\textbar{}",
    ord("`"): r"\textasciigrave{}",
    ord('"'): r"\texttt{\char34}",
}


def write_latex(program: Program, *, output: str | None = None) -> str:
    chosen = answers(program.spec, output)
    rows, ordered = rule_rows(program)
    cases = []
    for position, (node, box) in enumerate(rows):
        outcome = _together([_value(each.values[node]) for each in chosen])
        word = "else if" if ordered and position else "if"
        where = rf"\text{{{word} }} {_wrapped(describe_box(box, program.axes))}"
        cases.append(
            f"  {outcome} & " + (where if box else _text("otherwise" if position else "always"))
        )
    lines = [
        rf"{_together([_name(each.name) for each in chosen])} = \begin{{cases}}",
        " \\\\\n".join(cases),
        r"\end{cases}",
        *(
            rf"\quad \text{{given }} {_condition(each.condition)}"
            for each in program.spec.assumptions
        ),
    ]
    return "\n".join(lines) + "\n"


def _wrapped(region: Condition) -> str:
    """A region, on further rows where one would run off the page."""
    lines: list[list[Condition]] = [[]]
    width = 0
    for part in conjuncts(region):
        own = len(show_condition(part)) + len(" and ")
        if width and width + own > _WIDTH:
            lines.append([])
            width = 0
        lines[-1].append(part)
        width += own
    if len(lines) == 1:
        return _condition(region)
    return " \\\\\n    & \\quad \\text{and } ".join(_condition(And(tuple(each))) for each in lines)


def _together(parts: list[str]) -> str:
    return parts[0] if len(parts) == 1 else "(" + r",\ ".join(parts) + ")"


def _text(text: str) -> str:
    unjoined = re.sub("-(?=-)", "-{}", text.translate(_ESCAPES))  # two hyphens would make a dash
    return rf"\text{{{unjoined}}}"


def _name(name: str) -> str:
    """`X1` is set as a textbook sets it."""
    if found := re.fullmatch(r"([A-Za-z])([0-9]*)", name):
        return f"{found[1]}_{{{found[2]}}}" if found[2] else name
    return _text(name)


def _value(value: Value | None) -> str:
    if isinstance(value, Decimal):
        return re.sub(r"e(.+)", r" \\times 10^{\1}", show_value(value))
    return _text(plain_text(value))


def _condition(condition: Condition) -> str:
    match condition:
        case Compare(name, operator, value):
            return f"{_name(name)} {_SIGNS.get(operator, operator)} {_value(value)}"
        case Within(name, (low, high, low_closed, high_closed), negated):
            first = r"-\infty" if low is None else _value(low)
            last = r"\infty" if high is None else _value(high)
            signs = [_SIGNS["<="] if closed else "<" for closed in (low_closed, high_closed)]
            band = f"{first} {signs[0]} {_name(name)} {signs[1]} {last}"
            return rf"\lnot ({band})" if negated else band
        case Member(name, values, negated):
            sign = r"\notin" if negated else r"\in"
            return rf"{_name(name)} {sign} \{{{', '.join(map(_value, values))}\}}"
        case IsMissing(name, negated):
            return _name(name) + _text(" is not missing" if negated else " is missing")
        case Not(Compare(name, "=", bool(value))):
            return _condition(Compare(name, "=", not value))
        case Not(part):
            return rf"\lnot ({_condition(part)})"
        case And(parts) | Or(parts):
            texts = [
                f"({_condition(p)})" if isinstance(p, (And, Or)) else _condition(p) for p in parts
            ]
            return f" {_text(' and ' if isinstance(condition, And) else ' or ')} ".join(texts)
        case _:
            return _value(condition.value)
