"""`diff` against brute force."""

import random
import re

import pytest

import rulec
from rulec.verifier.changes import NoAnswer
from rulec.verifier.diff import sides
from tests import oracle
from tests.random_specs import TYPES, random_condition, random_inputs, random_text
from tests.verifier.brute_force import REFUSED, answer, in_change, raw_rows


def reported(outcome):
    return REFUSED if isinstance(outcome, NoAnswer) else outcome


def assert_exact(old, new, rows):
    found = rulec.diff(old, new)
    for change in found.changes:
        sides = answer(old, change.witness), answer(new, change.witness)
        assert sides == (reported(change.old), reported(change.new))
        assert sides[0] != sides[1]
    types = {axis.name: axis.type for axis in found.axes}
    for row in rows:
        sides = answer(old, row), answer(new, row)
        if not all(oracle.in_type(types[n], oracle.snapped(types[n], v)) for n, v in row.items()):
            assert sides[0] == sides[1] or any(change.note for change in found.changes)
            continue
        holding = [each for each in found.changes if each.cells and in_change(found, each, row)]
        expected = [sides] if sides[0] != sides[1] else []
        assert [(reported(each.old), reported(each.new)) for each in holding] == expected, row


def edited(text, rng, inputs):
    """The text with a few lines dropped, swapped or rewritten."""
    lines = text.splitlines()
    for _ in range(rng.randint(1, 2)):
        at = rng.choice([at for at, line in enumerate(lines) if "->" in line])
        before = lines[at]
        lines[at] = rng.choice(
            [
                re.sub(r"-> \d", f"-> {rng.randint(1, 3)}", before),
                re.sub(r"(when|if) .* ->", rf"\1 {random_condition(rng, inputs)} ->", before),
            ]
        )
        kind = re.match(r" *(when|elif) ", before)
        if kind and "->" in lines[at - 1] and lines[at - 1].startswith(kind[0]):
            lines[at - 1 : at + 1] = rng.choice([[before, lines[at - 1]], [lines[at - 1]]])
    return "\n".join(lines)


@pytest.fixture(params=[12, 1], ids=["short blocks", "every block long"])
def long_from(request, monkeypatch):
    monkeypatch.setattr(sides, "LONG", request.param)


@pytest.mark.parametrize("seed", range(40))
def test_unrelated_specs(seed, long_from):
    inputs = random_inputs(random.Random(seed), 2)
    old, new = (
        rulec.parse(random_text(seed + offset, inputs=inputs, sound=seed % 2))
        for offset in (0, 10**6)
    )
    assert_exact(old, new, oracle.all_rows(old, new))


@pytest.mark.parametrize("seed", range(40))
def test_small_edits(seed, long_from):
    rng = random.Random(seed)
    inputs = random_inputs(rng, 2)
    text = random_text(seed, inputs=inputs, sound=seed % 3 == 0, depth=2, widest=(4, 18)[seed % 2])
    old, new = rulec.parse(text), rulec.parse(edited(text, rng, inputs))
    assert_exact(old, new, oracle.all_rows(old, new))


@pytest.mark.parametrize("seed", range(150))
def test_unlike_types(seed):
    rng = random.Random(seed)
    labels = ["{a, b, c, d}", "{d, c, b, a, e}", "ordered {c, a, d, b}", "ordered {a, b, c, d}"]
    family = [*TYPES[:10], "decimal(2)"] if seed % 3 else [*labels, "category"]
    old, new = (
        rulec.parse(
            random_text(
                seed + offset * (seed % 2),
                inputs={"x": rng.choice(family) + rng.choice(["", " or missing"]), "y": "boolean"},
                sound=True,
                depth=2,
            )
        )
        for offset in (0, 10**6)
    )
    assert_exact(old, new, raw_rows(old, new))
