"""Compute a pass over the chunks on whichever scheduler Dask is set to, and report on it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.array.core import slices_from_chunks
from dask.base import get_scheduler
from dask.system import CPU_COUNT

from pulseseg._core.tiling import Box
from pulseseg._dask.chunks import Chunks, around
from pulseseg._dask.graphs import array_of

# Called with the chunks that are done, from 0, and the number in the pass.
Watcher = Callable[[int, int], None]

_ROUND_BYTES_A_THREAD = 350e6

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    """Report on the passes that this thread starts."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def _is_on_cluster() -> bool:
    return hasattr(get_scheduler(cls=da.Array), "__self__")  # a client's method


def computed(*parts: da.Array) -> list[np.ndarray]:
    """Compute arrays one after another, as one pass."""
    watcher = _watcher.get()
    if watcher is None:
        return [part.compute() for part in parts]
    done, total = 0, sum(part.npartitions for part in parts)
    watcher(done, total)

    def count(name: str, key: Any, *_: Any) -> None:
        nonlocal done
        if key[0] == name:
            done += 1
            watcher(done, total)

    def compute(part: da.Array) -> np.ndarray:
        if not _is_on_cluster():
            return part.compute(callbacks=[(None, None, None, partial(count, part.name), None)])
        from distributed import as_completed, futures_of

        part = part.persist()
        for future in as_completed(futures_of(part)):
            count(part.name, future.key)
        return part.compute()

    return list(map(compute, parts))


def _rounds(boxes: list[Box], inputs: Sequence[Chunks], threads: int) -> Iterator[list[Box]]:
    """Halve a grid of boxes until the chunks under each part fit in memory together.

    Tasks with halos share chunks. Given all at once, Dask's local scheduler may hold half of
    the image for tasks that it has put off, and unlike a cluster it cannot spill to disk.
    """

    def weight(part: list[Box]) -> int:
        return sum(chunks.bytes_under(around(part)) for chunks in inputs)

    def halves(axis: int) -> list[list[Box]]:
        stops = sorted({box[axis].stop for box in boxes})
        middle = stops[(len(stops) - 1) // 2]
        return [[box for box in boxes if (box[axis].stop > middle) == late] for late in (0, 1)]

    if len(boxes) >= 2 * threads and weight(boxes) > threads * _ROUND_BYTES_A_THREAD:
        # Chunks on the cut are read twice, so cut where there are the fewest.
        choices = filter(all, map(halves, range(len(boxes[0]))))
        best = min(choices, key=lambda parts: sum(map(weight, parts)), default=None)
        if best and sum(map(weight, best)) < 2 * weight(boxes):
            for half in best:
                yield from _rounds(half, inputs, threads)
            return
    yield boxes


def _held(call: Callable[..., Any], *chunks: np.ndarray) -> np.ndarray:
    holder = np.empty(1, object)
    holder[0] = call(*chunks)
    return holder


def task_on(box: Box, call: Callable[..., Any], inputs: Sequence[Chunks]) -> tuple:
    """A task that passes each input's chunks under the box, in scan order."""
    return (call, *(key for chunks in inputs for key in chunks.keys_under(box)))


def gathered(
    title: str, calls: Sequence[Callable[..., Any]], boxes: list[Box], inputs: Sequence[Chunks]
) -> list[Any]:
    """What each call returns for the chunks under its box. The boxes form a grid."""
    threads = dask.config.get("num_workers", None) or CPU_COUNT
    indices = {id(box): index for index, box in enumerate(boxes)}
    parts, order = [], []
    for part in [boxes] if _is_on_cluster() else _rounds(boxes, inputs, threads):
        own = [indices[id(box)] for box in part]
        tasks = [task_on(boxes[at], partial(_held, calls[at]), inputs) for at in own]
        arrays = [chunks.array for chunks in inputs]
        parts.append(array_of(title, tasks, [[1] * len(own)], object, arrays))
        order += own
    return np.concatenate(computed(*parts))[np.argsort(order)].tolist()


def for_each_chunk(work: Callable[[Box, np.ndarray], Any], array: da.Array) -> list[Any]:
    """What `work(box, chunk)` returns where each chunk is computed."""
    boxes = slices_from_chunks(array.chunks)
    return gathered("chunk", [partial(work, box) for box in boxes], boxes, [Chunks(array)])
