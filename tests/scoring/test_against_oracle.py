"""The scorer against a brute-force reading, at every cut and both its neighbours."""

import itertools
import os
import random
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pytest

import rulec
from rulec.geometry.diagram import Diagram
from rulec.geometry.lowering import lower
from rulec.scoring.rows.routing import members
from rulec.scoring.scorer import Scorer, scorer_of
from rulec.spec.types import Kind
from tests import oracle
from tests.random_specs import TYPES, random_comparison, random_text


def numbers(type, named, dtype):
    if dtype is np.int64:
        near = {int(value) + step for value in [*named, 0] for step in (-1, 0, 1)}
        return [*near, -(2**63), 2**63 - 1] if not type.rounding else [*near]
    half = Decimal(5).scaleb(-type.places - 1)
    cuts = [dtype(value + step * half) for value in [*named, 0] for step in (-2, -1, 0, 1, 2)]
    if type.kind is Kind.FLOAT32:
        singles = np.float32(cuts)
        cuts += list((singles + np.nextafter(singles, np.float32(9)).astype(float)) / 2)
        cuts = list(map(dtype, cuts))
    noise_is_forgiven = type.kind in (Kind.INTEGER, Kind.DECIMAL) and not type.rounding
    ways = [] if noise_is_forgiven else [dtype(-np.inf), dtype(np.inf)]
    ends = [] if type.rounding else [dtype(np.inf), dtype(-np.inf)]
    neighbours = [np.nextafter(cut, way) for cut in cuts for way in ways]
    return [*cuts, *neighbours, *ends, dtype(np.nan), -dtype(np.nan), dtype(-0.0)]


def sample(spec, dtype, seed, count=150):
    rng, columns = random.Random(seed), {}
    for each in spec.inputs:
        named = sorted(oracle.named_values([spec], each.name))
        valid = oracle.probes(each.type, named)
        if each.type.is_number:
            values = numbers(each.type, named, dtype)
            columns[each.name] = np.array(rng.choices(values, k=count), dtype)
        else:
            values = [*valid * 4, None, *["zebra"] * each.type.is_label]
            columns[each.name] = rng.choices(values, k=count)
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return columns, rows


def compare(seed):
    spec = rulec.parse(random_text(seed, sound=seed % 2 == 0, widest=20 if seed % 5 == 0 else 3))
    scorer, nodes = scorer_of(spec), [*spec.leaves, None]
    for dtype in np.float64, np.float32, np.int64:
        columns, rows = sample(spec, dtype, seed)
        expected = [oracle.leaf_of(spec, row) for row in rows]
        forms = [columns]
        if all(each.type.is_number for each in spec.inputs):
            forms.append(np.column_stack(list(columns.values())))
        uncompiled = Scorer(spec).place(scorer.read(columns), once=True)
        for placed in uncompiled, *(scorer.place(scorer.read(form)) for form in forms):
            assert [nodes[max(leaf, -1)] for leaf in placed.leaves] == expected
        assert all(placed.reasons(placed.refused))


@pytest.mark.parametrize("seed", range(120))
def test_every_row_gets_the_oracles_leaf(seed):
    compare(seed)


def test_the_kernel_gives_the_same_uncompiled(examples):
    code = f"from {__name__} import compare\nfor seed in range(1, 9): compare(seed)"
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    subprocess.run([sys.executable, "-c", code], env=environment, cwd=examples.parent, check=True)


@pytest.mark.parametrize("seed", range(30))
def test_members_are_the_rows_that_reach_each_leaf(seed):
    spec = rulec.parse(random_text(seed, widest=20 if seed % 3 == 0 else 3, depth=2))
    rows = oracle.all_rows(spec)[:200]
    table = scorer_of(spec).read({each.name: [r[each.name] for r in rows] for each in spec.inputs})
    reached = [oracle.reached(spec, row) if oracle.assumed(spec, row) else [] for row in rows]
    assert {node: list(found) for node, found in members(spec, table).items()} == {
        node: [at for at, nodes in enumerate(reached) if node in nodes] for node in spec.leaves
    }


