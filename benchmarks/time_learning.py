"""Learning against scikit-learn, XGBoost, YDF and rpart."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import rulec
from benchmarks.harness import RULEC, Row, best_time, run_process

PENGUINS = Path(__file__).parent.parent / "examples" / "penguins.csv"
CRITERIA = {
    "squared": "squared_error",
    "absolute": "absolute_error",
    "poisson": "poisson",
    "gini": "gini",
    "entropy": "entropy",
}
CLASS_LOSSES = ("gini", "entropy")


def make_data(rows: int, columns: int = 20, classes: int = 0) -> tuple[Any, Any]:
    """Friedman's first function, with noise; as classes, its quantiles."""
    random = np.random.default_rng(rows + columns)
    X = random.random((rows, columns))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3]
    y += 5 * X[:, 4] + random.normal(size=rows) + 6
    if classes:
        y = np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y)
    return X, y


def mixed_frame(X: Any) -> pd.DataFrame:
    """The columns in turn as amounts, ages, small counts and flags."""
    frame = pd.DataFrame(X.round(3)).add_prefix("x")
    for offset, values in ((1, 80), (2, 6), (3, 2)):
        for name in frame.columns[offset::4]:
            frame[name] = (frame[name] * 0.999 * values).astype(int)
    return frame


def against_sklearn(
    work: str,
    X: Any,
    y: Any,
    loss: str = "squared",
    depth: int | None = None,
    their_X: Any = None,
    at_least: float | None = 12,
) -> Row:
    kind = DecisionTreeClassifier if loss in CLASS_LOSSES else DecisionTreeRegressor
    peer = kind(criterion=CRITERIA[loss], max_depth=depth)
    ours = partial(rulec.learn, X, y, loss=loss, max_depth=depth, min_leaf=1, prune="none")
    rulec.learn(X[:500], y[:500], loss=loss, prune="none")
    theirs = partial(peer.fit, X if their_X is None else their_X, y)
    shape = f"{len(X):,} × {X.shape[1]:,}"
    size = f"depth {depth}" if depth else "fully grown"
    name = f"scikit-learn ({CRITERIA[loss]})"
    return Row(
        f"{work}, {shape}, {size}",
        best_time(ours, 9, 1.0),
        name,
        best_time(theirs, 3, 1.0),
        at_least,
    )


