"""Between pixels and bins, the boxes of pixels on which smooth surfaces are computed.

A bin's sides are powers of two. Blocks are (plane, row, column) of float32, and edges repeat.
"""

import math
from collections.abc import Sequence

import numpy as np

from pulseseg._core.jit import inline, lean_kernel
from pulseseg._core.tiling import GRAIN
from pulseseg._ops.filters import SUM, halve_row

Bin = tuple[int, ...]


def bin_within(lengths: Sequence[float]) -> Bin:
    """The largest bin that is no longer than these many pixels. None straddles two tiles."""
    return tuple(2 ** int(math.log2(min(max(length, 1), GRAIN))) for length in lengths)


@lean_kernel
def _shrink(block: np.ndarray, sides: tuple, lines: np.ndarray, out: np.ndarray) -> None:
    planes, rows, columns = block.shape
    share = np.float32(1 / (sides[0] * sides[1] * sides[2]))
    for z in range(out.shape[0]):
        for y in range(out.shape[1]):
            sums, spare, length = lines[0], lines[1], lines.shape[1]
            for x in range(columns):
                sums[x] = 0
            for plane in range(z * sides[0], (z + 1) * sides[0]):
                for line in range(y * sides[1], (y + 1) * sides[1]):
                    row = block[min(plane, planes - 1), min(line, rows - 1)]
                    for x in range(columns):
                        sums[x] += row[x]
            for x in range(columns, length):
                sums[x] = sums[columns - 1]
            while length > out.shape[2]:
                length //= 2
                halve_row(sums, spare[:length], SUM)
                sums, spare = spare, sums
            means = out[z, y]
            for x in range(length):
                means[x] = sums[x] * share


def shrunk(block: np.ndarray, sides: Bin) -> np.ndarray:
    """The mean of each bin."""
    if max(sides) == 1:
        return block
    counts = [-(-length // side) for length, side in zip(block.shape, sides, strict=True)]
    out = np.empty(counts, np.float32)
    _shrink(block, sides, np.empty((2, counts[2] * sides[2]), np.float32), out)
    return out


@inline
def between(pixel: int, side: int, count: int) -> tuple[int, int, np.float32]:
    """The bins whose centres lie on either side of a pixel, and the second one's weight."""
    halves = 2 * pixel + 1 + side
    after = halves // (2 * side)
    return max(after - 1, 0), min(after, count - 1), np.float32(halves / (2 * side) - after)


@inline
def _stretch(row: np.ndarray, side: int, out: np.ndarray) -> None:
    """Interpolate a row of bins at its pixels."""
    half, count = side // 2, row.size
    inner = out[half:]
    if side == 2:  # a constant stride, which is vectorised
        for x in range(count - 1):
            quarter = np.float32(0.25) * (row[x + 1] - row[x])
            inner[2 * x], inner[2 * x + 1] = row[x] + quarter, row[x + 1] - quarter
    else:
        for k in range(side):
            weight, phase = np.float32((k + 0.5 * (side > 1)) / side), inner[k:]
            for x in range(count - 1):
                phase[np.uint64(side * x)] = row[x] + weight * (row[x + 1] - row[x])
    for x in range(side - half):
        out[x], out[out.size - 1 - x] = row[0], row[count - 1]


@lean_kernel
def _interpolate(surface: np.ndarray, sides: tuple, lines: np.ndarray, out: np.ndarray) -> None:
    planes, rows, columns = out.shape
    blend, upper, lower = lines[0, : surface.shape[2]], lines[1], lines[2]
    for z in range(planes):
        front, back, depth = between(z, sides[0], surface.shape[0])
        stretched = -1
        for y in range(rows):
            above, below, weight = between(y, sides[1], surface.shape[1])
            while stretched < below:
                stretched += 1
                upper, lower = lower, upper
                near, far = surface[front, stretched], surface[back, stretched]
                for x in range(blend.size):
                    blend[x] = near[x] + depth * (far[x] - near[x])
                _stretch(blend, sides[2], lower)
            first, row = lower if above == below else upper, out[z, y]
            for x in range(columns):
                row[x] = first[x] + weight * (lower[x] - first[x])


def interpolated(surface: np.ndarray, sides: Bin, shape: Sequence[int]) -> np.ndarray:
    """A surface by pixel, linear between the centres of its bins."""
    out = np.empty(shape, np.float32)
    _interpolate(surface, sides, np.empty((3, surface.shape[2] * sides[2]), np.float32), out)
    return out


def repeat_into_frame(block: np.ndarray) -> None:
    """Set a block's frame of one pixel to the pixels beside it. A single plane has no depth."""
    for lines in (block, block.swapaxes(0, 1), block.swapaxes(0, 2))[len(block) == 1 :]:
        lines[0], lines[-1] = lines[1], lines[-2]
