"""Reading data in a forked process, where polars waits for ever on threads that it did not inherit.

There, only polars' containers are used, and cells take the routes that are written in Python.
"""

from __future__ import annotations

import os
import sys

from rulec.support.errors import RulecError

_stalled = False


def _after_fork() -> None:
    global _stalled
    _stalled = "polars" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def polars_is_stalled() -> bool:
    return _stalled


def require_polars(job: str) -> None:
    if _stalled:
        raise RulecError(
            f"polars cannot {job} in a process that was forked after it was loaded; "
            'start workers with multiprocessing.get_context("spawn")'
        )
