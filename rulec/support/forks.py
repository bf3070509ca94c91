"""Reading data in a forked process, where polars waits for ever on threads that it did not inherit.

There, only polars' containers are used. Cells take the routes that are written in Python, and text
is split by a new process, which lasts as long as this one.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from threading import Lock
from typing import TypeVar, TypeVarTuple

from rulec.support.errors import RulecError

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")

_stalled = False
_in_use = Lock()


def _after_fork() -> None:
    global _stalled, _in_use
    _stalled, _in_use = "polars" in sys.modules, Lock()
    _worker.cache_clear()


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


def with_polars(function: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """Call a function wherever polars works."""
    if not _stalled:
        return function(*arguments)
    with _in_use:
        worker = _worker()
        assert worker.stdin and worker.stdout
        try:
            worker.stdin.write(pickle.dumps((function, arguments)))
            worker.stdin.flush()
            result: Result | Exception = pickle.load(worker.stdout)
        except BaseException:
            worker.kill()  # or the next call would get this one's answer
            _worker.cache_clear()
            raise
    if isinstance(result, Exception):
        raise result
    return result


@cache
def _worker() -> subprocess.Popen[bytes]:
    """Not by multiprocessing, whose own workers may have no children."""
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        start_new_session=True,  # Ctrl-C is for the parent, whose end closes the pipe
    )


def _serve() -> None:
    requests = open(0, "rb")  # noqa: SIM115
    while requests.peek(1):
        function, arguments = pickle.load(requests)
        try:
            result = function(*arguments)
        except Exception as error:
            result = error
        sys.stdout.buffer.write(pickle.dumps(result))
        sys.stdout.buffer.flush()
