"""Findings on random specs equal what enumerating every cell gives."""

import itertools
import random
from collections import defaultdict
from dataclasses import replace

import pytest

import rulec
from rulec.language.parser import parse_condition
from rulec.spec.conditions import Constant
from rulec.spec.model import ROOT, Keyword
from tests import oracle
from tests.random_specs import OUTCOMES, random_condition, random_inputs, random_text

# Narrow blocks compare every pair in Python; wide ones go through numpy.
SHAPES = {"deep": {"depth": 3, "widest": 3}, "wide": {"depth": 2, "widest": 30}}


def enumerate_faults(spec, rows):
    """Dead branches by line, and the rows in each gap and overlap."""
    line = {index: node.span.line for index, node in enumerate(spec.nodes)}
    taken, could, gaps, overlaps = {ROOT}, set(), defaultdict(set), defaultdict(set)
    for number, row in enumerate(rows):
        reached = oracle.reached(spec, row)
        taken.update(reached)
        for parent in (node for node in reached if node in spec.blocks):
            block, takers = spec.blocks[parent], oracle.taking(spec, parent, row)
            could.update(oracle.matching(spec, parent, row))
            if not takers:
                gaps[line[block[0]]].add(number)
            for first, second in itertools.combinations(takers, 2):
                overlaps[line[first], line[second]].add(number)
    dead = {
        line[index]: "unreachable" if index in could or node.keyword is Keyword.ELSE else "empty"
        for index, node in enumerate(spec.nodes)
        if index not in taken and node.parent in taken
    }
    return dead, gaps, overlaps


def rows_in(spec, region, rows):
    condition, types = parse_condition(region, spec), oracle.types_of(spec)
    return {number for number, row in enumerate(rows) if oracle.holds(condition, row, types)}


def assumed_rows(spec):
    return [row for row in oracle.all_rows(spec) if oracle.assumed(spec, row)]


def assert_is_an_input(spec, witness):
    row = oracle.snap_row(spec, witness)
    assert oracle.names_tested(spec) <= row.keys()
    assert all(oracle.in_type(oracle.types_of(spec)[name], value) for name, value in row.items())
    assert oracle.assumed(spec, row)
    return row


def random_spec(shape, seed):
    inputs = random_inputs(random.Random(seed), 2) if shape == "wide" else None
    return rulec.parse(random_text(seed, inputs=inputs, **SHAPES[shape]))


CASES = [*(("deep", seed) for seed in range(250)), *(("wide", seed) for seed in range(40))]


@pytest.mark.parametrize(("shape", "seed"), CASES)
def test_findings_equal_enumeration(shape, seed):
    spec = random_spec(shape, seed)
    rows, findings = assumed_rows(spec), rulec.check(spec).findings
    if not rows:
        assert [finding.kind for finding in findings] == ["empty"]
        return
    dead, gaps, overlaps = {}, defaultdict(set), {}
    for finding in findings:
        if finding.kind in ("empty", "unreachable"):
            dead[finding.line] = finding.kind
        elif finding.kind == "gap":
            found = rows_in(spec, finding.region, rows)
            assert found and not found & gaps[finding.line]
            gaps[finding.line] |= found
        elif finding.kind == "overlap":
            overlaps[tuple(finding.lines)] = rows_in(spec, finding.region, rows)
        if finding.witness is not None:
            assert rows_in(spec, finding.region, [assert_is_an_input(spec, finding.witness)])
    assert (dead, gaps, overlaps) == enumerate_faults(spec, rows)


@pytest.mark.parametrize(("shape", "seed"), CASES[::3])
def test_the_branches_named_for_an_unreachable_one_do_cover_it(shape, seed):
    spec = random_spec(shape, seed)
    rows, types = assumed_rows(spec), oracle.types_of(spec)
    at_line = {node.span.line: node.condition for node in spec.nodes}
    for finding in rulec.check(spec).findings:
        if finding.kind == "unreachable":
            earlier = [at_line[line] for line in finding.lines if line != finding.line]
            for number in rows_in(spec, finding.region, rows):
                assert any(oracle.holds(each, rows[number], types) for each in earlier)


def apply_fixes(text, findings):
    lines = text.split("\n")
    edits = [edit for finding in findings for edit in finding.fixes[0].edits]
    # Where blocks end together, the inner one's new branch must come first.
    for span, new in sorted(edits, key=lambda edit: (edit.span, edit.text), reverse=True):
        before, after = lines[span.line - 1][: span.column - 1], lines[span.end_line - 1]
        lines[span.line - 1 : span.end_line] = [before + new + after[span.end_column - 1 :]]
    return "\n".join(lines)


