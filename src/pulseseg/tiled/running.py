"""Compute a pass over the chunks on whichever scheduler Dask is set to, and report on it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.array.core import slices_from_chunks
from dask.base import get_scheduler

from pulseseg.tiled.graphs import array_of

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


def _boxed(work: Callable[[Any, np.ndarray], Any], box: Any, chunk: np.ndarray) -> np.ndarray:
    return np.array([work(box, chunk)], object)


def for_each_chunk(work: Callable[[Any, np.ndarray], Any], array: da.Array) -> np.ndarray:
    """Call `work(box, chunk)` where each chunk is computed, and gather what scalars it returns."""
    chunks = zip(slices_from_chunks(array.chunks), np.ndindex(array.numblocks), strict=True)
    tasks = [(partial(_boxed, work, box), (array.name, *place)) for box, place in chunks]
    return computed(array_of("chunk", tasks, [[1] * len(tasks)], object, [array]))
