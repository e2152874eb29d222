"""Fire the waves on a grid of cells, and measure what decides how they couple.

Gray levels are shares of the image's range. docs/regions.md gives the reason for each measure.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pulseseg._core.threads import run_all
from pulseseg._ops.denoise import Footprint, ball_footprint, sigma_filter, sigma_mean
from pulseseg._ops.rag import RegionGraph, region_graph
from pulseseg._ops.stencils import face_reach, gradient, median3
from pulseseg._ops.sums import label_histograms, label_sums
from pulseseg._ops.union_find import connected_components
from pulseseg._ops.watershed import catchment_basins
from pulseseg._regions.merge import SIGNATURE_STEPS, TEXTURE_STEPS, Waves

_NEIGHBOURS, _ROUNDS = 20, 2  # of coherent feeding
_BLURS = 2  # of the elevation, over the nearest neighbours; this makes a wave about 50 cells
_FAR_OUT = 13  # epsilons: a step that no noise makes, and no wave crosses
_FEWEST_CELLS = 20  # in the average wave
_SHADE = 0.3  # gray levels count by their square root above this, and in proportion below
# Hues count for more than gray, and fill less of the range.
_HUE_WEIGHT, _HUE_SPAN = 2.0, 0.6
# About one level of 256. Differences below it are not seen.
_FAINT = 0.004
_TEXTURE_SPAN = 4.5  # natural logarithms above the faintest
# What a border has by chance; these keep one measure from bringing the product of all to zero.
_LEAST_SALIENCE, _LEAST_ROUGHNESS = 0.15, 0.1


def _gray_and_hues(shares: np.ndarray) -> list[np.ndarray]:
    """The channels' mean, then their Helmert contrasts, on a scale that opens up the shade."""
    seen = [channel / np.sqrt(abs(channel) + _SHADE) for channel in shares]
    total, hues = seen[0], []
    for n, channel in enumerate(seen[1:], 1):
        hues.append((total - n * channel) * (_HUE_WEIGHT / (n * n + n) ** 0.5))
        total = total + channel
    return [total / len(seen), *hues]


