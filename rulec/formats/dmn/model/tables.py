"""A decision table within a model, under any hit policy.

A table that gives one answer is a block, and keeps its gaps and overlaps for `check` to show. One
that collects is a list, or its sum, least, greatest or length.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import NamedTuple
from xml.etree.ElementTree import Element

from rulec.formats.dmn.columns import Column, listed_values, rule_entries, rule_remarks, text_of
from rulec.formats.dmn.feel.drafting import Draft
from rulec.formats.dmn.feel.functions import aggregate, count, none_of
from rulec.formats.dmn.feel.logic import choose
from rulec.formats.dmn.feel.values import Arm, Choice, Feel, Items, Record, record
from rulec.formats.dmn.lone_table import settle_agreement
from rulec.formats.read.assembling import Rule, assemble, at, excerpt, rule_block
from rulec.formats.read.conforming import FALSE, TRUE, both
from rulec.spec.conditions import Condition
from rulec.spec.model import Leaf
from rulec.spec.steps import Combine
from rulec.spec.types import Value
from rulec.support.errors import FormatError

_COLLECTING = ("COLLECT", "RULE ORDER", "OUTPUT ORDER")
_COMBINES = {"SUM": Combine.SUM, "MIN": Combine.LOWEST, "MAX": Combine.HIGHEST}
_Readers = Sequence[Callable[[Element], Feel]]


class Tested(NamedTuple):
    """An input column: its value, and where that meets an entry."""

    value: Feel
    passes: Callable[[str], Condition]


class Table:
    def __init__(
        self, element: Element, outputs: Sequence[Column], draft: Draft, notes: list[str]
    ) -> None:
        self._element, self._outputs, self._draft, self._notes = element, outputs, draft, notes
        self._policy = element.get("hitPolicy", "UNIQUE").replace("_", " ")
        if self._policy not in ("UNIQUE", "FIRST", "PRIORITY", "ANY", *_COLLECTING):
            raise FormatError(f"{excerpt(self._policy)} is not a hit policy")
        if not outputs:
            raise FormatError("the table has no output")

    def value(
        self,
        tests: Sequence[Tested],
        readers: _Readers,
        defaults: bool,
    ) -> Feel:
        """`readers` read the entries of each output column."""
        draft, rules = self._draft, {}
        heads = [text_of(each.find("inputExpression")) for each in self._element.findall("input")]
        # Given a constant, as in one call of a function, most rules are rightly passed over.
        is_fixed = any(isinstance(test.value, Value | None) for test in tests)
        with draft.under():
            for number, row in enumerate(self._element.findall("rule"), 1):
                cells, results = rule_entries(row, number, len(tests), len(self._outputs))
                parts = []
                for head, test, cell in zip(heads, tests, cells, strict=True):
                    with at(f"rule {number}, {head}"):
                        parts.append(test.passes(text_of(cell)))
                holds = both(*parts)
                with at(f"rule {number}"):
                    if holds == FALSE:
                        if not is_fixed:
                            self._notes.append(f"Rule {number} of {draft.title} can never match.")
                        continue
                    with draft.under(holds):
                        rules[number] = Arm(holds, self._row(results, readers), rule_remarks(row))
                if self._policy == "FIRST" and holds != TRUE:
                    draft.path.append(draft.unless(holds))
        entries = [head.find("defaultOutputEntry") for head in self._element.findall("output")]
        default: tuple[Feel] | tuple[()] = ()
        if defaults and any(map(text_of, entries)):
            with at("the default output"), draft.under(none_of(draft, (*rules.values(),))):
                default = (self._row(entries, readers),)
        if self._policy in ("PRIORITY", "OUTPUT ORDER"):
            rules = dict(sorted(rules.items(), key=lambda rule: self._priority(rule[1].value)))
        if self._policy in _COLLECTING:
            return self._collected(_numbered(rules), default)
        return self._chosen(rules, default)

    def _row(self, entries: Sequence[Element | None], readers: _Readers) -> Feel:
        pairs = zip(entries, readers, strict=True)
        values = [None if x is None or text_of(x) in ("", "-") else read(x) for x, read in pairs]
        if len(values) == 1:
            return values[0]
        return record({x.name: value for x, value in zip(self._outputs, values, strict=True)})

    def _cells(self, row: Feel) -> list[Feel]:
        is_whole = len(self._outputs) == 1 or not isinstance(row, Record)
        return [row] if is_whole else [get() for get in getattr(row, "fields", {}).values()]

    def _priority(self, row: Feel) -> list[int]:
        ranks = []
        for column, cell in zip(self._outputs, self._cells(row), strict=True):
            order: list[Feel] = [*listed_values(column.allowed)]
            if order and not isinstance(cell, Value | None):
                raise FormatError(f"{self._policy} ranks an output that is not a constant")
            ranks.append(order.index(cell) if cell in order else len(order))
        return ranks

    def _collected(self, arms: tuple[Arm, ...], default: tuple[Feel] | tuple[()]) -> Feel:
        draft, how = self._draft, self._element.get("aggregation")
        if not how or self._policy != "COLLECT":
            nothing = none_of(draft, arms) if default else FALSE
            return Items(
                (*arms, *(Arm(nothing, x, "default") for x in default if nothing != FALSE))
            )
        if len(self._outputs) > 1 or how not in (*_COMBINES, "COUNT"):
            raise FormatError(f"the aggregation {excerpt(how)} does not fit this table")
        if how != "COUNT":
            return aggregate(_COMBINES[how], draft, Items(arms), *default)
        if len({arm.value for arm in arms}) < len(arms):
            self._notes.append(
                f"{draft.title} counts the rules that match. Some engines count equal outputs once."
            )
        return count(draft, Items(arms), *default)

    def _chosen(self, rules: dict[int, Arm], default: tuple[Feel] | tuple[()]) -> Feel:
        is_ranked = self._policy == "PRIORITY" and any(
            listed_values(each.allowed) for each in self._outputs
        )
        ordered = is_ranked or self._policy == "FIRST"
        if rules and not ordered and self._policy != "UNIQUE":
            rules, ordered = self._agreeing(rules)
        arms = _numbered(rules)
        always = next((at for at, arm in enumerate(arms) if arm.condition == TRUE), None)
        if always is not None and always == len(arms) - 1 and (ordered or not always):
            arms, default = arms[:-1], (arms[-1].value,)
        elif default and none_of(self._draft, arms) == FALSE:
            default = ()
        return choose(self._draft, Choice(arms, default, ordered))

    def _agreeing(self, rules: dict[int, Arm]) -> tuple[dict[int, Arm], bool]:
        kinds: dict[object, int] = {}
        plain: list[Rule] = []
        for number, (condition, value, _) in rules.items():
            kind = kinds.setdefault(tuple(self._cells(value)), len(kinds))
            plain.append((condition, Leaf((Decimal(kind),), str(number)), ""))
        variables = self._draft.variables(*(arm.condition for arm in rules.values()))
        spec = assemble(rule_block(plain, False), variables, ["kind"])
        kept, ordered = settle_agreement(spec, plain)
        numbers = {int(leaf.name or 0): condition for condition, leaf, _ in kept}
        return {at: rules[at]._replace(condition=each) for at, each in numbers.items()}, ordered


def _numbered(rules: dict[int, Arm]) -> tuple[Arm, ...]:
    """If any rule has left its place, each says which it is."""
    if list(rules) == list(range(1, len(rules) + 1)):
        return tuple(rules.values())
    return tuple(
        arm._replace(comment=f"rule {number}{': ' * bool(arm.comment)}{arm.comment}")
        for number, arm in rules.items()
    )
