"""`check`, `extremes` and `diff` say of random specs with steps what scoring every row shows."""

import random
import re
from collections import defaultdict
from itertools import combinations

import pytest

import rulec
from rulec.spec.model import Monotone, Require
from rulec.spec.steps import Terms, Tree
from rulec.verifier.steps.answers import is_sound
from tests.steps import oracle
from tests.steps.random_policies import random_policy

FAULTS = {"gap", "overlap", "undefined", "range"}
SEEDS = 4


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
        pairs = (pair for line in lines.values() for pair in combinations(line, 2))
        moves = (abs(a - b) > claim.within if claim.within else a != b for a, b in pairs)
        return "independent" if any(moves) else None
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


def compare_findings(text):
    spec = rulec.parse(text)
    report = rulec.check(spec)
    assert not report.undecided, text
    answered, faults, reached = enumerate_rows(spec)
    claim_lines = {claim.span.line: claim for claim in spec.claims}
    found = [it for it in report.findings if it.kind in FAULTS and it.line not in claim_lines]
    assert {step_at(spec, it.line).name for it in found} == {name for _, name in faults}, text
    # A row in two branches, and in a gap beneath one of them, happens to get a single answer.
    assert is_sound(spec) == (not faults), text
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
        is_excused = expected == "vacuous" and faults and not kinds
        assert is_excused or kinds == [expected] * bool(expected), text
        assert (claim in report.proved) == (expected is None), text
    str(report), report.as_json()


@pytest.mark.parametrize("sound", [False, True])
def test_findings_and_claims(shortcuts, sound):
    for seed in range(SEEDS):
        compare_findings(random_policy(f"{shortcuts} {sound} {seed}", sound, claims=3))


def compare_extremes(text, where):
    spec = rulec.parse(text)
    answered, _, _ = enumerate_rows(spec)
    for step in spec.steps:
        if step.is_list:
            continue
        labels = step.variables[0].type.labels
        values = [it[step.name] for it in answered if not where or it["a"] * 2 != 4]
        values = sorted(set(values) - {None}, key=labels.index if labels else None)
        if not values:
            with pytest.raises(rulec.NoAnswerError):
                rulec.extremes(spec, step.name, where)
            continue
        found = rulec.extremes(spec, step.name, where)
        for end, expected in (found.least, values[0]), (found.greatest, values[-1]):
            assert end.decided and end.attained, text
            assert end.value == (expected if labels else float(expected)), text
            assert oracle.score(spec, whole(spec, end.witness))[step.name] == expected, text


def whole(spec, witness):
    return {each.name: oracle.all_values(each.type)[0] for each in spec.inputs} | witness


def test_extremes(shortcuts):
    for seed in range(SEEDS - 2):
        compare_extremes(random_policy(f"{shortcuts} {seed}"), "a * 2 != 4" if seed % 2 else None)


def edited(text, seed):
    """A few numbers or comparisons changed in the steps, if that still parses."""
    rng = random.Random(seed)
    start = re.search("^(let|output|assume)", text, re.MULTILINE).start()
    places = list(re.compile(r"(?<= )(\d+(?![.\d\]])|<=|>=|\+)").finditer(text, start))
    new = text
    for place in sorted(rng.sample(places, min(len(places), 2)), key=lambda it: -it.start()):
        other = {"<=": "<", ">=": ">", "+": "-"}.get(place[0]) or str(rng.randint(0, 4))
        new = new[: place.start()] + other + new[place.end() :]
    try:
        return rulec.parse(new)
    except rulec.SpecError:
        return rulec.parse(text)


def outputs(spec, row):
    try:
        values = oracle.score(spec, whole(spec, row))
    except oracle.NoAnswer:
        return None
    return {each.name: values[each.name] for each in spec.outputs}


