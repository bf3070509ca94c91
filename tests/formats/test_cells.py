"""One meaning for a cell: no two specs that are the same, and no two engines, differ on a row."""

import random
import unicodedata
from collections import Counter
from datetime import datetime
from itertools import product

import pytest

import rulec
from rulec.data.options import read_options
from rulec.scoring.scorer import scorer_of
from rulec.spec.printer import quoted
from tests.formats.test_exporting import answered, python_function

LABELS = ["ab", "AB", "NA", "O'Neil", "Évry", "New York", "10001", "01234", "Straße", "a.b", " "]
MESSY = [
    *LABELS,
    *["Ab", " ab", "ab\t", "ａｂ", "na", " NA", "NA\u2003", "NULL", "O’Neil", "o'neil", "ÉVRY"],
    *[unicodedata.normalize("NFD", "Évry"), "New  York", "New\tYork", "NEW\xa0YORK", "NewYork"],
    *["10001.0", "010001", "1234", "STRASSE", "axb", "\t", "\u3000", "", None, "Zürich", "west"],
]
OPTIONS = [{}, {}, {"missing": "NA"}, {"missing": ""}, {"labels": "exact"}]


def messy_spec(seed):
    rng, lines, named = random.Random(seed), [], {}
    widened = seed % 3 == 0
    for name in "cd":
        named[name] = rng.sample(LABELS, 4)
        closed = "{" + ", ".join(map(quoted, named[name])) + "}"
        type = closed if widened else rng.choice([closed, "category(exact)", *["category"] * 3])
        lines.append(f"input {name}: {type}" + " or missing" * (rng.random() < 0.7))
    lines += ["else takes blanks and new labels"] * widened

    def test():
        name = rng.choice("cd")
        if rng.random() < 0.25 and "or missing" in lines["cd".index(name)]:
            return f"{name} is missing"
        return f"{name} {rng.choice(['=', '=', '!='])} {quoted(rng.choice(named[name]))}"

    for word in ("if", "elif", "elif", "elif"):
        tests = " and ".join(test() for _ in range(rng.randint(1, 2)))
        lines.append(f"{word} {tests} -> {rng.randint(1, 2)}")
    spec = rulec.parse("\n".join([*lines, "else -> 1"]))
    rows = [{"c": c, "d": rng.choice(named["d"])} for c in MESSY]
    rows += [{"c": rng.choice(named["c"]), "d": d} for d in MESSY]
    return spec, rows + [{"c": rng.choice(MESSY), "d": rng.choice(MESSY)} for _ in range(40)]


def outcomes(spec, rows, once=True, **options):
    scorer = scorer_of(spec)
    leaves = scorer.place(scorer.read(rows, read_options(options)), once=once).leaves
    (values,) = scorer.outcomes.values.values()
    return [values[at] if at >= 0 else None for at in leaves]


def clashes(rows, *answers):
    return [each for each in zip(rows, *answers, strict=True) if len({*each[1:]} - {None}) > 1]


def test_specs_that_are_the_same_never_give_a_row_two_outcomes():
    fewer_labels = 0
    for seed in range(60):
        spec, rows = messy_spec(seed)
        simple = rulec.simplify(spec)
        assert not rulec.diff(spec, simple).changes
        fewer_labels += str(simple).count('"') < str(spec).count('"')
        for options in (OPTIONS[seed % 5], {"labels": "loose"}):
            found = [outcomes(each, rows, **options) for each in (spec, simple)]
            assert not clashes(rows, *found), (str(spec), options)
    assert fewer_labels > 20


