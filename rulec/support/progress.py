"""A progress bar for long jobs, shown only on a terminal."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

_QUIET_SECONDS = 1.0


@contextmanager
def progress(label: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Yield `advance(amount)`, which any thread may call. A short job shows nothing."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda amount: None
        return
    start, lock = time.monotonic(), Lock()
    done = 0.0
    show: Callable[[float], None] | None = None

    def advance(amount: float) -> None:
        nonlocal done, show
        with lock:
            done += amount
            if show is None and time.monotonic() - start > _QUIET_SECONDS:
                show = stack.enter_context(_bar(label, total))
            if show:
                show(done)

    with ExitStack() as stack:
        yield advance


@contextmanager
def _bar(label: str, total: float | None) -> Iterator[Callable[[float], None]]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(label), total=total)
        yield lambda done: bar.update(task, completed=done)
