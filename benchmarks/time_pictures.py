"""Pictures and the report. A picture is timed from the model to the bytes of its file."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.ensemble import RandomForestRegressor
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.tree import DecisionTreeClassifier, plot_tree

import rulec
from benchmarks.harness import RULEC, Row, best_time, run_process
from benchmarks.tables import chain_text, tree_text
from rulec.pictures.draw.canvas import picture_bytes

PEER_SCRIPT = """
import pickle, sys
import matplotlib.pyplot as plt
from sklearn.tree import plot_tree
figure = plt.figure(figsize=(16, 16))
plot_tree(pickle.load(open(sys.argv[1], "rb")), filled=True, ax=figure.add_subplot())
figure.savefig(sys.argv[2])
"""


def sample(rows: int, inputs: int) -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, inputs)).round(3)
    signal = np.sin(2 * x).sum(axis=1) + random.normal(size=rows)
    return x, np.array(["low", "middle", "high"])[np.digitize(signal, [-0.7, 0.7])]


def grown(leaves: int, x: Any, y: Any) -> DecisionTreeClassifier:
    return DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0).fit(x, y)


def peer_bytes(draw: Callable[[Any], object], size: Any, format: str) -> None:
    """The peer's picture, on a page of the same size and with the same settings as ours."""
    figure = FigureCanvasAgg(Figure(figsize=size)).figure
    draw(figure.add_subplot())
    picture_bytes(figure, format)


def against(work: str, ours: Callable[[], Any], peer: str, draw: Any, format: str) -> Row:
    size = ours().figure.get_size_inches()
    mine = best_time(lambda: picture_bytes(ours().figure, format), repeats=3)
    theirs = best_time(partial(peer_bytes, draw, size, format), repeats=3)
    return Row(f"{work}, {format.upper()}", mine, peer, theirs, at_least=2)


def trees(quick: bool) -> Iterable[Row]:
    x, y = sample(5_000, 6)
    for leaves in (8, 60) if quick else (8, 60, 600):
        model = grown(leaves, x, y)
        ours = partial(rulec.plot_tree, rulec.from_model(model), max_leaves=max(leaves, 64))
        for format in ("svg", "png") if leaves <= 60 else ("svg",):
            work = f"plot_tree, {leaves} leaves"
            yield against(work, ours, "scikit-learn", partial(_peer_tree, model), format)


def _peer_tree(model: DecisionTreeClassifier, ax: Any) -> None:
    plot_tree(model, filled=True, ax=ax)


def regions() -> Iterable[Row]:
    x, y = sample(1_000, 2)
    model = grown(60, x, y)
    spec = rulec.from_model(model)

    def boundary(ax: Any) -> None:
        DecisionBoundaryDisplay.from_estimator(model, x, grid_resolution=500, ax=ax)
        ax.scatter(*x.T, c=np.unique(y, return_inverse=True)[1], edgecolors="black")

    ours = partial(rulec.plot_regions, spec, x, y)
    row = against("plot_regions, 60 leaves, 1,000 rows", ours, "scikit-learn", boundary, "png")
    yield row._replace(at_least=1, note="the peer samples a 500 × 500 grid, and names nothing")


def commands(folder: Path, quick: bool) -> Iterable[Row]:
    x, y = sample(20_000, 6)
    spec, data, pickled = folder / "tree.rules", folder / "rows.csv", folder / "tree.pickle"
    model = grown(60, x, y)
    pickled.write_bytes(pickle.dumps(model))
    rulec.from_model(model).save(spec)
    ours, memory = run_process([RULEC, "plot", spec, "-o", folder / "ours.svg"])
    theirs, _ = run_process([sys.executable, "-c", PEER_SCRIPT, pickled, folder / "theirs.svg"])
    yield Row(
        "`rulec plot`, 60 leaves", ours, "scikit-learn script", theirs, 2, note=f"{memory:.0f} MiB"
    )

    page = folder / "report.html"
    for leaves in (200,) if quick else (200, 2_000):
        learned = rulec.from_model(grown(leaves, x, y))
        learned.save(spec)
        columns = {each.name: column for each, column in zip(learned.inputs, x.T, strict=True)}
        pl.DataFrame(columns | {"y": y}).write_csv(data)
        command = [RULEC, "report", spec, "--data", data, "--target", "y", "-o", page]
        seconds, memory = run_process(command)
        note = f"{memory:.0f} MiB; the page is {page.stat().st_size / 1e6:.1f} MB"
        yield Row(f"`rulec report`, {leaves:,} leaves, 20,000 rows", seconds, note=note)

    for trees in (30,) if quick else (30, 300):
        forest = RandomForestRegressor(trees, max_leaf_nodes=16, max_samples=500, random_state=0)
        rulec.from_model(forest.fit(x, x.sum(axis=1))).save(spec)
        seconds, memory = run_process([RULEC, "report", spec, "-o", page])
        note = f"{memory:.0f} MiB; the page is {page.stat().st_size / 1e6:.1f} MB"
        yield Row(f"`rulec report`, {trees} trees of 16 leaves", seconds, note=note)

    huge = {"a 20,000-leaf tree": tree_text(20_000), "a 20,000-way block": chain_text(20_000)}
    for name, text in () if quick else huge.items():
        spec.write_text(text)
        for job, out in ("plot", folder / "huge.png"), ("report", page):
            seconds, memory = run_process([RULEC, job, spec, "-o", out])
            yield Row(f"`rulec {job}`, {name}", seconds, note=f"{memory:.0f} MiB")


def run(quick: bool) -> Iterable[Row]:
    yield from trees(quick)
    yield from regions()
    with TemporaryDirectory() as folder:
        yield from commands(Path(folder), quick)
