"""Separable filters and pooling on (plane, row, column) blocks of float32. Edges repeat.

Each pixel's arithmetic is the same wherever a tile begins.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from pulseseg._core.jit import inline, kernel, lean_kernel

# MIN adds each tap to its pixels first. As plain ints, each would compile a kernel of its own.
SUM, MAX, MIN = np.arange(3)
Taps = tuple[np.ndarray, ...]  # for each axis, from the centre outward


@inline
def _fold(
    out: np.ndarray, so_far: np.ndarray, a: np.ndarray, b: np.ndarray, weights: tuple, how: int
) -> None:
    """Take two more rows into a running result."""
    kept, added = weights
    if how == SUM:
        for x in range(out.size):
            out[x] = kept * so_far[x] + added * (a[x] + b[x])
    elif how == MAX:
        for x in range(out.size):
            out[x] = max(so_far[x], max(a[x], b[x]))
    else:
        for x in range(out.size):
            out[x] = min(so_far[x], min(a[x], b[x]) + added)


@lean_kernel
def _filter(
    block: np.ndarray,
    down: np.ndarray,
    across: np.ndarray,
    how: int,
    lines: np.ndarray,
    out: np.ndarray,
) -> None:
    """Filter the last two axes with symmetric taps, given from the centre outward."""
    planes, rows, columns = block.shape
    reach, one = across.size - 1, np.float32(1)
    # Two buffers take turns, as a loop that overwrites its own input is not vectorised.
    even, odd, spare = lines[0], lines[1], lines[2, :columns]
    for z in range(planes):
        for y in range(rows):
            so_far, kept = block[z, y], down[0]
            for k in range(1, max(down.size, 2)):
                even, odd = odd, even
                line = even[reach : reach + columns] if reach or k < down.size - 1 else out[z, y]
                near = min(k, down.size - 1)
                above, below = block[z, max(y - near, 0)], block[z, min(y + near, rows - 1)]
                _fold(line, so_far, above, below, (kept, down[near] * np.float32(near > 0)), how)
                so_far, kept = line, one
            for x in range(reach):
                even[x], even[reach + columns + x] = so_far[0], so_far[columns - 1]
            kept = across[0]
            for k in range(1, reach + 1):
                line = spare if (reach - k) & 1 else out[z, y]
                _fold(line, so_far, even[reach - k :], even[reach + k :], (kept, across[k]), how)
                so_far, kept = line, one


@kernel
def filtered(block: np.ndarray, taps: Taps, how: int, out: np.ndarray) -> np.ndarray:
    """Filter all three axes into `out`, and return it."""
    planes, rows, columns = block.shape
    if planes > 1 and taps[0].size > 1:
        flat, stacked = (1, planes, rows * columns), np.empty_like(block)
        lines = np.empty((3, rows * columns), np.float32)
        _filter(block.reshape(flat), taps[0], taps[0][:1], how, lines, stacked.reshape(flat))
        block = stacked
    _filter(
        block, taps[1], taps[2], how, np.empty((3, columns + 2 * taps[2].size), np.float32), out
    )
    return out


def gaussian_reach(sigma: float) -> int:
    return int(2.5 * sigma + 0.4)


@lru_cache(256)
def _gaussian(sigma: float) -> np.ndarray:
    taps = np.exp(-0.5 * (np.arange(gaussian_reach(sigma) + 1) / max(sigma, 0.1)) ** 2)
    return (taps / (2 * taps.sum() - 1)).astype(np.float32)


@lru_cache(256)
def _even(radius: int, total: int) -> np.ndarray:
    return np.full(radius + 1, total / (2 * radius + 1), np.float32)


def gaussian_taps(sigmas: Sequence[float]) -> Taps:
    return tuple(map(_gaussian, sigmas))


def box_taps(radii: Sequence[int]) -> Taps:
    """For the mean over a box."""
    return tuple(_even(radius, 1) for radius in radii)


def flat_taps(radii: Sequence[int]) -> Taps:
    """For the greatest or the least over a box."""
    return tuple(_even(radius, 0) for radius in radii)


def blur(block: np.ndarray, sigmas: Sequence[float]) -> np.ndarray:
    return filtered(block, gaussian_taps(sigmas), SUM, np.empty_like(block))


def dilate(block: np.ndarray, radii: Sequence[int]) -> np.ndarray:
    return filtered(block, flat_taps(radii), MAX, np.empty_like(block))


def erode(block: np.ndarray, radii: Sequence[int]) -> np.ndarray:
    return filtered(block, flat_taps(radii), MIN, np.empty_like(block))


def squared_depths(inside: np.ndarray, spacing: Sequence[float], deepest: float) -> np.ndarray:
    """The squared distance to the nearest False pixel, up to `deepest`."""
    taps = [
        np.arange(int(deepest / side) + 1, dtype=np.float32) * np.float32(side) for side in spacing
    ]
    block = np.multiply(inside, np.float32(deepest**2), order="C")
    return filtered(block, tuple(lengths**2 for lengths in taps), MIN, np.empty_like(block))


@inline
def halve_row(row: np.ndarray, out: np.ndarray, how: int) -> None:
    """Sum the pairs of a row, or take their greater."""
    if how == SUM:
        for x in range(out.size):
            out[x] = row[2 * x] + row[2 * x + 1]
    else:
        for x in range(out.size):
            out[x] = max(row[2 * x], row[2 * x + 1])


@lean_kernel
def _halve(block: np.ndarray, how: int, line: np.ndarray, out: np.ndarray) -> None:
    planes, rows, columns = block.shape
    quarter = np.float32(0.25)
    for z in range(planes):
        for y in range(out.shape[1]):
            upper, lower = block[z, 2 * y], block[z, min(2 * y + 1, rows - 1)]
            _fold(line[:columns], upper, upper, lower, (np.float32(0), quarter), how)
            line[columns] = line[columns - 1]
            halve_row(line, out[z, y], how)


@kernel
def halved(block: np.ndarray, how: int) -> np.ndarray:
    """The mean (SUM) or the greatest (MAX) of each 2×2 square of every plane."""
    planes, rows, columns = block.shape
    out = np.empty((planes, (rows + 1) // 2, (columns + 1) // 2), np.float32)
    _halve(block, how, np.empty(columns + 1, np.float32), out)
    return out


def masked_blur(block: np.ndarray, sigmas: Sequence[float]) -> np.ndarray:
    """A Gaussian blur that leaves out the pixels that are NaN, and keeps them so."""
    outside = np.isnan(block)
    if not outside.any():
        return blur(block, sigmas)
    sums = blur(np.where(outside, np.float32(0), block), sigmas)
    weights = blur((~outside).astype(np.float32), sigmas)
    return sums / np.where(outside, np.float32(np.nan), weights)