def test_the_kernel_and_python_refuse_just_what_the_scorer_does():
    for seed in range(60):
        (spec, rows), options = messy_spec(seed), [*OPTIONS, {"labels": "loose"}][seed // 3 % 6]
        expected, predict = outcomes(spec, rows, **options), python_function(spec, **options)
        assert outcomes(spec, rows, once=False, **options) == expected
        assert [answered(predict, row) for row in rows] == expected, (str(spec), options)


def test_sql_gives_the_answer_of_the_scorer_or_none(engine):
    given = beyond = 0
    for seed in range(12 if engine.dialect == "spark" else 45):
        (spec, rows), options = messy_spec(seed), OPTIONS[seed % 5]
        (found,) = engine.run(
            spec, rows, rulec.export(spec, "sql", dialect=engine.dialect, **options)
        )
        expected = outcomes(spec, rows, **options)
        assert not clashes(rows, found, expected), (str(spec), options)
        given += len(found) - found.count(None)
        beyond += sum(
            ours is None
            and theirs is not None
            and not {"ａｂ", "NA\u2003", "010001"} & {*row.values()}
            for row, theirs, ours in zip(rows, found, expected, strict=True)
        )
    assert given > 300
    assert not beyond  # SQL knows every usual near miss


def test_a_doubt_is_refused_only_where_it_matters_and_names_its_option():
    spec = rulec.parse(
        "input zip: category or missing\ninput n: integer\nif n > 5 -> big\n"
        'elif zip is missing -> ask\nelif zip in {"10001", north} -> near\nelse -> far'
    )
    for cell, message, settled in [
        (
            "10001.0",
            '"10001"; say which with --labels exact or --labels loose',
            {"labels": "loose"},
        ),
        ("North", 'label of its own or "north"', {"labels": "loose"}),
        ("NA", 'or a blank; say which with --missing "" or --missing NA', {"missing": "NA"}),
    ]:
        assert rulec.predict(spec, {"zip": [cell], "n": [6]}).tolist() == ["big"]
        row = {"zip": [cell], "n": [1]}
        for job in (rulec.predict, rulec.assign, rulec.explain):
            with pytest.raises(rulec.NoAnswerError, match=message):
                job(spec, row if job is not rulec.explain else {"zip": cell, "n": 1})
        assert rulec.predict(spec, row, **settled).tolist() == ["ask" if cell == "NA" else "near"]
        assert rulec.predict(spec, row, labels="exact", missing="").tolist() == ["far"]


def test_doubts_that_matter_only_together_are_found():
    spec = rulec.parse("if " + " and ".join(f"c{at} = a" for at in range(5)) + " -> x\nelse -> y")
    rows = [{f"c{at}": it for at, it in enumerate(each)} for each in product("aAb", repeat=5)]
    expected = [
        "y" if "b" in row.values() else None if "A" in row.values() else "x" for row in rows
    ]
    assert outcomes(spec, rows) == expected


def test_readings_must_agree_on_shares_where_those_are_asked_for():
    spec = rulec.parse("if c = a -> x [counts = {x: 3, y: 1}]\nelse -> x [counts = {x: 9, y: 1}]")
    assert rulec.predict(spec, {"c": ["A"]}).tolist() == ["x"]
    with pytest.raises(rulec.NoAnswerError, match="--labels"):
        rulec.predict_proba(spec, {"c": ["A"]})


@pytest.mark.parametrize(
    ("city", "encoding"), [("Łódź", "cp1250"), ("Тула", "cp1251"), ("北京", "gbk")]
)
def test_a_guessed_encoding_never_takes_the_wrong_branch(tmp_path, city, encoding):
    spec, path = rulec.parse(f'if city = "{city}" -> local\nelse -> far'), tmp_path / "a.csv"
    path.write_text(f"city\nOslo\n{city}\n", encoding)
    with pytest.raises(rulec.RulecError, match="--encoding"):
        rulec.predict(spec, path)
    assert rulec.predict(spec, path, encoding=encoding).tolist() == ["far", "local"]


def test_windows_1252_still_reads_where_it_fits(tmp_path):
    (path := tmp_path / "a.csv").write_text("city\nÉvry\nOslo\n", "cp1252")
    assert rulec.predict(rulec.parse("if city = Évry -> 1\nelse -> 0"), path).tolist() == [1, 0]
    assert rulec.predict(rulec.parse("if city = Oslo -> 1\nelse -> 0"), path).tolist() == [0, 1]


def test_explain_leaves_a_doubt_open(caplog):
    tree = rulec.parse("if c = a and x > 1 -> 1\nelse -> 2")
    assert rulec.explain(tree, {"c": "b"}).settled
    assert not rulec.explain(tree, {"c": "A"}).settled
    assert "--labels" in caplog.text
    steps = rulec.parse(
        "input c: category\ninput x: real\nlet is_a = c = a\noutput y = is_a and x > 1"
    )
    assert rulec.explain(steps, {"c": "A", "x": 0}).outcome is False
    with pytest.raises(rulec.NoAnswerError, match="--labels"):
        rulec.explain(steps, {"c": "A", "x": 2})


@pytest.mark.parametrize("format", ["csv", "xlsx", "pmml", "dmn"])
def test_a_widened_set_stays_open_in_an_export(tmp_path, format):
    spec = rulec.parse(
        "input c: {a, b}\ninput x: real or missing\nelse takes blanks and new labels\n"
        "if c = a -> 1\nelif x > 1 -> 2\nelse -> 3"
    )
    rulec.export(spec, path=tmp_path / f"a.{format}")
    back = rulec.import_file(tmp_path / f"a.{format}")
    rows = [{"c": c, "x": x} for c in ("a", "b", "new", None) for x in (0, 2, None)]
    assert outcomes(back, rows) == outcomes(spec, rows)
    if format in ("csv", "xlsx"):
        assert (back.inputs, back.catch_all) == (spec.inputs, spec.catch_all)


def test_a_date_rounded_down_drops_its_time(engine):
    spec = rulec.parse("input d: date rounded down\nif d <= 2024-01-01 -> 1\nelse -> 2")
    moments = [datetime(2024, 1, 1, 23, 59), datetime(2024, 1, 2, 0, 0, 1)]
    rows = [{"d": each} for each in (*moments, *map(str, moments))]
    assert outcomes(spec, rows) == list(map(python_function(spec), rows)) == [1, 2, 1, 2]
    expression = rulec.export(spec, "sql", dialect=engine.dialect)
    word = "" if engine.dialect == "sqlite" else "TIMESTAMP"
    each_row = (f"SELECT {at} AS position, {word} '{it}' AS d" for at, it in enumerate(moments))
    query = f"SELECT position, {expression} AS y FROM ({' UNION ALL '.join(each_row)}) AS t"
    assert sorted(map(tuple, engine.query(spec, [{"d": moments[0].date()}], query))) == [
        (0, 1),
        (1, 2),
    ]


def test_a_learned_file_scores_its_messy_training_file_to_its_counts(tmp_path):
    rng, path = random.Random(0), tmp_path / "train.csv"
    cells = [rng.choice(MESSY) or "" for _ in range(900)]
    path.write_text("c,y\n" + "".join(f'"{it}",{"abc"[sum(it.encode()) % 3]}\n' for it in cells))
    spec = rulec.parse(str(rulec.learn(path, "y", min_leaf=1, prune="none")))
    recorded = {
        spec.leaf_names[at]: sum(n for _, n in it.stats.counts) for at, it in spec.leaves.items()
    }
    assert len(recorded) > 2
    assert Counter(rulec.assign(spec, path)) == recorded


ODD_CELLS = {
    "x > 0.5": [
        "1_0",
        "١٢",
        "１２",
        "10²",
        "0x10",
        " 7 ",
        "1e3",
        "−4",
        "inf",
        "nan",
        "?",
        " ",
        b"7",
    ],
    "x = true": [2, -1, 0.5, "2", 1.0, "1.0", "y.0", " Yes", "ｙ", "none", " ", 0],
    "x > 2024-01-01": [
        "2024-W05-1",
        "20240131",
        "2024-01-31T00",
        "2024-01-31 09:30",
        "-",
        20240131,
    ],
}


@pytest.mark.parametrize("test", ODD_CELLS)
def test_python_reads_odd_numbers_truths_and_dates_as_the_scorer_does(test):
    spec = rulec.parse(f"if x is missing -> 0\nelif {test} -> 1\nelse -> 2")
    predict = python_function(spec)
    for row in ({"x": cell} for cell in ODD_CELLS[test]):
        assert [answered(predict, row)] == outcomes(spec, [row]), row


def test_two_is_not_true_in_duckdb():
    import duckdb

    expression = rulec.export(rulec.parse("if ok -> 1\nelse -> 0"), "sql")
    for values, expected in [("0, 1, 2, NULL", [0, 1, None, None]), ("1.0, 0.5", [1, None])]:
        found = duckdb.sql(f"SELECT {expression} FROM unnest([{values}]) AS t(ok)").fetchall()
        assert [each for (each,) in found] == expected


@pytest.mark.parametrize(
    ("type", "test", "noisy", "off"),
    [
        ("decimal(2) rounded down", ">= 0.8", 0.1 + 0.7, 0.7999999),
        ("decimal(1) rounded up", "<= 0.3", 0.1 + 0.2, 0.3000001),
        ("integer rounded down", ">= 435", 4.35 * 100, 434.99999),
        ("integer rounded down in [0, 9]", "< 5", 0.3 - 0.1 - 0.2, 5.0),
    ],
)
def test_float_noise_is_not_rounded_away_from_the_grid(engine, type, test, noisy, off):
    spec = rulec.parse(f"input p: {type}\nif p {test} -> 1\nelse -> 0")
    rows = [{"p": noisy}, {"p": off}]
    assert outcomes(spec, rows) == outcomes(spec, rows, once=False) == [1, 0]
    assert list(map(python_function(spec), rows)) == [1, 0]
    assert engine.run(spec, rows, rulec.export(spec, "sql", dialect=engine.dialect)) == [[1, 0]]
