"""The `kernel` decorator: numba's compiler, with a cache that is never stale and never fatal."""

from __future__ import annotations

import hashlib
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import numba
from numba.core.caching import FunctionCache, NullCache

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _say_once(message: str) -> None:
    logging.getLogger("rulec").info(message)


@cache
def _source(module: str) -> bytes:
    path = Path(__file__).parents[2].joinpath(*module.split("."))
    return (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()


@cache
def _fingerprint(module: str) -> bytes:
    """A hash of a module and of all that it imports, at any remove, from its own package."""
    imported = re.compile(rb"^from (rulec\.%b\.\S+) import" % module.split(".")[1].encode(), re.M)
    modules = [module]
    for each in modules:
        modules += {name.decode() for name in imported.findall(_source(each))} - set(modules)
    return hashlib.sha256(b"".join(map(_source, sorted(modules)))).digest()


class _ImportsCache(FunctionCache):  # type: ignore[misc]
    """numba watches only a function's own file, and so would miss an edit to what it calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _fingerprint(function.__module__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            compiled = super().load_overload(signature, context)
        except (ImportError, AttributeError):  # another release's index names classes that moved
            self.flush()
            compiled = None
        if compiled is None:
            _say_once("compiling for this machine; later runs start sooner")
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk costs the next run some time, and no more
            super().save_overload(signature, compiled)


class _NoCache(NullCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> None:
        _say_once("compiling for this machine; set NUMBA_CACHE_DIR to a writable folder to keep it")


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Function | None = None, /, **options: Any) -> Any:
    """Compile a function that releases the GIL. `options` are those of `numba.njit`."""
    if function is None:
        return partial(kernel, **options)
    compiled = numba.njit(function, **{"nogil": True, "error_model": "numpy", **options})
    if compiled is not function:  # as it is under NUMBA_DISABLE_JIT
        try:
            compiled._cache = _ImportsCache(function)
        except RuntimeError:  # no folder is writable
            compiled._cache = _NoCache()
    return cast(Function, compiled)
