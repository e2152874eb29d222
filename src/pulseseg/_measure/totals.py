"""The two passes over the tiles: sums that add up, then what needs all of an object's pixels."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.tiling import Tile
from pulseseg._measure.convex_hull import hull_sizes, joined, spans_in
from pulseseg._measure.label_runs import label_runs
from pulseseg._measure.label_stats import OUTLINE_HALO, Moments, merged, moments_in
from pulseseg._measure.medians import medians_in, medians_of


class Totals(NamedTuple):
    """A row a label."""

    moments: Moments
    medians: np.ndarray  # a column a channel
    hulls: np.ndarray  # the pixels in the convex hull


def _finish(
    tile: Tile,
    block: np.ndarray,
    image: np.ndarray | None,
    own: tuple[np.ndarray, np.ndarray],
    *,
    hulls: bool,
    is_flat: bool,
) -> tuple[Any, Any]:
    """For medians and hulls: those of the tile's whole objects, and what the cut ones need."""
    rows, is_whole = own
    runs = label_runs(np.ascontiguousarray(block[tile.inner]))
    medians = None if image is None else medians_in(runs, image[tile.inner], rows, is_whole)
    if not hulls:
        return medians, None
    spans = spans_in(tile, runs)
    of_whole = is_whole[spans[0]]
    spans[0] = rows[spans[0]]
    return medians, (hull_sizes(spans[:, of_whole], is_flat=is_flat), spans[:, ~of_whole])


def totals_of(scene: Scene, image: Any, *, perimeters: bool, hulls: bool) -> Totals:
    """For the labels that are the scene's image."""
    tiling, is_flat = scene.tiling, scene.tiling.shape[0] == 1
    tiles = tiling.cut(OUTLINE_HALO if perimeters else 0)
    parts = tiling.gather(partial(moments_in, outline=perimeters), tiles, scene.image, image)
    moments = merged(parts)
    rows = [moments.labels.searchsorted(part.labels) for part in parts]
    are_whole = [moments.counts[at] == part.counts for at, part in zip(rows, parts, strict=True)]
    del parts

    step = partial(_finish, hulls=hulls, is_flat=is_flat)
    each = list(zip(rows, are_whole, strict=True))
    finished = tiling.gather(step, tiles, scene.image, image, each=each)
    median_parts, hull_parts = zip(*finished, strict=True)
    totals = Totals(moments, np.empty_like(moments.means[:, 3:]), np.empty_like(moments.counts))
    if image is not None:
        within, histograms = zip(*median_parts, strict=True)
        totals.medians[np.concatenate(rows)] = np.vstack(within)
        for channel, own in enumerate(zip(*histograms, strict=True)):
            cut, medians = medians_of(own)
            totals.medians[cut, channel] = medians
    if hulls:
        sizes, spans = map(np.hstack, zip(*hull_parts, strict=True))
        totals.hulls[np.concatenate(rows)[np.concatenate(are_whole)]] = sizes
        totals.hulls[np.unique(spans[0])] = hull_sizes(joined(spans), is_flat=is_flat)
    return totals
