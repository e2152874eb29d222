"""The pixels in each object's convex hull, counted as scikit-image counts them.

The hull goes through the middles of the pixels' sides, and holds the pixels whose centres lie in
or on it. Only the two ends of each of an object's rows can be on it.
"""

from itertools import pairwise

import numpy as np
lazy from scipy.spatial import ConvexHull

from pulseseg._core.jit import lean_kernel
from pulseseg._core.tiling import Tile
from pulseseg._measure.label_runs import LabelRuns, group_starts, ranges

_FACE_MIDDLES = np.vstack([np.eye(3), -np.eye(3)]) / 2
_TOLERANCE = 1e-9


def _outermost(spans: np.ndarray) -> np.ndarray:
    """Join the spans of each row, given that they follow one another."""
    firsts = group_starts(*spans[:3])
    lefts, rights = np.minimum.reduceat(spans[3], firsts), np.maximum.reduceat(spans[4], firsts)
    return np.vstack([spans[:3, firsts], lefts, rights])


def spans_in(tile: Tile, runs: LabelRuns) -> np.ndarray:
    """A column for each row of each object: slot, plane, row, first column and last column."""
    slots, starts, lengths = runs.by_label()
    places = np.unravel_index(starts, [span.stop - span.start for span in tile.core])
    plane, row, column = (place + span.start for place, span in zip(places, tile.core, strict=True))
    return _outermost(np.vstack([slots, plane, row, column, column + lengths - 1]))


def joined(spans: np.ndarray) -> np.ndarray:
    """The spans of several tiles, as those of one."""
    return _outermost(spans[:, np.lexsort(spans[2::-1])])


@lean_kernel
def _chain(groups: np.ndarray, ys: np.ndarray, xs: np.ndarray, kept: np.ndarray) -> int:
    """Andrew's monotone chain, for each group of points in order of y."""
    count = 0
    for point in range(groups.size):
        while count > 1 and groups[kept[count - 2]] == groups[point]:
            first, last = kept[count - 2], kept[count - 1]
            if (xs[last] - xs[first]) * (ys[point] - ys[first]) < (xs[point] - xs[first]) * (
                ys[last] - ys[first]
            ):
                break
            count -= 1
        kept[count] = point
        count += 1
    return count


def _left_corners(groups: np.ndarray, ys: np.ndarray, xs: np.ndarray) -> np.ndarray:
    kept = np.empty(len(groups), np.int64)
    return kept[: _chain(groups, ys, xs, kept)]


def _columns_before(objects: np.ndarray, rows: np.ndarray, lefts: np.ndarray) -> np.ndarray:
    """For each object, the sum over its hull's rows of the first column within the hull."""
    # In half pixels: the middles of each pixel's upper, left and lower sides.
    groups = np.repeat(objects, 3)
    ys, xs = (2 * rows[:, None] + [-1, 0, 1]).ravel(), (2 * lefts[:, None] - [0, 1, 0]).ravel()
    corners = _left_corners(groups, ys, xs)
    is_edge = groups[corners[1:]] == groups[corners[:-1]]
    upper, lower = corners[:-1][is_edge], corners[1:][is_edge]
    heights = ys[lower] // 2 - ys[upper] // 2
    y = 2 * ranges(ys[upper] // 2 + 1, heights)
    upper, lower = np.repeat(upper, heights), np.repeat(lower, heights)
    down, across = ys[lower] - ys[upper], xs[lower] - xs[upper]
    columns = -(-(xs[upper] * down + (y - ys[upper]) * across) // (2 * down))
    return np.add.reduceat(columns, group_starts(groups[upper]))


def _voxels_in_hull(corners: np.ndarray) -> int:
    corners = corners - corners.min(axis=0)
    faces = ConvexHull((corners[:, np.newaxis] + _FACE_MIDDLES).reshape(-1, 3)).equations
    # A face that runs along the rows then bounds them far away, on one side or the other.
    slopes = np.where(abs(faces[:, 2]) < _TOLERANCE**2, _TOLERANCE**2, faces[:, 2])
    room = _TOLERANCE - faces[:, 3] - np.outer(np.arange(corners[:, 1].max() + 1), faces[:, 1])
    planes, count = np.arange(corners[:, 0].max() + 1), 0
    for slab in np.array_split(planes, 1 + room.size * len(planes) // 2**20):
        bounds = (room - slab[:, None, None] * faces[:, 0]) / slopes
        lefts, rights = bounds[..., slopes < 0].max(axis=-1), bounds[..., slopes > 0].min(axis=-1)
        count += int((np.floor(rights) - np.ceil(lefts) + 1).clip(0).sum())
    return count


def hull_sizes(spans: np.ndarray, *, is_flat: bool) -> np.ndarray:
    """The pixels in the hull of each object that has spans, in their order."""
    objects, planes, rows, lefts, rights = spans = np.ascontiguousarray(spans)
    if not len(objects):
        return np.zeros(0, np.int64)
    if is_flat:
        firsts = group_starts(objects)
        heights = np.maximum.reduceat(rows, firsts) - rows[firsts] + 1
        return heights - sum(_columns_before(objects, rows, side) for side in (lefts, -rights))
    # A corner of the hull is a corner in its plane too, and those are few.
    sections = objects * (planes.max() + 1) + planes
    left, right = _left_corners(sections, rows, lefts), _left_corners(sections, rows, -rights)
    corners = np.hstack([spans[:4, left], spans[[0, 1, 2, 4]][:, right]]).T
    corners = corners[np.argsort(corners[:, 0])]
    limits = pairwise([*group_starts(corners[:, 0]), len(corners)])
    return np.array([_voxels_in_hull(corners[start:stop, 1:]) for start, stop in limits])
