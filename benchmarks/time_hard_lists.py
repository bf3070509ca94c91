"""`check` and `diff` on lists whose rules overlap freely, from text to verdict, against Z3.

Z3 reads SMT-LIB text, as rulec reads its own, keeps one solver for a list, and must agree.
"""

from __future__ import annotations

import random
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Sized
from typing import TypeVar
from unittest.mock import patch

import z3

import rulec
from benchmarks.harness import Row
from benchmarks.lists import KINDS, Rule, list_text
from benchmarks.tables import partition, table_text, tree_text
from rulec.geometry import search, tangles
from rulec.verifier.diff.lists import MOST_PAIRS

Rules = Sequence[tuple[Rule, int]]
Answer = TypeVar("Answer")
Z3_PATIENCE = 10


def smt_text(lists: Sequence[Rules], assertions: Callable[[list[list[str]]], list[str]]) -> str:
    def test(at: int, sign: str, cut: float) -> str:
        return f"({sign} x{at} {f'(- {-cut})' if cut < 0 else abs(cut)})"

    inputs = sorted({at for rules in lists for rule, _ in rules for at, _, _ in rule})
    terms = [[f"(and {' '.join(test(*t) for t in rule)})" for rule, _ in rules] for rules in lists]
    lines = [f"(declare-const x{at} Real)" for at in inputs]
    return "\n".join(lines + [f"(assert {each})" for each in assertions(terms)])


def z3_dead(text: str) -> list[int] | None:
    """The lines that take nothing, or None if Z3 took too long."""
    start, solver, dead = time.process_time(), z3.SimpleSolver(), []
    rules = z3.parse_smt2_string(text)
    for line, rule in enumerate(rules, 1):
        if time.process_time() - start > Z3_PATIENCE:
            return None
        if solver.check(*rule.children()) == z3.sat:
            solver.add(z3.Not(rule))
            continue
        dead.append(line)
        if len(dead) % 16 == 0 and solver.check() == z3.unsat:  # as rulec stops, once all is taken
            return dead + list(range(line + 1, len(rules) + 2))
    return dead + [len(rules) + 1] * (solver.check() == z3.unsat)


def z3_changes(text: str) -> set[tuple[int, int]] | None:
    """Each change of outcome, with the pairs of rules that make it while they are few."""
    start, solver = time.process_time(), z3.SimpleSolver()
    solver.set(timeout=1000 * Z3_PATIENCE)
    old, old_rule, new, new_rule = (each.arg(0) for each in z3.parse_smt2_string(text))
    solver.add(old != new)
    pairs: Counter[tuple[int, int]] = Counter()
    while (answer := solver.check()) == z3.sat and time.process_time() - start < Z3_PATIENCE:
        model = solver.model()
        pairs[change := (model.eval(old, True).as_long(), model.eval(new, True).as_long())] += 1
        terms = (old, new) if pairs[change] > MOST_PAIRS else (old_rule, new_rule)
        solver.add(z3.Or([term != model.eval(term, True) for term in terms]))
    return set(pairs) if answer == z3.unsat else None


def timed(job: Callable[[], Answer]) -> tuple[float, Answer]:
    """The least CPU time of up to three runs, and the answer."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 0.4:
        start = time.process_time()
        answer = job()
        times.append(time.process_time() - start)
    return min(times), answer


def race(
    work: str, counted: str, ours: Callable[[], Sized], theirs: Callable[[], Sized | None]
) -> Row:
    (our_time, answer), (their_time, expected) = timed(ours), timed(theirs)
    if expected not in (answer, None):
        raise RuntimeError(f"Z3 disagrees on {work}")
    note = f"{len(answer):,} {counted}"
    note += "; Z3 was stopped without an answer" * (expected is None)
    return Row(work, our_time, "Z3", their_time, at_least=2, note=note)


def race_check(work: str, rules: Rules) -> Row:
    text, smt = list_text(rules), smt_text([rules], lambda terms: terms[0])

    def dead() -> list[int]:
        report = rulec.check(rulec.parse(text))
        if report.undecided:
            raise RuntimeError(f"{work}: {report.summary}")
        return [each.line for each in report.findings]

    return race(f"`check`, {work}", "dead", dead, lambda: z3_dead(smt))


def race_diff(work: str, old: Rules, new: Rules) -> Row:
    def chains(terms: list[list[str]]) -> list[str]:
        """For each list, its outcome and the number of the rule that gives it."""
        return [
            f"(>= {''.join(map('(ite {} {} '.format, each, values))}0{')' * len(each)} 0)"
            for each, rules in zip(terms, (old, new), strict=True)
            for values in ([outcome for _, outcome in rules], range(1, len(rules) + 1))
        ]

    def changes() -> set[tuple[object, object]]:
        return {(each.old, each.new) for each in rulec.diff(*map(rulec.parse, texts)).changes}

    texts, smt = (list_text(old), list_text(new)), smt_text([old, new], chains)
    return race(f"`diff`, {work}", "changes of outcome", changes, lambda: z3_changes(smt))


def tilings(size: int) -> Iterator[Row]:
    """Where the box search is at its best, having a solver must cost nothing."""
    table = table_text(partition(size, 7))
    ordered = table.replace("when", "elif").replace("elif", "if", 1).rstrip() + "\nelse -> 0"
    for work, text in ("table", table), ("first-match table", ordered), ("tree", tree_text(size)):

        def job(text: str = text) -> object:
            return rulec.check(rulec.parse(text))

        with patch.object(search, "PATIENCE", 10**12), patch.object(tangles, "SHORTEST", 10**12):
            alone, _ = timed(job)
        work = f"`check`, tiling {work} of {size:,}"
        yield Row(work, timed(job)[0], "the box search alone", alone, at_most=1.1)


def run(quick: bool, seed: int = 0, sizes: Sequence[int] = (300, 1_500, 5_000)) -> Iterator[Row]:
    rng = random.Random(seed)
    rulec.check(rulec.parse(list_text([(KINDS[0](rng), 1) for _ in range(60)])))  # loads libraries
    yield from tilings(1_000 if quick else 5_000)
    for kind in KINDS:
        for size in sizes[:1] if quick else sizes:
            work = f"{size:,} {kind.__name__}"
            mixed = [(kind(rng), rng.randrange(1, 4)) for _ in range(size)]
            yield race_check(work, mixed)
            if size == sizes[-1] and kind is not KINDS[1]:  # Z3 would run out of time on each
                continue
            for outcomes, rules in ("one outcome", [(r, 1) for r, _ in mixed]), ("three", mixed):
                edited = list(rules)
                at = rng.randrange(min(size, 200))  # later rules are mostly dead
                edited[at] = kind(rng), rules[at][1]
                yield race_diff(f"{work}, {outcomes}, shuffled", rules, rng.sample(rules, size))
                yield race_diff(f"{work}, {outcomes}, a rule edited", rules, edited)
