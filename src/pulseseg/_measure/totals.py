"""The passes over the tiles: sums that add up, then what needs all of an object's pixels."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.tiling import Tile
from pulseseg._measure.convex_hull import hull_sizes, joined, spans_in
from pulseseg._measure.label_runs import label_runs
from pulseseg._measure.label_stats import OUTLINE_HALO, Moments, merged, moments_in
from pulseseg._measure.medians import Histogram, SortedValues, bracketed

# Of all cut objects' histograms together. Only an image of gigapixels has more.
_MOST_BINS = 2**22
_FEWEST_BINS_A_PIECE = 16


class Totals(NamedTuple):
    """A row a label."""

    moments: Moments
    medians: np.ndarray  # a column a channel
    hulls: np.ndarray  # the pixels in the convex hull


class _Own(NamedTuple):
    """What a tile is told about its labels."""

    rows: np.ndarray  # in the table
    is_whole: np.ndarray  # to be finished in this tile
    is_cut: np.ndarray  # to be finished from what several tiles return
    brackets: np.ndarray  # around the medians of the cut ones
    most_bins: int


def _medians_in(
    tile: Tile, block: np.ndarray, image: np.ndarray, own: _Own
) -> tuple[np.ndarray, list[Histogram]]:
    runs, image = (
        label_runs(np.ascontiguousarray(block[tile.inner])),
        np.ascontiguousarray(image[tile.inner]),
    )
    whole, cut = (SortedValues.of(runs, image, wanted) for wanted in (own.is_whole, own.is_cut))
    return whole.medians(), cut.histograms(own.rows[own.is_cut], own.brackets, own.most_bins)


def _hulls_in(
    tile: Tile, block: np.ndarray, own: tuple[np.ndarray, np.ndarray], *, is_flat: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The sizes of the whole objects' hulls, and the spans of the cut objects."""
    rows, is_whole = own
    spans = spans_in(tile, label_runs(np.ascontiguousarray(block[tile.inner])))
    of_whole = is_whole[spans[0]]
    spans[0] = rows[spans[0]]
    return hull_sizes(spans[:, of_whole], is_flat=is_flat), spans[:, ~of_whole]


def _medians(
    gather: Callable[..., list[Any]],
    rows: list[np.ndarray],
    is_whole: np.ndarray,
    means: np.ndarray,
) -> np.ndarray:
    medians, is_cut = np.empty_like(means), ~is_whole
    brackets = np.full((*means.shape, 2), [-np.inf, np.inf])
    while is_whole.any() or is_cut.any():
        pieces = sum(int(np.count_nonzero(is_cut[at])) for at in rows) * means.shape[1]
        bins = max(_MOST_BINS // max(pieces, 1), _FEWEST_BINS_A_PIECE)
        each = [_Own(at, is_whole[at], is_cut[at], brackets[at[is_cut[at]]], bins) for at in rows]
        within, histograms = zip(*gather(each=each), strict=True)
        medians[np.concatenate([own.rows[own.is_whole] for own in each])] = np.vstack(within)
        is_done = np.isnan(means)
        for channel, parts in enumerate(zip(*histograms, strict=True)) if pieces else ():
            brackets[is_cut, channel], is_exact = bracketed(parts)
            is_done[is_cut, channel] |= is_exact
        is_finished = is_cut & is_done.all(axis=1)
        medians[is_finished] = brackets[is_finished].mean(axis=-1)
        is_whole, is_cut = np.zeros_like(is_whole), is_cut & ~is_finished
    return medians


def totals_of(scene: Scene, image: Any, *, perimeters: bool, hulls: bool) -> Totals:
    """For the labels that are the scene's image."""
    tiling, is_flat = scene.tiling, scene.tiling.shape[0] == 1
    tiles = tiling.cut(OUTLINE_HALO if perimeters else 0)
    parts = tiling.gather(partial(moments_in, outline=perimeters), tiles, scene.image, image)
    moments = merged(parts)
    rows = [moments.labels.searchsorted(part.labels) for part in parts]
    is_whole = np.bincount(np.concatenate(rows)) == 1
    del parts

    medians, sizes = moments.means[:, 3:], np.empty_like(moments.counts)
    if image is not None:
        gather = partial(tiling.gather, _medians_in, tiles, scene.image, image)
        medians = _medians(gather, rows, is_whole, moments.means[:, 3:])
    if hulls:
        each = [(at, is_whole[at]) for at in rows]
        found = tiling.gather(partial(_hulls_in, is_flat=is_flat), tiles, scene.image, each=each)
        within, spans = map(np.hstack, zip(*found, strict=True))
        sizes[np.concatenate([at[is_own] for at, is_own in each])] = within
        sizes[~is_whole] = hull_sizes(joined(spans), is_flat=is_flat)
    return Totals(moments, medians, sizes)
