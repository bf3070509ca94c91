"""`check` on specs with steps, from text to verdict."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import rulec
from benchmarks.harness import Row, best_time
from benchmarks.policies import chain, forest, scorecard
from benchmarks.z3_policy import z3_findings

CASES = Path(__file__).resolve().parents[2] / "shared" / "cases" / "steps"


def checked(text: str, errors: int = 0, repeats: int = 3) -> float:
    def job() -> None:
        report = rulec.check(rulec.parse(text))
        assert not report.undecided and len(report.findings) == errors, report

    return best_time(job, repeats)


def against_z3(paths: list[Path], patience: float) -> Row:
    ours = theirs = 0.0
    undecided = 0
    for text in map(Path.read_text, paths):
        expected = {(each.kind, each.line) for each in rulec.check(rulec.parse(text)).findings}
        found: set[tuple[str, int]] = set()
        ours += checked(text, len(expected))
        theirs += best_time(lambda: found.update(z3_findings(rulec.parse(text), patience)), 3, 1)  # noqa: B023
        gave_up = {line for kind, line in found if kind == "undecided"}
        assert all(each in found or each[1] in gave_up for each in expected)
        undecided += len(gave_up)
    note = f"Z3 gave up on {undecided} questions, after {patience:g} s each" * bool(undecided)
    work = f"`check` of {len(paths)} policies, in total"
    return Row(work, ours, "Z3 on one formula", theirs, at_least=5, note=note)


def run(quick: bool) -> Iterator[Row]:
    if paths := sorted(CASES.glob("*.rules")):
        yield against_z3(paths, 1 if quick else 5)
    work = "a scorecard of 50 inputs × 8 bands, with 50 `monotone` claims"
    yield Row(work, checked(scorecard(50)), "a second", 1, at_most=1)
    yield Row(
        "the same, 10 of them false", checked(scorecard(50, slips=10), 10), "a second", 1, at_most=1
    )
    families = [
        ("a scorecard of {:,} inputs", scorecard, 20 if quick else 50),
        ("a chain of {:,} stages", chain, 20 if quick else 100),
        ("a sum of {:,} trees of depth 6", lambda trees: forest(trees, 6), 10 if quick else 100),
    ]
    for work, make, size in families:
        small, large = checked(make(size)), checked(make(10 * size), repeats=2)
        yield Row(work.format(10 * size), large, f"{size:,}", small, at_most=15)
