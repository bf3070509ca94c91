"""What `check` says of random specs with steps is what scoring every row shows."""

import os
from collections import defaultdict
from itertools import combinations

import pytest

import rulec
from rulec.spec.model import Monotone, Require
from rulec.spec.steps import Terms, Tree
from tests.steps import oracle
from tests.steps.random_policies import random_policy

FAULTS = {"gap", "overlap", "undefined", "range"}
SEEDS = int(os.environ.get("RULEC_SEEDS", "6"))


def enumerate_rows(spec):
    """The values of the rows that get an answer, the faults of the rest, and the leaves taken."""
    answered, faults, reached = [], set(), set()
    for row in oracle.all_rows(spec):
        try:
            answered.append(oracle.score(spec, row, reached))
        except oracle.NoAnswer as stop:
            faults |= {(stop.kind, stop.name)} if stop.kind in FAULTS else set()
    return answered, faults, reached


def step_at(spec, line):
    return [step for step in spec.steps if step.span.line <= line][-1]


def verdict(spec, claim, answered):
    """None if the claim holds; else the kind of finding."""
    types = oracle.types_of(spec)
    condition = claim.condition if isinstance(claim, Require) else claim.where
    truths = [condition is None or oracle.truth(condition, each, types) for each in answered]
    if None in truths:
        return "undefined"
    scope = [each for each, holds in zip(answered, truths, strict=True) if holds]
    if isinstance(claim, Monotone):
        scope = [each for each in scope if each[claim.input] is not None]
    if not scope:
        return "vacuous"
    if isinstance(claim, Require):
        found = {oracle.truth(claim.outputs, each, types) for each in scope}
        return "undefined" if None in found else "require" if False in found else None
    lines = defaultdict(list)
    for each in scope:
        rest = tuple(each[it.name] for it in spec.inputs if it.name != claim.input)
        lines[rest].append(each[claim.output])  # in the order of the input
    if not isinstance(claim, Monotone):
        return "independent" if any(len(set(line)) > 1 for line in lines.values()) else None
    labels, sign = types[claim.output].labels, 1 if claim.increasing else -1
    for line in lines.values():
        ranks = [sign * (labels.index(it) if labels else it) for it in line if it is not None]
        if any(after < before for before, after in combinations(ranks, 2)):
            return "monotone"
    return None


def dead_branches(spec, reached):
    """The lines of the branches with no leaf that is taken, beneath a branch that has one."""
    lines = set()
    for step in (each for each in spec.steps if isinstance(each.definition, Tree | Terms)):
        for term, nodes in enumerate(step.trees):
            live = {-1}
            for at, node in reversed(list(enumerate(nodes))):
                if (step.name, term, at) in reached or at in live:
                    live |= {at, node.parent}
            lines |= {
                it.span.line for at, it in enumerate(nodes) if at not in live and it.parent in live
            }
    return lines


def compare(text):
    spec = rulec.parse(text)
    report = rulec.check(spec)
    assert not report.undecided, text
    answered, faults, reached = enumerate_rows(spec)
    claim_lines = {claim.span.line: claim for claim in spec.claims}
    found = [it for it in report.findings if it.kind in FAULTS and it.line not in claim_lines]
    assert {step_at(spec, it.line).name for it in found} == {name for _, name in faults}, text
    # A row in two branches, and in a gap beneath one of them, happens to get a single answer.
    for finding in found if not {"gap", "overlap"} <= {it.kind for it in found} else ():
        with pytest.raises(oracle.NoAnswer) as stop:
            oracle.score(spec, finding.witness)
        assert stop.value.name == step_at(spec, finding.line).name, text
    dead = {it.line for it in report.findings if it.kind in ("empty", "unreachable")}
    if not answered and not faults:  # nothing meets `assume`
        assert dead, text
        return
    if not faults:
        assert dead == dead_branches(spec, reached), text
    else:
        assert not any(
            spec.step_of[name].trees[term][node].span.line in dead for name, term, node in reached
        ), text
    for line, claim in claim_lines.items():
        expected = verdict(spec, claim, answered)
        kinds = [it.kind for it in report.findings if it.line == line]
        assert kinds == [expected] * bool(expected and not (expected == "vacuous" and faults)), text
        assert (claim in report.proved) == (expected is None), text
    str(report), report.as_json()


@pytest.mark.parametrize("sound", [False, True])
def test_findings_and_claims(shortcuts, sound):
    for seed in range(SEEDS):
        compare(random_policy(f"{shortcuts} {sound} {seed}", sound, claims=3))
