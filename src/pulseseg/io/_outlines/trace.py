"""Follow the edges between pixels, so that an outline encloses exactly its object's pixels."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from pulseseg._core.jit import kernel
from pulseseg._ops.label import label

# The outer ring, then those of the holes. A ring is (corner, xy), and is not closed.
type Polygon = list[np.ndarray]


@kernel
def _trace(parts: np.ndarray, width: int, corners: np.ndarray, rings: np.ndarray) -> int:
    """List each ring's first pixel and the end of its corners; return the number of rings.

    `parts` is flat, with a border of zeros, and a corner has the index of the pixel to its lower
    right. The part lies on the right hand. Where it touches itself diagonally the ring turns
    left, so that no ring touches itself, as valid polygons require.
    """
    steps = (1, width, -1, -width)  # right, down, left, up
    ahead_left = (-width, 0, -1, -width - 1)
    is_traced = np.zeros(parts.size, np.bool_)  # a pixel's top edge
    listed = found = 0
    for start in range(width, parts.size):
        part = parts[start]
        if part == 0 or parts[start - width] == part or is_traced[start]:
            continue
        at, heading = start, 0
        while heading != 0 or not is_traced[at]:
            if heading == 0:
                is_traced[at] = True
            at += steps[heading]
            is_left = parts[at + ahead_left[heading]] == part
            if is_left or parts[at + ahead_left[(heading + 1) % 4]] != part:
                heading = (heading + (3 if is_left else 1)) % 4
                corners[listed] = at
                listed += 1
        rings[found, 0] = start
        rings[found, 1] = listed
        found += 1
    return found


def _polygons_in(plane: np.ndarray) -> dict[int, list[Polygon]]:
    parts = np.pad(label(plane), 1)
    width = parts.shape[1]
    # Each corner ends one horizontal side or begins one, and an edge can border two parts.
    edges = np.count_nonzero(parts[1:] != parts[:-1])
    corners, rings = np.empty(4 * edges, np.int64), np.empty((edges, 2), np.int64)
    starts, stops = rings[: _trace(parts.ravel(), width, corners, rings)].T
    points = np.column_stack(np.divmod(corners[: stops.max(initial=0)], width)[::-1]) - 1
    rows, columns = np.divmod(starts, width)
    by_part: dict[tuple[int, int], Polygon] = defaultdict(list)
    keys = zip(plane[rows - 1, columns - 1].tolist(), parts[rows, columns].tolist(), strict=True)
    for key, ring in zip(keys, np.split(points, stops)[:-1], strict=True):
        by_part[key].append(ring)  # scan order comes to the outer ring first
    by_label = defaultdict(list)
    for (value, _), polygon in sorted(by_part.items()):
        by_label[value].append(polygon)
    return by_label


def polygons_of(labels: np.ndarray) -> Iterator[tuple[int, int | None, list[Polygon]]]:
    """Each label, its plane in a volume, and a polygon for each of its parts there."""
    if labels.dtype.kind not in "bui":
        raise ValueError(f"outlines are drawn around masks or whole labels, not {labels.dtype}")
    labels = label(labels) if labels.dtype == bool else labels
    for place, plane in enumerate(labels.reshape(-1, *labels.shape[-2:])):
        for value, polygons in _polygons_in(plane).items():
            yield value, place if labels.ndim == 3 else None, polygons
