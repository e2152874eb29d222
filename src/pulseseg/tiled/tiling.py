"""A tiling whose steps run as Dask tasks.

The tiles are those of the image in memory, whatever the chunks. A task takes a batch of
neighbouring tiles, about a chunk's worth, and depends on the chunks that lie under them.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, islice, product
from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import DTypeLike

from pulseseg.kernels.threads import serial
from pulseseg.kernels.tiles import GRAIN, Box, Step, Tile, Tiling, blocks_under
from pulseseg.tiled.graphs import array_of
from pulseseg.tiled.packing import packed
from pulseseg.tiled.running import computed

# In pixels. A step takes some tens of bytes for each one of a tile with its halo.
_LARGEST_TILE = 2**24
_LARGEST_BATCH = 2**24


def _lengths(box: Box) -> tuple[int, ...]:
    return tuple(span.stop - span.start for span in box)


def _within(box: Box, frame: Box) -> Box:
    """The part of a box that lies in a frame, in the frame's coordinates."""
    return tuple(
        slice(max(span.start, of.start) - of.start, min(span.stop, of.stop) - of.start)
        for span, of in zip(box, frame, strict=True)
    )


def _around(boxes: Sequence[Box]) -> Box:
    """The box around a grid of boxes in scan order."""
    return tuple(slice(a.start, b.stop) for a, b in zip(boxes[0], boxes[-1], strict=True))


@dataclass(frozen=True)
class _Batch:
    """One task's work. `sources` has, for each array, the boxes of the chunks that it needs."""

    step: Step
    tiles: list[Tile]
    extras: list[tuple]
    sources: list[list[Box] | None]

    def _block(self, box: Box, boxes: list[Box], chunks: list[np.ndarray]) -> np.ndarray:
        if len(chunks) == 1:
            return np.asarray(chunks[0])[_within(box, boxes[0])]
        block = np.empty(_lengths(box) + chunks[0].shape[3:], chunks[0].dtype)
        for own, chunk in zip(boxes, chunks, strict=True):
            block[_within(own, box)] = chunk[_within(box, own)]
        return block

    def _run(self, chunks: Sequence[np.ndarray], use: Callable[[Tile, Any], Any]) -> list[Any]:
        box, waiting = _around([tile.outer for tile in self.tiles]), iter(chunks)
        blocks = [
            boxes and self._block(box, boxes, list(islice(waiting, len(boxes))))
            for boxes in self.sources
        ]
        with serial():
            return [
                use(tile, self.step(tile, *blocks_under(_within(tile.outer, box), blocks), *extra))
                for tile, extra in zip(self.tiles, self.extras, strict=True)
            ]

    def gather(self, *chunks: np.ndarray) -> np.ndarray:
        """The tiles' results, as the one item of a chunk."""
        holder = np.empty(1, object)
        holder[0] = self._run(chunks, lambda tile, result: packed(result))
        return holder

    def paint(self, dtype: DTypeLike, *chunks: np.ndarray) -> np.ndarray:
        box = _around([tile.core for tile in self.tiles])
        out = np.empty(_lengths(box), dtype)
        self._run(chunks, lambda tile, core: out.__setitem__(_within(tile.core, box), core))
        return out


class _Chunks:
    """Finds an array's chunks under a box."""

    def __init__(self, array: da.Array) -> None:
        self.array = array.rechunk({3: -1}, method="tasks") if array.ndim > 3 else array
        self._edges = [list(accumulate(sizes, initial=0)) for sizes in array.chunks[:3]]

    def under(self, box: Box) -> tuple[list[tuple], list[Box]]:
        """Their keys and their boxes."""
        axes = [
            {
                at: slice(edges[at], edges[at + 1])
                for at in range(bisect_right(edges, span.start) - 1, bisect_left(edges, span.stop))
            }
            for edges, span in zip(self._edges, box, strict=True)
        ]
        channels = (0,) * (self.array.ndim - 3)
        keys = [(self.array.name, *place, *channels) for place in product(*axes)]
        return keys, list(product(*(axis.values() for axis in axes)))


def _spatial_chunks(image: da.Array, shape: Sequence[int]) -> tuple[tuple[int, ...], ...]:
    """The caller's chunks as (plane, row, column), without any axis of channels."""
    for left_out in range(image.ndim, -1, -1):
        chunks = ((1,), *image.chunks[:left_out], *image.chunks[left_out + 1 :])
        for spatial in (chunks[1:], chunks):
            if tuple(map(sum, spatial)) == tuple(shape):
                return spatial
    return ()


