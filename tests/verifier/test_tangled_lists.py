"""First-match lists whose rules overlap freely, against Z3 and the scorer."""

import pickle
import random
import signal
import subprocess
import sys
from dataclasses import replace
from itertools import combinations

import pytest

import rulec
from benchmarks.lists import KINDS, alerts, flags, list_text
from benchmarks.time_hard_lists import smt_text, z3_dead
from rulec.geometry import solver
from rulec.geometry.lowering import lower
from rulec.geometry.regions import outside


def rules_of(kind, size, outcomes=3):
    rng = random.Random(size)
    return [(kind(rng), rng.randint(1, outcomes)) for _ in range(size)]


def spec_of(rules):
    return rulec.parse(list_text(rules))


def dead_in_z3(rules):
    return z3_dead(smt_text([rules], lambda terms: terms[0]))


def answer(spec, witness):
    return rulec.explain(spec, witness).outcome


def pigeons(holes):
    """A list that is complete because some two of the pigeons share a hole: hard for any solver."""
    birds = range(holes + 1)
    types = [f"input p{bird}: integer in [1, {holes}]" for bird in birds]
    shared = [
        f"elif p{one} = {hole} and p{other} = {hole} -> {hole}"
        for one, other in combinations(birds, 2)
        for hole in range(1, holes + 1)
    ]
    return "\n".join([*types, "\n".join(shared).removeprefix("el")])


@pytest.mark.parametrize("kind", KINDS)
def test_dead_rules_are_those_that_z3_finds_and_their_covers_have_none_to_spare(kind):
    rules = rules_of(kind, {alerts: 400, flags: 900}.get(kind, 1_500))
    findings = rulec.check(spec_of(rules)).findings
    assert [each.line for each in findings] == dead_in_z3(rules) != []
    small = [each for each in findings[-30:-1] if len(each.involved) < 12][-3:]
    assert small
    for finding in small:
        cover, own = [rules[line - 1] for line in finding.involved], rules[finding.line - 1]
        assert len(cover) + 1 in dead_in_z3([*cover, own])
        for fewer in combinations(cover, len(cover) - 1):
            assert len(cover) not in dead_in_z3([*fewer, own])


def test_the_gap_has_a_round_witness_that_the_scorer_refuses():
    spec = rulec.parse(list_text(rules_of(flags, 300)).removesuffix("else -> 0\n"))
    (gap,) = [each for each in rulec.check(spec).findings if each.kind == "gap"]
    assert set(gap.witness.values()) <= {0, 1}
    with pytest.raises(rulec.NoAnswerError):
        answer(spec, gap.witness)


def test_findings_and_changes_do_not_depend_on_the_solver(monkeypatch):
    rules = rules_of(flags, 600)
    edited = [*rules[:50], (rules[50][0], 4), *rules[51:]]

    def results():
        findings = rulec.check(spec_of(rules)).findings[::25]
        changes = rulec.diff(spec_of(rules), spec_of(edited[::-1])).changes
        return (
            findings,
            [(each.old, each.new, each.old_lines) for each in changes],
            changes[0].witness,
        )

    expected = results()
    repr(expected)
    monkeypatch.setattr(solver, "BACKEND", "glucose4")
    assert results() == expected


def test_the_solver_counts_the_same_work_on_every_machine():
    """If this fails, the library's MiniSat has changed, and with it what `--max-steps` allows."""
    program = lower(rulec.parse(pigeons(6)))
    search = program.search()
    assert not search.solver(outside(program.conditions)).allows()
    assert search.steps == 16_061


def test_the_work_limit_stops_the_solver():
    assert rulec.check(rulec.parse(pigeons(12)), max_steps=300_000).undecided


def test_ctrl_c_stops_the_solver_which_a_plain_tree_never_loads():
    program = f"""if True:
        import sys, rulec
        rulec.check(rulec.load("examples/loans.rules"))
        assert "pysat" not in sys.modules
        from rulec.geometry.solver import Solver
        def announce(self, literals=(), allows=Solver.allows):
            if len(calls := vars(self).setdefault("calls", [])) == 300:
                print(flush=True)
            calls.append(None)
            return allows(self, literals)
        Solver.allows = announce
        rulec.check(rulec.parse({pigeons(13)!r}), max_steps=10**12)
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], text=True, **pipes) as child:
        try:
            child.stdout.readline()
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")
        finally:
            child.kill()


def test_a_finding_that_is_worked_out_late_is_an_ordinary_one():
    first, second, *_ = rulec.check(spec_of(rules_of(alerts, 400))).findings
    assert pickle.loads(pickle.dumps(first)) == first
    assert replace(second, notes=()).line == second.line


def test_a_deny_list_is_the_same_in_any_order_and_exports():
    rules = rules_of(alerts, 500, outcomes=1)
    assert rulec.diff(spec_of(rules), spec_of(rules[::-1])).same
    assert rulec.export(spec_of(rules), "sql").count("WHEN") < 600


@pytest.mark.parametrize("is_edit", [True, False])
def test_each_change_has_a_witness_that_the_scorer_confirms(is_edit):
    rules = rules_of(flags, 150)
    others = [*rules[:9], (rules[9][0][1:], 1), *rules[10:]] if is_edit else rules[::-1]
    old, new = spec_of(rules), spec_of(others)
    found = rulec.diff(old, new)
    assert found.changes
    assert max(map(len, str(found).splitlines())) < 1_000
    for change in found.changes[:6]:
        assert (answer(old, change.witness), answer(new, change.witness)) == (
            change.old,
            change.new,
        )


def test_simplify_leaves_no_needless_rule_in_a_deny_list():
    rules = rules_of(alerts, 200, outcomes=1)
    rules += [(rule[:2], 1) for rule, _ in rules[:20]]
    short = rulec.simplify(spec_of(rules))
    assert len(short.leaves) <= 201
    backwards = [short.nodes[0], *short.nodes[-2:0:-1], short.nodes[-1]]
    assert rulec.check(replace(short, nodes=tuple(backwards))).ok
