"""Kernels: loops written once, in Python that numba can compile and that also runs as it is.

Compiling takes seconds, and even loading numba takes most of one. So a caller says how long its
`job` would take uncompiled, and the kernels that it calls run in the quickest way:

- a tiny job runs as Python, and numba is never imported;
- a small job uses compiled code that is already there, and otherwise runs as Python;
- any other call compiles.

Time spent uncompiled counts against later jobs, so a loop of small ones soon compiles too.
Uncompiled, an array's items are numpy scalars: a narrow one overflows where numba would widen it.
"""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, partial, update_wrapper
from time import perf_counter
from typing import Any, TypeVar, cast, overload

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

TINY, SMALL = 1.0, 8.0  # seconds uncompiled: about what it costs to load numba, and to compile


class job:
    """`with job(seconds):` around calls of kernels. Inside another job it changes nothing."""

    spent = 0.0  # by the earlier jobs of this process that ran uncompiled

    def __init__(self, seconds: float) -> None:
        self.gives_up = False
        self.is_small = job.spent + seconds < SMALL
        self.is_uncompiled = job.spent + seconds < TINY and not _compiling

    def __enter__(self) -> None:
        self._token, self._start = _job.set(_job.get() or self), perf_counter()

    def __exit__(self, *error: object) -> None:
        _job.reset(self._token)
        if self.is_uncompiled and _job.get() is None:
            job.spent += perf_counter() - self._start


_job: ContextVar[job | None] = ContextVar("job", default=None)
_preparations: list[Callable[[], object]] = []
_compiling = False


def before_compiling(prepare: Callable[[], object]) -> None:
    """Have `prepare` called once numba is needed. It may import numba, and extend it."""
    if _compiling:
        prepare()
    else:
        _preparations.append(cache(prepare))


class _NotCompiled(Exception):
    pass


def if_compiled(call: Callable[[], Result], seconds: float) -> Result | None:
    """For work that the caller has another way to do in `seconds`. None, if it had better."""
    trial = job(seconds)
    trial.gives_up = True
    try:
        with trial:
            return call()
    except _NotCompiled:
        job.spent += seconds
        return None


def _refuse_if_small() -> None:
    if (current := _job.get()) and current.is_small:
        raise _NotCompiled


class _Kernel:
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        update_wrapper(self, function)
        self._function, self._options = function, options
        self._compiled: Any = None

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        current = _job.get()
        if not (current and current.is_uncompiled):
            try:
                return (self._compiled or self._dispatcher())(*arguments, **keywords)
            except _NotCompiled:
                cast(job, current).is_uncompiled = True
        if current and current.gives_up:
            raise _NotCompiled
        with np.errstate(all="ignore"):
            return self._function(*arguments, **keywords)

    def _dispatcher(self) -> Any:
        global _compiling
        if self._compiled is None:
            from rulec.support.compiler import dispatcher

            for prepare in _preparations:
                prepare()
            _compiling = True
            self._compiled = dispatcher(self._function, self._options, _refuse_if_small)
        return self._compiled

    @property
    def _numba_type_(self) -> Any:
        """So that one kernel can call another."""
        return self._dispatcher()._numba_type_


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Function | None = None, /, **options: Any) -> Any:
    """Compiled, the function releases the GIL. `options` are those of `numba.njit`."""
    return partial(kernel, **options) if function is None else _Kernel(function, options)
