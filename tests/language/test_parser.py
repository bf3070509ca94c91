import codecs
import gc
import pickle
import textwrap
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal

import pytest

import rulec
from rulec.language.files import spec_files
from rulec.language.parser import parse_condition
from rulec.spec.conditions import And, Compare, Constant, IsMissing, Member, Not, Or, Within
from rulec.spec.model import Example, Keyword, Leaf, Monotone, Require, Stats
from rulec.spec.printer import show_type
from rulec.spec.rendering import render
from rulec.spec.types import Interval, Kind, Type
from tests.random_specs import random_text

FULL = """\
# Underwriting.
input age: integer in [18, 100]  # years
input x: real or missing
input bmi: decimal(1) rounded in (0, inf)
input smoker: boolean
input city: {north, "Isle of Man", 01, true}
input `risk grade`: ordered {low, medium, high}
input trade: category
input start: date
output decision: ordered {accept, refer}

assume not (age < 21 and trade = pilot)

# The young.
when age < 65:
    if (x is missing
        or smoker) -> refer  # ask
    else -> accept as standard [counts = {accept: 4, refer: 1}, fixed]
when age >= 65 -> missing

example age = 40, x = missing -> refer
require smoker -> decision != accept
monotone decision increasing in age where smoker
"""
SPEC = rulec.parse(FULL)
ONE, TWO = Decimal(1), Decimal(2)
SMOKER = Compare("smoker", "=", True)
SMALL = Compare("x", "<", ONE)


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("x<-1", Compare("x", "<", -ONE)),
        ("x ≥ −1", Compare("x", ">=", -ONE)),
        ("1 > x", SMALL),
        ("x == 1_000", Compare("x", "=", Decimal(1000))),
        ("x ≠ .5e1", Compare("x", "!=", Decimal(5))),
        ("1 < x <= 2", Within("x", Interval(ONE, TWO, False, True))),
        ("2 >= x > 1", Within("x", Interval(ONE, TWO, False, True))),
        ("x not in [1,2)", Within("x", Interval(ONE, TWO, True, False), negated=True)),
        ("x in [1,200]", Within("x", Interval(ONE, Decimal(200), True, True))),
        ("x in (1, ∞)", Within("x", Interval(ONE, None, False, False))),
        ("x in [-inf, 1]", Within("x", Interval(None, ONE, False, True))),
        ("x < inf", Within("x", Interval(None, None, False, False))),
        ("x in (1, 2, 1)", Member("x", (ONE, TWO, ONE))),
        ("x in {100,200,}", Member("x", (Decimal(100), Decimal(200)))),
        ("trade in (a, b)", Member("trade", ("a", "b"))),
        ("x is not missing", IsMissing("x", negated=True)),
        ("age <= 7.5", Compare("age", "<=", Decimal("7.5"))),
        ("start < 2024-02-29", Compare("start", "<", date(2024, 2, 29))),
        ("city in {01, true}", Member("city", ("01", "true"))),
        ("trade = 1.50", Compare("trade", "=", "1.50")),
        (r'trade = "a\"\d\n#"', Compare("trade", "=", 'a"\\d\n#')),
        ("trade in {or, in, not}", Member("trade", ("or", "in", "not"))),
        ("low < `risk grade`", Compare("risk grade", ">", "low")),
        ("true", Constant(True)),
        ("not smoker and x < 1 or smoker", Or((And((Not(SMOKER), SMALL)), SMOKER))),
        ("not (smoker\n or x < 1)", Not(Or((SMOKER, SMALL)))),
        ("x <= 0.1000000000000000055511", Compare("x", "<=", Decimal("0.1"))),
        ("x <= 9007199254740993", Compare("x", "<=", Decimal(2**53 + 1))),
        (f"x <= {2**64 + 1}", Compare("x", "<=", Decimal("1.8446744073709552e19"))),
        ("bmi <= 0.10000000000000000555", Compare("bmi", "<=", Decimal("0.10000000000000000555"))),
    ],
)
def test_conditions(text, meaning):
    assert parse_condition(text, SPEC) == meaning


@pytest.mark.parametrize("text", ["", "x <", "smoker\nsmoker", "smoker -> 1", "y < 1", "(smoker"])
def test_a_bad_condition_is_refused(text):
    with pytest.raises(rulec.SpecError, match="<condition>"):
        parse_condition(text, SPEC)


def test_declarations_leaves_and_claims():
    bounds = Interval(Decimal(0), None, False, False)
    assert SPEC.inputs[2].type == Type(Kind.DECIMAL, 1, rounding="nearest", bounds=bounds)
    stats = Stats(counts=(("accept", Decimal(4)), ("refer", ONE)), fixed=True)
    leaves = [Leaf(("refer",)), Leaf(("accept",), "standard", stats), Leaf((None,))]
    assert list(SPEC.leaves.values()) == leaves
    assert [node.parent for node in SPEC.nodes] == [-1, 0, 0, -1]
    assert SPEC.claims == (
        Example((("age", Decimal(40)), ("x", None)), (("decision", "refer"),)),
        Require(SMOKER, Compare("decision", "!=", "accept")),
        Monotone("decision", "age", True, SMOKER),
    )


def test_spans_and_comments():
    node = SPEC.nodes[1]
    assert (node.span, node.leaf.span) == ((16, 5, 17, 28), (17, 23, 17, 28))
    assert node.condition.span == (16, 9, 17, 18)
    assert (SPEC.header, SPEC.inputs[0].comment) == (("Underwriting.",), "years")
    assert (SPEC.nodes[0].comments_above, node.comment) == (("The young.",), "ask")


