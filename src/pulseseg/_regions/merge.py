"""Merge regions, cheapest first, into a nested series of divisions.

Greedy merging is chaotic: one close choice redraws all that follows. So the last few hundred
regions are merged several times with disturbed costs, and the series follows the average.
"""

import math
from dataclasses import replace

import numpy as np

from pulseseg._core.jit import lean_kernel
from pulseseg._core.threads import run_all
from pulseseg._ops.rag import RegionGraph
from pulseseg._regions.merge_cost import LENGTH, SIZE, Regions

# A round merges at most a fraction of the regions, at costs within so many times its lowest.
_FRACTION, _GROWTH = 0.4, 10.0
_TRIAL_FRACTION, _TRIAL_GROWTH = 0.3, 30.0
_LEAST_FRACTION = 0.02  # whatever the costs, so that the rounds stay few
_TRIAL_BORDERS = 1000  # the trials start when no more are left
_BATCHES, _TRIALS_A_BATCH = 2, 8
_DISTURBANCE = 0.7  # the deviation of a cost's logarithm in a trial
_DEAREST = 1.0  # a higher cost counts for no more in the average


def _lowest(values: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
    """The indices of the lowest positive float32s, in order; equals by index."""
    keys = values[among].view(np.int32).astype(np.int64) << 32 | among
    return np.sort(keys)[:count] & 0xFFFFFFFF


def _round(
    costs: np.ndarray, targets: np.ndarray, floor: float, fraction: float, growth: float
) -> tuple[np.ndarray, np.ndarray]:
    """The regions that join their targets next, and their costs, which are at least `floor`."""
    able = np.flatnonzero(targets >= 0)
    sources = _lowest(costs, able, max(1, int(able.size * fraction)))
    paid = np.maximum(costs[sources], floor, dtype=np.float64)
    count = max(np.count_nonzero(paid <= growth * paid[0]), int(able.size * _LEAST_FRACTION))
    return sources[:count], paid[:count]


def _trials(regions: Regions, floor: float, seed: int) -> np.ndarray:
    """For each border, the mean logarithm of the cost at which it goes. All trials run as one."""
    rng, copies, graph = np.random.default_rng(seed), _TRIALS_A_BATCH, regions.graph
    offsets = np.arange(copies, dtype=np.int32)[:, None, None] * np.int32(len(regions.sums))
    ends = (graph.ends + offsets).reshape(-1, 2)
    graph = RegionGraph(ends, np.tile(graph.sums, (copies, 1)))
    regions = replace(regions, sums=np.tile(regions.sums, (copies, 1)), graph=graph)
    factors = rng.lognormal(0, _DISTURBANCE, 2 * len(regions.sums)).astype(np.float32)
    standing, final = np.arange(len(ends)), np.empty(len(ends))
    ones, others = ends.T
    while standing.size:
        costs, targets = regions.cheapest(0)
        costs *= factors[rng.integers(factors.size // 2) :][: costs.size]
        sources, paid = _round(costs, targets, floor, _TRIAL_FRACTION, _TRIAL_GROWTH)
        regions, sets = regions.merged(sources, targets[sources])
        dearest, floor = np.zeros(len(regions.sums)), paid[-1]
        dearest[sets[sources]] = paid
        ones, others = sets.take(ones), sets.take(others)
        final[standing], apart = dearest.take(ones), np.flatnonzero(ones != others)
        standing, ones, others = standing[apart], ones[apart], others[apart]
    return np.log(np.minimum(final, _DEAREST)).reshape(copies, -1).mean(axis=0)


@lean_kernel
def _average_linkage(
    ends: np.ndarray, lengths: np.ndarray, means: np.ndarray, slots: np.ndarray, out: np.ndarray
) -> int:
    """List (mean, source, target) of each merge across the border of least mean. Overwrites all."""
    count, left = 0, len(ends)
    while left:
        best = 0
        for border in range(left):
            best = border if means[border] < means[best] else best
        source, target = ends[best, 0], ends[best, 1]
        out[count, 0], out[count, 1], out[count, 2] = means[best], source, target
        count, kept = count + 1, 0
        for border in range(left):
            one, other = ends[border, 0], ends[border, 1]
            length, mean = lengths[border], means[border]
            if border == best:
                continue
            if other in (source, target):
                one, other = other, one
            if one in (source, target):
                slot, one = slots[other], target
                if slot < kept and ends[slot, 0] == target and ends[slot, 1] == other:
                    lengths[slot] += length
                    means[slot] += (mean - means[slot]) * length / lengths[slot]
                    continue
                slots[other] = kept
            ends[kept, 0], ends[kept, 1], lengths[kept], means[kept] = one, other, length, mean
            kept += 1
        left = kept
    return count


def _consensus(regions: Regions, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """The costs and the pairs of the remaining merges."""
    # A mask may leave any number of regions that touch none.
    names, numbers = np.unique(regions.graph.ends, return_inverse=True)
    ends = numbers.reshape(-1, 2).astype(np.int32)
    regions = replace(regions, sums=regions.sums[names], graph=replace(regions.graph, ends=ends))
    means = np.mean(run_all(lambda seed: _trials(regions, floor, seed), range(_BATCHES)), axis=0)
    merges, lengths = np.empty((names.size, 3)), regions.graph.sums[:, LENGTH].copy()
    count = _average_linkage(ends.copy(), lengths, means, np.zeros(names.size, np.int64), merges)
    return np.exp(merges[:count, 0]), names[merges[:count, 1:].T.astype(np.intp)]


def merge_regions(regions: Regions, min_size: float, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """The costs of all merges in rising order, and their (2, merge) pairs of the regions given.

    Each pair leaves one region fewer, until no two touch. Regions under `min_size` go first, at a
    cost of 0, and the others from `floor` upward.
    """
    names = np.arange(len(regions.sums))
    series, pairs = [np.zeros(0)], [np.zeros((2, 0), np.intp)]
    while len(regions.graph.ends):
        costs, targets = regions.cheapest(min_size)
        small = np.flatnonzero((targets >= 0) & (regions.sums[:, SIZE] < min_size))
        if small.size:
            # Of two that chose each other, one is enough.
            small = small[(targets[targets[small]] != small) | (targets[small] < small)]
            sources = _lowest(costs, small, math.ceil(names.size * _FRACTION))
            paid = np.zeros(sources.size)
        elif len(regions.graph.ends) > _TRIAL_BORDERS:
            sources, paid = _round(costs, targets, floor, _FRACTION, _GROWTH)
            floor = paid[-1]
        else:
            paid, last = _consensus(regions, floor)
            series.append(paid)
            pairs.append(names[last])
            break
        series.append(paid)
        pairs.append(names[[sources, targets[sources]]])
        regions, sets = regions.merged(sources, targets[sources])
        names, before = np.empty(len(regions.sums), np.intp), names
        names[sets] = before
    return np.maximum.accumulate(np.concatenate(series)), np.hstack(pairs)
