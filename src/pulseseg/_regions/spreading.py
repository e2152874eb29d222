"""Waves that spread from the most coherent neurons, and sums over the waves and their borders.

Blocks are as in `coherence`. Waves are numbered from 0, with -1 outside the mask.
"""

from collections.abc import Sequence

import numpy as np

from pulseseg._core.jit import kernel
from pulseseg._ops.denoise import framed
from pulseseg._ops.rag import Borders
from pulseseg._ops.union_find import linked_sets


def _reach(shape: tuple[int, ...]) -> list[int]:
    """1 along the rows and columns, and across the planes of a volume."""
    return [int(shape[0] > 1), 1, 1]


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
    reach = _reach(block.shape)
    frame, starts, strides = framed(block, reach)
    slopes = np.empty((sum(reach), starts.size, block.shape[2]), np.float32)
    for stride, out in zip(strides[np.flatnonzero(reach)], slopes, strict=True):
        _differ(frame, starts, stride, out)
    return slopes.reshape(-1, *block.shape)


@kernel
def _follow(
    unrest: np.ndarray,
    feeding: np.ndarray,
    starts: np.ndarray,
    steps: np.ndarray,
    limits: np.ndarray,
    out: np.ndarray,
) -> None:
    """Note for each neuron the step to the most similar of the neighbours that fire before it."""
    columns = out.shape[1]
    gaps, least = np.empty(columns, np.float32), np.empty(columns, np.float32)
    for row in range(starts.size):
        start, chosen = starts[row], out[row]
        for x in range(columns):
            least[x], chosen[x] = np.inf, 0
        for step in range(len(steps)):
            other, move, limit = start + steps[step, 0], np.int32(steps[step, 1]), limits[step]
            own, theirs = unrest[start:], unrest[other:]
            for x in range(columns):
                earlier = (theirs[x] < own[x]) | ((theirs[x] == own[x]) & (move < 0))
                gaps[x] = np.float32(0) if earlier else np.float32(np.inf)
            for channel in range(len(feeding)):
                own, theirs = feeding[channel, start:], feeding[channel, other:]
                for x in range(columns):
                    gaps[x] += abs(own[x] - theirs[x])
            for x in range(columns):
                nearer = (gaps[x] < least[x]) & (gaps[x] <= limit)
                chosen[x] = move if nearer else chosen[x]
                least[x] = gaps[x] if nearer else least[x]


@kernel
def _trace(sources: np.ndarray) -> None:
    """Turn each neuron's move into the neuron where its wave began, by doubling the moves."""
    for at in range(sources.size):
        sources[at] += at
    moved = True
    while moved:
        moved = False
        for at in range(sources.size):
            before = sources[at]
            sources[at] = sources[np.uint32(sources[np.uint32(before)])]
            moved |= sources[at] != before


def spread_waves(
    feeding: Sequence[np.ndarray], unrest: np.ndarray, limits: np.ndarray
) -> tuple[np.ndarray, int]:
    """Each neuron's wave, and the number of waves.

    Neurons fire in order of rising `unrest`, equals in scan order. Each joins the wave of the
    fired neighbour whose feeding is most like its own, or starts one if none is within the limit
    for its axis. Neighbours with no unrest at all are always one wave.
    """
    reach = _reach(unrest.shape)
    frame, starts, strides = framed(unrest, reach)
    moves = np.array([unrest[0].size, unrest.shape[2], 1])
    axes = np.flatnonzero(reach)
    steps, limits = np.column_stack([strides, moves])[axes], np.tile(limits[axes], 2)
    channels = np.stack([framed(channel, reach)[0] for channel in feeding])
    chosen = np.empty((starts.size, unrest.shape[2]), np.int32)
    _follow(frame, channels, starts, np.vstack([-steps, steps]), limits.astype(np.float32), chosen)
    seeds = np.flatnonzero((chosen.ravel() == 0) & ~np.isnan(unrest.ravel()))
    numbers = np.full(unrest.size, -1, np.int32)
    numbers[seeds] = np.arange(seeds.size)
    _trace(chosen.ravel())
    waves = numbers.take(chosen).reshape(unrest.shape)
    if not (still := unrest == 0).any():
        return waves, seeds.size
    pairs = []
    for axis in axes:
        along, at_rest = np.moveaxis(waves, axis, 0), np.moveaxis(still, axis, 0)
        apart = at_rest[1:] & at_rest[:-1] & (along[1:] != along[:-1])
        pairs.append([along[1:][apart], along[:-1][apart]])
    sets, count = linked_sets(seeds.size, *np.hstack(pairs))
    return np.append(sets, np.int32(-1)).take(waves), count


