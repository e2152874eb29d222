"""The watershed: each pixel follows a lower face neighbour, and those with none start basins.

Blocks are (plane, row, column) of float32, with NaN outside the mask. On level ground the earlier
pixel in scan order counts as the lower.
"""

from collections.abc import Sequence

import numpy as np

from pulseseg._core.jit import lean_kernel
from pulseseg._ops.stencils import face_reach, framed
from pulseseg._ops.union_find import find

# Where two basins meet: the basins, and the heights of the lower and the upper pixel.
SADDLE = np.dtype([("one", "i4"), ("other", "i4"), ("low", "f4"), ("high", "f4")])


@lean_kernel
def _follow(
    elevation: np.ndarray,
    guide: np.ndarray,
    starts: np.ndarray,
    steps: np.ndarray,
    limits: np.ndarray,
    scratch: np.ndarray,
    moves: np.ndarray,
) -> None:
    columns = moves.shape[1]
    costs, least = scratch[0], scratch[1]
    for row in range(starts.size):
        start, chosen = starts[row], moves[row]
        for x in range(columns):
            least[x], chosen[x] = np.inf, 0
        for step in range(len(steps)):
            other, move, limit = start + steps[step, 0], np.int32(steps[step, 1]), limits[step]
            height, heights = elevation[start:], elevation[other:]
            for x in range(columns):
                lower = (heights[x] < height[x]) | ((heights[x] == height[x]) & (move < 0))
                costs[x] = np.float32(0) if lower else np.float32(np.inf)
            for channel in range(len(guide)):
                own, theirs = guide[channel, start:], guide[channel, other:]
                for x in range(columns):
                    costs[x] += abs(own[x] - theirs[x])
            for x in range(columns):
                cost = costs[x] + heights[x]
                better = (cost < least[x]) & (costs[x] <= limit)
                chosen[x] = move if better else chosen[x]
                least[x] = cost if better else least[x]


def _descent(
    elevation: np.ndarray, guide: Sequence[np.ndarray] = (), limits: np.ndarray | None = None
) -> np.ndarray:
    """For each pixel, the flat offset of the neighbour that it follows; 0 if there is none."""
    reach = face_reach(elevation.shape)
    frame, starts, strides = framed(elevation, reach)
    axes = np.flatnonzero(reach)
    steps = np.column_stack([strides, [elevation[0].size, elevation.shape[2], 1]])[axes]
    bounds = np.full(axes.size, np.inf) if limits is None else limits[axes]
    channels = np.empty((len(guide), frame.size), np.float32)
    for out, channel in zip(channels, guide, strict=True):
        out[:] = framed(channel, reach)[0]
    moves = np.empty((starts.size, elevation.shape[2]), np.int32)
    _follow(
        frame,
        channels,
        starts,
        np.vstack([-steps, steps]),
        np.tile(bounds, 2).astype(np.float32),
        np.empty((2, elevation.shape[2]), np.float32),
        moves,
    )
    return moves.reshape(elevation.shape)


@lean_kernel
def _trace(sources: np.ndarray) -> None:
    """Turn each pixel's move into the pixel where its path ends, by doubling the moves."""
    for at in range(sources.size):
        sources[at] += at
    moved = True
    while moved:
        moved = False
        for at in range(sources.size):
            before = sources[at]
            sources[at] = sources[np.uint32(sources[np.uint32(before)])]
            moved |= sources[at] != before


