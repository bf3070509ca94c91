import random
from dataclasses import replace
from decimal import Decimal

import pytest

import rulec
from rulec.language.parser import parse_condition
from rulec.spec.conditions import And, Compare, Member, Or, Within
from rulec.spec.model import Decision, Example, Keyword, Leaf, Learned, Node, Stats
from rulec.spec.printer import fingerprint, is_stale, show_condition, show_value
from rulec.spec.rendering import render
from rulec.spec.types import Interval, Kind, Type, Variable
from tests.language.test_parser import FULL
from tests.random_specs import random_text

KEYWORDS = "true missing inf not and or in as when else input ordered fixed counts splits decimal"
AWKWARD = [
    *KEYWORDS.split(),
    *("01", "1", "1e5", "-3", "2024-01-01", "∞", "", " ", "a b", "a, b", "x or y", "(", "}", "#"),
    *('"', "`", "\\", "\\n", "\n", "\r", "\t", "\0", "\u00a0", "\u2028", "\ufeff", "\ud800", "😀"),
    *("it's", "=1+1", "R&D <5", "->", ":", "é", "e\u0301", "年齢"),
]


def test_random_specs_come_back_from_their_text():
    for text in [FULL, *map(random_text, range(300))]:
        spec = rulec.parse(text)
        printed = render(spec)
        assert rulec.parse(printed) == spec
        assert rulec.format_text(printed) == printed


def test_any_name_label_or_comment_comes_back():
    rng = random.Random(0)
    for _ in range(400):
        words = sorted({"".join(rng.choices(AWKWARD, k=rng.choice([1, 1, 3]))) for _ in range(30)})
        rng.shuffle(words)
        name, other, output, *labels = words
        condition = Or(
            (
                Compare(name, "=", other),
                Member(other, tuple(labels)),
                Compare(other, "!=", labels[0]),
            )
        )
        leaf = Leaf((labels[1],), name or None, Stats(counts=((labels[2], Decimal(3)),)))
        spec = Decision(
            (
                Variable(name, Type(Kind.CATEGORY), comment=other),
                Variable(other, Type(Kind.LABELS, labels=tuple(labels))),
            ),
            (Variable(output, Type(Kind.CATEGORY)),),
            (Node(-1, Keyword.WHEN, condition, leaf, comment=name, comments_above=(output,)),),
            claims=(Example(((name, other),), ((output, name),)),),
            learned=Learned((("target", output),)),
            header=tuple(labels[:2]),
        )
        printed = render(spec)
        assert rulec.parse(printed) == spec
        assert rulec.format_text(printed) == printed


def test_undeclared_outputs_keep_their_names():
    for text in ("-> price = 3\n", "-> a = 1, b = missing\n\nexample -> a = 2\n"):
        assert render(rulec.parse(text)) == text


@pytest.mark.parametrize(
    ("value", "text"),
    [
        *[(0.1, "0.1"), (3.0, "3"), (1e-8, "1e-8"), (1e-5, "0.00001"), (1e22, "1e22")],
        *[(2**63 - 1, "9223372036854775807"), (Decimal("1E+3"), "1000"), (Decimal("4.50"), "4.50")],
        *[(True, "true"), (None, "missing"), ("missing", '"missing"'), ("01", '"01"')],
    ],
)
def test_values(value, text):
    assert show_value(value) == text


def test_outside_an_open_interval_is_spelt_so_that_it_cannot_be_misread():
    spec = rulec.parse("when x < 1 -> 1")
    outside = Within("x", Interval(Decimal(1), Decimal(2), False, False), negated=True)
    shown = show_condition(And((outside, spec.nodes[0].condition)))
    assert shown == "(x <= 1 or x >= 2) and x < 1"
    parse_condition(shown, spec)


def test_the_fingerprint_follows_the_splits_and_nothing_else():
    def of(text):
        return fingerprint(rulec.parse(text))

    original = of("if 1 <= x <= 4.5 and c in {a, b} -> 1\nelse -> 2")
    assert original == of('if (x in [1.0, 4.50] and c in {"b", a}):\n -> 7 [n = 3]\nelse -> 8  # !')
    assert original != of("if 1 <= x < 4.5 and c in {a, b} -> 1\nelse -> 2")
    assert original != of("if 1 <= x <= 4.5 or c in {a, b} -> 1\nelse -> 2")
    assert original != of("if 1 <= x <= 4.5 and c in {a, b} -> 1")


def test_editing_a_learned_split_makes_it_stale():
    text = str(
        replace(rulec.parse("if x < 1 -> 1\nelse -> 2"), learned=Learned((("seed", Decimal(0)),)))
    )
    assert not is_stale(rulec.parse(text.replace("-> 2", "-> 3")))
    assert is_stale(rulec.parse(render(rulec.parse(text.replace("x < 1", "x < 2")))))