@kernel
def _add_up(waves: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    # Four far-apart streams, so that an addition need not wait for the one before it.
    quarter = waves.size // 4
    for start in range(quarter):
        for stream in range(4):
            at = np.uint64(start + stream * quarter)
            sums[np.uint32(waves[at] + 1)] += values[at]
    for rest in range(4 * quarter, waves.size):
        sums[waves[rest] + 1] += values[rest]


def wave_sums(waves: np.ndarray, count: int, *blocks: np.ndarray) -> np.ndarray:
    """Each wave's size in the first row, and then its sum of each block."""
    sums = np.zeros((1 + len(blocks), count + 1))
    for block, row in zip([np.ones(waves.size, np.float32), *blocks], sums, strict=True):
        _add_up(waves.ravel(), block.ravel(), row)
    return sums[:, 1:]


@kernel
def _tally(waves: np.ndarray, shares: np.ndarray, counts: np.ndarray) -> None:
    top = np.float32(counts.shape[1] - 1)
    for at in range(waves.size):
        if waves[at] >= 0:
            place = min(max(shares[at] * top, np.float32(0)), top - np.float32(1e-3))
            wave, step = np.uint32(waves[at]), np.uint32(place)
            late = place - np.float32(step)
            counts[wave, step] += np.float32(1) - late
            counts[wave, step + np.uint32(1)] += late


def wave_histograms(waves: np.ndarray, count: int, shares: np.ndarray, steps: int) -> np.ndarray:
    """Each wave's counts at even steps from 0 to 1. A value is split between the nearest two."""
    counts = np.zeros((count, steps), np.float32)
    _tally(waves.ravel(), shares.ravel(), counts)
    return counts


@kernel
def _list_faces(
    waves: np.ndarray,
    block: np.ndarray,
    area: float,
    ends: np.ndarray,
    sums: np.ndarray,
    rims: np.ndarray,
) -> int:
    """List the faces along the middle axis between two waves, and add up those on the rim."""
    count, length, lines = 0, waves.shape[1], waves.shape[2]
    for outer in range(len(waves)):
        here, values = waves[outer].ravel(), block[outer].ravel()
        for line in range(lines):
            rims[here[line]] += area
            rims[here[(length - 1) * lines + line]] += area
        there, next_values = here[lines:], values[lines:]
        for at in range(there.size):
            one, other = here[at], there[at]
            if (one ^ other) < 0:
                rims[max(one, other)] += area
                continue
            ends[count, 0], ends[count, 1] = one, other
            sums[count, 0], sums[count, 1] = area, area * (values[at] + next_values[at]) / 2
            count += one != other
    return count


def wave_borders(
    waves: np.ndarray, count: int, block: np.ndarray, areas: np.ndarray
) -> tuple[Borders, np.ndarray]:
    """The waves' borders, with the block summed along them; and each wave's share of the rim.

    `areas` are those of the faces across each axis. The rim is the image's or the mask's edge
    within each plane.
    """
    axes = np.flatnonzero(_reach(waves.shape))
    room = 1 + sum(np.count_nonzero(np.diff(waves, axis=axis)) for axis in axes)
    ends, sums, rims = np.empty((room, 2), np.int32), np.empty((room, 2)), np.zeros(count + 1)
    listed = 0
    for axis in axes:
        shape = (np.prod(waves.shape[:axis], dtype=int), waves.shape[axis], -1)
        lines = waves.reshape(shape), block.reshape(shape)
        counted = rims if axis else np.zeros_like(rims)
        listed += _list_faces(*lines, areas[axis], ends[listed:], sums[listed:], counted)
    return Borders(ends[:listed], sums[:listed]).between(np.arange(count), count), rims[:-1]