def _drained(moves: np.ndarray, inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's basin, from 0, or -1 outside; and each basin's end. Overwrites the moves."""
    ends = np.flatnonzero((moves == 0) & inside)
    numbers = np.full(moves.size, -1, np.int32)
    numbers[ends] = np.arange(ends.size)
    _trace(moves.reshape(-1))
    return numbers.take(moves), ends


def catchment_basins(
    elevation: np.ndarray, guide: Sequence[np.ndarray] = (), limits: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's basin, from 0, or -1 outside the mask; and each one's minimum as a flat index.

    A pixel follows its lowest neighbour. Among the lower ones, its differences from each in the
    channels of a `guide` count as height too, and must add up to no more than the axis's limit.
    """
    return _drained(_descent(elevation, guide, limits), elevation == elevation)


@lean_kernel
def _list_saddles(
    heights: np.ndarray, basins: np.ndarray, latest: np.ndarray, saddles: np.ndarray
) -> int:
    planes, rows, columns = basins.shape
    flat, tops, count = basins.reshape(-1), heights.reshape(-1), 0
    for z in range(planes):
        for y in range(rows):
            for x in range(columns):
                at = np.uint64((z * rows + y) * columns + x)
                if flat[at] < 0:
                    continue
                for step in (
                    rows * columns * (z + 1 < planes),
                    columns * (y + 1 < rows),
                    np.int64(x + 1 < columns),
                ):
                    near = at + np.uint64(step)
                    if flat[near] == flat[at] or flat[near] < 0:
                        continue
                    one, other = min(flat[at], flat[near]), max(flat[at], flat[near])
                    low, high = min(tops[at], tops[near]), max(tops[at], tops[near])
                    # Most meetings repeat a basin's latest one; only the highest of them is kept.
                    slot = latest[other]
                    if slot < 0 or saddles[slot].one != one:
                        slot = latest[other] = count
                        count += 1
                    elif (low, high) <= (saddles[slot].low, saddles[slot].high):
                        continue
                    kept = saddles[slot]
                    kept.one, kept.other, kept.low, kept.high = one, other, low, high
    return count


def _as_key(major: np.ndarray, minor: np.ndarray) -> np.ndarray:
    return major.astype(np.int64) << 32 | minor.view(np.uint32) ^ np.uint32(2**31)


def _ordered_bits(values: np.ndarray) -> np.ndarray:
    """int32s that sort as these float32s do."""
    bits = values.view(np.int32)
    return bits ^ (bits >> 31 & 0x7FFFFFFF)


def highest_first(saddles: np.ndarray) -> np.ndarray:
    """The highest saddle between each pair of basins, from the top down."""
    keys = _as_key(_ordered_bits(saddles["low"]), _ordered_bits(saddles["high"]))
    saddles = saddles[np.argsort(-keys, kind="stable")]
    firsts = np.unique(_as_key(saddles["one"], saddles["other"]), return_index=True)[1]
    return saddles[np.sort(firsts)]


def saddles_between(heights: np.ndarray, basins: np.ndarray, count: int) -> np.ndarray:
    """The highest place where each pair of basins meets, from the top down."""
    saddles = np.empty(sum(face_reach(basins.shape)) * basins.size, SADDLE)
    met = _list_saddles(np.ascontiguousarray(heights), basins, np.full(count, -1), saddles)
    return highest_first(saddles[:met])


@lean_kernel
def _flood(ones: np.ndarray, others: np.ndarray, parents: np.ndarray, labels: np.ndarray) -> None:
    for link in range(ones.size):
        one, other = find(parents, ones[link]), find(parents, others[link])
        if labels[one] == 0:
            parents[one] = other
        elif labels[other] == 0:
            parents[other] = one
    for node in range(labels.size):
        labels[node] = labels[find(parents, node)]


def flood_graph(ones: np.ndarray, others: np.ndarray, markers: np.ndarray) -> np.ndarray:
    """Spread the nodes' nonzero markers along links taken in order: a minimum spanning forest."""
    labels = markers.astype(np.int32)
    ends = (np.ascontiguousarray(each, np.int32) for each in (ones, others))
    _flood(*ends, np.arange(labels.size, dtype=np.int32), labels)
    return labels


def watershed(elevation: np.ndarray, markers: np.ndarray) -> np.ndarray:
    """Flood from the nonzero markers, lowest first. int32; 0 where no marker reaches."""
    inside = elevation == elevation
    moves = _descent(elevation)
    moves[markers != 0] = 0
    basins, ends = _drained(moves, inside)
    saddles = saddles_between(-elevation, basins, ends.size)
    labels = flood_graph(saddles["one"], saddles["other"], markers.reshape(-1)[ends])
    return np.append(labels, np.int32(0)).take(basins)
