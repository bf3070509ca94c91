"""Blocks large enough to be cut up by numpy, against a grid of every input."""

import itertools
import random

import numpy as np
import pytest

import rulec
from rulec.language.parser import parse_condition
from tests import oracle

SIDE, INPUTS = 10, 3
TYPES = [f"input x{axis}: integer in [0, {SIDE - 1}]" for axis in range(INPUTS)]


def random_boxes(rng, count):
    """A partition into products of sets, shuffled, with a few of them changed."""
    boxes = [[list(range(SIDE))] * INPUTS]
    while len(boxes) < count:
        box, axis = rng.choice(boxes), rng.randrange(INPUTS)
        if len(box[axis]) > 1:
            values = rng.sample(box[axis], len(box[axis])) if rng.random() < 0.1 else box[axis]
            cut = rng.randrange(1, len(values))
            boxes.append([*box[:axis], values[cut:], *box[axis + 1 :]])
            box[axis] = values[:cut]
    for box in rng.sample(boxes, 6):
        box[rng.randrange(INPUTS)] = rng.sample(range(SIDE), 2)
    return rng.sample(boxes, count)


def text_of(box):
    return " and ".join(f"x{axis} in {set(values)}" for axis, values in enumerate(box))


def points(*boxes):
    return {point for box in boxes for point in itertools.product(*box)}


def points_in(spec, finding):
    condition, types = parse_condition(finding.region, spec), oracle.types_of(spec)
    return {
        point
        for point in np.ndindex(*[SIDE] * INPUTS)
        if oracle.holds(condition, dict(zip(types, point, strict=True)), types)
    }


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("keyword", ["when", "elif"])
def test_findings_equal_the_grid(keyword, seed):
    rng = random.Random(seed)
    boxes = random_boxes(rng, 450)
    rules = [[boxes.pop(), boxes.pop()] for _ in range(5 * seed)] + [[box] for box in boxes]
    rng.shuffle(rules)
    block = "\n".join(f"{keyword} {' or '.join(map(text_of, rule))} -> 1" for rule in rules)
    spec = rulec.parse("\n".join([*TYPES, block.removeprefix("el")]))
    taken = {line: points(*rule) for line, rule in enumerate(rules, INPUTS + 1)}
    left, expected = points([range(SIDE)] * INPUTS), set()
    for line, own in taken.items():
        if keyword == "when":
            earlier = range(INPUTS + 1, line)
            expected |= {("overlap", line, each) for each in earlier if own & taken[each]}
        elif not own & left:
            expected.add(("unreachable", line, None))
        left -= own

    findings = rulec.check(spec).findings
    assert set().union(*(points_in(spec, each) for each in findings if each.kind == "gap")) == left
    assert expected == {
        (each.kind, each.line, each.lines[0] if each.kind == "overlap" else None)
        for each in findings
        if each.kind != "gap"
    }


@pytest.mark.parametrize("seed", range(150))
def test_dead_branches_and_monotone_on_a_first_match_list_equal_the_grid(seed):
    rng = random.Random(seed)
    grid = np.indices([SIDE] * INPUTS)
    outcome, lines = np.full(grid.shape[1:], -1), []
    usual = rng.choice(["<=", ">="])
    for number in range(rng.choice([4, 20, 60])):
        tests = [
            (axis, usual if rng.random() < 0.9 else rng.choice(["<=", ">="]), rng.randrange(SIDE))
            for axis in rng.choices(range(INPUTS), k=3)
        ]
        holds = np.all([oracle.OPERATORS[sign](grid[axis], at) for axis, sign, at in tests], axis=0)
        outcome[holds & (outcome < 0)] = number
        condition = " and ".join(f"x{axis} {sign} {at}" for axis, sign, at in tests)
        lines.append(f"{'elif' if number else 'if'} {condition} -> {number}")
    outcome[outcome < 0] = 99
    claims = [f"monotone outcome {way}creasing in x0" for way in ("in", "de")]
    spec = rulec.parse("\n".join([*TYPES, *lines, "else -> 99", *claims]))
    rises = np.diff(outcome, axis=0)
    report = rulec.check(spec)
    assert [claim in report.proved for claim in spec.claims] == [rises.min() >= 0, rises.max() <= 0]
    dead = {each.line for each in report.findings if each.kind in ("empty", "unreachable")}
    assert dead == {
        leaf.span.line for leaf in spec.leaves.values() if leaf.values[0] not in outcome
    }