def _fed(epsilon: float, window: Footprint, channel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A channel's coherent feeding, and the square of that feeding's slope."""
    feeding = sigma_filter(channel, epsilon, window, _ROUNDS, _FAR_OUT * epsilon)
    slopes = gradient(feeding)
    return feeding, np.einsum("i...,i...->...", slopes, slopes)


def _texture(gray: np.ndarray) -> list[np.ndarray]:
    """How far each cell stands from its median, and the three products of that median's slopes."""
    median = median3(gray)
    down, right = gradient(median)[-2:]
    return [np.log(1 + abs(gray - median) / _FAINT), right * right, down * down, down * right]


def _sides_of_a_cell(shape: tuple[int, ...], spacing: tuple[float, ...]) -> np.ndarray:
    """At a volume of 1. The spacing along an axis of one cell means nothing."""
    long = np.array(shape) > 1
    return np.where(
        long, spacing / np.prod(spacing, where=long) ** (1 / max(1, int(long.sum()))), 1
    )


def oversegment(
    guide: Sequence[np.ndarray], elevation: np.ndarray, limits: np.ndarray
) -> tuple[np.ndarray, int]:
    """The guided watershed's basins and their number. A flat area of any shape is one basin."""
    labels, minima = catchment_basins(elevation, guide, limits)
    if not (flat := elevation == 0).any():
        return labels, minima.size
    pairs = []
    for axis in np.flatnonzero(face_reach(labels.shape)):
        along, level = np.moveaxis(labels, axis, 0), np.moveaxis(flat, axis, 0)
        apart = level[1:] & level[:-1] & (along[1:] != along[:-1])
        pairs.append([along[1:][apart], along[:-1][apart]])
    sets, count = connected_components(minima.size, *np.hstack(pairs))
    return np.append(sets, np.int32(-1)).take(labels), count


def _together(*calls: Callable[[], Any]) -> list[Any]:
    return run_all(lambda call: call(), calls)


@dataclass(frozen=True)
class _Neighbours:
    """Carries measures between waves and their borders."""

    ones: np.ndarray
    others: np.ndarray
    lengths: np.ndarray
    count: int

    def around(self, at_ones: Any, at_others: Any) -> np.ndarray:
        """For each wave, the sum along its borders of the values given for its end of each."""
        sums = np.bincount(self.ones, self.lengths * at_ones, self.count)
        return sums + np.bincount(self.others, self.lengths * at_others, self.count)

    def widened(self, values: np.ndarray) -> np.ndarray:
        """One part of each wave's own value, and two of its neighbours'."""
        theirs = self.around(values[self.others], values[self.ones])
        return (values + 2 * theirs / np.maximum(self.around(1, 1), 1e-9)) / 3

    def across(self, *traits: np.ndarray) -> np.ndarray:
        """For each border, the distance between its waves."""
        return np.sqrt(sum((trait[self.ones] - trait[self.others]) ** 2 for trait in traits))


def find_superpixels(
    shares: np.ndarray, epsilon: float, spacing: tuple[float, ...], field: float
) -> tuple[np.ndarray, Waves]:
    """Each cell's wave, and the waves' traits, for float32 (channel, plane, row, column)."""
    shape = shares.shape[1:]
    gray, *hues = channels = _gray_and_hues(shares)
    sides = _sides_of_a_cell(shape, spacing)
    window = ball_footprint(shape, spacing, _NEIGHBOURS)
    # The feeding keeps the plain gray scale, on which a blurred edge is steepest at its middle.
    feed = [partial(_fed, epsilon, window, channel) for channel in (shares.mean(axis=0), *hues)]
    *fed, textures = _together(*feed, partial(_texture, gray))
    feeding, squares = zip(*fed, strict=True)
    elevation = slope = np.sqrt(sum(squares[1:], squares[0]))
    for _ in range(_BLURS):
        elevation, _ = sigma_mean(elevation, np.inf, ball_footprint(shape, spacing, 8))
    # Across thick slices only likeness links, as the elevation says little there.
    thick = sides >= 2 * sides.min()
    labels, count = oversegment(
        feeding, elevation, np.where(thick, 1, _FAR_OUT * len(fed)) * epsilon
    )
    if count * _FEWEST_CELLS > elevation.size:  # all thin walls: a texture
        labels, count = oversegment(feeding, elevation, np.full(3, np.inf))

    histogram = partial(label_histograms, labels, count)
    (borders, rims), sums, *histograms = _together(
        partial(region_graph, labels, count, slope, 1 / sides),
        partial(label_sums, labels, count, slope, *textures, *channels),
        partial(histogram, textures[0] / _TEXTURE_SPAN, TEXTURE_STEPS),
        partial(histogram, gray, SIGNATURE_STEPS),
        *(partial(histogram, 0.5 + hue / _HUE_SPAN, SIGNATURE_STEPS) for hue in hues),
    )
    sizes = sums[0]
    slopes, roughness, upright, flat, slanted, *levels = sums[1:] / sizes
    ones, others = borders.ends.T.astype(np.intp, order="C")
    lengths, edge_slopes = borders.sums.T.copy()
    neighbours = _Neighbours(ones, others, lengths, count)

    steps, surround = neighbours.across(*levels), neighbours.widened(slopes) + _FAINT
    grain = np.array([upright - flat, 2 * slanted]) / (upright + flat + (2 * _FAINT) ** 2)
    along = [
        np.ones(lengths.size),
        steps,
        2 * edge_slopes / lengths / (surround[ones] + surround[others]) + _LEAST_SALIENCE,
        neighbours.across(*map(neighbours.widened, levels)) + _FAINT,
        neighbours.across(*map(neighbours.widened, [roughness, *grain])) + _LEAST_ROUGHNESS,
    ]
    own = [sizes, rims, neighbours.around(1, 1), neighbours.around(steps, steps), *grain * sizes]
    traits = np.hstack([np.transpose(own), *histograms], dtype=np.float32)
    borders = RegionGraph(borders.ends, np.column_stack(along) * lengths[:, None])
    return labels, Waves(np.ascontiguousarray(traits), borders, min(sides * shape), field)
