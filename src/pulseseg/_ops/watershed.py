"""Waves that start at the peaks of a height map and compete for the pixels below."""

from dataclasses import dataclass

import numpy as np

from pulseseg._core.jit import lean_kernel
from pulseseg._core.tiling import Box
from pulseseg._ops.union_find import root_of

# Where two basins meet: the basins, and the heights of the lower and the upper pixel.
PASS = np.dtype([("one", "i4"), ("other", "i4"), ("low", "f4"), ("high", "f4")])


@lean_kernel
def _climb(
    heights: np.ndarray, land: np.ndarray, steps: np.ndarray, basins: np.ndarray, found: np.ndarray
) -> int:
    """Number the basins from 1 in scan order, and note each one's first pixel and its peak."""
    # Until it has a number, a pixel holds minus the index of the neighbour that captures it.
    for at in land:
        best, top = at, heights[at]
        for step in steps:
            height = heights[np.uint64(at + step)]
            # On level ground the earlier pixel counts as the higher.
            if height > top or (height == top and at + step < best):
                best, top = at + step, height
        # A pixel captured from beyond the block stands for its captor here.
        basins[at] = -best if basins[best] else -at
    count = 0
    for at in land:
        end = at
        while basins[end] < 0 and basins[end] != -end:
            end = -basins[end]
        if basins[end] < 0:
            count += 1
            basins[end], found[count, 0], found[count, 1] = count, at, end
        while basins[at] < 0:
            basins[at], at = basins[end], -basins[at]
    return count


@lean_kernel
def _find_passes(
    heights: np.ndarray,
    land: np.ndarray,
    steps: np.ndarray,
    basins: np.ndarray,
    latest: np.ndarray,
    passes: np.ndarray,
) -> int:
    count = 0
    for at in land:
        for step in steps:
            near = np.uint64(at + step)
            if basins[near] == 0 or basins[near] == basins[at]:
                continue
            one, other = min(basins[at], basins[near]), max(basins[at], basins[near])
            low, high = min(heights[at], heights[near]), max(heights[at], heights[near])
            # Most meetings repeat a basin's latest one; only the highest of them is kept.
            slot = latest[other]
            if slot < 0 or passes[slot].one != one:
                slot = latest[other] = count
                count += 1
            elif (low, high) <= (passes[slot].low, passes[slot].high):
                continue
            kept = passes[slot]
            kept.one, kept.other, kept.low, kept.high = one, other, low, high
    return count


def highest_first(passes: np.ndarray) -> np.ndarray:
    """The highest pass between each pair of basins, from the top down."""
    # The bits of positive floats sort as the floats do.
    passes = passes[np.argsort(-_as_key(passes["low"], passes["high"]), kind="stable")]
    firsts = np.unique(_as_key(passes["one"], passes["other"]), return_index=True)[1]
    return passes[np.sort(firsts)]


def _as_key(major: np.ndarray, minor: np.ndarray) -> np.ndarray:
    return major.view(np.int32).astype(np.int64) << 32 | minor.view(np.int32)


@dataclass(frozen=True)
class Basins:
    """Arrays are by basin; basin 0 is the ground at height 0."""

    labels: np.ndarray
    firsts: tuple[np.ndarray, ...]  # the coordinates of each one's first pixel
    peaks: np.ndarray
    passes: np.ndarray


def find_basins(heights: np.ndarray, core: Box) -> Basins:
    """Each pixel of the core that is above 0 joins the wave of its highest neighbour."""
    border = np.array([len(heights) > 1, 1, 1], np.int64)
    around = tuple(
        slice(span.start, span.stop + 2 * side) for span, side in zip(core, border, strict=True)
    )
    framed = np.ascontiguousarray(np.pad(heights, border[:, None])[around])
    inner = tuple(
        slice(side, length - side) for side, length in zip(border, framed.shape, strict=True)
    )
    in_core = np.zeros(framed.shape, bool)
    np.greater(framed[inner], 0, out=in_core[inner])
    flat, land = framed.ravel(), np.flatnonzero(in_core)
    steps = (np.array(framed.strides) // framed.itemsize)[border > 0]
    basins, found = in_core.ravel().astype(np.int32), np.empty((land.size + 1, 2), np.int64)
    found[0] = 0
    count = _climb(flat, land, np.concatenate([-steps, steps]), basins, found)
    passes = np.empty(steps.size * land.size, PASS)
    met = _find_passes(flat, land, steps, basins, np.full(count + 1, -1), passes)
    firsts, peaks = found[: count + 1].T
    places = np.unravel_index(firsts, framed.shape)
    return Basins(
        basins.reshape(framed.shape)[inner],
        tuple(place - side for place, side in zip(places, border, strict=True)),
        flat[peaks] * (peaks > 0),
        highest_first(passes[:met]),
    )


@lean_kernel
def _absorb(
    passes: np.ndarray, peaks: np.ndarray, areas: np.ndarray, limits: tuple, owners: np.ndarray
) -> None:
    shallow, least_area = limits
    for by_area in range(2):
        for meeting in passes:
            high, low = root_of(owners, meeting.one), root_of(owners, meeting.other)
            if high == low:
                continue
            if peaks[high] < peaks[low]:
                high, low = low, high
            small = by_area and min(areas[high], areas[low]) < least_area
            if small or meeting.low >= shallow * peaks[low]:
                owners[low] = high
                areas[high] += areas[low]
    for basin in range(owners.size):
        owners[basin] = root_of(owners, basin)


def absorb_basins(
    passes: np.ndarray, peaks: np.ndarray, areas: np.ndarray, shallow: float, least_area: float
) -> np.ndarray:
    """For each basin, the one that it ends in.

    From the top down, a wave yields to a higher one if they meet above `shallow` times its own
    peak. Then waves under `least_area` join a neighbour.
    """
    owners = np.arange(peaks.size, dtype=np.int32)
    limits = float(shallow), float(least_area)
    _absorb(highest_first(passes), peaks, areas.astype(np.float64), limits, owners)
    return owners
