"""One pool of threads for every kernel, safe from several threads at once and after a fork."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache, partial
from itertools import pairwise
from typing import TypeVar

from rulec.support.errors import OptionError

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count() -> int:
    """RULEC_THREADS, or else the number of CPUs that this process may use."""
    if asked := os.environ.get("RULEC_THREADS"):
        if not asked.isdecimal() or int(asked) < 1:
            raise OptionError(f"RULEC_THREADS must be a positive whole number, not {asked!r}")
        return int(asked)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _pool(helpers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(helpers, thread_name_prefix="rulec")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits none of the threads


def parallel_map(job: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`[job(item) for item in items]`, with each thread taking the next item as it comes free.

    The caller works too and never waits for a helper that has not begun, so calls may nest.
    """
    waiting = deque(enumerate([partial(job, item) for item in items]))
    results: dict[int, Result] = {}

    def work() -> None:
        try:
            while True:
                try:
                    position, task = waiting.popleft()
                except IndexError:
                    return
                results[position] = task()
        finally:
            waiting.clear()  # after an error or Ctrl-C, the other threads stop as well

    threads = thread_count() if len(waiting) > 1 else 1
    helpers = [
        _pool(threads - 1).submit(copy_context().run, work)
        for _ in range(min(threads, len(waiting)) - 1)
    ]
    try:
        work()
    finally:
        errors = [helper.exception() for helper in helpers if not helper.cancel()]
    for error in filter(None, errors):
        raise error
    # A cancelled helper lingers in the pool's queue, so leave it nothing to keep alive.
    return [results.pop(position) for position in range(len(results))]


def stretches(total: int, least: int) -> list[tuple[int, int]]:
    """`range(total)` as (start, stop) pairs: a few for each thread, none shorter than `least`."""
    if total < 2 * least:
        return [(0, total)]
    parts = min(total // least, 4 * thread_count())
    return list(pairwise(total * part // parts for part in range(parts + 1)))
