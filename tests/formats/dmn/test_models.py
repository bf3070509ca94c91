"""Whole DMN models, against published results and against FEEL worked out in plain Python."""

import csv
import itertools
import json
import math
import random
from decimal import ROUND_DOWN, ROUND_HALF_DOWN, ROUND_HALF_EVEN, ROUND_HALF_UP, ROUND_UP, Decimal
from fractions import Fraction
from xml.sax.saxutils import escape

import pytest

import rulec
from rulec.geometry.steps.exact import run
from rulec.geometry.steps.plan import plan_of
from tests.formats.dmn.test_dmn import table
from tests.formats.foreign import imported


def text(feel):
    return f"<literalExpression><text>{escape(feel)}</text></literalExpression>"


def decision(name, logic, needs=()):
    links = "".join(
        f'<informationRequirement><requiredDecision href="#{x}"/></informationRequirement>'
        for x in needs
    )
    logic = logic if logic.startswith("<") else text(logic)
    return f'<decision id="{name}" name="{name}">{links}{logic}</decision>'


def knowledge(name, parameters, logic):
    heads = "".join(f'<formalParameter name="{each}"/>' for each in parameters)
    return (
        f'<businessKnowledgeModel name="{name}"><encapsulatedLogic>{heads}'
        f"{logic if logic.startswith('<') else text(logic)}</encapsulatedLogic>"
        "</businessKnowledgeModel>"
    )


def given(name, type="number"):
    return f'<inputData name="{name}"><variable name="{name}" typeRef="{type}"/></inputData>'


def bare(whole):
    return whole[whole.index("<decisionTable") : -len("</decision>")]


@pytest.fixture
def read(tmp_path):
    def read(*parts, **options):
        document = f"<definitions>{''.join(parts)}</definitions>"
        return imported(tmp_path, "model.dmn", document, **options)

    return read


def results(spec, **row):
    """The outputs, or the cause of there being none."""
    done = run(plan_of(spec), {each.name: row.get(each.name) for each in spec.inputs})
    return done.fault.cause if done.fault else {x.name: done.values[x.name] for x in spec.outputs}


def test_published_models(cases):
    folders = sorted((cases / "whole").glob("dmn-*"))
    assert len(folders) == 9
    for folder in folders:
        spec = rulec.import_file(next(folder.glob("*.dmn")))
        assert rulec.parse(str(spec)) == spec
        found = rulec.predict(spec, folder / "rows.csv")
        with (folder / "expected.csv").open() as file:
            expected = list(csv.DictReader(file))
        assert {each.name for each in spec.outputs} == expected[0].keys()
        for (at, row), output in itertools.product(enumerate(expected), spec.outputs):
            value = (found[output.name] if spec.outputs[1:] else found).tolist()[at]
            wanted = row[output.name]
            wanted = wanted if isinstance(value, str) else json.loads(wanted)
            assert value == (pytest.approx(wanted) if isinstance(value, float) else wanted)


def test_check_finds_the_gap_that_an_applicant_reaches(cases):
    spec = rulec.import_file(cases / "whole" / "dmn-lending" / "0004-lending.dmn", blanks=False)
    gaps = [each for each in rulec.check(spec).findings if each.kind == "gap"]
    assert "ApplicationRiskScore = 130" in gaps[0].message
    assert results(spec, **gaps[0].witness) == "gap"


def lifted(function):
    return lambda *values: None if None in values else function(*values)


def quantized(mode):
    return lifted(
        lambda x: Fraction((Decimal(x.numerator) / x.denominator).quantize(Decimal("0.1"), mode))
    )


def kleene(wins):
    return lambda *both: wins if wins in both else None if None in both else not wins


