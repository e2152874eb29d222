"""Give components that are too small to stand alone to a neighbour."""

from dataclasses import replace

import numpy as np

from pulseseg._core.jit import kernel
from pulseseg._ops.label import Components
from pulseseg._ops.union_find import connected_components


@kernel
def _choose(
    ends: np.ndarray, gaps: np.ndarray, lengths: np.ndarray, small: np.ndarray, targets: np.ndarray
) -> None:
    """Point each small region at the nearest level, then the longest border, then the first."""
    best = np.empty(targets.size, np.int64)
    for border in range(len(ends)):
        for side in range(2):
            source, target = ends[border, side], ends[border, 1 - side]
            if not small[source]:
                continue
            if targets[source] != source:
                rival = best[source]
                if gaps[border] != gaps[rival]:
                    if gaps[border] > gaps[rival]:
                        continue
                elif lengths[border] != lengths[rival]:
                    if lengths[border] < lengths[rival]:
                        continue
                elif target > targets[source]:
                    continue
            best[source], targets[source] = border, target


def absorb_small(
    components: Components, min_size: float | np.ndarray, levels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each component's region, numbered from 0 in scan order, and each region's class.

    A region under `min_size` (one number, or one a class) joins the neighbour whose class is
    nearest in `levels`, and takes the class of its largest part. Neighbours that come to share a
    class become one. A small region remains only where the mask leaves it no neighbour.
    """
    classes, sizes, borders = components.classes, components.sizes, components.graph
    least, levels = np.broadcast_to(min_size, len(levels)), np.asarray(levels, np.float64)
    regions = np.arange(sizes.size, dtype=np.int32)
    while True:
        ones, others = borders.ends.T
        sources = np.arange(sizes.size, dtype=np.int32)
        small = sizes < least[classes]
        if (alike := classes[ones] == classes[others]).any():
            sets, count = connected_components(sizes.size, ones[alike], others[alike])
        else:
            targets, gaps = sources.copy(), abs(levels[classes[ones]] - levels[classes[others]])
            _choose(borders.ends, gaps, borders.sums[:, 0].copy(), small, targets)
            sets, count = connected_components(sizes.size, sources, targets)
        if count == sizes.size:
            return regions, classes
        # One key orders the parts by whether they can stand alone, then by size, then by class.
        standing = np.where(small, sizes, sizes + sizes.max())
        leaders = np.zeros(count, np.int64)
        np.maximum.at(leaders, sets, standing * len(levels) + classes)
        classes = (leaders % len(levels)).astype(np.int32)
        regions, sizes = sets[regions], np.bincount(sets, sizes, count).astype(np.int64)
        borders = borders.contract(sets, count)


def absorb_specks(components: Components, min_size: float) -> np.ndarray:
    """The same where classes are mere names: a small region joins along its longest border."""
    count = components.sizes.size
    distinct = replace(components, classes=np.arange(count, dtype=np.int32))
    return absorb_small(distinct, min_size, np.zeros(count))[0]
