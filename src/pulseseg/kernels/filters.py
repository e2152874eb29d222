"""Separable filters and pooling on (plane, row, column) blocks of float32. Edges repeat.

Each pixel's arithmetic is the same wherever a tile begins.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from pulseseg.kernels.jit import inline, lean_kernel

SUM, MAX, MIN = range(3)  # MIN adds each tap to its pixels first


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


_UNCHANGED = np.ones(1, np.float32)


def _filtered(
    block: np.ndarray, taps: Sequence[np.ndarray], how: int, out: np.ndarray | None = None
) -> np.ndarray:
    if len(block) > 1 and taps[0].size > 1:
        stacked = np.empty_like(block)
        flat = (1, len(block), -1)
        _filter(
            block.reshape(flat),
            taps[0],
            _UNCHANGED,
            how,
            np.empty((3, block[0].size), "f4"),
            stacked.reshape(flat),
        )
        block = stacked
    out = np.empty_like(block) if out is None else out
    lines = np.empty((3, block.shape[2] + 2 * taps[2].size), np.float32)
    _filter(block, taps[1], taps[2], how, lines, out)
    return out


def gaussian_reach(sigma: float) -> int:
    return int(2.5 * sigma + 0.4)


@lru_cache(256)
def _gaussian_taps(sigma: float) -> np.ndarray:
    if (reach := gaussian_reach(sigma)) == 0:
        return _UNCHANGED
    taps = np.exp(-0.5 * (np.arange(reach + 1) / sigma) ** 2)
    return (taps / (2 * taps.sum() - 1)).astype(np.float32)


@lru_cache(256)
def _box_taps(radius: int) -> np.ndarray:
    return np.full(radius + 1, 1 / (2 * radius + 1), np.float32)


def blur(block: np.ndarray, sigmas: Sequence[float]) -> np.ndarray:
    return _filtered(block, [*map(_gaussian_taps, sigmas)], SUM)


def box_mean(block: np.ndarray, radii: Sequence[int], out: np.ndarray | None = None) -> np.ndarray:
    return _filtered(block, [*map(_box_taps, radii)], SUM, out)


def dilate(block: np.ndarray, radii: Sequence[int], out: np.ndarray | None = None) -> np.ndarray:
    return _filtered(block, [*map(_box_taps, radii)], MAX, out)


def erode(block: np.ndarray, radii: Sequence[int], out: np.ndarray | None = None) -> np.ndarray:
    return _filtered(block, [np.zeros(radius + 1, np.float32) for radius in radii], MIN, out)


def squared_depths(inside: np.ndarray, spacing: Sequence[float], deepest: float) -> np.ndarray:
    """The squared distance to the nearest False pixel, up to `deepest`."""
    taps = [
        np.arange(int(deepest / side) + 1, dtype=np.float32) * np.float32(side) for side in spacing
    ]
    block = np.multiply(inside, np.float32(deepest**2), order="C")
    return _filtered(block, [lengths**2 for lengths in taps], MIN)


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


def halved(block: np.ndarray, how: int = SUM) -> np.ndarray:
    """The mean, or the greatest, of each 2×2 square of every plane."""
    planes, rows, columns = block.shape
    out = np.empty((planes, math.ceil(rows / 2), math.ceil(columns / 2)), np.float32)
    _halve(block, how, np.empty(columns + 1, np.float32), out)
    return out
