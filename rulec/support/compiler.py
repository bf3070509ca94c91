"""numba's compiler, with a cache that is never stale and never fatal.

numba has no public way to say what a cached function depends on, or to ask whether it is cached.
So this extends its cache classes, and pyproject.toml caps its version.
"""

from __future__ import annotations

import hashlib
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, NullCache


@cache
def _say_once(message: str) -> None:
    logging.getLogger("rulec").info(message)


@cache
def _source(module: str) -> bytes:
    path = Path(__file__).parents[2].joinpath(*module.split("."))
    return (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()


@cache
def _fingerprint(module: str) -> bytes:
    """A hash of a module of rulec and of all that it imports, at any remove, from its package."""
    if not module.startswith("rulec."):
        return b""
    imported = re.compile(rb"^from (rulec\.%b\.\S+) import" % module.split(".")[1].encode(), re.M)
    modules = [module]
    for each in modules:
        modules += {name.decode() for name in imported.findall(_source(each))} - set(modules)
    return hashlib.sha256(b"".join(map(_source, sorted(modules)))).digest()


class _ImportsCache(FunctionCache):  # type: ignore[misc]
    """numba watches only a function's own file, and so would miss an edit to what it calls."""

    def __init__(self, function: Callable[..., Any], on_miss: Callable[[], None]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = (
            self._cache_file._source_stamp,
            _fingerprint(function.__module__),
        )
        self._on_miss = on_miss

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        """A kernel also calls the methods of the named tuples that it is given."""
        classes = (getattr(each, "instance_class", tuple) for each in signature)
        stamps = tuple(_fingerprint(each.__module__) for each in classes)
        return super()._index_key(signature, codegen), stamps

    def load_overload(self, signature: Any, context: Any) -> Any:
        compiled = None
        try:
            # Loading begins by importing the rest of numba, which a miss can do without.
            if self._index_key(signature, context.codegen()) in self._cache_file._load_index():
                compiled = super().load_overload(signature, context)
        except (ImportError, AttributeError):  # another release's index names classes that moved
            self.flush()
        if compiled is None:
            self._on_miss()
            _say_once("compiling for this machine; later runs start sooner")
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk costs the next run some time, and no more
            super().save_overload(signature, compiled)


class _NoCache(NullCache):  # type: ignore[misc]
    def __init__(self, on_miss: Callable[[], None]) -> None:
        self._on_miss = on_miss

    def load_overload(self, signature: Any, context: Any) -> None:
        self._on_miss()
        _say_once("compiling for this machine; set NUMBA_CACHE_DIR to a writable folder to keep it")


def dispatcher(
    function: Callable[..., Any], options: dict[str, Any], on_miss: Callable[[], None]
) -> Any:
    """`on_miss` is called before each compilation, and may prevent it by raising."""
    compiled = numba.njit(function, **{"nogil": True, "error_model": "numpy", **options})
    if compiled is not function:  # as it is under NUMBA_DISABLE_JIT
        try:
            compiled._cache = _ImportsCache(function, on_miss)
        except RuntimeError:  # no folder is writable
            compiled._cache = _NoCache(on_miss)
    return compiled
