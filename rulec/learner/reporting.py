"""What `learn` and `prune` show of their work."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rulec.learner.cart.loss import Measure
from rulec.learner.cart.response import Response
from rulec.learner.header import errors_in_words
from rulec.learner.pruning.path import Subtree
from rulec.learner.pruning.validation import choose
from rulec.learner.rounding import as_decimal, roundest
from rulec.spec.model import Decision, Spec
from rulec.spec.printer import show_value
from rulec.spec.steps import as_policy
from rulec.support.prose import aligned, counted

AROUND_CHOICE = 4
MOST_INPUTS = 12
MOST_LEAVES_READ, LEAVES_ON_A_PAGE = 30, 15


def smaller_trees(table: Sequence[Subtree], measure: Measure, response: Response) -> str:
    """If the tree that cross-validation chose is too large to read, what else there is."""
    chosen = next((row for row in table if row.chosen), None)
    if chosen is None or chosen.leaves <= MOST_LEAVES_READ:
        return ""
    validated = np.array([(row.cv_error, row.cv_se) for row in table]).T
    near = choose(validated, "1se")
    offers = {near: "1se"} if table[near].leaves < chosen.leaves else {}
    small = sum(row.leaves <= LEAVES_ON_A_PAGE for row in table) - 1
    if 0 < small < near:
        (alpha,) = roundest(np.array([table[small].alpha]), np.array([table[small - 1].alpha]))
        offers[small] = show_value(as_decimal(float(alpha)))
    errors = (chosen.cv_error or 0.0, *validated[0, list(offers)].tolist())
    name, own, *others = errors_in_words(measure, response, *errors)
    lines = [
        f"  --prune {option} gives {counted(table[at].leaves, 'leaf', 'leaves')}, with {error}"
        for (at, option), error in zip(offers.items(), others, strict=True)
    ]
    opening = f"{chosen.leaves:,} leaves are many to read. Their cross-validated {name} is {own};"
    return "\n".join([opening, *lines]) if lines else ""


def pruning_text(table: Sequence[Subtree], measure: str) -> str:
    """The table; if a subtree was chosen, only the smallest, the largest and those around it."""
    chosen = next((at for at, row in enumerate(table) if row.chosen), None)
    validated = table[0].cv_error is not None
    rows = [["alpha", "leaves", "total loss", "training", "cross-validated", "± s.e.", ""]]
    for at, row in enumerate(table):
        if chosen is None or abs(at - chosen) <= AROUND_CHOICE or at in (0, len(table) - 1):
            errors = [f"{it or 0:.5g}" for it in (row.training_error, row.cv_error)]
            sizes = [f"{row.alpha:.6g}", f"{row.leaves:,}", f"{row.loss:.7g}"]
            rows.append([*sizes, *errors, f"{row.cv_se or 0:.2g}", "<- chosen" * row.chosen])
        elif rows[-1][0] != "...":
            rows.append(["...", *[""] * 6])
    shown = rows if validated else [row[:4] + row[6:] for row in rows]
    return f"Subtrees, by {measure}:\n{aligned(shown, right=range(len(shown[0]) - 1))}"


def size_text(spec: Spec) -> str:
    if isinstance(spec, Decision):
        return counted(len(spec.leaves), "leaf", "leaves")
    trees = (nodes for step in as_policy(spec).steps for nodes in step.trees)
    sizes = [sum(bool(node.leaf and node.leaf.stats) for node in nodes) for nodes in trees]
    return f"{counted(sum(sizes), 'leaf', 'leaves')} in {counted(sum(map(bool, sizes)), 'term')}"


def importance_text(importances: dict[str, float]) -> str:
    used = sorted((each for each in importances.items() if each[1]), key=lambda each: -each[1])
    if not used:
        return "No split was kept, so no input has any importance."
    rows = [[name, f"{share:.1%}"] for name, share in used[:MOST_INPUTS]]
    if rest := used[MOST_INPUTS:]:
        rows.append([counted(len(rest), "other"), f"{sum(share for _, share in rest):.1%}"])
    if unused := len(importances) - len(used):
        rows.append([f"({counted(unused, 'input')} not used)", ""])
    return f"Importance, as a share of what the splits gain:\n{aligned(rows, right=[1])}"
