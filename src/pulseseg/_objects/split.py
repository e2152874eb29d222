"""Split waves at their waists: a watershed on the distance map, and merging by dip and shape."""

import numpy as np

from pulseseg._core.jit import inline, lean_kernel
from pulseseg._foreground.constants import Constants
from pulseseg._foreground.grid import repeat_into_frame
from pulseseg._foreground.moments import AREA, MOMENTS, ellipse_of, label_moments
from pulseseg._ops.filters import blur, squared_depths
from pulseseg._ops.union_find import find
from pulseseg._ops.watershed import catchment_basins, saddles_between

_DEEPEST = 3  # radii; what is deeper counts as one plateau


@inline
def _reason_to_part(
    sums: np.ndarray, one: int, other: int, is_volume: bool, usual: float, tuned: Constants
) -> float:
    """Parts are likelier objects if they fit ellipses better than their union, which is in row -1.

    So they are if they are round, and not small.
    """
    first, first_spread = ellipse_of(sums, one, is_volume)
    second, second_spread = ellipse_of(sums, other, is_volume)
    misfit = ellipse_of(sums, len(sums) - 1, is_volume)[0] / (first + second)
    smaller = min(sums[one, AREA], sums[other, AREA]) / usual
    roundness = 1.0 if is_volume else sums[-1, AREA] / (4 * np.pi * (first_spread + second_spread))
    return (
        np.log(misfit) + tuned.split_size * np.log(smaller) + tuned.split_round * np.log(roundness)
    )


@lean_kernel
def _merge(
    saddles: np.ndarray,
    peaks: np.ndarray,
    sums: np.ndarray,
    given: tuple,
    tuned: Constants,
    owners: np.ndarray,
) -> None:
    """From the highest saddle down, a basin yields to a higher one; then slivers join them."""
    is_volume, usual = given
    for slivers_too in range(2):
        for saddle in saddles:
            high, low = find(owners, saddle.one), find(owners, saddle.other)
            if high == low:
                continue
            if peaks[high] < peaks[low]:
                high, low = low, high
            for column in range(MOMENTS):
                sums[-1, column] = sums[high, column] + sums[low, column]
            is_sliver = min(sums[high, AREA], sums[low, AREA]) < tuned.least_part * usual
            dip = 1 - saddle.low / peaks[low]
            reason = dip + _reason_to_part(sums, high, low, is_volume, usual, tuned)
            if reason < tuned.dip or (slivers_too and is_sliver):
                owners[low] = high
                for column in range(MOMENTS):
                    sums[high, column] = sums[-1, column]
    for basin in range(owners.size):
        owners[basin] = find(owners, basin)


@lean_kernel
def _dent(
    labels: np.ndarray,
    heights: np.ndarray,
    depths: np.ndarray,
    elevation: np.ndarray,
    per_mean: np.ndarray,
    given: tuple,
) -> None:
    """Lower the depths where a wave is under its mean height. Bright spots raise nothing."""
    at_outline, weight = given
    for at in range(labels.size):
        if labels[at]:
            shortfall = min(max(1 - heights[at] * per_mean[labels[at]], 0), 1)
            depths[at] = (depths[at] + at_outline) / (1 + weight * shortfall)
            elevation[at] = -depths[at]


def split_waves(
    tuned: Constants, labels: np.ndarray, heights: np.ndarray, means: np.ndarray, radii: list[float]
) -> tuple[np.ndarray, np.ndarray]:
    """New labels, and for each the wave that it is part of. `radii` is in pixels by axis."""
    is_volume, solid = len(labels) > 1, labels > 0
    lengths = [1 / radius if radius else 2 * _DEEPEST for radius in radii]
    repeat_into_frame(solid)  # an object that the frame cuts goes on beyond it
    sigma = 2 * tuned.smoothing
    depths = squared_depths(solid, lengths, _DEEPEST)
    depths = blur(np.sqrt(depths, out=depths), [sigma * radius for radius in radii])
    elevation = np.full(labels.shape, np.nan, np.float32)
    maps = (each.reshape(-1) for each in (labels, heights, depths, elevation))
    _dent(*maps, 1 / np.maximum(means, 1e-9), (sigma, tuned.split_gray))
    basins, tops = catchment_basins(elevation)
    owners = np.arange(tops.size, dtype=np.int32)
    usual = np.pi * radii[1] * radii[2] * (4 / 3 * radii[0] if is_volume else 1)
    saddles, sums = saddles_between(depths, basins, tops.size), label_moments(basins, tops.size + 1)
    _merge(saddles, depths.ravel()[tops], sums, (is_volume, usual), tuned, owners)
    return np.append(owners + 1, np.int32(0)).take(basins), np.append(0, labels.ravel()[tops])
