"""Specs with steps, of any size."""

from __future__ import annotations

import random
from itertools import pairwise


def scorecard(inputs: int, bands: int = 8, slips: int = 0) -> str:
    """Points, grades and a claim for each input. The first `slips` tables swap two bands."""
    rng, lines, best = random.Random(inputs), [], 0
    lines += [f"input x{at}: integer in [0, 1000]" for at in range(inputs)]
    for at in range(inputs):
        cuts, points = (sorted(rng.sample(range(1, top), bands)) for top in (1000, 40))
        best += points[-1]
        if at < slips:
            points[3], points[4] = points[4], points[3]
        lines += [f"let points{at} =", *table(f"x{at}", cuts[1:], points)]
    lines.append("output score = " + " + ".join(f"points{at}" for at in range(inputs)))
    lines.append("output grade: ordered {E, D, C, B, A} =")
    lines += table("score", [best * share // 100 for share in (35, 55, 70, 90)], "EDCBA")
    lines += [f"monotone grade increasing in x{at}" for at in range(inputs)]
    return "\n".join(lines) + "\n"


def chain(stages: int) -> str:
    """Each stage adjusts a running amount, caps it, and reads a band off it for the next."""
    lines = [f"input x{at}: integer in [0, 100]" for at in range(stages)]
    lines += ["let amount0 = 50", "let band0 = 0"]
    for at in range(1, stages + 1):
        amount = f"min(max(amount{at - 1} + x{at - 1} - 50 + band{at - 1}, 0), 100)"
        lines += [f"let amount{at}: integer in [0, 100] = {amount}", f"let band{at} ="]
        lines += table(f"amount{at}", [20, 50, 80], [-2, 0, 1, 3])
    lines += [f"output total = amount{stages} + band{stages}", "monotone total increasing in x0"]
    return "\n".join([*lines, "require total <= 103"]) + "\n"


def forest(trees: int, depth: int, inputs: int = 20) -> str:
    """A boosted model as it is imported, with bands on its probability."""
    rng = random.Random(trees)
    lines = [f"input x{at}: real" for at in range(inputs)] + ["let margin = sum of"]

    def grow(level: int, free: list[int]) -> None:
        at, cut = rng.choice(free), round(rng.gauss(0, 1), 3)
        for guard, lean in (f"if x{at} <= {cut}", -1), ("else", 1):
            if level < depth:
                lines.append(f"{'    ' * level}{guard}:")
                grow(level + 1, [each for each in free if each != at])
            else:
                value = rng.gauss(3 * lean / trees, trees**-0.5)
                lines.append(f"{'    ' * level}{guard} -> {value:.6f}")

    for _ in range(trees):
        grow(1, list(range(inputs)))
    lines += ["output risk: real in [0, 1] = logistic(margin)", "output band ="]
    return "\n".join(lines + table("risk", [0.1, 0.5, 0.9], "ABCD")) + "\n"


def table(name: str, cuts: list[int] | list[float], outcomes: list[int] | str) -> list[str]:
    between = (f"{low} <= {name} < {high}" for low, high in pairwise(cuts))
    tests = [f"{name} < {cuts[0]}", *between, f"{name} >= {cuts[-1]}"]
    return [f"    when {test} -> {it}" for test, it in zip(tests, outcomes, strict=True)]
