"""From chosen waves to whole objects: holes are filled, and outlines are placed at full size."""

import numpy as np

from pulseseg._core.jit import inline, lean_kernel
from pulseseg._foreground.grid import Bin, between
from pulseseg._foreground.moments import AREA, MOMENTS, add_pixel, ellipse_of
from pulseseg._ops.rle import runs_of

_ROUND = 0.93  # of its ellipse: the gaps between touching discs fill under 0.85
_LEAST_RING_HOLE = 0.2  # of the ring's area
_OPEN = -1


@lean_kernel
def _survey_holes(
    starts: np.ndarray, pieces: np.ndarray, labels: np.ndarray, values: np.ndarray, holes: tuple
) -> None:
    """Find the one wave around each piece of background, and add up the pieces that have one."""
    _, rows, columns = labels.shape
    flat, (owners, sums) = labels.reshape(-1), holes
    for run in range(pieces.size):
        start, stop, piece = starts[run], starts[run + 1], pieces[run]
        if flat[start] or start % columns == 0 or stop % columns == 0:
            owners[piece] = _OPEN
        elif owners[piece] != _OPEN:
            left, known = flat[start - 1], owners[piece]
            is_alone = flat[stop] == left and (known == left or not known)
            owners[piece] = left if is_alone else _OPEN
    for run in range(pieces.size):
        if owners[pieces[run]] > 0:
            line, x = divmod(starts[run], columns)
            for at in range(starts[run], starts[run + 1]):
                add_pixel(sums, pieces[run], line // rows, line % rows, x + at - starts[run])
                sums[pieces[run], MOMENTS] += values[at]


@lean_kernel
def _fill_holes(
    starts: np.ndarray, pieces: np.ndarray, labels: np.ndarray, holes: tuple, waves: tuple
) -> None:
    flat, (owners, sums), (areas, halfway) = labels.reshape(-1), holes, waves
    for piece in range(owners.size):
        owner, area = owners[piece], sums[piece, AREA]
        if owner > 0 and sums[piece, MOMENTS] < halfway[owner] * area:
            is_round = area > _ROUND * ellipse_of(sums, piece, len(labels) > 1)[0]
            owners[piece] *= is_round and area > _LEAST_RING_HOLE * areas[owner]
    for run in range(pieces.size):
        if owners[pieces[run]] > 0:
            for at in range(starts[run], starts[run + 1]):
                flat[at] = owners[pieces[run]]


def fill_holes(labels: np.ndarray, smooth: np.ndarray, heights: np.ndarray) -> None:
    """A wave takes a hole that is nearer its own level than the floor, or that makes it a ring.

    `heights` is each wave's mean height over its floor, in the units of `smooth`.
    """
    runs = runs_of(labels)
    pieces, count = runs.connected()
    if np.count_nonzero(np.bincount(pieces.values[runs.values == 0])) < 2:
        return
    holes = np.zeros(count, np.int32), np.zeros((count, MOMENTS + 1))
    _survey_holes(runs.starts, pieces.values, labels, smooth.reshape(-1), holes)
    areas = np.maximum(runs.areas(heights.size), 1)
    totals = np.bincount(runs.values, np.add.reduceat(smooth.ravel(), runs.starts[:-1]), areas.size)
    _fill_holes(runs.starts, pieces.values, labels, holes, (areas, totals / areas - heights / 2))


@lean_kernel
def _widen(
    labels: np.ndarray, maps: tuple, least: np.ndarray, steps: np.ndarray, out: np.ndarray
) -> None:
    heights, candidates = maps
    for at in candidates:
        highest = -np.inf
        for step in steps:
            near = np.uint64(at + step)
            own = np.uint32(labels[near])
            if own and heights[near] > highest and heights[np.uint64(at)] > least[own]:
                out[np.uint64(at)], highest = own, heights[near]


def widened(
    labels: np.ndarray, heights: np.ndarray, least: np.ndarray, inside: np.ndarray
) -> np.ndarray:
    """Each label takes the free pixels beside it that are above its `least` height."""
    strides = np.array(labels.strides[len(labels) == 1 :]) // labels.itemsize
    candidates = np.flatnonzero((heights > np.float32(least[1:].min())) & inside & (labels == 0))
    out, steps = labels.copy(), np.concatenate([strides, -strides])
    _widen(labels.reshape(-1), (heights.reshape(-1), candidates), least, steps, out.reshape(-1))
    return out


@inline
def _leader(corners: tuple, weights: tuple) -> tuple[int, float]:
    """The label with the most weight among four corners, and the weight of all labels."""
    leader, most, total = 0, 0.0, 0.0
    for one in range(4):
        if corners[one]:
            own = 0.0
            for other in range(4):
                own += weights[other] * (corners[other] == corners[one])
            total += weights[one]
            if own > most:
                leader, most = corners[one], own
    return leader, total


@lean_kernel
def _enlarge(
    labels: np.ndarray,
    bases: np.ndarray,
    least: np.ndarray,
    sides: tuple,
    fine: np.ndarray,
    out: np.ndarray,
) -> None:
    planes, rows, columns = out.shape
    count, side = labels.shape[2], sides[2]
    for z in range(planes):
        plane, base = labels[z // sides[0]], bases[z // sides[0]]
        for y in range(rows):
            above, below, down = between(y, sides[1], len(plane))
            upper, lower, values, line = plane[above], plane[below], fine[z, y], out[z, y]
            for after in range(count + 1):
                left, right = max(after - 1, 0), min(after, count - 1)
                a, b, c, d = upper[left], upper[right], lower[left], lower[right]
                if a | b | c | d == 0:
                    continue
                start = after * side - (side + 1) // 2
                span = range(max(start, 0), min(start + side, columns))
                if a == b == c == d:
                    for x in span:
                        line[x] = a
                    continue
                for x in span:
                    across = (x - start + 0.5 * (side > 1)) / side
                    up, back = 1.0 - down, 1 - across
                    weights = up * back, up * across, down * back, down * across
                    label, total = _leader((a, b, c, d), weights)
                    ground = weights[0] * base[above, left] + weights[1] * base[above, right]
                    ground += weights[2] * base[below, left] + weights[3] * base[below, right]
                    line[x] = label * (total > 0.2 and values[x] > ground + least[label])


def enlarged(
    labels: np.ndarray, bases: np.ndarray, least: np.ndarray, sides: Bin, fine: np.ndarray
) -> np.ndarray:
    """Labels by pixel. Between unlike bins, a pixel must exceed its base by the label's `least`."""
    out = np.zeros(fine.shape, np.int32)
    _enlarge(np.ascontiguousarray(labels), np.ascontiguousarray(bases), least, sides, fine, out)
    return out