# By sort: the FEEL, the sorts of its parts, and its meaning.
FORMS = {
    "n": [
        ("{} + {}", "nn", lifted(lambda a, b: a + b)),
        ("{} - {}", "nn", lifted(lambda a, b: a - b)),
        ("{} * {}", "nn", lifted(lambda a, b: a * b)),
        ("{} / {}", "nn", lifted(lambda a, b: a / b if b else None)),
        ("{} ** -2", "n", lifted(lambda a: a**-2 if a else None)),
        ("-{}", "n", lifted(lambda a: -a)),
        ("abs({})", "n", lifted(abs)),
        ("min({}, {})", "nn", lifted(min)),
        ("mean([{}, {}])", "nn", lifted(lambda a, b: (a + b) / 2)),
        ("modulo({}, {})", "nn", lifted(lambda a, b: a % b if b else None)),
        ("floor({})", "n", lifted(lambda a: Fraction(math.floor(a)))),
        ("decimal({}, 1)", "n", quantized(ROUND_HALF_EVEN)),
        ("round half up({}, 1)", "n", quantized(ROUND_HALF_UP)),
        ("round half down({}, 1)", "n", quantized(ROUND_HALF_DOWN)),
        ("round up({}, 1)", "n", quantized(ROUND_UP)),
        ("round down({}, 1)", "n", quantized(ROUND_DOWN)),
        ("if {} then {} else {}", "bnn", lambda c, a, b: a if c else b),
        ("if {} then {} else {}", "bnn", lambda c, a, b: a if c else b),
        ("{{a: {}, b: a * 2}}.b", "n", lifted(lambda a: a * 2)),
        ("sum([{}, {}][item > 0])", "nn", lambda *x: sum(y for y in x if y and y > 0) or None),
    ],
    "b": [
        ("{} < {}", "nn", lifted(lambda a, b: a < b)),
        ("{} >= {}", "nn", lifted(lambda a, b: a >= b)),
        ("{} = {}", "nn", lambda a, b: a == b),
        ("{} != {}", "nn", lambda a, b: a != b),
        ("{} = {}", "bb", lambda a, b: a == b),
        ("{} = null", "b", lambda a: a is None),
        ("{} != null", "n", lambda a: a is not None),
        ("{} between 0 and 1", "n", lifted(lambda a: 0 <= a <= 1)),
        ("{} in (]0..1[, > 2)", "n", lifted(lambda a: 0 < a < 1 or a > 2)),
        ("{} and {}", "bb", kleene(False)),
        ("{} or {}", "bb", kleene(True)),
        ("not({})", "b", lifted(lambda a: not a)),
        ("if {} then {} else {}", "bbb", lambda c, a, b: a if c else b),
    ],
}
NUMBERS = [None, *map(Fraction, ("-1.25", "0", "0.35", "1", "3"))]
ROWS = [
    dict(zip(("x", "Pre-tax y", "f"), row, strict=True))
    for row in itertools.product(NUMBERS, NUMBERS, (None, True, False))
]


def expression(rng, sort, depth):
    if not depth and sort == "n" and rng.random() < 0.25:
        constant = rng.choice(["0", "1", "0.25", "2"])
        return constant, lambda row: Fraction(constant)
    if not depth:
        name = rng.choice(["x", "Pre-tax y"]) if sort == "n" else "f"
        return name, lambda row: row[name]
    form, sorts, meaning = rng.choice(FORMS[sort])
    parts = [expression(rng, each, rng.randrange(depth)) for each in sorts]
    feel = form.format(*(f"({feel})" for feel, _ in parts))
    return feel, lambda row: meaning(*(value(row) for _, value in parts))


@pytest.mark.parametrize("seed", range(80))
def test_random_expressions(seed, read):
    feel, meaning = expression(random.Random(seed), "nb"[seed % 2], 4)
    spec = read(given("x"), given("Pre-tax y"), given("f", "boolean"), decision("d", feel))
    for row in ROWS:
        assert results(spec, **row) == {"d": meaning(row)}, (feel, row)


@pytest.mark.parametrize(
    ("feel", "value"),
    [
        ("-10--5 + 1.2*10**3", 1195),
        ("-2 ** 2", 4),
        ("2 ** 3 ** 2", 64),
        ("1 / 0", None),
        ("(0 - x) ** 0.5", None),
        ("(0 - x) ** (x / 2)", None),
        ("(0 - x) ** x", -27),
        ("sqrt(x + 1) // a comment", 2),
        ("sum(for i in 1..3 return i * x)", 18),
        ("some i in [1, 3] satisfies i = x", True),
        ("every i in [1, 3] satisfies i = x", False),
        ("[{a: 1, b: 5}, {a: 3, b: 6}][a = x].b[1]", 6),
        ("[4, 5, x][-1]", 3),
        ("product(2, x) + count([1, x])", 8),
        ("floor(n: 1234 * x, scale: -2)", 3700),
        ("odd(x) and not(even(x))", True),
        ('"a" + (if x > 1 then "b" else "c")', "ab"),
        ("(function(a, b) a - b)(b: 1, a: x)", 2),
        ('date("2024-02-29") < @"2024-03-01"', True),
        ("concatenate([1], if x > 1 then [x] else [])", (1, 3)),
    ],
)
def test_expressions(feel, value, read):
    assert results(read(given("x"), decision("d", feel)), x=3) == {"d": value}


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ('UNIQUE"', ["gap", 2, "overlap", "overlap"]),
        ('ANY"', ["gap", 2, 2, "overlap"]),
        ('FIRST"', ["gap", 2, 2, 2]),
        ('PRIORITY"', ["gap", 2, 2, 7]),
        ('COLLECT"', [(), (2,), (2, 2), (2, 2, 7)]),
        ('RULE ORDER"', [(), (2,), (2, 2), (2, 2, 7)]),
        ('OUTPUT ORDER"', [(), (2,), (2, 2), (7, 2, 2)]),
        ('COLLECT" aggregation="SUM"', [None, 2, 4, 11]),
        ('COLLECT" aggregation="MIN"', [None, 2, 2, 2]),
        ('COLLECT" aggregation="MAX"', [None, 2, 2, 7]),
        ('COLLECT" aggregation="COUNT"', [0, 1, 2, 3]),
    ],
)
def test_hit_policies(policy, expected, read):
    rules, order = ["> 0 | 2", "? > 1 | 2", "> limit | 7"], "<outputValues><text>7, 2</text>"
    parts = [given("x"), decision("limit", "2")]
    spec = read(*parts, table(rules, policy[:-1], output=f"{order}</outputValues>"))
    found = [results(spec, x=x) for x in range(4)]
    assert [each if isinstance(each, str) else each["d"] for each in found] == expected
    default = f"{order}</outputValues><defaultOutputEntry><text>9</text></defaultOutputEntry>"
    assert results(read(*parts, table(rules, policy[:-1], output=default)), x=0)["d"] in (9, (9,))


