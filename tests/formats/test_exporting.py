"""The exports that are not SQL or a rule table, each run or read by something else."""

import csv
import io
import json
import math
import operator
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pydot
import pytest
import sympy

import rulec
from benchmarks.tables import chain_text, tree_text
from rulec.formats.write.nesting import nest
from rulec.formats.write.table import FORMATS
from rulec.geometry.lowering import lower
from rulec.spec.printer import show_name, show_value
from tests import oracle
from tests.formats.boundaries import (
    AWKWARD_LABELS,
    awkward,
    boundary_rows,
    lopsided,
    scored,
    sound_specs,
)

TEXTBOOK = "if X1 <= 4 -> R1\nelif X2 <= 10 -> R2\nelif X1 <= 7 -> R3\nelse -> R4\n"


def python_function(spec, **options):
    module = {}
    exec(rulec.export(spec, "python", **options), module)
    return module["predict"]


def answered(predict, row):
    try:
        return predict(row)
    except ValueError:
        return None


@pytest.mark.parametrize("single", [False, True])
def test_python_agrees_with_the_scorer(single):
    for spec in sound_specs(range(80)):
        rows, predict = boundary_rows(spec, single=single), python_function(spec, output="leaf")
        number = np.float32 if single else float
        held = [{k: number(v) if isinstance(v, float) else v for k, v in r.items()} for r in rows]
        assert [answered(predict, row) for row in held] == scored(spec, rows, single), str(spec)


def test_python_runs_deep_wide_and_awkward_specs():
    predict = python_function(lopsided(1000))
    assert [predict({"x": x}) for x in range(1001)] == [x % 2 for x in range(1001)]
    assert python_function(rulec.parse(chain_text(5000)))({"x": 4986.5}) == 7
    spec, rows = awkward()
    assert list(map(python_function(spec), rows)) == AWKWARD_LABELS
    names = ["row", "date", "class", "ﬁ", "fi", "a b", "a_b", "_number", "None", "x4"]
    arms = "".join(f"elif `{name}` > 0 -> {at}\n" for at, name in enumerate(names))
    predict = python_function(rulec.parse(arms[2:] + "else -> -1"))
    assert [predict(dict.fromkeys(names, 0) | {name: 1}) for name in names] == list(range(10))


def test_python_reads_text_and_says_why_it_refuses():
    predict = python_function(
        rulec.parse(
            "input n: integer in [0, inf)\ninput day: date or missing\ninput ok: boolean\n"
            f"if n > {2**60} or day > 2024-01-01 or ok -> a = 1, b = 2024-02-29\n"
            "else -> a = 0, b = missing"
        )
    )
    row = {"n": Decimal(3), "day": "", "ok": "No"}
    assert predict(row) == {"a": 0, "b": None}
    for change in {"n": str(2**60 + 1)}, {"day": datetime(2024, 1, 2)}, {"ok": np.True_}:
        assert predict(row | change) == {"a": 1, "b": date(2024, 2, 29)}
    for change, message in [
        ({"n": -1}, r"n = -1 is outside \[0, inf\)"),
        ({"n": 1.5}, "n = 1.5 is not a whole number"),
        ({"n": "many"}, "n = 'many' is not a number"),
        ({"n": math.nan}, "n is missing"),
        ({"day": "2024-01-01 12:00"}, "time of day"),
    ]:
        with pytest.raises(ValueError, match=message):
            predict(row | change)
    with pytest.raises(ValueError, match="the row has no n"):
        predict({})


def test_python_reads_untidy_cells_as_the_scorer_does():
    spec = rulec.parse(
        "input c: category or missing\ninput x: real or missing\n"
        'if c is missing -> 0\nelif c in {north, "N/A", "1", "true"} -> 1\n'
        "elif x > 0.5 -> 2\nelse -> 3"
    )
    options = {"labels": "loose", "missing": "NA"}
    predict = python_function(spec, **options)
    for c in ("north", " North ", "NA", "N/A", " ", "south", 1, 1.0, True):
        for x in (True, np.False_, "NA", " 7 "):
            row = {"c": c, "x": x}
            assert [predict(row)] == rulec.predict(spec, [row], **options).tolist(), row


def test_python_reads_the_labels_that_cases_keep_from_being_formulas():
    spec = rulec.parse('input c: {"-ve", "+", "=1+1"}\nif c = "+" -> a\nelse -> b')
    rows = list(csv.DictReader(io.StringIO(rulec.export(spec, "cases"))))
    assert {row["c"] for row in rows} == {" -ve", " +", " =1+1"}
    assert list(map(python_function(spec), rows)) == [row["outcome"] for row in rows]


@pytest.mark.parametrize("levels", [1, 2, 5])
def test_nesting_keeps_to_its_levels_and_names_each_leaf_once(levels):
    spec = rulec.parse(tree_text(500))
    pending, leaves = [(nest(lower(spec), levels), 1)], []
    for chain, level in pending:
        assert level <= levels
        leaves += [arm.then for arm in chain if isinstance(arm.then, int)]
        pending += [(arm.then, level + 1) for arm in chain if isinstance(arm.then, list)]
    assert sorted(leaves) == list(spec.leaves)


