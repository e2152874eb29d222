"""Which object of one label image lies in which of another."""

from typing import Any

import numpy as np

from pulseseg._core.tiling import Tile, Tiling
from pulseseg._measure.label_runs import group_starts

Overlaps = tuple[np.ndarray, np.ndarray, np.ndarray]  # child, parent, shared pixels


def _summed(children: np.ndarray, parents: np.ndarray, sizes: np.ndarray) -> Overlaps:
    order = np.lexsort((parents, children))
    children, parents = children[order], parents[order]
    firsts = group_starts(children, parents)
    return children[firsts], parents[firsts], np.add.reduceat(sizes[order], firsts)


def _overlaps(tile: Tile, children: np.ndarray, parents: np.ndarray) -> Overlaps:
    if (least := min(children.min(), parents.min())) < 0:
        raise ValueError(f"labels must be 0 (background) or above, not {least}")
    both = (children != 0) & (parents != 0)
    children, parents = children[both].astype(np.uint64), parents[both].astype(np.uint64)
    firsts = group_starts(children, parents)
    return _summed(children[firsts], parents[firsts], np.diff(firsts, append=len(children)))


def parents_of(tiling: Tiling, children: Any, parents: Any) -> tuple[np.ndarray, np.ndarray]:
    """The children that overlap a parent, and the one that each overlaps most (or the lowest)."""
    parts = tiling.gather(_overlaps, tiling.cut(), children, parents)
    children, parents, sizes = _summed(*map(np.concatenate, zip(*parts, strict=True)))
    order = np.lexsort((-sizes, children))
    best = order[group_starts(children[order])]
    return children[best], parents[best]
