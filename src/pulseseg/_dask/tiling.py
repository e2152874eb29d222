"""A tiling whose steps run as Dask tasks.

The tiles are those of the image in memory, whatever the chunks. A task takes a batch of
neighbouring tiles, about a chunk's worth, and depends on the chunks that lie under them.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import DTypeLike

from pulseseg._core.threads import serial
from pulseseg._core.tiling import Box, Step, Tile, Tiling, blocks_under, within
from pulseseg._dask.chunks import Chunks, around
from pulseseg._dask.compute import gathered, task_on
from pulseseg._dask.graphs import array_of
from pulseseg._dask.packing import packed

_LARGEST_BATCH = 2**24  # pixels


def _lengths(box: Box) -> tuple[int, ...]:
    return tuple(span.stop - span.start for span in box)


@dataclass(frozen=True)
class _Batch:
    """One task's work. `sources` has, for each array, the boxes of the chunks that it needs."""

    step: Step
    tiles: list[Tile]
    extras: list[tuple]
    box: Box  # around the tiles' halos
    sources: list[list[Box] | None]

    def _block(self, box: Box, boxes: list[Box], chunks: list[np.ndarray]) -> np.ndarray:
        if len(chunks) == 1:
            return np.asarray(chunks[0])[within(box, boxes[0])]
        block = np.empty(_lengths(box) + chunks[0].shape[3:], chunks[0].dtype)
        for own, chunk in zip(boxes, chunks, strict=True):
            block[within(own, box)] = chunk[within(box, own)]
        return block

    def _run(self, chunks: Sequence[np.ndarray], use: Callable[[Tile, Any], Any]) -> list[Any]:
        box, waiting = self.box, iter(chunks)
        blocks = [
            boxes and self._block(box, boxes, list(islice(waiting, len(boxes))))
            for boxes in self.sources
        ]
        with serial():
            return [
                use(tile, self.step(tile, *blocks_under(within(tile.outer, box), blocks), *extra))
                for tile, extra in zip(self.tiles, self.extras, strict=True)
            ]

    def gather(self, *chunks: np.ndarray) -> list[Any]:
        return self._run(chunks, lambda tile, result: packed(result))

    def paint(self, dtype: DTypeLike, *chunks: np.ndarray) -> np.ndarray:
        box = around([tile.core for tile in self.tiles])
        out = np.empty(_lengths(box), dtype)
        self._run(chunks, lambda tile, core: out.__setitem__(within(tile.core, box), core))
        return out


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

    @property
    def is_small(self) -> bool:
        return False  # a pass may run on other machines

    def adopt(self, array: Any) -> da.Array:
        if not isinstance(array, da.Array):
            array = array if hasattr(array, "dtype") else np.asarray(array)
            return da.from_array(array, name=False)
        if math.isnan(array.size):
            raise ValueError("the array's shape is unknown; call its compute_chunk_sizes() first")
        if np.ma.isMaskedArray(array._meta):
            raise ValueError("pass a masked array as its data, with the pixels to keep as mask")
        return array

    def _groups(self, tiles: Sequence[Tile]) -> list[list[int]]:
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

    def _batches(
        self, step: Step, tiles: Sequence[Tile], arrays: Sequence[Any], each: Sequence[Any] | None
    ) -> tuple[list[_Batch], list[Chunks]]:
        """The batches, and the chunks of the arrays that are not None."""
        inputs = [
            None if array is None else Chunks(self._as_painted.get(array.name, array))
            for array in arrays
        ]
        batches = []
        for indices in self._groups(tiles):
            own = [tiles[index] for index in indices]
            extras = [() if each is None else (each[index],) for index in indices]
            box = around([tile.outer for tile in own])
            sources = [chunks.boxes_under(box) if chunks else None for chunks in inputs]
            batches.append(_Batch(step, own, extras, box, sources))
        return batches, [chunks for chunks in inputs if chunks]

    def gather(
        self, step: Step, tiles: Sequence[Tile], *arrays: Any, each: Sequence[Any] | None = None
    ) -> list[Any]:
        batches, inputs = self._batches(step, tiles, arrays, each)
        calls, boxes = [batch.gather for batch in batches], [batch.box for batch in batches]
        results = {
            tile.place: result
            for batch, own in zip(
                batches, gathered(_title(step), calls, boxes, inputs), strict=True
            )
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
        batches, inputs = self._batches(step, tiles, arrays, each)
        tasks = [task_on(batch.box, partial(batch.paint, dtype), inputs) for batch in batches]
        starts = zip(*(batch.tiles[0].core for batch in batches), strict=True)
        chunks = [
            np.diff([*sorted({span.start for span in spans}), length]).tolist()
            for spans, length in zip(starts, self.shape, strict=True)
        ]
        painted = array_of(_title(step), tasks, chunks, dtype, [each.array for each in inputs])
        # Plain tasks in one stage: batches and chunks are near neighbours.
        image = painted.rechunk(self._chunks, threshold=2**62, method="tasks")
        self._as_painted[image.name] = painted
        return image


def _title(step: Step) -> str:
    return getattr(step, "func", step).__name__.strip("_<>")
