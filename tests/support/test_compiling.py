"""Kernels give one result compiled or not, and what the cache assumes of numba still holds."""

import os
import subprocess
import sys
from math import inf
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from numba.core import caching

import rulec
from rulec.support import compiler, compiling
from rulec.support.compiling import job, kernel
from tests.learner.brute_force import LOSSES, random_problem


def both_ways(work):
    uncompiled = job(0)
    uncompiled.is_uncompiled = True
    with uncompiled:
        result = work()
    with job(inf):
        return result, work()


@pytest.mark.parametrize("loss", LOSSES)
def test_learning_and_scoring_agree_compiled_or_not(loss):
    def work():
        spec = rulec.learn(data, y, loss=loss, weights=weights, min_leaf=2, folds=2)
        full = rulec.learn(data, y, loss=loss, min_leaf=1, prune="none")
        return str(spec), str(full), rulec.assign(full, data).tolist()

    for seed in range(3):
        data, y, weights = random_problem(seed, loss, most_rows=90)
        random = np.random.default_rng(seed)
        data["trade"] = np.array([f"t{code}" for code in random.integers(16, size=len(y))])
        data["huge"] = pd.array(2**62 + random.integers(40, size=len(y)), "Int64")
        data |= {f"flag{at}": random.random(len(y)) < 0.5 for at in range(18)}
        data["empty"] = np.full(len(y), np.nan)
        data["ends"] = random.choice([-(2**63), 0, 2**63 - 1], len(y))
        uncompiled, compiled = both_ways(work)
        assert uncompiled == compiled


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_a_small_job_never_loads_the_compiler(examples, loss):
    script = (
        "import sys, rulec\n"
        "rulec.predict(rulec.parse('if year > 2008 -> a\\nelse -> b'), sys.argv[1])\n"
        f"rulec.learn(sys.argv[1], 'body_mass_g', loss={loss!r}, folds=3)\n"
        "assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, examples / "penguins.csv"], check=True)


@pytest.fixture
def fresh(monkeypatch, tmp_path):
    """A kernel that tells how it ran, with nothing yet in its cache."""
    monkeypatch.setattr(caching.config, "CACHE_DIR", os.fspath(tmp_path))
    monkeypatch.setattr(job, "spent", 0.0)
    compiler._say_once.cache_clear()
    return lambda: kernel(wraps_round)


def wraps_round(pair):
    """Python's integers do not, and numba's do."""
    return pair.first * pair.second < 0


class Pair(NamedTuple):
    first: int = 2**62
    second: int = 2


def test_a_small_job_uses_the_cache_but_only_a_large_one_fills_it(fresh, caplog):
    caplog.set_level("INFO", "rulec")
    with job(compiling.SMALL / 2):
        assert not fresh()(Pair())
    assert not caplog.text
    assert fresh()(Pair())
    assert caplog.text.count("compiling for this machine") == 1
    with job(compiling.SMALL / 2):
        assert fresh()(Pair())


def test_many_small_jobs_come_to_compile(fresh):
    job.spent = compiling.SMALL
    with job(0):
        assert fresh()(Pair())


def test_an_edit_to_what_a_kernel_calls_empties_its_cache(fresh, monkeypatch):
    assert fresh()(Pair())
    monkeypatch.setattr(compiler, "_fingerprint", lambda module: b"edited")
    with job(compiling.SMALL / 2):
        assert not fresh()(Pair())


def test_a_kernel_runs_where_no_folder_is_writable(fresh, monkeypatch):
    def refuse(self):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    assert fresh()(Pair())
