"""Lee's sigma filter: average each pixel with the neighbours that are like it.

Blocks are (plane, row, column) of float32. NaN marks a pixel outside the mask: it stays NaN and
is nobody's neighbour. Each pixel's arithmetic is the same wherever a tile begins.
"""

from functools import cache
from itertools import product

import numpy as np

from pulseseg._core.jit import inline, kernel
from pulseseg._ops.stencils import framed, median3

Footprint = tuple[tuple[int, ...], ...]  # the (plane, row, column) offsets of a pixel's neighbours

_GROUP = 8  # neighbours summed in registers in one pass over a row


@cache
def ball_footprint(
    shape: tuple[int, ...], spacing: tuple[float, ...], neighbours: int = 48
) -> Footprint:
    """The ball that holds at least so many neighbours, in an image of this shape and spacing."""
    spans = [range(-5, 6) if length > 1 else range(1) for length in shape]
    offsets = np.array([*product(*spans)])
    distances = np.round(((offsets * spacing) ** 2).sum(axis=1), 6)
    radius = np.sort(distances)[min(neighbours, distances.size - 1)]
    return tuple(map(tuple, offsets[(distances > 0) & (distances <= radius)].tolist()))


@cache
def footprint_reach(footprint: Footprint) -> tuple[int, ...]:
    """The halo, along each axis, that one round over this footprint needs."""
    return tuple(max((offset[axis] for offset in footprint), default=0) for axis in range(3))


def sigma_filter_halo(footprint: Footprint, rounds: int) -> tuple[int, ...]:
    """The halo that `sigma_filter` needs."""
    planes, rows, columns = (rounds * reach for reach in footprint_reach(footprint))
    return planes, rows + 1, columns + 1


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
    fractions: np.ndarray,
) -> None:
    columns = means.shape[1]
    for row in range(starts.size):
        start, totals, counts = starts[row], means[row], fractions[row]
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


def sigma_mean(
    block: np.ndarray, epsilon: float, footprint: Footprint
) -> tuple[np.ndarray, np.ndarray]:
    """One round: the mean of each pixel and its neighbours within ε, and the fraction of such.

    Neighbours beyond the block or outside the mask are not similar.
    """
    frame, starts, strides = framed(block, footprint_reach(footprint))
    # The last group is filled with the centre itself, which the kernel does not count.
    groups = np.zeros((-(-len(footprint) // _GROUP), _GROUP), np.int64)
    groups.flat[: len(footprint)] = np.reshape(footprint, (-1, 3)) @ strides
    means, fractions = np.empty((2, starts.size, block.shape[2]), np.float32)
    neighbours = np.float32(len(footprint))
    _round(frame, starts, groups, neighbours, np.float32(epsilon), means, fractions)
    return means.reshape(block.shape), fractions.reshape(block.shape)


def sigma_filter(
    block: np.ndarray, epsilon: float, footprint: Footprint, rounds: int, far: float
) -> np.ndarray:
    """Rounds of `sigma_mean` from the 3×3 median.

    What stands `far` out from its median is no noise but a corner or a thin wall, and stays.
    """
    smooth = median3(block)
    np.copyto(smooth, block, where=abs(block - smooth) > far)
    for _ in range(rounds):
        smooth, _ = sigma_mean(smooth, epsilon, footprint)
    return smooth
