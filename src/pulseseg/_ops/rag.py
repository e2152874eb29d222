"""Which regions touch, and what their borders add up to."""

from dataclasses import dataclass

import numpy as np

from pulseseg._core.jit import kernel


@kernel
def _contract(sets: np.ndarray, count: int, ends: np.ndarray, sums: np.ndarray) -> tuple:
    # Chain the borders of each higher end; within a chain, one slot a lower end finds repeats.
    heads, slots = np.empty(count, np.int32), np.empty(count, np.int32)
    for node in range(count):
        heads[node] = slots[node] = -1
    chain = np.empty(len(ends), np.int32)
    for border in range(len(ends)):
        one, other = sets[ends[border, 0]], sets[ends[border, 1]]
        if one != other:
            chain[border] = heads[max(one, other)]
            heads[max(one, other)] = border
    new_ends, new_sums = np.empty(ends.shape, np.int32), np.empty(sums.shape, np.float64)
    kept = 0
    for high in range(count):
        first, border = kept, heads[high]
        while border >= 0:
            low = min(sets[ends[border, 0]], sets[ends[border, 1]])
            if slots[low] < first:
                slots[low] = kept
                new_ends[kept, 0], new_ends[kept, 1] = low, high
                for column in range(sums.shape[1]):
                    new_sums[kept, column] = 0
                kept += 1
            for column in range(sums.shape[1]):
                new_sums[slots[low], column] += sums[border, column]
            border = chain[border]
    return new_ends, new_sums, kept


@dataclass(frozen=True)
class Borders:
    ends: np.ndarray  # (border, 2) of int32: the regions on either side
    sums: np.ndarray  # (border, quantity) of float64; the first is the length

    def between(self, sets: np.ndarray, count: int) -> Borders:
        """The borders left once each region is renamed by `sets`, one for each pair."""
        ends, sums, kept = _contract(sets.astype(np.int32, copy=False), count, self.ends, self.sums)
        return Borders(ends[:kept].copy(), sums[:kept].copy())
