"""One pool of threads for all kernels, safe under Python threads and after a fork."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

_this_thread = threading.local()


def thread_count() -> int:
    """Threads that a call may use: `PULSESEG_THREADS`, or else the usable cores."""
    if getattr(_this_thread, "serial", False):
        return 1
    if wanted := os.environ.get("PULSESEG_THREADS"):
        if not wanted.isdecimal() or int(wanted) < 1:
            raise ValueError(f"PULSESEG_THREADS must be a whole number above 0, not {wanted!r}")
        return int(wanted)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def serial() -> Iterator[None]:
    """Keep work on this thread, for callers that already fill the cores."""
    before = getattr(_this_thread, "serial", False)
    _this_thread.serial = True
    try:
        yield
    finally:
        _this_thread.serial = before


@cache
def _pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, thread_name_prefix="pulseseg")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def run_all[Item, Result](work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return `[work(item) for item in items]`, shared between this thread and the pool."""
    threads = thread_count()
    if min(threads, len(items)) < 2:
        return [work(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting = iter(range(len(items)))

    def drain() -> None:
        try:
            with serial():
                for index in waiting:
                    results[index] = work(items[index])
        finally:
            # After an error or Ctrl-C the other threads find nothing left to do.
            for _ in waiting:
                pass

    helpers = [_pool(threads - 1).submit(drain) for _ in range(min(threads, len(items)) - 1)]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return results
