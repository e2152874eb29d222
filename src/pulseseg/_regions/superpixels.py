"""Cut an image into superpixels, and measure what decides how they merge.

Levels are fractions of the image's range. docs/regions.md gives the reason for each measure.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pulseseg._core.threads import run_all
from pulseseg._ops.denoise import Footprint, ball_footprint, sigma_filter, sigma_mean
from pulseseg._ops.normalise import gray_and_hues
from pulseseg._ops.rag import RegionGraph, region_graph
from pulseseg._ops.stencils import face_reach, gradient, median3
from pulseseg._ops.sums import label_histograms, label_sums
from pulseseg._ops.union_find import connected_components
from pulseseg._ops.watershed import catchment_basins
from pulseseg._regions.merge_cost import LEVEL_STEPS, TEXTURE_STEPS, Regions

_NEIGHBOURS, _ROUNDS, _HUE_ROUNDS = 20, 3, 1  # of the sigma filter
_BLURS = 2  # of the slope, over the nearest neighbours
_FAR_OUT = 13  # epsilons: a step that no noise makes, and no superpixel crosses
_FEWEST_PIXELS = 12  # in the average superpixel
# Shallow dimples in the slope put superpixels on a lattice where only noise would place them.
_DIMPLE_DEPTH, _DIMPLE_WIDTH = 0.012, {2: 9, 3: 4}
_LIKENESS = 0.3  # what a difference in level counts, beside one in slope, in the watershed
_SHADE = 0.3  # gray levels count by their square root above this, and in proportion below
# Hues count for more than gray, and fill less of the range.
_HUE_WEIGHT, _HUE_SPAN = 2.0, 0.6
# Less than this is not seen, and could be rounding: one level of 256 is 0.004.
_FAINT_TEXTURE, _FAINT_SLOPE, _FAINT_DIRECTION, _FAINT_CONTRAST = 0.008, 0.015, 0.05, 0.004
# A ramp explains a step of its slope times so many pixels. Slopes below _FLAT are all alike.
_RAMP, _FLAT = 8, 1e-3
_FINER_IN_A_VOLUME = 0.7  # for slopes: scans have more levels, and tissues differ by few of them
_TEXTURE_SPAN = 4.5  # natural logarithms above the faintest
# What a border has by chance; these keep one measure from bringing the product of all to zero.
_LEAST_SALIENCE, _LEAST_ROUGHNESS = 0.05, 0.05


def _denoised(
    epsilon: float, footprint: Footprint, channel: np.ndarray, rounds: int
) -> tuple[np.ndarray, np.ndarray]:
    """A channel without its noise, and the square of its slope."""
    smooth = sigma_filter(channel, epsilon, footprint, rounds, _FAR_OUT * epsilon)
    slopes = gradient(smooth)
    return smooth, np.einsum("i...,i...->...", slopes, slopes)


def _texture(gray: np.ndarray) -> list[np.ndarray]:
    """How far each pixel stands from its median, and the three products of that median's slopes."""
    median = median3(gray)
    down, right = gradient(median)[-2:]
    return [
        np.log(1 + abs(gray - median) / _FAINT_TEXTURE),
        right * right,
        down * down,
        down * right,
    ]


def _sides_of_a_pixel(shape: tuple[int, ...], spacing: tuple[float, ...]) -> np.ndarray:
    """At a volume of 1. The spacing along an axis of one pixel means nothing."""
    long = np.array(shape) > 1
    return np.where(
        long, spacing / np.prod(spacing, where=long) ** (1 / max(1, int(long.sum()))), 1
    )


def _dimples(shape: tuple[int, ...], sides: np.ndarray) -> np.ndarray:
    profiles = []
    for length, side in zip(shape, sides, strict=True):
        period = max(1, round(_DIMPLE_WIDTH[2 + (shape[0] > 1)] / side)) if length > 1 else 1
        offsets = (2 * (np.arange(length) % period) + 1) / period - 1
        profiles.append((_DIMPLE_DEPTH * offsets**2).astype(np.float32))
    planes, rows, columns = np.ix_(*profiles)
    return planes + rows + columns


