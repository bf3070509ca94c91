"""Works out a FEEL expression over unknown inputs. Each rule of the grammar has a method."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from inspect import signature
from typing import Any, TypeGuard

from lark import Token

from rulec.formats.dmn.feel.arithmetic import calculate
from rulec.formats.dmn.feel.drafting import Draft
from rulec.formats.dmn.feel.functions import BUILT_IN, members_of
from rulec.formats.dmn.feel.logic import (
    all_true,
    any_true,
    choose,
    compare,
    matches,
    settled,
    truth_of,
)
from rulec.formats.dmn.feel.parsing import Syntax, name_of
from rulec.formats.dmn.feel.values import (
    Arm,
    Choice,
    Feel,
    Function,
    Items,
    Record,
    Scope,
    Test,
    Truth,
    extended,
    record,
)
from rulec.formats.read.assembling import at, excerpt, read_number
from rulec.formats.read.conforming import FALSE, TRUE, both
from rulec.formats.shared.unary_tests import parse_literal
from rulec.spec.conditions import Condition
from rulec.spec.formulas import Operation
from rulec.support.errors import FormatError, LimitError
from rulec.support.limits import MAX_INLINED

_CONSTANTS = {"true": True, "false": False, "null": None}
_TESTS = ("compare", "between", "within", "conjunction", "disjunction")


class Evaluator:
    def __init__(self, draft: Draft, undeclared: Callable[[str], Feel]) -> None:
        self.draft = draft
        self._undeclared = undeclared
        self._calling: list[Function] = []
        self._inlined = 0

    def value(self, syntax: Syntax, scope: Scope) -> Feel:
        meaning: Callable[..., Feel] = getattr(self, f"_{syntax.data}")
        return meaning(scope, *syntax.children)

    def passes(self, value: Feel, cell: Syntax, scope: Scope) -> Condition:
        """Where a value meets the entry of a table."""
        tests: list[Any] = cell.children
        if len(tests) == 1 and tests[0].data == "call" and _word(tests[0].children[0]) == "not":
            return self._entry(value, tests[0].children[1:], scope).false
        return self._entry(value, tests, scope).true

    def _entry(self, value: Feel, tests: Sequence[Syntax], scope: Scope) -> Truth:
        marked = [x for x in tests if any(_word(y) == "?" for y in x.iter_subtrees())]
        plain = [self.value(each, scope) for each in tests if each not in marked]
        inner = extended(scope, {"?": value}) if marked else scope
        return any_true([matches(self.draft, value, plain), *self._truths(inner, marked)])

    def call(self, function: Feel, arguments: Mapping[str, Feel]) -> Feel:
        """Inline a function. An argument that is left out is null."""
        if not isinstance(function, Function):
            raise FormatError("it calls something that is not a function")
        if function in self._calling:
            raise FormatError(f"{excerpt(function.name)} calls itself, and so cannot be inlined")
        for name in arguments.keys() - function.parameters:
            raise FormatError(f"{excerpt(function.name)} has no parameter {excerpt(name)}")
        self._spend()
        values = {}
        for name in function.parameters:
            with self.draft.titled(name):
                values[name] = self.draft.named(arguments.get(name))
        self._calling.append(function)
        with at(excerpt(function.name)):
            result = function.body(values)
        self._calling.pop()
        return result

    def _spend(self) -> None:
        self._inlined += 1
        if self._inlined > MAX_INLINED:
            raise LimitError(f"the model takes more than {MAX_INLINED:,} calls and turns of loops")

    def _truths(self, scope: Scope, parts: Iterable[Syntax]) -> Iterator[Truth]:
        return (truth_of(self.draft, self.value(part, scope)) for part in parts)

    def _boxed(self, scope: Scope, meaning: Callable[[Scope], Feel]) -> Feel:
        return meaning(scope)

    def _number(self, _: Scope, text: Token) -> Feel:
        return read_number(text)

    def _string(self, _: Scope, text: str) -> Feel:
        return parse_literal(text)

    def _moment(self, _: Scope, text: Token) -> Feel:
        return parse_literal(f"@{text}")

    def _name(self, scope: Scope, *words: Token) -> Feel:
        name = " ".join(words).strip("`")
        if name in scope:
            return scope[name]()
        return _CONSTANTS[name] if name in _CONSTANTS else self._undeclared(name)

    def _path(self, scope: Scope, whole: Syntax, key: Syntax) -> Feel:
        dotted = _dotted(whole)
        if dotted and dotted.partition(".")[0] not in scope:
            return self._undeclared(f"{dotted}.{name_of(key)}")
        return _member(self.value(whole, scope), name_of(key))

    def _disjunction(self, scope: Scope, *parts: Syntax) -> Feel:
        return settled(any_true(self._truths(scope, parts)))

    def _conjunction(self, scope: Scope, *parts: Syntax) -> Feel:
        return settled(all_true(self._truths(scope, parts)))

    def _compare(self, scope: Scope, left: Syntax, sign: Syntax, right: Syntax) -> Feel:
        one, other = self.value(left, scope), self.value(right, scope)
        return settled(compare(self.draft, one, _sign(sign), other))

    def _between(self, scope: Scope, *parts: Syntax) -> Feel:
        value, low, high = (self.value(part, scope) for part in parts)
        return settled(matches(self.draft, value, [Test(((">=", low), ("<=", high)))]))

    def _within(self, scope: Scope, value: Syntax, tests: Syntax) -> Feel:
        parts: list[Any] = tests.children if tests.data == "alternatives" else [tests]
        found = [self.value(part, scope) for part in parts]
        return settled(matches(self.draft, self.value(value, scope), found))

    def _instance_of(self, *_: object) -> Feel:
        raise FormatError("it uses `instance of`, which rulec does not have")

    def _sum(self, scope: Scope, first: Syntax, *rest: Syntax) -> Feel:
        total = self.value(first, scope)
        for sign, operand in zip(rest[::2], rest[1::2], strict=True):
            operation = Operation(_sign(sign).replace("**", "^"))
            total = calculate(self.draft, operation, total, self.value(operand, scope))
        return total

    _product = _power = _sum

    def _negative(self, scope: Scope, part: Syntax) -> Feel:
        return calculate(self.draft, Operation.NEGATE, self.value(part, scope))

    def _test(self, scope: Scope, sign: Syntax, end: Syntax) -> Feel:
        return Test(((_sign(sign), self.value(end, scope)),))

    def _open_range(self, scope: Scope, low: Syntax, high: Syntax, closing: Syntax) -> Test:
        first, last = self.value(low, scope), self.value(high, scope)
        return Test(((">", first), ("<=" if _sign(closing) == "]" else "<", last)))

    def _closed_range(self, scope: Scope, *parts: Syntax) -> Feel:
        (_, low), high = self._open_range(scope, *parts).sides
        return Test(((">=", low), high))

    def _list(self, scope: Scope, *members: Syntax) -> Feel:
        return Items(tuple(Arm(TRUE, self.value(each, scope)) for each in members))

    _alternatives = _list

    def _context(self, scope: Scope, *entries: Any) -> Feel:
        values: dict[str, Feel] = {}
        for key, body in (entry.children for entry in entries):
            with self.draft.titled(name := _key(key)):
                values[name] = self.draft.named(self.value(body, extended(scope, values)))
        return record(values)

    def _choice(self, scope: Scope, *parts: Any) -> Feel:
        draft, arms = self.draft, []
        with draft.under():
            while True:
                test, then, rest = parts
                holds = truth_of(draft, self.value(test, scope)).true
                if not draft.is_possible(fails := draft.unless(holds)):
                    rest = then
                    break
                if draft.is_possible(holds):
                    with draft.under(holds):
                        arms.append(Arm(holds, self.value(then, scope)))
                    draft.path.append(fails)
                if rest.data != "choice":
                    break
                parts = rest.children
            otherwise = self.value(rest, scope)
        if len(arms) == 1 and arms[0].value is True and otherwise is False:
            return Truth(arms[0].condition, draft.unless(arms[0].condition))
        return choose(draft, Choice(tuple(arms), (otherwise,)))

    def _turns(self, scope: Scope, loops: Sequence[Any], body: Syntax) -> Iterator[Arm]:
        if not loops:
            yield Arm(TRUE, self.value(body, scope))
            return
        name, *ends = loops[0].children
        first, *last = (self.value(each, scope) for each in ends)
        for member in _counting(first, *last) if last else members_of(self.draft, first):
            self._spend()
            with self.draft.under(member.condition):
                inner = extended(scope, {name_of(name): self.draft.simple(member.value)})
                found = list(self._turns(inner, loops[1:], body))
            yield from (Arm(both(member.condition, x.condition), x.value) for x in found)

    def _for_each(self, scope: Scope, *parts: Syntax) -> Feel:
        return Items(tuple(self._turns(scope, parts[:-1], parts[-1])))

    def _some(self, scope: Scope, *parts: Syntax) -> Feel:
        return BUILT_IN["any"].meaning(self.draft, self._for_each(scope, *parts))

    def _every(self, scope: Scope, *parts: Syntax) -> Feel:
        return BUILT_IN["all"].meaning(self.draft, self._for_each(scope, *parts))

    def _filter(self, scope: Scope, whole: Syntax, test: Syntax) -> Feel:
        if (value := self.value(whole, scope)) is None:
            return None
        arms, kept = members_of(self.draft, value), []
        if not (arms or test.data in _TESTS):  # it may be an index
            found = self.value(test, extended(scope, {"item": None}))
            return None if isinstance(found, Decimal) else value
        for arm in arms:
            self._spend()
            with self.draft.under(arm.condition):
                member = self.draft.simple(arm.value)
                inner = extended(scope, {"item": member})
                inner = (
                    inner.new_child(dict(member.fields)) if isinstance(member, Record) else inner
                )
                found = self.draft.simple(self.value(test, inner))
                if found is not None and self.draft.type_of(found).is_number:
                    return _indexed(arms, found)
                holds = both(arm.condition, truth_of(self.draft, found).true)
            kept += [Arm(holds, member, arm.comment)] * (holds != FALSE)
        return Items(tuple(kept))

    def _function(self, scope: Scope, *parts: Any) -> Feel:
        names = [name_of(each.children[0]) for each in parts[:-1]]
        return Function("function", names, lambda x: self.value(parts[-1], extended(scope, x)))

    def _call(self, scope: Scope, callee: Syntax, *parts: Syntax) -> Feel:
        return self._apply(scope, callee, [(None, part) for part in parts])

    def _named_call(self, scope: Scope, callee: Syntax, *entries: Any) -> Feel:
        return self._apply(scope, callee, [(_key(x.children[0]), x.children[1]) for x in entries])

    def _apply(self, scope: Scope, callee: Syntax, given: list[tuple[str | None, Syntax]]) -> Feel:
        name = _word(callee)
        is_own = name is None or (name in scope and name not in BUILT_IN)
        if name is not None and name in scope and name in BUILT_IN:
            is_own = isinstance(scope[name](), Function)
        if not is_own and name not in BUILT_IN:
            raise FormatError(_unknown_function(str(name)))
        values = [self.value(part, scope) for _, part in given]
        named = {key: value for (key, _), value in zip(given, values, strict=True) if key}
        if not is_own:
            return self._built_in(str(name), values, named)
        function = self.value(callee, scope)
        if isinstance(function, Function) and not named:
            if len(values) != len(function.parameters):
                raise FormatError(
                    f"{excerpt(function.name)} is given the wrong number of arguments"
                )
            named = dict(zip(function.parameters, values, strict=True))
        return self.call(function, named)

    def _built_in(self, name: str, values: list[Feel], named: Mapping[str, Feel]) -> Feel:
        parameters, meaning = BUILT_IN[name]
        if named:
            values = [named[each] for each in parameters[: len(named)] if each in named]
        if parameters == ("list",) and len(values) > 1:
            values = [Items(tuple(Arm(TRUE, each) for each in values))]
        try:
            signature(meaning).bind(self.draft, *values)
            is_fit = len(values) >= len(named)
        except TypeError:
            is_fit = False
        if not is_fit:
            raise FormatError(f"{name}() is given the wrong arguments")
        return meaning(self.draft, *map(self.draft.simple, values))


def _unknown_function(name: str) -> str:
    if re.search("time|duration", name):
        return f"{name}() gives a time or a duration, for which rulec has no type"
    return f"it calls {name}(), which is not a function that steps can say"


def _sign(syntax: Syntax) -> Any:
    return str(syntax.children[0])


def _word(syntax: Any) -> str | None:
    return name_of(syntax) if syntax.data == "name" else None


def _key(key: Syntax | Token) -> str:
    return str(parse_literal(key)) if isinstance(key, Token) else name_of(key)


def _dotted(syntax: Any) -> str | None:
    if syntax.data != "path":
        return _word(syntax)
    start = _dotted(syntax.children[0])
    return start and f"{start}.{name_of(syntax.children[1])}"


def _member(whole: Feel, key: str) -> Feel:
    if isinstance(whole, Items):
        return Items(tuple(arm._replace(value=_member(arm.value, key)) for arm in whole.arms))
    if isinstance(whole, Record) and key in whole.fields:
        return whole.fields[key]()
    if whole is None:
        return None
    raise FormatError(f"it asks for .{key} of something that has no such field")


def _is_whole(value: Feel) -> TypeGuard[Decimal]:
    return isinstance(value, Decimal) and value == int(value)


def _counting(first: Feel, last: Feel) -> Iterator[Arm]:
    if not (_is_whole(first) and _is_whole(last)):
        raise FormatError("it loops between ends that are not whole constants")
    step = 1 if first <= last else -1
    return (Arm(TRUE, Decimal(each)) for each in range(int(first), int(last) + step, step))


def _indexed(arms: Sequence[Arm], index: Feel) -> Feel:
    if not _is_whole(index):
        raise FormatError("it picks from a list at a place that is not a whole constant")
    arms = arms if index > 0 else arms[::-1]
    fixed = next((at for at, arm in enumerate(arms) if arm.condition != TRUE), len(arms))
    if abs(index) <= fixed or fixed == len(arms):
        return arms[int(abs(index)) - 1].value if 1 <= abs(index) <= fixed else None
    if abs(index) == 1 and not any(isinstance(arm.value, Record | Items) for arm in arms):
        return Choice(tuple(arms), (None,))
    raise FormatError("it picks from the middle of a list whose length depends on the inputs")
