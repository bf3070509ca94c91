"""First-match lists whose rules overlap freely, of the kinds that people mine or pile up."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence

Test = tuple[int, str, float]  # an input, an operator and a cut
Rule = list[Test]


def mined(rng: random.Random) -> Rule:
    """A short path from a boosted tree on 30 standardised inputs."""
    inputs = rng.sample(range(30), rng.choice([3, 4, 5]))
    return [(each, rng.choice(["<=", ">"]), round(rng.normalvariate(), 2)) for each in inputs]


def alerts(rng: random.Random) -> Rule:
    """A fraud rule on 40 percentiles: every test is of a tail, most often the upper one."""
    return [
        (each, "<=", rng.randrange(1, 41))
        if rng.random() < 0.3
        else (each, ">", rng.randrange(60, 100))
        for each in rng.sample(range(40), rng.choice([2, 3, 4]))
    ]


def flags(rng: random.Random) -> Rule:
    """A combination of some of 60 findings, each present or absent."""
    return [
        (each, rng.choice(["<=", ">"]), 0) for each in rng.sample(range(60), rng.randrange(3, 7))
    ]


KINDS: list[Callable[[random.Random], Rule]] = [mined, alerts, flags]


def list_text(rules: Sequence[tuple[Rule, int]]) -> str:
    """Each rule with its outcome, and then `else -> 0`."""
    conditions = (
        " and ".join(f"x{at} {sign} {cut}" for at, sign, cut in rule) for rule, _ in rules
    )
    lines = [f"elif {each} -> {rule[1]}\n" for each, rule in zip(conditions, rules, strict=True)]
    return "".join(lines).removeprefix("el") + "else -> 0\n"
