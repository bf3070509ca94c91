"""The short forms that learned files are written in."""

import random
from dataclasses import replace
from decimal import Decimal

import pytest

import rulec
from rulec.language.formatter import format_text
from rulec.spec.blanks import with_catch_all, written_inputs
from rulec.spec.model import Stats
from rulec.spec.printer import fingerprint
from rulec.spec.types import Kind, Type

LEARNED = """\
input Records: {no, yes}
input Seniority: integer rounded
input Income: integer rounded or missing
output Status: {good, bad}
else takes blanks and new labels

if Records = yes:
    if Seniority <= 6 -> bad [69% bad of 478]
    else              -> good [0% bad of 295]
elif Income <= 100 or missing -> good [37.1% bad of 1402]
else                          -> bad [100% bad of 22]
"""
STRICT = LEARNED.replace("else takes blanks and new labels\n", "")


def test_a_learned_file_prints_and_formats_as_it_was_written():
    assert str(replace(rulec.parse(LEARNED))) == format_text(LEARNED) == LEARNED


def test_the_statement_widens_the_inputs_and_remembers_them():
    spec, strict = rulec.parse(LEARNED), rulec.parse(STRICT)
    assert spec.inputs[0].type == Type(Kind.CATEGORY, labels=("no", "yes"), missing=True)
    assert written_inputs(spec) == strict.inputs
    assert with_catch_all(strict) == spec


def test_blanks_and_new_labels_go_to_else_without_a_warning():
    spec = rulec.parse(LEARNED + "example Records = maybe, Income = 200 -> bad\n")
    assert not rulec.check(spec).findings
    rows = {"Records": ["maybe", None, "yes"], "Seniority": [1, 1, None], "Income": [5, 500, 5]}
    assert list(rulec.predict(spec, rows)) == ["good", "bad", "good"]


def test_a_block_without_else_leaves_new_labels_out():
    text = "input c: {a, b}\nelse takes blanks and new labels\n"
    spec = rulec.parse(text + "when c = a or missing -> 1\nwhen c = b -> 2\n")
    assert [each.kind for each in rulec.check(spec).findings] == ["gap"]


def test_the_short_form_has_the_fingerprint_of_the_long():
    long = rulec.parse(LEARNED.replace("or missing ->", "or Income is missing ->"))
    assert long == rulec.parse(LEARNED)
    assert fingerprint(long) == fingerprint(rulec.parse(LEARNED))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("= yes", "= maybe", "not a label"),
        ("Income <= 100 or", "Records = no and Income <= 100 or", "not clear what may be missing"),
        ("100 or missing", "100 or missing and Records = no", "not clear what may be missing"),
        ("69% bad", "69% bad, 20% good", "make 426 rows, not 478"),
        ("69% bad", "169% bad", "make 808 rows"),
        ("69% bad of 478", "69% bad", "end in the number of rows"),
        ("blanks and new labels", "blanks", "one wording"),
    ],
)
def test_slips(old, new, message):
    with pytest.raises(rulec.SpecError, match=message):
        rulec.parse(LEARNED.replace(old, new))


@pytest.mark.parametrize("declared", ["{a, b}", "{a, b, c}", "category"])
def test_shares_give_any_counts_back(declared):
    spec, rng = rulec.parse(f"output y: {declared}\n-> a\n"), random.Random(0)
    labels = spec.outputs[0].type.labels or "abcd"
    for _ in range(300):
        chosen = rng.sample(labels, rng.randint(1, len(labels)))
        counts = tuple((each, Decimal(rng.randrange(10 ** rng.randrange(9)))) for each in chosen)
        leaf = replace(spec.nodes[0].leaf, stats=Stats(counts=counts))
        edited = replace(spec, nodes=(replace(spec.nodes[0], leaf=leaf),))
        assert rulec.parse(str(edited)) == edited
        assert ("%" in str(edited)) == any(rows for _, rows in counts)
