"""Steps: what text means, the types that it gets, and that it prints back."""

import random
import re
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import pytest

import rulec
from rulec.language.formatter import format_text
from rulec.language.parser import parse_condition
from rulec.spec.computed import Computed, Difference, Holds
from rulec.spec.conditions import Compare
from rulec.spec.formulas import Call, Name, Operation, fold
from rulec.spec.inference import PolicyBuilder
from rulec.spec.model import Decision
from rulec.spec.printer import show_condition, show_type
from rulec.spec.steps import Combine, Policy, Terms
from rulec.spec.types import Kind

INPUTS = """\
input a: integer
input b: decimal(2)
input sum: real or missing
input min: {low, a, max}
input let: boolean
input day: date
input end: date
"""
ARITHMETIC = {
    "+": lambda x, y: x + y,
    "-": lambda x, y: x - y,
    "*": lambda x, y: x * y,
    "/": lambda x, y: x / y,
    "^": lambda x, y: x**y,
    "negate": lambda x: -x,
    "min": min,
    "max": max,
}


def formula(rng, names, depth=3):
    def part():
        return formula(rng, names, depth - 1)

    roll, gap = rng.random(), rng.choice(["", " "])
    if not depth or roll < 0.2:
        return rng.choice([*names, *names, "2", "0.25", "-3", "1_000"])
    if roll < 0.7:
        sign = rng.choice("+-*/")
        return f"{part()}{' ' if sign in '-/' else gap}{sign}{gap}{part()}"
    if roll < 0.8:
        return f"{rng.choice(['min', 'max'])}({part()}, {part()})"
    if roll < 0.88:
        return f"({rng.choice([*names, '-2', f'({part()})'])}{gap}^{gap}{rng.choice([2, 3, -1])})"
    return f"{rng.choice(['', '-'])}({part()})"


def test_a_formula_means_what_it_does_in_python_and_stays_in_its_type():
    rng, row, compared = random.Random(0), {"a": Fraction(7), "b": Fraction(-131, 100)}, 0
    for _ in range(400):
        text = formula(rng, ["a", "b"])
        if re.search(r"- [0-9]|^[-0-9_. ]*$", re.sub(r"[\w)] - ", "", text)):
            continue
        (step,) = rulec.parse(f"{INPUTS}output y = {text}").steps
        python = re.sub(r"[0-9_.]+", r"F('\g<0>')", text).replace("^", "**")
        try:
            expected = eval(python, {"F": Fraction} | row)
        except ZeroDivisionError:
            continue
        value = fold(step.definition, Fraction, row.get, lambda op, args: ARITHMETIC[op](*args))
        type = step.variables[0].type
        assert value == expected, text
        assert type.kind is Kind.REAL or (value * 10**type.places).denominator == 1, text
        compared += 1
    assert compared > 300


def random_policy(rng):
    numbers, lists, lines = ["a", "b", "sum"], [], []

    def value():
        return f"({formula(rng, numbers, 2)}) * {rng.choice(numbers)}"

    def test():
        name = rng.choice(numbers)
        tests = [
            *(f"{value()} <= {value()}", f"3 < {value()}", f"{name} != {rng.choice(numbers)}"),
            *(f"a < {name} <= {value()}", f"1 <= {value()} < 2", f"{name} not in [a, {value()})"),
            *(f"{value()} in {{1, 2}}", f"{name} in {{a, 2}}", f"{value()} is missing"),
            *(f"({name} > 1 or missing)", "min = a", "min in {a, max}", "not let", "day < end"),
            *(f'"a" not in {each} and {each} is not empty' for each in lists),
        ]
        return rng.choice([" and ", " or "]).join(rng.sample(tests, rng.choice([1, 1, 2, 5])))

    def block(outcomes, margin="    "):
        outcome = rng.choice(outcomes)
        lines.append(f"{margin}if {test()} -> {outcome} as first [n = 3]  # why")
        if rng.random() < 0.5:
            lines.extend([f"{margin}else:", f"{margin}    when {test()} -> {rng.choice(outcomes)}"])

    for position in range(rng.randint(1, 6)):
        name, form = f"s{position}", rng.randrange(7)
        head, amounts = f"{rng.choice(['let', 'output'])} {name}", ["1", "-2.5", "a", value()]
        if form == 0:
            lines.append(
                f"{head}{rng.choice(['', ': integer rounded up'])} = {value()} + {value()}"
            )
        elif form == 1:
            lines.append(f"{head}{rng.choice(['', ': decimal(2) in [-5, 9]'])} =")
            block([*amounts, "missing"])
        elif form == 2:
            lines += [f"{head} = {rng.choice(['sum', 'highest', 'lowest'])} of", "    -> 1"]
            block(amounts)
            block(amounts)
        elif form == 3:
            lines += [f"{head} = list of", '    -> "a"']
            block(["other", '"let"', "min"])
            lists.append(name)
        elif form == 4:
            lines.append(f"{head}: {{min, low, a, max}} =")
            block(["min", "(min)", "a"])
        else:
            others = ["let", "let = true", "true", '"b"', "2024-02-29", "day", "missing", "min"]
            lines += ["# above", f"{head} = {test() if form == 5 else rng.choice(others)}"]
        numbers += [name] * (form < 3)
    lines.append(rng.choice(["output y = a", "output y: real\n-> a", "-> y = a, z = low"]))
    lines += [f"require {test()}", f"require {test()} -> y > a", "assume a + b > 0"]
    lines += [f"independent y of min within 0.5 where {test()}", "monotone y increasing in a"]
    lines += [f'example a = 1 -> y = 2, {each} = ["a", "a"]' for each in lists]
    return INPUTS + "\n".join(lines) + "\n"


