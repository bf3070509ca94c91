"""Proofs about imported boosted models: their extremes against Veritas, and `monotone`."""

from __future__ import annotations

import time
from collections.abc import Iterator

import veritas

import rulec
from benchmarks.boosted import Boosted, boosted_models
from benchmarks.harness import Row

PATIENCE = 15.0  # seconds for Veritas, at each end
RISING = {"Income", "carat", "cement", "total_day_minutes"}  # one in each data set


def _veritas(boosted: Boosted) -> tuple[float, bool]:
    """Its time for both ends, and whether it found them. It has no blanks to search."""
    booster = boosted.model.get_booster().copy()
    booster.feature_names = None
    trees, start, found = veritas.get_addtree(booster, silent=True), time.perf_counter(), True
    for signed in trees, trees.negate_leaf_values():
        config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
        config.focal_eps, config.stop_when_optimal = 1.0, True
        found &= config.get_search(signed).step_for(PATIENCE, 100) == veritas.StopReason.OPTIMAL
    return time.perf_counter() - start, found


def _extremes(boosted: Boosted) -> Row:
    spec, start = rulec.from_model(boosted.model), time.perf_counter()
    found = rulec.extremes(spec, spec.outputs[-1].name)
    ours = time.perf_counter() - start
    assert found.least.decided and found.greatest.decided
    theirs, finished = _veritas(boosted)
    note = "" if finished else f"Veritas was stopped at {PATIENCE:g} s an end"
    return Row(f"least and greatest: {boosted.name}", ours, "Veritas", theirs, 20, note=note)


def _monotone(boosted: Boosted) -> Iterator[Row]:
    (name,) = RISING & {*boosted.x.columns}
    options = boosted.model.get_params() | {"monotone_constraints": {name: 1}}
    constrained = type(boosted.model)(**options).fit(boosted.x, boosted.y)
    for model, verdict in (constrained, "proved"), (boosted.model, "refuted"):
        spec = rulec.from_model(model)
        text, start = (
            f"{spec}monotone {spec.outputs[-1].name} increasing in {name}\n",
            time.perf_counter(),
        )
        report = rulec.check(rulec.parse(text))
        seconds = time.perf_counter() - start
        assert not report.undecided and bool(report.proved) == (verdict == "proved")
        yield Row(f"check with monotone in {name}: {boosted.name}", seconds, note=verdict)


def run(quick: bool) -> Iterator[Row]:
    for number, boosted in enumerate(boosted_models(quick)):
        if not number:
            rulec.extremes(rulec.from_model(boosted.model), "margin")  # loads the kernel
        yield _extremes(boosted)
        yield from _monotone(boosted)
