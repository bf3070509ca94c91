"""Inputs to start from: files, the texts in the tests, and things made at random.

`pytest --basetemp=FOLDER` leaves the files that tests write, which makes FOLDER a good source too.
"""

import ast
import gzip
import io
import re
from contextlib import suppress
from pathlib import Path

import rulec
from tests.random_specs import random_text
from tests.steps.random_policies import random_policy

PROJECT = Path(__file__).parents[2]
MOST_BYTES = 30_000
# For each target: the ends of its files' names, and a pattern that its texts hold.
SIGNS = {
    "spec": (".rules", r"(?m)^input .*:"),
    "dmn": (".dmn", r"<(\w+:)?definitions"),
    "pmml": (".pmml", r"<PMML"),
    "sql": (".sql", r"(?is)\bcase\b.*\bwhen\b.*\bend\b|^(select|with|create) "),
    "table": (".csv .xlsx", r"\A.*[,;].*\n.*[,;]|\APK"),
    "points": (".csv", r"(?i)\A.*[,;] ?(points|score)\b.*\n"),
    "xgboost": (".json", r'"learner"|"nodeid"'),
    "ubjson": (".ubj", r"(?s)\A\{L.*learner"),
    "lightgbm": (".txt", r"\Atree\s+version="),
    "printed": (".txt", r"\|--- |1\) root|If \(feature"),
    "data": (".csv .tsv .xlsx .jsonl .parquet", r"\A.*[,;\t].*\n.*[,;\t]|\APK|\APAR1"),
}


def seeds(name, folders):
    suffixes, pattern = SIGNS[name]
    found = [*MAKERS.get(name, list)()]
    for folder in [PROJECT / "tests", PROJECT / "examples", *folders]:
        for path in folder.rglob("*.*"):
            if path.suffix in suffixes.split() and path.stat().st_size < MOST_BYTES:
                found.append(path.read_bytes())
            elif path.suffix == ".py":
                values = [getattr(x, "value", 0) for x in ast.walk(ast.parse(path.read_bytes()))]
                found += [each for each in values if isinstance(each, str)]
    found = {each.encode(errors="replace") if isinstance(each, str) else each for each in found}
    return [each for each in found if re.search(pattern.encode(), each) or each[:2] == b"\x1f\x8b"]


def specs():
    for seed in range(25):
        yield random_text(seed, sound=True, depth=2)
        yield random_policy(seed, sound=seed % 2, claims=seed % 3)


def exports(format, **options):
    for text in specs():
        with suppress(rulec.RulecError):
            yield rulec.export(rulec.parse(text), format, **options)


def documents():
    from tests.formats.pmml.documents import random_document

    return map(random_document, range(30))


def frame():
    import pandas as pd

    rows = pd.read_csv(PROJECT / "examples" / "penguins.csv").sample(60, random_state=0)
    return rows.astype(dict.fromkeys(rows.select_dtypes(exclude="number"), "category"))


def problems(*objectives):
    rows = frame()
    classes = rows.pop("species").cat.codes
    for objective in objectives:
        many = objective.startswith("multi")
        options = {"objective": objective, "max_depth": 2} | ({"num_class": 3} if many else {})
        yield options, rows, classes if many else classes % 2


def xgboost_models(format):
    import xgboost

    objectives = "reg:squarederror", "binary:logistic", "multi:softprob", "count:poisson"
    for options, rows, target in problems(*objectives):
        for more in ({}, {"booster": "dart"}, {"num_parallel_tree": 2}):
            data = xgboost.DMatrix(rows, target, enable_categorical=True)
            model = xgboost.train(options | more | {"nthread": 1}, data, 2)
            yield bytes(model.save_raw(format))
            yield f"[{','.join(model.get_dump(dump_format='json'))}]"


def lightgbm_models():
    import lightgbm

    small = {"min_data_in_leaf": 3, "min_data_per_group": 3, "verbose": -1, "num_threads": 1}
    for options, rows, target in problems("regression", "binary", "multiclass", "poisson"):
        for more in ({}, {"zero_as_missing": True}, {"boosting": "rf", "feature_fraction": 0.5}):
            model = lightgbm.train(options | small | more, lightgbm.Dataset(rows, target), 2)
            yield re.sub(r"(?m)^\[.*\]\n", "", model.model_to_string())


def printouts():
    from sklearn import tree

    rows = frame().select_dtypes("number").dropna()
    for kind in (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor):
        model = kind(max_depth=3).fit(
            rows, range(len(rows)) if "Reg" in str(kind) else rows.index % 3
        )
        for weights in (False, True):
            yield tree.export_text(model, feature_names=[*rows], show_weights=weights)


def data_files():
    rows = frame().head(6).assign(day="2024-02-29", flag=True)
    for write in (rows.to_parquet, rows.to_excel):
        write(out := io.BytesIO())
        yield out.getvalue()
    yield rows.to_json(orient="records", lines=True)
    yield rows.to_csv(sep=";", decimal=",").encode("utf-16")
    yield gzip.compress(rows.to_csv().encode())


MAKERS = {
    "spec": specs,
    "dmn": lambda: exports("dmn"),
    "pmml": documents,
    "sql": lambda: exports("sql", dialect="duckdb"),
    "table": lambda: exports("table"),
    "xgboost": lambda: xgboost_models("json"),
    "ubjson": lambda: xgboost_models("ubj"),
    "lightgbm": lightgbm_models,
    "printed": printouts,
    "data": data_files,
}