def json_holds(test, row):
    """The format as docs/exporting.md gives it."""
    if test["op"] in ("all", "any"):
        return (all if test["op"] == "all" else any)(
            json_holds(each, row) for each in test["tests"]
        )
    value = row[test["input"]]
    value = value.isoformat() if isinstance(value, date) else value
    if test["op"] in ("missing", "present"):
        return (value is None) == (test["op"] == "missing")
    if test["op"] in ("in", "not in"):
        return (value in test["value"]) == (test["op"] == "in")
    if test["op"] == "places":
        return round(value, test["value"]) == value
    return (oracle.OPERATORS | {"=": operator.eq})[test["op"]](value, test["value"])


def plain_rows(spec):
    """Without NaN, infinities, and the noise that only running code can forgive."""
    exact = {
        each.name
        for each in spec.inputs
        if each.type.kind in ("integer", "decimal") and not each.type.rounding
    }
    return [
        row
        for row in boundary_rows(spec, each=2)
        if all(
            abs(value) < 1e9 and (name not in exact or value == round(value, 4))
            for name, value in row.items()
            if isinstance(value, float)
        )
    ]


def test_json_can_be_walked_as_documented():
    def walk(tree, row):
        if not all(json_holds(each["test"], row) for each in tree["demands"]):
            return None
        node = tree
        while "branches" in node:
            branches = (tree["nodes"][at] for at in node["branches"])
            node = next(each for each in branches if json_holds(each["test"], row))
        return node["leaf"]

    for spec in sound_specs(range(60)):
        tree, rows = json.loads(rulec.export(spec, "json")), plain_rows(spec)
        assert [walk(tree, row) for row in rows] == scored(spec, rows), str(spec)


def test_piecewise_agrees_with_the_scorer():
    for spec in sound_specs(range(25), depth=2):
        function, rows = rulec.export(spec, "piecewise", output="leaf"), plain_rows(spec)[::3]
        for row, expected in zip(rows, scored(spec, rows), strict=True):
            if any(row[each.name] is None and not each.type.missing for each in spec.inputs):
                continue
            leaves = set(map(sympy.Symbol, spec.leaf_names.values()))
            given = dict.fromkeys(function.free_symbols - leaves, sympy.false)
            for name, value in row.items():
                given[sympy.Symbol(f"{show_name(name)} is missing")] = sympy.sympify(value is None)
                if isinstance(value, str):
                    given[sympy.Symbol(f"{name} = {show_value(value)}")] = sympy.true
                elif isinstance(value, bool):
                    given[sympy.Symbol(name)] = sympy.sympify(value)
                elif oracle.types_of(spec)[name].kind != "boolean":
                    number = (value - date(1970, 1, 1)).days if isinstance(value, date) else value
                    given[sympy.Symbol(name)] = sympy.Rational(repr(number or 0))
            assert str(function.xreplace(given)) == (expected or "nan"), (str(spec), row)


def test_piecewise_takes_floats_and_never_parses_text():
    function = rulec.export(
        rulec.parse("if x <= 0.1 -> 1\nelif x < 0.3 -> 2.5\nelse -> 3"), "sympy"
    )
    assert [function.subs("x", x) for x in (0.1, 0.2, 0.3)] == [1, sympy.Rational(5, 2), 3]
    assert sympy.lambdify("x", function)(np.array([0.1, 0.2, 0.3])).tolist() == [1, 2.5, 3]
    outcomes = {piece.name for piece, _ in rulec.export(awkward()[0], "piecewise").args}
    assert outcomes == {*AWKWARD_LABELS, "none"}


def test_latex_gives_each_region():
    assert rulec.export(rulec.parse(TEXTBOOK), "latex").splitlines() == [
        r"\text{outcome} = \begin{cases}",
        r"  \text{R1} & \text{if } X_{1} \le 4 \\",
        r"  \text{R2} & \text{if } X_{1} > 4 \text{ and } X_{2} \le 10 \\",
        r"  \text{R3} & \text{if } 4 < X_{1} \le 7 \text{ and } X_{2} > 10 \\",
        r"  \text{R4} & \text{if } X_{1} > 7 \text{ and } X_{2} > 10",
        r"\end{cases}",
    ]
    text = rulec.export(awkward()[0], "latex")
    assert r"\text{R\&D \textless{}5}" in text
    assert r"\text{back\textbackslash{}slash\textbackslash{}}" in text


def test_latex_spells_what_pdflatex_lacks_and_breaks_long_lines():
    text = rulec.export(rulec.parse('if `β` > 1 and c = "≥ 5 -- Ω" -> a\nelse -> b'), "latex")
    assert text.isascii()
    assert r"\text{\ensuremath{\ge} 5 -{}- \ensuremath{\Omega}}" in text
    wide = " and ".join(f"measurement_{at} > 1" for at in range(9))
    lines = rulec.export(rulec.parse(f"if {wide} -> a\nelse -> b"), "latex").splitlines()
    assert max(line.count("measurement") for line in lines) == 2