@pytest.mark.parametrize(("shape", "seed"), CASES[::2])
def test_pasting_each_gap_as_a_branch_closes_them_and_breaks_nothing(shape, seed):
    spec = random_spec(shape, seed)
    errors = [each for each in rulec.check(spec).findings if each.severity == "error"]
    mended = rulec.parse(apply_fixes(str(spec), [each for each in errors if each.kind == "gap"]))
    left = [each.kind for each in rulec.check(mended).findings if each.severity == "error"]
    assert sorted(left) == sorted(each.kind for each in errors if each.kind != "gap")


@pytest.mark.parametrize("seed", range(120))
def test_the_scorer_refuses_the_witness_of_a_gap_or_overlap(seed):
    spec = rulec.parse(random_text(seed, depth=1, widest=4))
    for finding in rulec.check(spec).findings:
        if finding.kind in ("gap", "overlap"):
            cause = {"gap": "no branch", "overlap": "overlap"}[finding.kind]
            with pytest.raises(rulec.NoAnswerError, match=cause):
                rulec.predict(spec, {name: [value] for name, value in finding.witness.items()})


def spec_with_claim(seed, write_claim, first_type=None):
    rng = random.Random(seed)
    inputs = random_inputs(rng, 2)
    if first_type:
        inputs["x0"] = rng.choice(first_type)
    text = random_text(seed, sound=True, inputs=inputs, depth=2)
    spec = rulec.parse(text + write_claim(rng, inputs))
    found = [each for each in rulec.check(spec).findings if each.line == spec.claims[0].span.line]
    return spec, spec.claims[0], found


def outcome(spec, row):
    return spec.leaves[oracle.leaf_of(spec, row)].values[0]


@pytest.mark.parametrize("seed", range(120))
def test_require_equals_enumeration(seed):
    spec, claim, found = spec_with_claim(
        seed,
        lambda rng, inputs: (
            f"require {random_condition(rng, inputs, 1)} -> "
            f"outcome {rng.choice(['<=', '!=', '>='])} {rng.choice(OUTCOMES)}"
        ),
    )
    types = oracle.types_of(spec) | {"outcome": spec.outputs[0].type}

    def keeps(row):
        return oracle.holds(claim.outputs, {"outcome": outcome(spec, row)}, types)

    rows = [row for row in assumed_rows(spec) if oracle.holds(claim.condition, row, types)]
    expected = ["vacuous"] if not rows else [] if all(map(keeps, rows)) else ["require"]
    assert [each.kind for each in found] == (expected if assumed_rows(spec) else [])
    if expected == ["require"]:
        witness = assert_is_an_input(spec, found[0].witness)
        assert not keeps(witness)
        assert oracle.holds(claim.condition, rows[0] | witness, types)


@pytest.mark.parametrize("seed", range(60))
def test_example_equals_enumeration(seed):
    spec, claim, found = spec_with_claim(
        seed,
        lambda rng, _: f"example x0 = {rng.choice(['1', '2'])} -> {rng.choice(OUTCOMES)}",
        first_type=["real", "integer", "decimal(1) rounded"],
    )
    rows = [row for row in assumed_rows(spec) if row["x0"] == claim.inputs[0][1]]
    right = all(outcome(spec, row) == claim.outputs[0][1] for row in rows)
    assert [each.kind for each in found] == (
        ["vacuous"] if not rows else [] if right else ["example"]
    )


@pytest.mark.parametrize("seed", range(150))
def test_monotone_equals_enumeration(seed):
    spec, claim, found = spec_with_claim(
        seed,
        lambda rng, inputs: (
            f"monotone outcome {rng.choice(['in', 'de'])}creasing in x0"
            + rng.choice(["", f" where {random_condition(rng, inputs, 1)}"])
        ),
        first_type=["real", "integer or missing", "date", "ordered {c, a, d, b}"],
    )
    types = oracle.types_of(spec)
    position = types["x0"].labels.index if types["x0"].labels else lambda value: value
    claim = replace(claim, where=claim.where or Constant(True))

    def breaks(low, high):
        if low["x1"] != high["x1"] or position(low["x0"]) >= position(high["x0"]):
            return False
        rise = outcome(spec, high) - outcome(spec, low)
        return rise < 0 if claim.increasing else rise > 0

    rows = [
        row
        for row in assumed_rows(spec)
        if row["x0"] is not None and oracle.holds(claim.where, row, types)
    ]
    broken = any(breaks(*pair) for pair in itertools.permutations(rows, 2))
    is_tested = "x0" in oracle.names_tested(replace(spec, assumptions=()))
    expected = ["vacuous"] if not (rows and is_tested) else ["monotone"] if broken else []
    assert [each.kind for each in found] == (expected if assumed_rows(spec) else [])
    if broken:
        pair = found[0].witness, found[0].other_witness
        low, high = (rows[0] | assert_is_an_input(spec, each) for each in pair)
        assert breaks(low, high)
        assert oracle.holds(claim.where, low, types) and oracle.holds(claim.where, high, types)