def test_undeclared_inputs_are_inferred_in_natural_order():
    spec = rulec.parse(
        "when X10 < 1 and X2 and d < 2024-01-01 and c in {1, a} and b is missing -> 1"
    )
    assert [f"{each.name}: {show_type(each.type)}" for each in spec.inputs] == [
        *("b: category", "c: category", "d: date", "X2: boolean", "X10: real")
    ]


@pytest.mark.parametrize(
    ("outcomes", "type"),
    [
        ("1 2.5", "real"),
        ("1 refer", "category"),
        ("true missing", "boolean or missing"),
    ],
)
def test_an_undeclared_output_is_inferred(outcomes, type):
    (output,) = rulec.parse("if a -> {}\nelse -> {}".format(*outcomes.split())).outputs
    assert (output.name, show_type(output.type)) == ("outcome", type)


def test_a_block_of_one_outcome_is_a_leaf():
    assert rulec.parse("if a:\n  -> 1\nelse:\n  -> 2") == rulec.parse("if a -> 1\nelse -> 2")
    assert [node.keyword for node in rulec.parse("-> 1").nodes] == [Keyword.ALWAYS]


WORDS = """input output when if else date category ordered example where up as fixed n
orange android inbound notes island infant उम्र อายุ 年齢 größe _x"""


@pytest.mark.parametrize("word", WORDS.split())
def test_a_keyword_or_any_script_is_a_name_or_a_label(word):
    spec = rulec.parse(f"input {word}: {{{word}, b}}\nif {word} = {word} or {word} = b -> {word}")
    assert spec.nodes[0].condition.parts[0] == Compare(word, "=", word)
    assert spec.nodes[0].leaf.values == (word,)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace(" ", "\u00a0").encode(),
        lambda text: text.replace("    ", "\t").replace("\n", " \t\n").encode(),
        lambda text: textwrap.indent(text, "  ").encode(),
        lambda text: text.rstrip().encode(),
    ],
)
def test_how_a_file_was_saved_changes_nothing(resave, tmp_path):
    (tmp_path / "a.rules").write_bytes(resave(FULL))
    spec = rulec.load(tmp_path / "a.rules")
    assert spec == SPEC
    assert [node.span.line for node in spec.nodes] == [node.span.line for node in SPEC.nodes]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"if a -> 1\nelse -> caf\xe9", "not UTF-8 text\n --> .*a.rules:2:12"),
        (bytes(range(256)), "not UTF-8"),
        (b"\0" * 100, "U\\+0000"),
        (b"", "no branches"),
    ],
)
def test_a_file_that_is_no_spec(content, message, tmp_path):
    (tmp_path / "a.rules").write_bytes(content)
    with pytest.raises(rulec.SpecError, match=message):
        rulec.load(tmp_path / "a.rules")


@pytest.mark.parametrize(
    ("call", "argument"), [("load", "nowhere"), ("load", "."), ("load", 0), ("parse", b"-> 1")]
)
def test_a_bad_argument_is_a_rulec_error(call, argument):
    with pytest.raises(rulec.RulecError):
        getattr(rulec, call)(argument)


def nested(depth):
    return "".join(f"{' ' * at}if x > {at}:\n" for at in range(depth)) + " " * depth + "-> 1"


@pytest.mark.parametrize(
    "text",
    [
        "when " + "(" * 50_000 + "a" + ")" * 50_000 + " -> 1",
        "when " + "not " * 5_000 + "a -> 1",
        "when " + "a and (b or (" * 60 + "c" + "))" * 60 + " -> 1",
        "when x < " + "9" * 100_000 + " -> 1",
        "when x < 1e" + "9" * 10_000 + " -> 1",
        nested(2_100),
    ],
    ids=["brackets", "nots", "conditions", "digits", "exponent", "blocks"],
)
def test_past_a_limit_is_refused_in_a_short_message(text):
    with pytest.raises(rulec.SpecError, match=r"nested more than|at most 400 digits") as caught:
        rulec.parse(text)
    assert len(str(caught.value)) < 1_500


def test_a_flood_of_errors_is_cut_short():
    with pytest.raises(rulec.SpecError, match="stopped after 200 errors") as caught:
        rulec.parse("input a: real\n" + "when b < 1 -> 1\n" * 1_000)
    assert len(caught.value.findings) == 200


def test_deep_trees_and_conditions_survive_printing_formatting_and_pickling():
    for text in (nested(1_000), "when " + "alpha and (beta or (" * 49 + "c" + "))" * 49 + " -> 1"):
        spec = rulec.parse(text)
        assert rulec.parse(rulec.format_text(render(spec))) == spec
        assert pickle.loads(pickle.dumps(spec)) == spec


def test_threads_share_the_parser():
    texts = [random_text(seed) for seed in range(100)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(rulec.parse, texts)) == list(map(rulec.parse, texts))
    assert gc.isenabled()


def test_folders_are_searched_for_specs(tmp_path):
    for name in ("b.rules", "sub/a.rules", "notes.txt", ".venv/c.rules"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = spec_files([tmp_path, tmp_path / "b.rules", tmp_path / "notes.txt"])
    assert found == [tmp_path / name for name in ("b.rules", "sub/a.rules", "notes.txt")]
    (tmp_path / "empty").mkdir()
    with pytest.raises(rulec.RulecError, match=r"no \.rules files"):
        spec_files([tmp_path / "empty"])


def test_an_outcome_keeps_its_leading_zeros():
    spec = rulec.parse("if x < 1 -> 007\nelse -> 120")
    assert [leaf.values for leaf in spec.leaves.values()] == [("007",), ("120",)]
