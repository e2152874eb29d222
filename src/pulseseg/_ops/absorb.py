"""Give patches that are too small to stand alone to a neighbour."""

import numpy as np

from pulseseg._core.jit import kernel
from pulseseg._ops.label import Patches
from pulseseg._ops.union_find import linked_sets


@kernel
def _choose(
    ends: np.ndarray, gaps: np.ndarray, lengths: np.ndarray, small: np.ndarray, hosts: np.ndarray
) -> None:
    """Point each small region at the nearest level, then the longest border, then the first."""
    best = np.empty(hosts.size, np.int64)
    for border in range(len(ends)):
        for side in range(2):
            guest, host = ends[border, side], ends[border, 1 - side]
            if not small[guest]:
                continue
            if hosts[guest] != guest:
                rival = best[guest]
                if gaps[border] != gaps[rival]:
                    if gaps[border] > gaps[rival]:
                        continue
                elif lengths[border] != lengths[rival]:
                    if lengths[border] < lengths[rival]:
                        continue
                elif host > hosts[guest]:
                    continue
            best[guest], hosts[guest] = border, host


def absorb_small(
    patches: Patches, min_size: float | np.ndarray, levels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each patch's region, numbered from 0 in scan order, and each region's class.

    A region under `min_size` (one number, or one a class) joins the neighbour whose class is
    nearest in `levels`, and takes the class of its largest part. Neighbours that come to share a
    class become one. A small region remains only where the mask leaves it no neighbour.
    """
    classes, sizes, borders = patches.classes, patches.sizes, patches.borders
    least, levels = np.broadcast_to(min_size, len(levels)), np.asarray(levels, np.float64)
    regions = np.arange(sizes.size, dtype=np.int32)
    while True:
        ones, others = borders.ends.T
        guests = np.arange(sizes.size, dtype=np.int32)
        small = sizes < least[classes]
        if (alike := classes[ones] == classes[others]).any():
            sets, count = linked_sets(sizes.size, ones[alike], others[alike])
        else:
            hosts, gaps = guests.copy(), abs(levels[classes[ones]] - levels[classes[others]])
            _choose(borders.ends, gaps, borders.sums[:, 0].copy(), small, hosts)
            sets, count = linked_sets(sizes.size, guests, hosts)
        if count == sizes.size:
            return regions, classes
        # One key orders the parts by whether they can stand alone, then by size, then by class.
        standing = np.where(small, sizes, sizes + sizes.max())
        leaders = np.zeros(count, np.int64)
        np.maximum.at(leaders, sets, standing * len(levels) + classes)
        classes = (leaders % len(levels)).astype(np.int32)
        regions, sizes = sets[regions], np.bincount(sets, sizes, count).astype(np.int64)
        borders = borders.between(sets, count)
