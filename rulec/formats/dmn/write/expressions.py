"""The formulas, conditions and blocks of a Plan as FEEL text."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal

from rulec.formats.dmn.write.digits import exact_forms
from rulec.formats.shared.unary_tests import print_literal, print_tests
from rulec.geometry.axes import LabelAxis
from rulec.geometry.cells import meet
from rulec.geometry.pieces import labels_in
from rulec.geometry.steps.plan import Plan
from rulec.spec.computed import Computed, Difference, Holds, IsEmpty
from rulec.spec.conditions import And, Atom, Compare, Condition, Constant, IsMissing, Not, Or
from rulec.spec.formulas import Formula, Operation, fold
from rulec.spec.model import ROOT, Node
from rulec.spec.printer import show_name
from rulec.spec.steps import plain_names
from rulec.spec.types import Kind, Type, Value
from rulec.support.errors import FormatError

_Text = tuple[str, int]  # with how tightly it binds
_SUM, _PRODUCT, _POWER, _ATOM = range(4)


class Expressions:
    def __init__(self, plan: Plan, names: Mapping[str, str], floats: bool) -> None:
        self._plan, self.names, self._floats = plan, names, floats
        self._forms = exact_forms(plan.policy, floats)

    def formula(self, formula: Formula) -> str:
        def name(each: str) -> _Text:
            if self._plan.policy.variables[each].type.kind is Kind.FLOAT32 and not self._floats:
                raise FormatError(
                    f"a formula uses {show_name(each)}, and FEEL cannot round it to float32; "
                    "declare it real, or accept the difference with --floats"
                )
            return self.names[each], _ATOM

        formula = self._forms.get(formula, formula)
        return fold(formula, lambda x: (print_literal(x), _SUM if x < 0 else _ATOM), name, _apply)[
            0
        ]

    def value(self, value: Value | None) -> str:
        if isinstance(value, Computed):
            assert isinstance(value.computation, Formula)
            return self.formula(value.computation)
        return print_literal(value)

    def tested(self, name: str) -> str:
        """What an axis measures."""
        what = getattr(name, "computation", None)
        if isinstance(what, Holds):
            return f"list contains({self.names[what.list]}, {print_literal(what.value)})"
        if isinstance(what, IsEmpty):
            return f"count({self.names[what.list]}) = 0"
        if what is None:
            return self.names[name]
        return self.formula(what.formula if isinstance(what, Difference) else what)

    def condition(self, condition: Condition) -> str:
        """Never null, unless it hangs on a formula with no value, which is proved not to happen."""
        if isinstance(condition, And | Or):
            word = " and " if isinstance(condition, And) else " or "
            return f"({word.join(map(self.condition, condition.parts))})"
        if isinstance(condition, Not):
            return f"not({self.condition(condition.part)})"
        if isinstance(condition, Constant):
            return print_literal(condition.value)
        variables = self._plan.policy.variables
        is_list = isinstance(getattr(condition.name, "computation", None), Holds | IsEmpty)
        names = [] if is_list else plain_names([condition.name])
        present = [f"{self.names[x]} != null" for x in names if variables[x].type.missing]
        if isinstance(condition, IsMissing):
            known = " and ".join(f"{self.names[x]} != null" for x in names)
            return f"({known})" if condition.negated else f"not({known})"
        test = self._atom(condition, is_list)
        return f"({' and '.join([*present, test])})" if present else test

    def _atom(self, atom: Atom, is_list: bool) -> str:
        what = getattr(atom.name, "computation", None)
        axis = self._plan.axes[at := self._plan.index[atom.name]]
        if isinstance(atom, Compare) and isinstance(what, Difference):
            return f"{self.formula(what.left)} {atom.operator} {self.formula(what.right)}"
        tested = f"({self.tested(atom.name)})" if is_list else self.tested(atom.name)
        is_raw = axis.type.kind is Kind.FLOAT32
        if isinstance(atom, Compare) and not is_raw and axis.type.kind is not Kind.ORDERED:
            return f"{tested} {atom.operator} {print_literal(atom.value)}"
        region = self._plan.region(atom)
        if region is None or at not in region.box:
            return print_literal(region is not None)
        if isinstance(axis, LabelAxis):
            labels, negated = labels_in(axis, meet(region.box[at], axis.present))
            test = f"list contains([{', '.join(map(print_literal, labels))}], {tested})"
            return f"not({test})" if negated else test
        tests = print_tests(axis, region.box[at], raw=is_raw)
        if tests.startswith("not("):
            return f"not({tested} in {tests[3:]})"
        return f"{tested} in ({tests})"

    def block(self, nodes: Sequence[Node], leaf: Callable[[Node], str], nothing: str) -> str:
        """Nested `if`s. They are proved to have no overlap, nor a gap beneath the top."""
        rests: dict[int, str] = {}
        for index in reversed(range(len(nodes))):
            node = nodes[index]
            then = leaf(node) if node.leaf else f"({rests.pop(index)})"
            if node.condition is None or (node.parent != ROOT and node.parent not in rests):
                rests[node.parent] = then
            else:
                rest = rests.get(node.parent, nothing)
                rests[node.parent] = f"if {self.condition(node.condition)} then {then}\nelse {rest}"
        return rests[ROOT]


def rounding(name: str, type: Type) -> str:
    """With only what FEEL had in DMN 1.3, whose `decimal` rounds halves to even."""
    unit = print_literal(Decimal(10**type.places))
    up, down = (f" * {unit}", f" / {unit}") if type.places else ("", "")
    if type.rounding == "nearest":
        text = f"(if {name} < 0 then ceiling({name}{up} - 0.5) else floor({name}{up} + 0.5)){down}"
    else:
        text = f"{'floor' if type.rounding == 'down' else 'ceiling'}({name}{up}){down}"
    return f"if {name} = null then null else {text}" if type.missing else text


def _apply(operation: Operation, parts: list[_Text]) -> _Text:
    def side(at: int, binding: int) -> str:
        text, own = parts[at]
        return text if own >= binding else f"({text})"

    match operation:
        case Operation.ADD | Operation.SUBTRACT:
            return f"{side(0, _SUM)} {operation} {side(1, _PRODUCT)}", _SUM
        case Operation.MULTIPLY | Operation.DIVIDE:
            return f"{side(0, _PRODUCT)} {operation} {side(1, _POWER)}", _PRODUCT
        case Operation.POWER:
            return f"{side(0, _ATOM)} ** {side(1, _ATOM)}", _POWER
        case Operation.NEGATE:
            return f"-{side(0, _ATOM)}", _SUM
        case Operation.LN:
            return f"log({parts[0][0]})", _ATOM
        case Operation.LOGISTIC:
            return f"1 / (1 + exp(-{side(0, _ATOM)}))", _PRODUCT
    return f"{operation}({', '.join(text for text, _ in parts)})", _ATOM