def peak_memory(X: Any, y: Any, **options: Any) -> str:
    """What numpy allocates, which counts more than is ever touched."""
    tracemalloc.start()
    rulec.learn(X, y, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"allocates {peak / (X.nbytes + y.nbytes):.1f}× the input (target: under 3×)"


def sizes(quick: bool) -> Iterator[Row]:
    for rows in (10_000,) if quick else (10_000, 100_000):
        for task, loss, classes in (("regression", "squared", 0), ("classification", "gini", 2)):
            X, y = make_data(rows, classes=classes)
            for depth in (5, None):
                yield against_sklearn(task, X, y, loss, depth, at_least=25 if rows > 10_000 else 12)
    if not quick:
        X, y = make_data(1_000_000)
        row = against_sklearn("regression", X, y, at_least=25)
        yield row._replace(note=peak_memory(X, y, min_leaf=1, prune="none"))


def shapes(rows: int) -> Iterator[Row]:
    random = np.random.default_rng(1)
    X, y = make_data(rows)
    three, few = make_data(rows, classes=3)[1], np.floor(10 * X)
    yield against_sklearn("dummies", (np.linspace(0.5, 0.05, 20) > X) * 1, y)
    yield against_sklearn("10 values a column", few, y)
    yield against_sklearn("10 values a column, 3 classes", few, three, "gini")
    yield against_sklearn("a frame of mixed columns", mixed_frame(X), y)
    yield against_sklearn("20% blanks", np.where(random.random(X.shape) < 0.2, np.nan, X), y)
    yield against_sklearn("wide", *make_data(rows // 20, 1000), depth=8)
    for loss, target in ("absolute", y), ("poisson", y), ("entropy", three):
        yield against_sklearn(f"{loss} loss", X, target, loss, 8, at_least=None)

    codes = random.integers(1000, size=rows)
    frame = pd.DataFrame(X[:, :19]).add_prefix("x")
    frame["trade"] = pd.Categorical.from_codes(codes, [f"t{code}" for code in range(1000)])
    effect = 3 * random.normal(size=1000)[codes]
    as_codes = np.column_stack([X[:, :19], codes])
    row = against_sklearn("1,000 labels", frame, y + effect, depth=8, their_X=as_codes)
    yield row._replace(note="scikit-learn splits their codes as numbers")


def other_peers(rows: int) -> Iterator[Row]:
    import xgboost
    import ydf

    X, y = make_data(rows)
    columns = {f"x{at}": X[:, at].copy() for at in range(X.shape[1])} | {"y": y}
    ydf.verbose(0)
    for depth in (5, 12):
        work = f"regression, {rows:,} × 20, depth {depth}"
        ours = best_time(partial(rulec.learn, X, y, max_depth=depth, prune="none"))
        booster = xgboost.XGBRegressor(
            n_estimators=1, tree_method="exact", max_depth=depth, min_child_weight=5, reg_lambda=0
        )
        yield Row(work, ours, "XGBoost exact", best_time(partial(booster.fit, X, y), 3), 2)
        cart = ydf.CartLearner(
            "y", task=ydf.Task.REGRESSION, max_depth=depth + 1, min_examples=5, validation_ratio=0.0
        )
        yield Row(work, ours, "YDF CART", best_time(partial(cart.train, columns), 3), 2)


RPART = """
data <- read.csv(commandArgs(TRUE)[1])
control <- rpart::rpart.control(cp = 0, xval = 10, minbucket = 5, minsplit = 10, maxcompete = 0,
                                maxsurrogate = 0)
cat(system.time(rpart::rpart(y ~ ., data, method = commandArgs(TRUE)[2], control = control))[3])
"""


def cross_validation(rows: int, folder: Path) -> Iterator[Row]:
    for task, method, classes in (("regression", "anova", 0), ("classification", "class", 3)):
        X, y = make_data(rows, classes=classes)
        path = folder / f"{task}.csv"
        pd.DataFrame(X.round(6)).add_prefix("x").assign(y=y).to_csv(path, index=False)
        work = f"{task}, {rows:,} × 20, grown, pruned and 10 folds"
        rulec.learn(X[:500], y[:500], task=task)
        row = Row(work, best_time(partial(rulec.learn, X.round(6), y, task=task)))
        if shutil.which("Rscript"):
            shown = subprocess.check_output(["Rscript", "-e", RPART, path, method], text=True)
            row = row._replace(peer="rpart", theirs=float(shown), at_least=5)
        yield row
        seconds, peak = run_process([RULEC, "learn", path, "--target", "y", "--task", task])
        yield Row(f"`rulec learn`: {work}", seconds, note=f"peak {peak:.0f} MiB")


def interfaces(rows: int) -> Iterator[Row]:
    X, y = make_data(rows)
    ours = best_time(partial(rulec.estimators.RuleTreeRegressor().fit, X, y))
    theirs = best_time(partial(DecisionTreeRegressor().fit, X, y), 1)
    yield Row(f"RuleTreeRegressor.fit, {rows:,} × 20", ours, "scikit-learn", theirs, 12)
    yield Row(
        f"learn and print the text, {rows:,} × 20, fully grown",
        best_time(lambda: str(rulec.learn(X, y, min_leaf=1, prune="none")), 1),
        "scikit-learn, fit alone",
        theirs,
    )
    spec = rulec.parse(str(rulec.learn(X, y, prune="none")))
    rulec.splits(X[:500], y[:500])
    cut_back = best_time(partial(rulec.prune, spec, leaves=20), 2)
    yield Row(f"prune a saved tree of {len(spec.leaves):,} leaves", cut_back)
    yield Row(f"splits, {rows // 10:,} × 20", best_time(partial(rulec.splits, X[::10], y[::10]), 2))


SCIKIT_LEARN = """
import sys, pandas, sklearn.tree as trees
X = pandas.read_csv(sys.argv[1]).dropna(subset=sys.argv[2])
y, X = X.pop(sys.argv[2]), pandas.get_dummies(X)
tree = trees.DecisionTreeClassifier(min_samples_leaf=5).fit(X, y)
print(trees.export_text(tree, feature_names=list(X)))
"""


def first_minute(quick: bool, folder: Path) -> Iterator[Row]:
    """Whole processes, with nothing in the compiler's cache."""
    cold = ["env", f"NUMBA_CACHE_DIR={folder / 'cache'}", RULEC, "learn"]
    theirs, _ = min(
        run_process([sys.executable, "-c", SCIKIT_LEARN, PENGUINS, "species"]) for _ in range(2)
    )
    for loss in ("gini", "squared", "absolute"):
        target = "species" if loss in CLASS_LOSSES else "body_mass_g"
        ours, peak = run_process([*cold, PENGUINS, "--target", target, "--loss", loss])
        work = f"the first `rulec learn` ever, 344 rows, {loss} loss"
        yield Row(work, ours, "a scikit-learn script", theirs, None, 2, f"peak {peak:.0f} MiB")
    if not quick:
        X, y = make_data(100_000)
        pd.DataFrame(X[:, :5]).add_prefix("x").assign(y=y).to_csv(folder / "large.csv", index=False)
        seconds, _ = run_process([*cold, folder / "large.csv", "--target", "y"])
        yield Row("the first large `rulec learn`, which compiles", seconds)


def run(quick: bool) -> Iterable[Row]:
    rows = 10_000 if quick else 100_000
    yield from sizes(quick)
    yield from shapes(rows)
    yield from other_peers(rows)
    with tempfile.TemporaryDirectory() as folder:
        yield from cross_validation(rows // 4, Path(folder))
        yield from interfaces(rows)
        yield from first_minute(quick, Path(folder))
