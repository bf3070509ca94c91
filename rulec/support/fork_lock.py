"""Make a fork wait until no other thread is in the midst of scoring.

A child inherits the locks of every thread, and none of the threads. Preparing a spec takes the
locks of Python's importer, of `cached_property` and of numba, on which the child would hang.
"""

from __future__ import annotations

# Each takes a lock of its own ahead of a fork. Loaded first, it does so after scoring has ended.
import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
import threading
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar
from weakref import WeakSet

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_joining = threading.RLock()
_every_lock: WeakSet[threading.RLock] = WeakSet()
_held: list[threading.RLock] = []


class _Own(threading.local):
    """A lock for each thread, so that threads wait for a fork and never for each other."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        with _joining:
            _every_lock.add(self.lock)


_own = _Own()


def holding_off_forks(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make a fork in another thread wait until the function has returned."""

    @wraps(function, updated=())
    def held(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        with _own.lock:
            return function(*arguments, **keywords)

    return held


def _before_fork() -> None:
    _joining.acquire()
    _held.append(_joining)
    for lock in list(_every_lock):
        lock.acquire()
        _held.append(lock)


def _after_fork() -> None:
    while _held:
        _held.pop().release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
