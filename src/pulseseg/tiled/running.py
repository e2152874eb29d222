"""Compute a pass over the chunks on whichever scheduler Dask is set to, and report on it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import dask.array as da
import numpy as np
from dask.base import get_scheduler

# Called with the chunks that are done, from 0, and the number in the pass.
Watcher = Callable[[int, int], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    """Report on the passes that this thread starts."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def computed(array: da.Array) -> np.ndarray:
    watcher = _watcher.get()
    if watcher is None:
        return array.compute()
    done, total = 0, array.npartitions
    watcher(done, total)
    if hasattr(get_scheduler(collections=[array]), "__self__"):  # a client's method
        from distributed import as_completed, futures_of

        array = array.persist()
        for done, _ in enumerate(as_completed(futures_of(array)), 1):
            watcher(done, total)
        return array.compute()

    def after_task(key: Any, *_: Any) -> None:
        nonlocal done
        if key[0] == array.name:
            done += 1
            watcher(done, total)

    return array.compute(optimize_graph=False, callbacks=[(None, None, None, after_task, None)])
