"""From chosen waves to whole objects: holes are filled, and outlines are placed at full size."""

import numpy as np

from pulseseg._core.jit import inline, lean_kernel
from pulseseg._foreground.grid import Bin, between
from pulseseg._foreground.moments import AREA, MOMENTS, add_pixel, ellipse_of
from pulseseg._ops.filters import dilate, erode
from pulseseg._ops.rle import runs_of

_ROUND = 0.93  # of its ellipse: the gaps between touching discs fill under 0.85
_LEAST_RING_HOLE = 0.2  # of the ring's area
_SOFT, _CRISP = 0.75, 0.92  # of the range within three bins, the part that lies within two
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


@inline
def _blend(surface: np.ndarray, places: tuple, weights: tuple) -> float:
    above, below, left, right = places
    upper = weights[0] * surface[above, left] + weights[1] * surface[above, right]
    return upper + weights[2] * surface[below, left] + weights[3] * surface[below, right]


@lean_kernel
def _enlarge(
    labels: np.ndarray,
    maps: tuple,
    least: np.ndarray,
    sides: tuple,
    fine: np.ndarray,
    out: np.ndarray,
) -> None:
    planes, rows, columns = out.shape
    count, side = labels.shape[2], sides[2]
    for z in range(planes):
        plane, base, foot = labels[z // sides[0]], maps[0][z // sides[0]], maps[1][z // sides[0]]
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
                    places = above, below, left, right
                    ground = _blend(base, places, weights) + least[label]
                    ground = max(ground, _blend(foot, places, weights))
                    line[x] = label * (total > 0.2 and values[x] > ground)


@lean_kernel
def _trim(
    labels: np.ndarray, maps: tuple, least: np.ndarray, fine: np.ndarray, out: np.ndarray
) -> None:
    planes, rows, columns = labels.shape
    for z in range(planes):
        plane, base, foot = labels[z], maps[0][z], maps[1][z]
        for y in range(rows):
            above, row, below = plane[max(y - 1, 0)], plane[y], plane[min(y + 1, rows - 1)]
            for x in range(columns):
                if row[x]:
                    beside = min(row[max(x - 1, 0)], row[min(x + 1, columns - 1)])
                    is_inner = min(above[x], below[x], beside) > 0
                    ground = max(base[y, x] + least[row[x]], foot[y, x])
                    out[z, y, x] = row[x] * (is_inner or fine[z, y, x] > ground)


@lean_kernel
def _set_feet(near: tuple, far: tuple, out: np.ndarray) -> None:
    soft, gain = np.float32(_SOFT), np.float32(0.5 / (_CRISP - _SOFT))
    for at in range(out.size):
        low, step = far[0][at], far[1][at] - far[0][at]
        part = (near[1][at] - near[0][at] - soft * step) * gain
        out[at] = low + min(max(part, np.float32(0)), np.float32(0.5) * step)


def feet_of(smooth: np.ndarray) -> np.ndarray:
    """The level part of the way up each step, under which no outline lies, whatever the light.

    A crisp step is cut at half its height, which keeps areas true. People draw a soft one wider.
    A volume's planes graze its objects, and their steps tell nothing.
    """
    if len(smooth) > 1:
        return np.full_like(smooth, -1e9)
    near = erode(smooth, (0, 2, 2)), dilate(smooth, (0, 2, 2))
    far, out = (erode(near[0], (0, 1, 1)), dilate(near[1], (0, 1, 1))), np.empty_like(smooth)
    _set_feet(*(tuple(each.ravel() for each in pair) for pair in (near, far)), out.ravel())
    return out


def outlined(
    labels: np.ndarray,
    bases: np.ndarray,
    feet: np.ndarray,
    least: np.ndarray,
    sides: Bin,
    fine: np.ndarray,
) -> np.ndarray:
    """Labels by pixel, from labels by bin.

    At an outline, a pixel of `fine` must exceed its base by the label's `least`, and its foot.
    """
    labels, out = np.ascontiguousarray(labels), np.zeros(fine.shape, np.int32)
    maps = np.ascontiguousarray(bases), np.ascontiguousarray(feet)
    if max(sides) > 1:
        _enlarge(labels, maps, least, sides, fine, out)
    else:
        _trim(labels, maps, least, fine, out)
    return out
