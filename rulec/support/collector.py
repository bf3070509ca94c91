"""Python's cyclic garbage collector, which rescans every live object as a big spec is built."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def paused() -> Iterator[None]:
    """Hold off collection while building many objects that form no cycles.

    Only the caller that turned it off turns it back on, so this nests, across threads too.
    """
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
