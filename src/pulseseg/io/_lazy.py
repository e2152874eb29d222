"""Dask arrays at both ends of a file: read a box at a time, and written a band at a time."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

import dask.array as da
import numpy as np
from dask.array.core import normalize_chunks, slices_from_chunks

from pulseseg._dask.compute import computed
from pulseseg._dask.graphs import array_of

_CHUNK_PIXELS = 2**22
_BAND_PIXELS = 2**26
_PREVIEW_SIDE = 4096


def chunks_over(stored: Sequence[int], shape: Sequence[int]) -> list[int]:
    """A chunk that is worth a task, as nearly cubic as whole stored chunks can make it."""
    sides = list(map(min, stored, shape, strict=True))
    while math.prod(sides) < _CHUNK_PIXELS and sides != list(shape):
        growing = [axis for axis in reversed(range(len(shape))) if sides[axis] < shape[axis]]
        axis = min(growing, key=sides.__getitem__)
        sides[axis] = min(2 * sides[axis], shape[axis])
    return sides


def lazy_array(
    read: Callable[[tuple], np.ndarray], shape: Sequence[int], sides: Sequence[int], dtype: Any
) -> da.Array:
    """The array whose chunks are `read(box)`."""
    chunks = normalize_chunks(tuple(sides), tuple(shape))
    tasks = ((partial(read, box),) for box in slices_from_chunks(chunks))
    return array_of("read", tasks, chunks, dtype)


def bands_of(frame: da.Array, rows: int) -> Iterator[np.ndarray]:
    """Each plane in turn; a large one in bands whose height is a multiple of `rows`."""
    volume = frame if frame.ndim == 3 else frame[np.newaxis]
    planes, height, width = volume.shape
    deep = max(1, _BAND_PIXELS // (height * width))
    high = rows * max(1, _BAND_PIXELS // (rows * width)) if deep == 1 else height
    for plane, row in product(range(0, planes, deep), range(0, height, high)):
        yield from computed(volume[plane : plane + deep, row : row + high])[0]


def preview_of(pixels: Any, result: da.Array) -> Any:
    """The middle plane of a lazy picture and its result, thinned out to a size for viewing."""
    step = math.ceil(max(result.shape[-2:]) / _PREVIEW_SIDE)
    index = (*(length // 2 for length in result.shape[:-2]), *[slice(None, None, step)] * 2)
    # A thinned view would keep its whole chunk alive.
    return computed(*(each[index].map_blocks(np.copy) for each in (pixels, result)))
