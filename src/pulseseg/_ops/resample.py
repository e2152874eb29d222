"""Average boxes of pixels into the bins of a coarser grid, and bring its labels back to pixels."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pulseseg._core.jit import kernel
from pulseseg._core.tiling import Tile, Tiling


def _span_inside(tile: Tile, mask: np.ndarray) -> list[np.ndarray]:
    return [
        core.start + np.flatnonzero(mask.any(axis=tuple({0, 1, 2} - {axis})))
        for axis, core in enumerate(tile.core)
    ]


def box_of(tiling: Tiling, mask: Any) -> list[range]:
    """The least box around the mask. Its sides are empty if the mask is."""
    if mask is None:
        return [range(length) for length in tiling.shape]
    parts = tiling.gather(_span_inside, tiling.cut(), mask)
    inside = [np.concatenate(along) for along in zip(*parts, strict=True)]
    return [range(at.min(), at.max() + 1) if at.size else range(0) for at in inside]


def channels_first(block: np.ndarray) -> np.ndarray:
    return block[np.newaxis] if block.ndim == 3 else np.moveaxis(block, 3, 0)


def _summed(block: np.ndarray, sides: list[int]) -> np.ndarray:
    """The sums over boxes of the last three axes, added in the same order in any tile."""
    for axis, side in enumerate(sides, -3):
        if side > 1:
            layers = np.moveaxis(block, axis, 0)
            sums = layers[::side].astype(np.float64)
            for start in range(1, side):
                sums[: len(layers[start::side])] += layers[start::side]
            block = np.moveaxis(sums, 0, axis)
    return block


@kernel
def _stretch(
    labels: np.ndarray,
    centres: np.ndarray,
    values: np.ndarray,
    levels: np.ndarray,
    stiffness: float,
    out: np.ndarray,
) -> None:
    """Fill the middle axis between the centres, cutting each line where the levels fit best."""
    last = centres.size - 1
    for outer in range(out.shape[0]):
        place = 0
        for at in range(out.shape[1]):
            place += place < last and at == centres[place + 1]
            for line in range(out.shape[2]):
                out[outer, at, line] = labels[outer, place, line]
        for place in range(last):
            start, stop = centres[place], centres[place + 1]
            for line in range(out.shape[2]):
                one, other = labels[outer, place, line], labels[outer, place + 1, line]
                if one == other or other < 0:
                    continue
                cut, gain, best = start, 0.0, 0.0
                for at in range(start + 1, stop if one >= 0 else 0):
                    gain += stiffness * (start + stop + 0.5 - 2 * at) / (stop - start)
                    for channel in range(levels.shape[1]):
                        value = values[channel, outer, at, line]
                        if value == value:
                            gain += (value - levels[other, channel]) ** 2
                            gain -= (value - levels[one, channel]) ** 2
                    if gain > best:
                        cut, best = at, gain
                for at in range(cut + 1, stop):
                    out[outer, at, line] = other


@dataclass(frozen=True)
class Binning:
    """A grid over a box of the image. Each range steps from one bin's first pixel to the next."""

    tiling: Tiling
    starts: tuple[range, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.starts))

    @property
    def sides(self) -> list[int]:
        return [starts.step for starts in self.starts]

    def _tiles(self) -> list[Tile]:
        return self.tiling.cut([side if side > 1 else 0 for side in self.sides])

    def _means(self, tile: Tile, image: np.ndarray, mask: np.ndarray | None) -> tuple:
        bins, pixels = [], []
        for starts, core, outer in zip(self.starts, tile.core, tile.outer, strict=True):
            first, last = bisect_left(starts, core.start), bisect_left(starts, core.stop)
            own = starts[first:last]
            if not own:
                return (slice(0),) * 3, 0.0
            bins.append(slice(first, last))
            pixels.append(slice(own[0] - outer.start, min(own.stop, starts.stop) - outer.start))
        image = np.ascontiguousarray(channels_first(image[tuple(pixels)]))
        if mask is None:
            lengths = zip(image.shape[1:], self.sides, strict=True)
            spans = [np.minimum(np.arange(length, 0, -side), side) for length, side in lengths]
            counts = math.prod(np.ix_(*spans))
        else:
            mask = mask[tuple(pixels)]
            image, counts = np.where(mask, image, 0), _summed(mask, self.sides)
        with np.errstate(invalid="ignore"):
            return tuple(bins), np.divide(_summed(image, self.sides), counts, dtype=np.float64)

    def means(self, image: Any, mask: Any) -> np.ndarray:
        """Each bin's mean as (channel, plane, row, column); NaN if it is all outside the mask."""
        if math.prod(self.sides) == 1:
            box = tuple(slice(starts.start, starts.stop) for starts in self.starts)
            pixels = np.ascontiguousarray(channels_first(np.asarray(image[box])))
            pixels = pixels.astype(np.result_type(pixels, np.float32), copy=False)
            return pixels if mask is None else np.where(np.asarray(mask[box]), pixels, np.nan)
        means = np.empty((math.prod(image.shape[3:]), *self.shape))
        for bins, part in self.tiling.gather(self._means, self._tiles(), image, mask):
            means[:, *bins] = part
        return means

    def _enlarged(
        self,
        scaled: Callable[[np.ndarray], np.ndarray],
        stiffness: float,
        tile: Tile,
        image: np.ndarray,
        mask: np.ndarray | None,
        part: tuple,
    ) -> np.ndarray:
        centres, labels, levels, table = part
        if labels.size == 0:
            return np.full(image.shape[:3], -1, table.dtype)[tile.inner]
        for axis in (2, 1, 0):
            if centres[axis].size == image.shape[axis]:
                continue
            lines = np.ix_(*centres[:axis])
            values = scaled(channels_first(image[lines]))
            if mask is not None:
                values[:, ~mask[lines]] = np.nan
            out = np.empty(values.shape[1:], np.int32)
            flat = out.reshape(math.prod(out.shape[:axis]), out.shape[axis], -1)
            coarse = np.ascontiguousarray(labels).reshape(len(flat), centres[axis].size, -1)
            _stretch(
                coarse, centres[axis], values.reshape(-1, *flat.shape), levels, stiffness, flat
            )
            labels = out
        classes = table.take(labels[tile.inner])
        return classes if mask is None else np.where(mask[tile.inner], classes, -1)

    def enlarged(
        self,
        labels: np.ndarray,
        levels: np.ndarray,
        classes: np.ndarray,
        image: Any,
        mask: Any,
        scaled: Callable[[np.ndarray], np.ndarray],
        stiffness: float,
    ) -> Any:
        """For each pixel, `classes[label]` of a bin beside it; -1 outside the mask.

        A bin's middle pixel keeps its label. One axis after another, the line between two
        labelled pixels is cut once, where the pixels best fit the labels' `levels`.
        `scaled` makes a float32 copy of a (channel, ...) block in the levels' units, and
        `stiffness` draws the cut to the middle. So what was connected or touching stays so, and
        the cuts do not depend on `classes`.
        """
        middles = [
            (np.array(starts) + np.minimum(np.add(starts, starts.step), starts.stop) - 1) // 2
            for starts in self.starts
        ]
        tiles, dtype = self._tiles(), np.min_scalar_type(-1 - classes.max())
        table = np.append(classes, -1).astype(dtype)
        levels = np.ascontiguousarray(levels, np.float32)
        parts = []
        for tile in tiles:
            near = [
                slice(*np.searchsorted(at, [outer.start, outer.stop]))
                for at, outer in zip(middles, tile.outer, strict=True)
            ]
            centres = [middles[axis][near[axis]] - tile.outer[axis].start for axis in range(3)]
            parts.append((centres, labels[tuple(near)], levels, table))
        step = partial(self._enlarged, scaled, stiffness)
        return self.tiling.paint(step, tiles, image, mask, dtype=dtype, each=parts)


def finest_binning(
    tiling: Tiling, box: Sequence[range], spacing: Sequence[float], most: float
) -> Binning:
    """The smallest nearly cubic bins of which at most so many cover the box."""
    sides = [1, 1, 1]
    while True:
        binning = Binning(tiling, tuple(at[::side] for at, side in zip(box, sides, strict=True)))
        if math.prod(binning.shape) <= most:
            return binning
        widths = np.where(np.array(binning.shape) > 1, np.add(sides, 1) * spacing, np.inf)
        sides = np.add(sides, widths <= 1.01 * widths.min()).tolist()
