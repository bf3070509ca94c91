"""An import is held to the language's limit on digits, or its text could not be read back."""

from __future__ import annotations

from collections import defaultdict

from rulec.formats.read.assembling import excerpt
from rulec.geometry.steps.plan import formula_of
from rulec.language.resolve.digits import ORDINARY, Size, TooManyDigits, size_of, widest
from rulec.spec.formulas import Formula
from rulec.spec.steps import Policy, computed_outcomes
from rulec.spec.types import Kind
from rulec.support.errors import LimitError
from rulec.support.limits import MAX_FORMULA_DIGITS


def limit_digits(policy: Policy) -> None:
    sizes = defaultdict[str, Size](lambda: ORDINARY)
    for step in policy.steps:
        outcomes = (formula_of(x) for nodes in step.trees for x in computed_outcomes(nodes))
        formulas = (x for x in (step.definition, *outcomes) if isinstance(x, Formula))
        try:
            size = widest([ORDINARY, *(size_of(x, sizes.__getitem__) for x in formulas)])
        except TooManyDigits:
            raise LimitError(
                f"the exact value of {excerpt(step.name)} can have more than "
                f"{MAX_FORMULA_DIGITS:,} digits"
            ) from None
        if not (step.is_declared and step.variables[0].type.kind in (Kind.INTEGER, Kind.DECIMAL)):
            sizes[step.name] = size