def compare_diff(text, seed):
    old, new = rulec.parse(text), edited(text, seed)
    found, both = rulec.diff(old, new), f"{old}\n{new}"
    pairs = [(outputs(old, row), outputs(new, row)) for row in oracle.all_rows(old)]
    assert found.same == all(before == after for before, after in pairs), both
    for change in found.changes:
        assert outputs(old, change.witness) != outputs(new, change.witness), both
        is_shared = change.step in old.step_of and None not in (
            outputs(it, change.witness) for it in (old, new)
        )
        assert not is_shared or old.step_of[change.step] != new.step_of[change.step], both
    for name in (each.name for each in old.outputs if each.type.is_number):
        values = [(a[name], b[name]) for a, b in pairs if a and b]
        moves = [0, *(float(b - a) for a, b in values if a is not None and b is not None)]
        rise, fall = found.moves.get(name, (None, None))
        assert (rise.value if rise else 0, fall.value if fall else 0) == (max(moves), min(moves)), (
            both
        )
    str(found), found.as_json()


@pytest.mark.parametrize("sound", [False, True])
def test_diff(shortcuts, sound):
    for seed in range(SEEDS - 2):
        compare_diff(random_policy(f"{shortcuts} {seed}", sound), seed)


CURVES = [
    "exp({})",
    "logistic({})",
    "({}) ^ 2",
    "({}) ^ 5",
    "({}) ^ -1",
    "({}) ^ 0.5",
    "1.1 ^ ({})",
]
CURVES += [
    "a ^ b",
    "exp({}) - exp(b)",
    "b * logistic({})",
    "(a + 1) ^ (p * b)",
    "a * b * p / (1 - (1 + p) ^ -5)",
]


def curved_policy(seed):
    rng = random.Random(seed)
    inner = rng.choice(["a", "b", "a - b", "p * b", "a / 3 + p", "p - 0.2"])
    type = rng.choice(["", ": decimal(1) rounded", ": real in [0, 3]", ": float32"])
    cut, sign = rng.choice(["0", "0.5", "1", "1.21", "2", "4"]), rng.choice(["<", "<=", "="])
    way = rng.choice(["increasing", "decreasing"])
    return f"""\
input a: integer in [0, 4]
input b: integer in [-2, 2]
input p: decimal(1) in [0, 0.3]
let s1{type} = {rng.choice(CURVES).format(inner)}
output s2 =
    if s1 {sign} {cut} -> s1
    elif s1 > a -> 7
    else -> a
require s2 <= {cut} + a
monotone {rng.choice(["s1", "s2"])} {way} in {rng.choice("abp")}
independent s1 of {rng.choice("abp")} within {rng.choice(["0", "0.1", "0.3", "2"])}
"""


@pytest.mark.parametrize("inner", ["a", "a - b", "a + p + 0.5"])
def test_ln(shortcuts, inner):
    text = curved_policy(inner).splitlines()
    text[3] = f"let s1 = ln({inner})"
    compare_findings("\n".join(text))


def test_exp_logistic_and_powers(shortcuts):
    for seed in range(SEEDS - 2):
        compare_findings(curved_policy(f"{shortcuts} {seed}"))


def compare_on_samples(seed):
    """Endless types cannot be enumerated, but what is proved must hold on a sample."""
    text, rng = random_policy(seed, claims=3), random.Random(seed)
    endless = text.replace("{red, green, blue}", "category")
    endless = endless.replace("decimal(1) in [0,", f"{rng.choice(['real', 'float32'])} in [0,")
    endless = endless.replace("integer in [-2, 3]", rng.choice(["real", "integer"]))
    spec, report = rulec.parse(text), rulec.check(rulec.parse(endless), max_steps=3_000_000)
    answered, faults, reached = enumerate_rows(spec)
    dead = {it.line for it in report.findings if it.kind in ("empty", "unreachable")}
    assert dead.isdisjoint(
        spec.step_of[name].trees[at][node].span.line for name, at, node in reached
    )
    if not report.undecided:
        assert {name for _, name in faults} <= {
            step_at(spec, it.line).name for it in report.findings if it.kind in FAULTS
        }, endless
    assert all(verdict(spec, it, answered) in (None, "vacuous") for it in report.proved), endless


def test_reals_and_open_categories(shortcuts):
    for seed in range(SEEDS - 2):
        compare_on_samples(f"{shortcuts} {seed}")