def oversegment(
    guide: Sequence[np.ndarray], elevation: np.ndarray, dimples: Any, limits: np.ndarray
) -> tuple[np.ndarray, int]:
    """The guided watershed's basins and their number. A flat area of any shape is one basin."""
    guide = [channel * np.float32(_LIKENESS) for channel in guide]
    labels, minima = catchment_basins(elevation + dimples, guide, limits * _LIKENESS)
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
    """Carries measures between superpixels and their borders."""

    ones: np.ndarray
    others: np.ndarray
    lengths: np.ndarray
    count: int

    def around(self, at_ones: Any, at_others: Any) -> np.ndarray:
        """For each superpixel, the sum along its borders of the values for its end of each."""
        sums = np.bincount(self.ones, self.lengths * at_ones, self.count)
        return sums + np.bincount(self.others, self.lengths * at_others, self.count)

    def widened(self, values: np.ndarray) -> np.ndarray:
        """One part of each superpixel's own value, and two of its neighbours'."""
        theirs = self.around(values[self.others], values[self.ones])
        return (values + 2 * theirs / np.maximum(self.around(1, 1), 1e-9)) / 3

    def across(self, *traits: np.ndarray) -> np.ndarray:
        """For each border, the distance between its superpixels."""
        return np.sqrt(sum((trait[self.ones] - trait[self.others]) ** 2 for trait in traits))


def find_superpixels(
    values: np.ndarray, epsilon: float, spacing: tuple[float, ...], field: float
) -> tuple[np.ndarray, Regions]:
    """Each pixel's superpixel, and their measures, for float32 (channel, plane, row, column)."""
    shape = values.shape[1:]
    gray, *hues = channels = gray_and_hues(values / np.sqrt(abs(values) + _SHADE), _HUE_WEIGHT)
    sides = _sides_of_a_pixel(shape, spacing)
    footprint = ball_footprint(shape, spacing, _NEIGHBOURS)
    # Denoising keeps the plain gray scale, on which a blurred edge is steepest at its middle.
    calls = [partial(_denoised, epsilon, footprint, values.mean(axis=0), _ROUNDS)]
    calls += [partial(_denoised, epsilon, footprint, hue, _HUE_ROUNDS) for hue in hues]
    *denoised, textures = _together(*calls, partial(_texture, gray))
    smooth, squares = zip(*denoised, strict=True)
    elevation = slope = np.sqrt(sum(squares[1:], squares[0]))
    for _ in range(_BLURS):
        elevation, _ = sigma_mean(elevation, np.inf, ball_footprint(shape, spacing, 8))
    # Across thick slices only likeness joins, as the elevation says little there.
    thick = sides >= 2 * sides.min()
    fine = _FINER_IN_A_VOLUME if shape[0] > 1 else 1.0
    dimples = fine * _dimples(shape, sides)
    labels, count = oversegment(
        smooth, elevation, dimples, np.where(thick, 1, _FAR_OUT * len(smooth)) * epsilon
    )
    if count * _FEWEST_PIXELS > elevation.size:  # all thin walls: a texture
        labels, count = oversegment(smooth, elevation, dimples, np.full(3, np.inf))

    histogram = partial(label_histograms, labels, count)
    (borders, rims), sums, *histograms = _together(
        partial(region_graph, labels, count, slope, 1 / sides),
        partial(label_sums, labels, count, slope, 1 / (slope + _FLAT), *textures, *channels),
        partial(histogram, textures[0] / _TEXTURE_SPAN, TEXTURE_STEPS),
        partial(histogram, gray, LEVEL_STEPS),
        *(partial(histogram, 0.5 + hue / _HUE_SPAN, LEVEL_STEPS) for hue in hues),
    )
    sizes = sums[0]
    slopes, flatness, roughness, upright, flat, slanted, *levels = sums[1:] / sizes
    ones, others = borders.ends.T.astype(np.intp, order="C")
    lengths, edge_slopes = borders.sums.T.copy()
    neighbours = _Neighbours(ones, others, lengths, count)

    steps, surround = neighbours.across(*levels), neighbours.widened(slopes) + fine * _FAINT_SLOPE
    direction = np.array([upright - flat, 2 * slanted]) / (
        upright + flat + (fine * _FAINT_DIRECTION) ** 2
    )
    along = [
        np.ones(lengths.size),
        steps,
        2 * edge_slopes / lengths / (surround[ones] + surround[others]) + _LEAST_SALIENCE,
        neighbours.across(*map(neighbours.widened, levels)) + _FAINT_CONTRAST,
        neighbours.across(*map(neighbours.widened, [roughness, *direction])) + _LEAST_ROUGHNESS,
        np.maximum(steps - _RAMP * (1 / np.maximum(flatness[ones], flatness[others]) - _FLAT), 0),
    ]
    own = [
        sizes,
        rims,
        neighbours.around(1, 1),
        neighbours.around(steps, steps),
        *direction * sizes,
    ]
    traits = np.hstack([np.transpose(own), *histograms], dtype=np.float32)
    borders = RegionGraph(borders.ends, np.column_stack(along) * lengths[:, None])
    return labels, Regions(
        np.ascontiguousarray(traits),
        borders,
        float(min(sides * shape)) if shape[0] > 1 else 1.0,
        field,
    )