def test_any_policy_prints_back_and_formats_to_a_fixed_point():
    rng, read = random.Random(1), 0
    for _ in range(60):
        text = re.sub(r"(?<![\w)] )- (?=[0-9])", "-", random_policy(rng))
        try:
            spec = rulec.parse(text)
        except rulec.SpecError as error:
            assert all("could be a range" in each.message for each in error.findings), text
            continue
        printed, formatted = str(replace(spec)), format_text(text)
        assert rulec.parse(printed) == rulec.parse(formatted) == spec
        assert (format_text(printed), format_text(formatted)) == (printed, formatted)
        assert printed.count("#") == text.count("#")
        read += 1
    assert read > 50


def test_the_published_policies_print_back(cases):
    for path in sorted((cases / "steps").glob("*.rules")):
        spec = rulec.load(path)
        formatted = format_text(str(spec))
        assert rulec.parse(str(replace(spec))) == spec
        assert format_text(formatted) == formatted
        assert formatted.split() == str(spec).split()


@pytest.mark.parametrize(
    ("definition", "type"),
    [
        ("a * a - 3", "integer"),
        ("1.50 * b + a", "decimal(3)"),
        ("b ^ 3", "decimal(6)"),
        ("b ^ 10", "real"),
        ("a / 2", "real"),
        ("max(a, sum)", "real or missing"),
        ("sum > 1", "boolean"),
        ("min", "{low, a, max}"),
        ("\n if let -> min\n else -> high", "{low, a, max, high}"),
        ("\n if let -> a\n else -> high", "{a, high}"),
        ("\n if let -> a\n else -> missing", "integer or missing"),
        ("\n if let -> 01\n else -> 10", '{"01", "10"}'),
        ("highest of\n -> day\n -> end", "date"),
        ("sum of\n if let -> 0.5\n -> a", "decimal(1)"),
    ],
)
def test_a_step_gets_the_narrowest_plain_type(definition, type):
    assert show_type(rulec.parse(f"{INPUTS}output y = {definition}").outputs[0].type) == type


@pytest.mark.parametrize(
    "text",
    [
        "if let and sum<-1 -> min\nelse -> sum",
        "input income: real\nif income > 1 -> income\nelse -> 0",
        "input of: {a}\noutput y: category\nif of = a -> of\nrequire of = a -> y = of",
        "input x: real\noutput x: real\n-> 1\nrequire x > 1 -> x > 0",
        "input empty: ordered {within, independent}\nif within <= empty -> list",
    ],
)
def test_a_lone_tree_is_a_decision_whatever_its_words(text):
    spec = rulec.parse(text)
    assert isinstance(spec, Decision)
    assert not any(isinstance(each.values[0], Computed) for each in spec.leaves.values())


@pytest.mark.parametrize(
    "body",
    [
        *("if a < b -> 1", "if a -1 > 0 -> 1", "output y: real\n-> a", "-> 2 * a", "-> (a)"),
        *("-> 1\nrequire outcome <= a", "-> 1\nindependent outcome of a", "-> 1\nassume a < b"),
    ],
)
def test_anything_more_is_a_policy(body):
    spec = rulec.parse(INPUTS + body)
    assert isinstance(spec, Policy) and rulec.parse(str(replace(spec))) == spec