class DaskTiling(Tiling):
    """`gather` computes at once. `paint` returns a lazy array in the image's chunks."""

    def __init__(self, image: da.Array, shape: Sequence[int]) -> None:
        super().__init__(shape)
        self._chunks = _spatial_chunks(image, shape)
        # Later steps read a painted image as it was made, and spare the cutting into chunks.
        self._as_painted: dict[str, da.Array] = {}

    def __getstate__(self) -> dict[str, Any]:
        # A step may hold its tiling; that must not send whole graphs along with every task.
        return self.__dict__ | {"_as_painted": {}}

    def adopt(self, array: Any) -> da.Array:
        if not isinstance(array, da.Array):
            array = array if hasattr(array, "dtype") else np.asarray(array)
            return da.from_array(array, name=False)
        if math.isnan(array.size):
            raise ValueError("the array's shape is unknown; call its compute_chunk_sizes() first")
        if np.ma.isMaskedArray(array._meta):
            raise ValueError("pass a masked array as its data, with the pixels to keep as mask")
        return array

    def edges(self, axis: int, halo: int) -> list[int]:
        usual, length = super().edges(axis, halo), self.shape[axis]
        # Short axes leave more of the largest tile to the others.
        room = float(_LARGEST_TILE)
        for left, other in zip((3, 2, 1), sorted(self.shape), strict=True):
            widest = room ** (1 / left)
            room /= min(other, widest)
        if min(usual[1] + 2 * halo, length) <= widest + 1:
            return usual
        # Any narrower, and nearly all of the work would be on halos.
        count = math.ceil(length / max(widest - 2 * halo, 3 * halo, GRAIN))
        side = min(usual[1], GRAIN * math.ceil(length / count / GRAIN))
        return [*range(0, length, side), length]

    def _batches(self, tiles: Sequence[Tile]) -> list[list[int]]:
        """The tiles' indices, for each batch in scan order."""
        sides = np.array(_lengths(tiles[0].core))
        counts = np.ceil([max(sizes) for sizes in self._chunks] / sides).astype(int)
        while counts.max() > 1 and (counts * sides).prod() > _LARGEST_BATCH:
            longest = np.argmax(counts * sides * (counts > 1))
            counts[longest] = -(-counts[longest] // 2)
        batches = defaultdict(list)
        for index, tile in enumerate(tiles):
            batches[tuple((tile.place // counts).tolist())].append(index)
        return list(batches.values())

    def _tasks(
        self, step: Step, tiles: Sequence[Tile], arrays: Sequence[Any], each: Sequence[Any] | None
    ) -> tuple[list[tuple[_Batch, list[tuple]]], list[da.Array]]:
        """Each batch with the keys that it depends on; and the arrays that have those keys."""
        inputs = [
            None if array is None else _Chunks(self._as_painted.get(array.name, array))
            for array in arrays
        ]
        tasks = []
        for indices in self._batches(tiles):
            own = [tiles[index] for index in indices]
            box = _around([tile.outer for tile in own])
            needs = [chunks.under(box) if chunks else ([], None) for chunks in inputs]
            extras = [() if each is None else (each[index],) for index in indices]
            batch = _Batch(step, own, extras, [boxes for _, boxes in needs])
            tasks.append((batch, [key for keys, _ in needs for key in keys]))
        return tasks, [chunks.array for chunks in inputs if chunks]

    def gather(
        self, step: Step, tiles: Sequence[Tile], *arrays: Any, each: Sequence[Any] | None = None
    ) -> list[Any]:
        tasks, inputs = self._tasks(step, tiles, arrays, each)
        calls = [(batch.gather, *keys) for batch, keys in tasks]
        holders = computed(array_of(_title(step), calls, [[1] * len(calls)], object, inputs))
        results = {
            tile.place: result
            for (batch, _), own in zip(tasks, holders, strict=True)
            for tile, result in zip(batch.tiles, own, strict=True)
        }
        return [results[tile.place] for tile in tiles]

    def paint(
        self,
        step: Step,
        tiles: Sequence[Tile],
        *arrays: Any,
        dtype: DTypeLike,
        each: Sequence[Any] | None = None,
    ) -> da.Array:
        tasks, inputs = self._tasks(step, tiles, arrays, each)
        calls = [(partial(batch.paint, dtype), *keys) for batch, keys in tasks]
        starts = zip(*(batch.tiles[0].core for batch, _ in tasks), strict=True)
        chunks = [
            np.diff([*sorted({span.start for span in spans}), length]).tolist()
            for spans, length in zip(starts, self.shape, strict=True)
        ]
        painted = array_of(_title(step), calls, chunks, dtype, inputs)
        # Plain tasks in one stage: batches and chunks are near neighbours.
        image = painted.rechunk(self._chunks, threshold=2**62, method="tasks")
        self._as_painted[image.name] = painted
        return image


def _title(step: Step) -> str:
    return getattr(step, "func", step).__name__.strip("_<>")
