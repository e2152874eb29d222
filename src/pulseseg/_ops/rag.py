"""The region adjacency graph: which regions touch, and what their borders add up to."""

from dataclasses import dataclass

import numpy as np

from pulseseg._core.jit import kernel
from pulseseg._ops.stencils import face_reach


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
class RegionGraph:
    ends: np.ndarray  # (border, 2) of int32: the regions on either side
    sums: np.ndarray  # (border, quantity) of float64; the first is the length

    def contract(self, sets: np.ndarray, count: int) -> RegionGraph:
        """The borders left once each region is renamed by `sets`, one for each pair."""
        ends, sums, kept = _contract(sets.astype(np.int32, copy=False), count, self.ends, self.sums)
        return RegionGraph(ends[:kept].copy(), sums[:kept].copy())


@kernel
def _list_faces(
    labels: np.ndarray,
    block: np.ndarray,
    area: float,
    ends: np.ndarray,
    sums: np.ndarray,
    rims: np.ndarray,
) -> int:
    """List the faces along the middle axis between two labels, and add up those on the rim."""
    count, length, lines = 0, labels.shape[1], labels.shape[2]
    for outer in range(len(labels)):
        here, values = labels[outer].ravel(), block[outer].ravel()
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


def region_graph(
    labels: np.ndarray, count: int, block: np.ndarray, areas: np.ndarray
) -> tuple[RegionGraph, np.ndarray]:
    """The labels' borders, with the block summed along them; and each label's part of the rim.

    `areas` are those of the faces across each axis. The rim is the image's or the mask's edge
    within each plane.
    """
    axes = np.flatnonzero(face_reach(labels.shape))
    room = 1 + sum(np.count_nonzero(np.diff(labels, axis=axis)) for axis in axes)
    ends, sums, rims = np.empty((room, 2), np.int32), np.empty((room, 2)), np.zeros(count + 1)
    listed = 0
    for axis in axes:
        shape = (np.prod(labels.shape[:axis], dtype=int), labels.shape[axis], -1)
        lines = labels.reshape(shape), block.reshape(shape)
        counted = rims if axis else np.zeros_like(rims)
        listed += _list_faces(*lines, areas[axis], ends[listed:], sums[listed:], counted)
    return RegionGraph(ends[:listed], sums[:listed]).contract(np.arange(count), count), rims[:-1]