def test_a_gap_counts_only_where_its_table_is_called(read):
    rate = knowledge("rate", "x", bare(table(["> 0 | 10 / x"])))
    spec = read(given("y"), rate, decision("d", "1 + (if y >= 0 then 2 * rate(y) else 0)"))
    assert [results(spec, y=y) for y in (-1, 0, 5)] == [{"d": 1}, "gap", {"d": 5}]


def test_several_outputs_and_camunda_names(read):
    two = table(['< 5 | 1</text></outputEntry><outputEntry><text>"a"'], "FIRST", name="p")
    two = (
        two.replace("&lt;/", "</")
        .replace("&gt;", ">")
        .replace("&lt;o", "<o")
        .replace("&lt;t", "<t")
    )
    two = two.replace("<output></output>", '<output name="n"/><output name="s"/>')
    spec = read(two.replace("<decision ", '<decision id="p" '), decision("d", "n + p.n + z", "p"))
    assert results(spec, x=1, z=5) == {"p.n": 1, "p.s": "a", "d": 7}
    spec = read(two.replace("FIRST", "RULE ORDER"))
    assert results(spec, x=1) == {"p.n": (1,), "p.s": ("a",)}


def test_one_decision_and_what_it_needs(read):
    parts = given("x"), decision("a", "x + 1"), decision("b", "a * 2"), decision("c", "now()")
    assert results(read(*parts, decision="b"), x=1) == {"b": 4}


def test_a_knowledge_model_of_another_file(read, tmp_path):
    library = f'<definitions namespace="n">{knowledge("twice", "a", "2 * a")}</definitions>'
    (tmp_path / "library.dmn").write_text(library)
    spec = read('<import name="lib" namespace="n"/>', given("x"), decision("d", "lib.twice(x)"))
    assert results(spec, x=4) == {"d": 8}


def test_a_list_that_would_hold_null_has_no_answer(read):
    spec = read(given("x"), decision("d", "[1, x]"))
    assert (results(spec, x=2), results(spec)) == ({"d": (1, 2)}, "gap")


def test_a_long_chain_of_decisions(read):
    chain = [decision(f"d{n}", f"d{n - 1} + 1", [f"d{n - 1}"]) for n in range(400, 0, -1)]
    assert results(read(*chain, decision("d0", "x"), given("x")), x=0)["d400"] == 400


@pytest.mark.parametrize(
    ("feel", "cause"),
    [
        ("substring(s, 1)", r"decision 'd': it calls substring\(\)"),
        ('date and time("2024-01-01T00:00:00")', "a time or a duration"),
        ("x +", "ends too soon"),
        ("x * s", "computes with a label"),
        ("s + s", "computes with a label"),
        ('if x > 1 then 1 else "a"', "mixes a number with a label"),
        ("wage", "'wage' is not"),
        ("loop(x)", "'loop' calls itself"),
        ("d + 1", "depends on itself"),
        ("floor(1, 2, 3)", "wrong arguments"),
    ],
)
def test_refusals(feel, cause, read):
    parts = given("x"), given("s", "string"), knowledge("loop", "n", "loop(n - 1)")
    with pytest.raises(rulec.FormatError, match=cause):
        read(*parts, decision("d", feel))


