"""Filters over a pixel's nearest neighbours that leave out masked pixels.

Blocks are (plane, row, column) of float32, with NaN outside the mask.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from pulseseg._core.jit import inline, kernel


def face_reach(shape: tuple[int, ...]) -> list[int]:
    """1 along the rows and columns, and across the planes of a volume."""
    return [int(shape[0] > 1), 1, 1]


@lru_cache(64)
def _layout(shape: tuple[int, ...], reach: tuple[int, ...]) -> tuple:
    outer = np.add(shape, np.multiply(reach, 2))
    strides = np.array([outer[1] * outer[2], outer[2], 1])
    planes, rows = (np.arange(shape[axis]) * strides[axis] for axis in range(2))
    inner = tuple(slice(r, r + length) for r, length in zip(reach, shape, strict=True))
    rims = [
        (*[slice(None)] * axis, side)
        for axis, r in enumerate(reach)
        if r
        for side in (slice(r), slice(-r, None))
    ]
    return outer, inner, rims, np.add.outer(planes + strides @ reach, rows).ravel(), strides


def framed(block: np.ndarray, reach: Sequence[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The block inside a border of NaN, flat; where each row starts; and each axis's stride."""
    outer, inner, rims, starts, strides = _layout(block.shape, tuple(reach))
    frame = np.empty(outer, np.float32)
    frame[inner] = block
    for rim in rims:
        frame[rim] = np.nan
    return frame.ravel(), starts, strides


@inline
def _sorted3(a: float, b: float, c: float) -> tuple[float, float, float]:
    low, high = min(a, b), max(a, b)
    return min(low, c), max(low, min(high, c)), max(high, c)


@inline
def _column(a: float, b: float, c: float, centre: float) -> tuple[float, float, float]:
    return _sorted3(a if a == a else centre, b if b == b else centre, c if c == c else centre)


@inline
def _median9(
    above: np.ndarray, row: np.ndarray, below: np.ndarray, left: int, x: int, right: int
) -> float:
    centre = row[x]
    low0, middle0, high0 = _column(above[left], row[left], below[left], centre)
    low1, middle1, high1 = _column(above[x], centre, below[x], centre)
    low2, middle2, high2 = _column(above[right], row[right], below[right], centre)
    middle = _sorted3(middle0, middle1, middle2)[1]
    median = _sorted3(max(low0, low1, low2), middle, min(high0, high1, high2))[1]
    return median if centre == centre else centre


@kernel
def _median(block: np.ndarray, out: np.ndarray) -> None:
    planes, rows, columns = block.shape
    last = columns - 1
    for z in range(planes):
        for y in range(rows):
            above, row, below = block[z, max(y - 1, 0)], block[z, y], block[z, min(y + 1, rows - 1)]
            medians = out[z, y]
            for x in range(columns - 2):
                medians[x + 1] = _median9(above, row, below, x, x + 1, x + 2)
            for x in range(0, columns, max(last, 1)):
                medians[x] = _median9(above, row, below, max(x - 1, 0), x, min(x + 1, last))


def median3(block: np.ndarray) -> np.ndarray:
    """The 3×3 median of each plane. Edges repeat; a masked neighbour counts as the centre."""
    out = np.empty_like(block)
    _median(block, out)
    return out


@kernel
def _differ(frame: np.ndarray, starts: np.ndarray, stride: int, out: np.ndarray) -> None:
    for row in range(starts.size):
        start, slopes = starts[row], out[row]
        before, centres, after = frame[start - stride :], frame[start:], frame[start + stride :]
        for x in range(slopes.size):
            a, centre, b = before[x], centres[x], after[x]
            rise = (b if b == b else centre) - (a if a == a else centre)
            slopes[x] = rise * np.float32(0.5) if centre == centre else centre


def gradient(block: np.ndarray) -> np.ndarray:
    """Central differences along the 2 or 3 axes. A missing neighbour is the centre."""
    reach = face_reach(block.shape)
    frame, starts, strides = framed(block, reach)
    slopes = np.empty((sum(reach), starts.size, block.shape[2]), np.float32)
    for stride, out in zip(strides[np.flatnonzero(reach)], slopes, strict=True):
        _differ(frame, starts, stride, out)
    return slopes.reshape(-1, *block.shape)
