"""Between pixels and cells, the small boxes of pixels on which smooth surfaces are computed."""

from collections.abc import Sequence

import numpy as np

from pulseseg._core.jit import inline, lean_kernel
from pulseseg._ops.filters import MAX, SUM, halve_row

# Keeps the fourth power of a flat area's slope a normal float32.
_LEAST_SQUARED_SLOPE = np.float32(1e-12)


@inline
def _squared_slopes(block: np.ndarray, z: int, y: int, weights: tuple, out: np.ndarray) -> None:
    planes, rows, columns = block.shape
    row, above, below = block[z, y], block[z, max(y - 1, 0)], block[z, min(y + 1, rows - 1)]
    for x in range(columns - 2):
        across = (row[x + 2] - row[x]) * weights[2]
        down = (below[x + 1] - above[x + 1]) * weights[1]
        out[x + 1] = across * across + down * down + _LEAST_SQUARED_SLOPE
    out[0], out[columns - 1] = out[min(1, columns - 1)], out[max(columns - 2, 0)]
    if planes > 1:
        before, after = block[max(z - 1, 0), y], block[min(z + 1, planes - 1), y]
        for x in range(columns):
            through = (after[x] - before[x]) * weights[0]
            out[x] += through * through


@lean_kernel
def _sense(
    block: np.ndarray,
    cell: tuple,
    weights: tuple,
    scratch: np.ndarray,
    by_pixel: np.ndarray,
    cells: np.ndarray,
) -> None:
    columns = block.shape[2]
    lines, spare, squares = scratch[:4], scratch[4:8], scratch[8]
    totals, steepest, masses, moments = lines[0], lines[1], lines[2], lines[3]
    share = np.float32(1 / (cell[0] * cell[1] * cell[2]))
    for cell_z in range(cells.shape[1]):
        for cell_y in range(cells.shape[2]):
            for x in range(columns):
                totals[x] = steepest[x] = masses[x] = moments[x] = 0
            for z in range(cell_z * cell[0], (cell_z + 1) * cell[0]):
                for y in range(cell_y * cell[1], (cell_y + 1) * cell[1]):
                    _squared_slopes(block, z, y, weights, squares)
                    row, own = block[z, y], by_pixel[z, y]
                    for x in range(columns):
                        own[x] = slope = np.sqrt(squares[x])
                        steepest[x] = max(steepest[x], slope)
                    for x in range(columns):
                        mass = squares[x] * squares[x]
                        totals[x] += row[x]
                        masses[x] += mass
                        moments[x] += mass * row[x]
            source, target, length = lines, spare, columns
            while length > cells.shape[3]:
                length //= 2
                for k in range(4):
                    halve_row(source[k], target[k, :length], MAX if k == 1 else SUM)
                source, target = target, source
            means, slopes = cells[0, cell_z, cell_y], cells[1, cell_z, cell_y]
            levels = cells[2, cell_z, cell_y]
            for x in range(length):
                means[x], slopes[x] = source[0, x] * share, source[1, x]
            for x in range(length):
                levels[x] = source[3, x] / source[2, x]


def sense(
    block: np.ndarray, cell: tuple[int, ...], spacing: Sequence[float]
) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's slope; and each cell's mean, steepest slope and edge level.

    The edge level is the mean weighted by the slope's fourth power. A cell's sides are powers of
    two that divide the block's.
    """
    slopes = np.empty_like(block)
    counts = [length // side for length, side in zip(block.shape, cell, strict=True)]
    cells = np.empty((3, *counts), np.float32)
    weights = tuple(np.float32(0.5 / side) for side in spacing)
    scratch = np.full((9, block.shape[2]), _LEAST_SQUARED_SLOPE)
    _sense(block, cell, weights, scratch, slopes, cells)
    return slopes, cells


@inline
def _between(pixel: int, side: int, count: int) -> tuple[int, int, np.float32]:
    """The cells whose centres lie on either side of a pixel, and the second one's weight."""
    halves = 2 * pixel + 1 + side
    after = halves // (2 * side)
    return max(after - 1, 0), min(after, count - 1), np.float32(halves / (2 * side) - after)


@inline
def _stretch(row: np.ndarray, side: int, out: np.ndarray) -> None:
    """Interpolate a row of cells at its pixels."""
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
def _interpolate(surface: np.ndarray, cell: tuple, lines: np.ndarray, out: np.ndarray) -> None:
    planes, rows, columns = out.shape
    blend, upper, lower = lines[0, : surface.shape[2]], lines[1], lines[2]
    for z in range(planes):
        front, back, depth = _between(z, cell[0], surface.shape[0])
        stretched = -1
        for y in range(rows):
            above, below, weight = _between(y, cell[1], surface.shape[1])
            while stretched < below:
                stretched += 1
                upper, lower = lower, upper
                near, far = surface[front, stretched], surface[back, stretched]
                for x in range(blend.size):
                    blend[x] = near[x] + depth * (far[x] - near[x])
                _stretch(blend, cell[2], lower)
            first, row = lower if above == below else upper, out[z, y]
            for x in range(columns):
                row[x] = first[x] + weight * (lower[x] - first[x])


def interpolated(surface: np.ndarray, cell: tuple[int, ...]) -> np.ndarray:
    """A surface by pixel, linear between the centres of its cells."""
    out = np.empty([count * side for count, side in zip(surface.shape, cell, strict=True)], "f4")
    _interpolate(surface, cell, np.empty((3, out.shape[2]), np.float32), out)
    return out


@lean_kernel
def _exceed(
    block: np.ndarray, slopes: np.ndarray, lift: float, thresholds: np.ndarray, out: np.ndarray
) -> None:
    for at in range(out.size):
        out[at] = block[at] + lift * slopes[at] > thresholds[at]


def above(
    block: np.ndarray, slopes: np.ndarray, lift: float, surface: np.ndarray, cell: tuple[int, ...]
) -> np.ndarray:
    """Which pixels, with `lift` times their slope added, lie above a surface given by cell."""
    thresholds, out = interpolated(surface, cell), np.empty(block.shape, bool)
    _exceed(block.ravel(), slopes.ravel(), np.float32(lift), thresholds.ravel(), out.ravel())
    return out