def test_limits(read):
    doubling = [knowledge(f"f{n}", "a", f"f{n - 1}(a) + f{n - 1}(a)") for n in range(1, 40)]
    with pytest.raises(rulec.LimitError, match="10,000 calls"):
        read(knowledge("f0", "a", "a"), *doubling, given("x"), decision("d", "f39(1)"))
    with pytest.raises(rulec.LimitError, match="too deep"):
        read(given("x"), decision("d", "-" * 5000 + "x"))


def test_the_entries_of_a_context_keep_their_names(read):
    half = knowledge("half", "a", "{a: a / 2, b: a + 1}")
    spec = read(given("x"), half, decision("d", "half(x + 2)"), decision("e", "{a: x * 2, b: a}"))
    assert results(spec, x=2) == {"d.a": 2, "d.b": 3, "e.a": 4, "e.b": 4}


@pytest.mark.parametrize(
    ("feel", "expected"),
    [
        ("[1, 2][item > 5][1]", None),
        (f"floor({'123' * 11}.5)", int("123" * 11)),
        ("exp(1000)", "undefined"),
        ("1 / 0", None),
        ("count(3)", 1),
    ],
)
def test_constants_at_the_edges(feel, expected, read):
    assert results(read(decision("d", feel))) in (expected, {"d": expected})


@pytest.mark.parametrize(
    "feel",
    [
        *("count(x)", "for i in null return 1", "for i in [1..3] return 1", "[4, 5][1.5]"),
        *("for i in 1.5..3 return i", "list contains([[1..5]], x)", "concatenate(null, [1])"),
    ],
)
def test_what_only_resembles_a_list_or_an_index_is_refused(feel, read):
    with pytest.raises(rulec.FormatError, match=r"list|whole|range"):
        read(given("x"), decision("d", feel))


def test_a_table_in_a_drawn_loop_sees_the_loop_variable(read):
    body = bare(table(["< 5 | 1", ">= 5 | 2"], inputs=[("i", "number", "")]))
    box = f'<for iteratorVariable="i"><in>{text("[9, 1]")}</in><return>{body}</return></for>'
    spec = read(given("i"), decision("d", box))
    assert results(spec) == {"d": (2, 1)}
    assert "never match" not in str(spec)


@pytest.mark.parametrize("policy", ["UNIQUE", "FIRST", "COLLECT"])
@pytest.mark.parametrize(("entry", "is_allowed"), [("5", 1), ("11", 0), ("x", 1), ("x + 6", 0)])
def test_output_values_are_claims(policy, entry, is_allowed, read):
    allowed = "<outputValues><text>[0..10]</text></outputValues>"
    rules = table([f"< 5 | {entry}", ">= 5 | 1"], policy, [("x", "number", "[0..99]")], allowed)
    assert rulec.check(read(given("x"), rules, decision("e", "1"))).ok == is_allowed


@pytest.mark.parametrize(("feel", "is_allowed"), [("max(x, 0)", 1), ("x", 0), ("-1", 0)])
def test_allowed_values_of_a_field_are_claims(feel, is_allowed, read):
    type = (
        '<itemDefinition name="t"><itemComponent name="fee"><typeRef>number</typeRef>'
        "<allowedValues><text>&gt;= 0</text></allowedValues></itemComponent></itemDefinition>"
    )
    logic = '<variable name="d" typeRef="t"/>' + text(f"{{fee: {feel}}}")
    assert rulec.check(read(type, given("x"), decision("d", logic))).ok == is_allowed


def test_a_long_sum_is_cut_into_steps(read):
    spec = read(given("x"), decision("d", "sum(for i in 1..200 return i / x)"))
    assert 3 < len(spec.steps) < 10
    assert results(spec, x=Decimal(2)) == {"d": 10_050}
    assert results(spec, x=Decimal(0)) == results(spec) == {"d": None}


@pytest.mark.parametrize(
    ("inner", "outer", "expected"),
    [("x", "abs({} - 1)", 10), ("x > 1", "({}) = (x < 0)", True)],
)
def test_nested_uses_do_not_double_the_text(inner, outer, expected, read):
    for _ in range(30):
        inner = outer.format(inner)
    assert results(read(given("x"), decision("d", inner)), x=Decimal(40)) == {"d": expected}


@pytest.mark.parametrize(
    ("first", "doubled"), [("[1]", "concatenate(@, @)"), ("[1]", "[@, @]"), ('"a"', "@ + @")]
)
def test_values_that_double_are_refused(first, doubled, read):
    entries = (f"a{n + 1}: {doubled.replace('@', f'a{n}')}" for n in range(40))
    with pytest.raises(rulec.LimitError, match="more than"):
        read(decision("d", f"{{a0: {first}, {', '.join(entries)}}}.a40"))
