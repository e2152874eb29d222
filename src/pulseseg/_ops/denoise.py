"""Coherent feeding: take out noise by averaging each pixel with the neighbours that are like it.

Blocks are (plane, row, column) of float32. NaN marks a pixel outside the mask: it stays NaN and
is nobody's neighbour. Each pixel's arithmetic is the same wherever a tile begins.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np

from pulseseg._core.jit import inline, kernel

Window = tuple[tuple[int, ...], ...]  # the (plane, row, column) offsets of a pixel's neighbours

_GROUP = 8  # neighbours summed in registers in one pass over a row


def float_block(block: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """The block as the kernels here take it."""
    if mask is not None:
        block = np.where(mask, block, np.float32(np.nan))
    return np.ascontiguousarray(block, np.float32)


@cache
def window_of(shape: tuple[int, ...], spacing: tuple[float, ...], neighbours: int = 48) -> Window:
    """The ball that holds at least so many neighbours, in an image of this shape and spacing."""
    spans = [range(-5, 6) if length > 1 else range(1) for length in shape]
    offsets = np.array([*product(*spans)])
    distances = np.round(((offsets * spacing) ** 2).sum(axis=1), 6)
    radius = np.sort(distances)[min(neighbours, distances.size - 1)]
    return tuple(map(tuple, offsets[(distances > 0) & (distances <= radius)].tolist()))


@cache
def reach_of(window: Window) -> tuple[int, ...]:
    """The halo, along each axis, that one round over this window needs."""
    return tuple(max((offset[axis] for offset in window), default=0) for axis in range(3))


def feeding_halo(window: Window, rounds: int) -> tuple[int, ...]:
    """The halo that `coherent_feeding` needs."""
    planes, rows, columns = (rounds * reach for reach in reach_of(window))
    return planes, rows + 1, columns + 1


def framed(block: np.ndarray, reach: Sequence[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The block inside a border of NaN, flat; where each row starts; and each axis's stride."""
    frame = np.full(np.add(block.shape, np.multiply(reach, 2)), np.nan, np.float32)
    frame[tuple(slice(r, r + length) for r, length in zip(reach, block.shape, strict=True))] = block
    strides = np.array(frame.strides) // frame.itemsize
    planes, rows = (np.arange(block.shape[axis]) * strides[axis] for axis in range(2))
    return frame.ravel(), np.add.outer(planes + strides @ reach, rows).ravel(), strides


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


@inline
def _add(total: float, count: np.float32, difference: float, epsilon: float) -> tuple:
    if abs(difference) <= epsilon:
        return total + difference, count + np.float32(1)
    return total, count


@kernel
def _round(
    frame: np.ndarray,
    starts: np.ndarray,
    groups: np.ndarray,
    neighbours: np.float32,
    epsilon: float,
    means: np.ndarray,
    ncf: np.ndarray,
) -> None:
    columns = means.shape[1]
    for row in range(starts.size):
        start, totals, counts = starts[row], means[row], ncf[row]
        centres = frame[start:]
        for x in range(columns):
            totals[x] = 0
            counts[x] = neighbours - np.float32(groups.size)
        for group in range(groups.shape[0]):
            a, b = frame[start + groups[group, 0] :], frame[start + groups[group, 1] :]
            c, d = frame[start + groups[group, 2] :], frame[start + groups[group, 3] :]
            e, f = frame[start + groups[group, 4] :], frame[start + groups[group, 5] :]
            g, h = frame[start + groups[group, 6] :], frame[start + groups[group, 7] :]
            for x in range(columns):
                centre = centres[x]
                total, count = _add(totals[x], counts[x], a[x] - centre, epsilon)
                total, count = _add(total, count, b[x] - centre, epsilon)
                total, count = _add(total, count, c[x] - centre, epsilon)
                total, count = _add(total, count, d[x] - centre, epsilon)
                total, count = _add(total, count, e[x] - centre, epsilon)
                total, count = _add(total, count, f[x] - centre, epsilon)
                total, count = _add(total, count, g[x] - centre, epsilon)
                totals[x], counts[x] = _add(total, count, h[x] - centre, epsilon)
        for x in range(columns):
            count = max(counts[x], np.float32(0))
            totals[x] = centres[x] + totals[x] / (count + np.float32(1))
            counts[x] = count / neighbours if neighbours else count


def coherent_mean(
    block: np.ndarray, epsilon: float, window: Window
) -> tuple[np.ndarray, np.ndarray]:
    """One round: the mean of each pixel and its neighbours within ε, and their share (the NCF).

    Neighbours beyond the block or outside the mask are not similar.
    """
    frame, starts, strides = framed(block, reach_of(window))
    # The last group is filled with the centre itself, which the kernel does not count.
    groups = np.zeros((-(-len(window) // _GROUP), _GROUP), np.int64)
    groups.flat[: len(window)] = np.reshape(window, (-1, 3)) @ strides
    means, ncf = np.empty((2, starts.size, block.shape[2]), np.float32)
    neighbours = np.float32(len(window))
    _round(frame, starts, groups, neighbours, np.float32(epsilon), means, ncf)
    return means.reshape(block.shape), ncf.reshape(block.shape)


def coherent_feeding(
    block: np.ndarray, epsilon: float, window: Window, rounds: int, far: float
) -> np.ndarray:
    """Rounds of `coherent_mean` from the 3×3 median.

    What stands `far` out from its median is no noise but a corner or a thin wall, and stays.
    """
    feeding = median3(block)
    np.copyto(feeding, block, where=abs(block - feeding) > far)
    for _ in range(rounds):
        feeding, _ = coherent_mean(feeding, epsilon, window)
    return feeding