def test_blocks_with_and_without_faults_agree_with_the_oracle():
    """The kernel passes a whole block of rows at once if it can, so spread the odd values thin."""
    for seed in range(40):
        rng = random.Random(seed)
        types = [each for each in TYPES if each.startswith(("real", "float", "int", "dec"))]
        inputs = {f"x{at}": rng.choice(types) + " or missing" * (at < seed % 4) for at in range(3)}
        spec = rulec.parse(random_text(seed, sound=True, inputs=inputs))
        scorer, nodes = scorer_of(spec), np.array([*spec.leaves, -1])
        columns, rows = sample(spec, np.float32 if seed % 3 else np.float64, seed, 60)
        plain = np.array(list(itertools.product([1, 2], repeat=3)))
        matrix = np.vstack(
            [np.column_stack(list(columns.values())), plain], dtype=columns["x0"].dtype
        )
        rows += [dict(zip(inputs, row, strict=True)) for row in plain]
        leaves = (oracle.leaf_of(spec, row) for row in rows)
        expected = np.array([-1 if leaf is None else leaf for leaf in leaves])
        picks = 60 + np.arange(60 * 600) % len(plain)
        picks[::600] = range(60)
        for data in matrix[picks], np.asfortranarray(matrix[picks]):
            found = scorer.place(scorer.read(data)).leaves
            np.testing.assert_array_equal(nodes[np.maximum(found, -1)], expected[picks])


@pytest.mark.parametrize("type", [each for each in TYPES if each != "boolean"])
def test_a_lopsided_run_of_tests_on_one_input(type):
    for seed in range(6):
        rng, inputs = random.Random(seed), {"x": type + " or missing" * (seed % 2), "y": "boolean"}
        lines = [f"input {name}: {each}" for name, each in inputs.items()]
        for depth in range(30):
            name = "y" if depth == 14 and seed < 3 else "x"
            tests = (random_comparison(rng, name, inputs[name]) for _ in range(3))
            lines += [f"{' ' * depth}if {' and '.join(tests)} -> {depth}", f"{' ' * depth}else:"]
        spec = rulec.parse("\n".join([*lines, " " * 30 + "if y -> 30"]))
        scorer, nodes, rows = scorer_of(spec), [*spec.leaves, None], oracle.all_rows(spec)
        found = scorer.place(scorer.read(rows)).leaves
        assert [nodes[max(leaf, -1)] for leaf in found] == [oracle.leaf_of(spec, r) for r in rows]


def test_a_thousand_nested_bands_cost_a_row_ten_tests():
    lines = (f"{' ' * n}if x <= {n} -> {n}\n{' ' * n}else:\n" for n in range(1000))
    diagram = Diagram(lower(rulec.parse("".join(lines) + " " * 1000 + "-> 1000")))
    level = [diagram.root]
    for _ in range(10):
        level = [to[node] for node in level if node >= 0 for to in (diagram.yes, diagram.no)]
    assert max(level) < 0


@pytest.mark.parametrize("missing", ["", " or missing"])
def test_a_tree_that_is_lopsided_on_several_inputs_is_given_shortcuts(missing):
    random = np.random.default_rng(0)
    inputs = random.integers(3, size=300)
    lines = [f"input x{at}: real{missing}" for at in range(3)]
    for depth, at in enumerate(inputs):
        test = f"x{at} < {depth}" if depth % 2 else f"x{at} > {600 - depth}"
        lines += [f"{' ' * depth}if {test} -> {depth}", f"{' ' * depth}else:"]
    spec = rulec.parse("\n".join([*lines, " " * 300 + "-> 300"]))
    x = random.normal(300, 80, (900, 3)).round()
    x[random.random(x.shape) < 0.3 * bool(missing)] = np.nan
    depths = np.arange(300)
    taken = np.where(depths % 2, x[:, inputs] < depths, x[:, inputs] > 600 - depths)
    assert rulec.predict(spec, x).tolist() == np.c_[taken, np.ones(900)].argmax(axis=1).tolist()
    diagram = Diagram(lower(spec))
    level = {diagram.root}
    for _ in range(50):
        level = {to[node] for node in level if node >= 0 for to in (diagram.yes, diagram.no)}
    assert not level