def test_where_a_file_computes_a_word_after_an_arrow_is_a_value():
    spec = rulec.parse(INPUTS + "if a > b -> a\nelse -> b\nrequire outcome >= a")
    assert show_type(spec.outputs[0].type) == "decimal(2)"


def test_a_long_outcome_is_wrapped():
    long = " + ".join(["a * 1.5"] * 30)
    text = f"{INPUTS}output y =\n  if a > 1 -> {long} as long  # c\n  else:\n    -> {long}"
    for printed in (str(replace(rulec.parse(text))), format_text(text)):
        assert max(map(len, printed.split("\n"))) <= 100
        assert format_text(printed) == printed and rulec.parse(printed) == rulec.parse(text)


def test_a_computed_value_may_leave_its_type_but_a_constant_may_not():
    head = f"{INPUTS}output y: integer in [0, 5] ="
    for body in (" b * 100", " sum of\n -> -1\n -> 9", "\n -> missing"):
        assert rulec.parse(head + body).steps[0].is_declared
    with pytest.raises(rulec.SpecError, match="out of range"):
        rulec.parse(head + "\n -> 6")


def test_two_sets_of_labels_are_compared_label_by_label():
    text = "input p: ordered {lo, hi}\ninput q: ordered {lo, hi}\noutput y = p > q"
    shown = show_condition(rulec.parse(text).steps[0].definition)
    assert shown == "q = lo and p > lo or q = hi and p > hi"


def test_a_lone_condition_takes_steps_and_formulas():
    spec = rulec.parse(f"{INPUTS}let c = a + 1\noutput r = list of\n -> k")
    compared, held = parse_condition("c > b and k in r", spec).parts
    assert compared.name.computation == Difference(Name("c"), Name("b"))
    assert held.name.computation == Holds("k", "r")
    assert parse_condition("c > 2", spec) == Compare("c", ">", Decimal(2))
    with pytest.raises(rulec.SpecError, match="one tree"):
        parse_condition("a < b", rulec.parse(INPUTS + "-> 1"))


def test_a_policy_can_be_built_without_text():
    tree = rulec.parse("input x: real\nif x < 1 -> 0.25\nelse -> 1")
    builder = PolicyBuilder(tree.inputs)
    score = builder.let(builder.free_name("x"), Terms(Combine.SUM, (tree.nodes, tree.nodes)))
    builder.output("p", Call(Operation.LOGISTIC, (score,)))
    spec = builder.policy()
    assert rulec.parse(str(spec)) == spec
    assert str(spec).endswith("    else     -> 1\n\noutput p = logistic(x_)\n")


def chain_of(count, definition):
    steps = "".join(f"let s{n + 1} = {definition.replace('@', f's{n}')}\n" for n in range(count))
    return f"{INPUTS}let s0 = b\n{steps}output y = s{count}"


@pytest.mark.parametrize("definition", ["@ * @", "@ ^ 2", "@ + 1 / @"])
def test_digits_that_double_at_each_step_are_refused_once(definition):
    with pytest.raises(rulec.SpecError, match="100,000 digits") as caught:
        rulec.parse(chain_of(40, definition))
    assert len(caught.value.findings) == 1


def test_a_long_schedule_is_not_refused():
    assert len(rulec.parse(chain_of(480, "@ + @ * sum / a - b")).steps) == 482


@pytest.mark.parametrize(
    "deep", ["-" * 5000 + "a", "a" + " ^ a" * 5000, "exp(" * 150 + "a" + ")" * 150]
)
def test_a_deep_formula_is_refused(deep):
    with pytest.raises(rulec.SpecError, match="nested more than 100"):
        rulec.parse(f"{INPUTS}output y = {deep}")


def test_a_long_sum_is_flat_and_is_wrapped():
    printed = str(replace(rulec.parse(f"{INPUTS}output y = {' + '.join(['a * b'] * 3000)}")))
    assert max(map(len, printed.split("\n"))) <= 88


@pytest.mark.parametrize(
    ("limit", "body"),
    [
        ("resolver.MAX_STEPS", "let p = 1\nlet q = 1\noutput y = 1"),
        ("steps.MAX_TERMS", "output y = sum of\n -> 1\n -> 1\n -> 1"),
    ],
)
def test_too_many_steps_or_terms_are_refused(limit, body, monkeypatch):
    monkeypatch.setattr(f"rulec.language.resolve.{limit}", 2)
    with pytest.raises(rulec.SpecError, match=r" 2 (steps|terms)"):
        rulec.parse(INPUTS + body)