def test_dot_parses_with_its_text_intact():
    spec = awkward()[0]
    (graph,) = pydot.graph_from_dot_data(rulec.export(spec, "dot"))
    labels = [json.loads(node.get_label()) for node in graph.get_nodes() if node.get_label()]
    assert [label.partition("\n")[2] for label in labels[1:-1]] == AWKWARD_LABELS
    assert len(graph.get_edges()) == len(spec.nodes)


def test_cases_reach_every_leaf_and_score_as_they_say(tmp_path):
    for spec in sound_specs(range(40)):
        rulec.export(spec, "cases", path=tmp_path / "cases.csv")
        rows = list(csv.DictReader(io.StringIO((tmp_path / "cases.csv").read_text())))
        predict = python_function(spec, output="leaf")
        assert [predict(row) for row in rows] == [row["leaf"] for row in rows]
        reached = {oracle.leaf_of(spec, row) for row in oracle.all_rows(spec)} - {None}
        assert {row["leaf"] for row in rows} == {spec.leaf_names[each] for each in reached}


@pytest.mark.parametrize(
    "slip",
    [
        ("<= 4", "< 4"),
        ("<= 4", "<= 4.0000001"),
        (">= 65", "> 65"),
        (">= 65", ">= 64"),
        ("a, b", "a"),
    ],
)
def test_cases_catch_a_slip_at_any_boundary(slip):
    text = (
        "input x: real\ninput n: integer\ninput c: {a, b, c}\n"
        "if x <= 4 or n >= 65 or c in {a, b} -> 1\nelse -> 0"
    )
    rows = list(csv.DictReader(io.StringIO(rulec.export(rulec.parse(text), "cases"))))
    wrong = python_function(rulec.parse(text.replace(*slip).replace("{a, c}", "{a, b, c}")))
    assert any(wrong(row) != float(row["outcome"]) for row in rows)


def test_cases_can_include_refused_rows():
    spec = rulec.parse("input n: integer in [0, 9]\nif n < 5 -> a\nelse -> b")
    rows = list(csv.DictReader(io.StringIO(rulec.export(spec, "cases", refused=True))))
    assert {row["n"] for row in rows if row["reason"]} == {"-1", "10", ""}


def test_a_class_share_can_be_the_output():
    spec = rulec.parse("if x < 1 -> yes [counts = {yes: 3, no: 1}]\nelse -> no [counts = {no: 2}]")
    predict = python_function(spec, output="yes")
    assert [predict({"x": 0}), predict({"x": 1})] == [0.75, 0]


@pytest.mark.parametrize("format", [name for name, it in FORMATS.items() if it.needs_proof])
def test_every_format_refuses_faults_and_takes_odd_shapes(format):
    for text, message in [
        ("when x < 1 -> a\nwhen x > 1 -> b", "line 1.*x = 1"),
        ("when x <= 1 -> a\nwhen x >= 1 -> a", "line 2"),
        ("assume x < 1 and x > 2\n-> a", "assume"),
    ]:
        with pytest.raises(rulec.NoAnswerError, match=message):
            rulec.export(rulec.parse(text), format)
    with pytest.raises(rulec.UndecidedError):
        rulec.export(rulec.parse(TEXTBOOK.replace("else", "elif X1 > 7")), format, max_steps=1)
    assert rulec.export(rulec.parse(TEXTBOOK), format, max_steps=1) is not None  # by its shape
    assert rulec.export(lopsided(119), format) is not None
    assert rulec.export(rulec.parse("-> 5"), format) is not None


def test_the_command(cli, tmp_path):
    (tmp_path / "t.rules").write_text(TEXTBOOK)
    spec = rulec.parse(TEXTBOOK)
    done = cli("export", "t.rules", "--to", "sql", "--dialect", "spark", "--column", "X1=integer")
    assert done.stdout == rulec.export(spec, "sql", dialect="spark", columns={"X1": "integer"})
    assert cli("export", "t.rules", "-o", "t.py", "--output", "leaf").returncode == 0
    assert (tmp_path / "t.py").read_text() == rulec.export(spec, "python", output="leaf")
    for arguments, message in [
        ([], "name a format with --to"),
        (["--to", "pyton"], "did you mean python"),
        (["--to", "json", "--reason"], "json has no option reason"),
        (["--to", "sql", "--dialect", "oracle"], "pick duckdb"),
        (["--to", "sql", "--output", "t.sql"], "pick outcome or leaf"),
        (["--to", "sql", "--column", "X3=integer"], "X3 is not a number input"),
        (["--to", "sql", "-o", "t.rules"], "would overwrite t.rules"),
    ]:
        done = cli("export", "t.rules", *arguments)
        assert (done.returncode, done.stdout) == (2, "")
        assert message in done.stderr
    assert (tmp_path / "t.rules").read_text() == TEXTBOOK
