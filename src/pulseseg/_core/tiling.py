"""Local work on tiles with a halo: the one mechanism behind both threads and Dask chunks.

A pipeline cuts the image with `Tiling.cut`, then runs steps on the tiles. A step is called as
`step(tile, *blocks)`, where each block is an array's part under `tile.outer` (None stays None).
Arrays are (plane, row, column), with any channels on a fourth axis that is never cut.
"""

import math
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import singledispatch
from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from pulseseg._core.threads import run_all, serial
lazy from pulseseg._dask.tiling import DaskTiling

Box = tuple[slice, ...]
Step = Callable[..., Any]

# Tiles start at multiples of this, so small blocks of pixels never straddle two of them.
GRAIN = 32
# Sides at which a tile's few float32 copies stay in a core's cache.
_SIDES_2D = (1, 256, 1024)
_SIDES_3D = (64, 128, 256)
_LEAST_HALOS_A_SIDE = 8
_LARGEST_TILE = 288**3  # pixels with the halo; a step takes some tens of bytes for each
_MOST_SMALL = 2**19  # pixels


def within(box: Box, frame: Box) -> Box:
    """The part of a box that lies in a frame, in the frame's coordinates."""
    return tuple(
        slice(max(span.start - of.start, 0), max(min(span.stop, of.stop) - of.start, 0))
        for span, of in zip(box, frame, strict=True)
    )


@dataclass(frozen=True)
class Tile:
    """A box of the image. `outer` is `core` with its halo, clipped to the image."""

    place: tuple[int, ...]
    core: Box
    outer: Box
    inner: Box  # the core, in the coordinates of a block

    def seams(self, shape: Sequence[int]) -> list[tuple[int, int]]:
        """The axis and the layer, first (0) or last (-1), of each side that meets another tile."""
        return [
            (axis, layer)
            for axis, (core, length) in enumerate(zip(self.core, shape, strict=True))
            for layer, meets in ((0, core.start > 0), (-1, core.stop < length))
            if meets
        ]


def blocks_under(box: Box, arrays: Sequence[Any]) -> list[Any]:
    return [None if array is None else array[box] for array in arrays]


class Tiling:
    """Runs steps on the tiles of an image in memory. The tiles depend on its shape alone."""

    def __init__(self, shape: Sequence[int]) -> None:
        self.shape = tuple(shape)

    @property
    def is_small(self) -> bool:
        """Whether what a pass makes of the whole image is still in the cache for the next."""
        return math.prod(self.shape) <= _MOST_SMALL

    def lightly(self) -> AbstractContextManager[None]:
        """For passes so light that, on a small image, waking a thread takes longer."""
        return serial() if self.is_small else nullcontext()

    def adopt(self, array: Any) -> Any:
        """The array in the form that this tiling works on."""
        return np.asarray(array)

    def edges(self, axis: int, halo: int) -> list[int]:
        """Where tiles begin along an axis, and where the last one ends."""
        length = self.shape[axis]
        usual = (_SIDES_2D if self.shape[0] == 1 else _SIDES_3D)[axis]
        count = max(1, round(length / max(usual, _LEAST_HALOS_A_SIDE * halo)))
        if axis == 1 and length >= max(1.5 * usual, 4 * halo):
            count = max(count, 2)  # a second thread gains more than the halos cost
        side = GRAIN * math.ceil(length / count / GRAIN)
        # Short axes leave more of the largest tile to the others.
        room = float(_LARGEST_TILE)
        for left, other in zip((3, 2, 1), sorted(self.shape), strict=True):
            widest = room ** (1 / left)
            room /= min(other, widest)
        if min(side + 2 * halo, length) > widest + 1:
            # Any narrower, and nearly all of the work would be on halos.
            count = math.ceil(length / max(widest - 2 * halo, 3 * halo, GRAIN))
            side = min(side, GRAIN * math.ceil(length / count / GRAIN))
        return [*range(0, length, side), length]

    def cut(self, halo: int | Sequence[int] = 0) -> list[Tile]:
        """The tiles, in scan order."""
        halos = (halo,) * 3 if isinstance(halo, int) else halo
        axes = []
        for axis, (reach, length) in enumerate(zip(halos, self.shape, strict=True)):
            spans = []
            for place, (start, stop) in enumerate(pairwise(self.edges(axis, reach))):
                low, high = max(0, start - reach), min(length, stop + reach)
                spans.append(
                    (place, slice(start, stop), slice(low, high), slice(start - low, stop - low))
                )
            axes.append(spans)
        return [Tile(*zip(*spans, strict=True)) for spans in product(*axes)]

    def gather(
        self, step: Step, tiles: Sequence[Tile], *arrays: Any, each: Sequence[Any] | None = None
    ) -> list[Any]:
        """What `step` returns for each tile. A tile's item of `each` is its last argument."""

        def run(index: int) -> Any:
            own = () if each is None else (each[index],)
            return step(tiles[index], *blocks_under(tiles[index].outer, arrays), *own)

        return run_all(run, range(len(tiles)))

    def paint(
        self,
        step: Step,
        tiles: Sequence[Tile],
        *arrays: Any,
        dtype: DTypeLike,
        each: Sequence[Any] | None = None,
    ) -> Any:
        """The image whose cores are what `step` returns; otherwise as `gather`."""
        image = np.empty(self.shape, dtype)

        def fill(tile: Tile, *blocks: Any) -> None:
            image[tile.core] = step(tile, *blocks)

        self.gather(fill, tiles, *arrays, each=each)
        return image


@singledispatch
def tiling_of(image: Any, shape: Sequence[int]) -> Tiling:
    """The tiling that suits an array's type. Only a caller who has loaded Dask has its arrays."""
    is_lazy = isinstance(image, getattr(sys.modules.get("dask.array"), "Array", ()))
    return DaskTiling(image, shape) if is_lazy else Tiling(shape)
