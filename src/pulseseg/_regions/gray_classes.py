"""The regions that multi-scaling couples, on a denoised image and above a least size."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.tiling import Tile
from pulseseg._ops.absorb import absorb_small
from pulseseg._ops.denoise import (
    Footprint,
    ball_footprint,
    sigma_filter,
    sigma_filter_halo,
)
from pulseseg._ops.intensity import estimate_levels
from pulseseg._ops.label import Components, find_components
from pulseseg._ops.normalise import Normaliser
from pulseseg.models._oscillators.multiscale import TOP_BIN, gather_levels, to_bins

# Epsilon is so many noise deviations, and on a clean image at least a fraction of the range.
_DEVIATIONS, _LEAST_EPSILON = 1.5, 1 / 32
_FAR_OUT = 6  # epsilons
_ROUNDS, _SNAPS = 3, 2
_THIN = 3  # pixels across
_NEIGHBOURING = 4  # radii between two levels
_POOLS = 10
# A faint region needs this fraction of the image, and the most distinct one this many pixels.
_SMALLEST_FRACTION, _FEWEST_PIXELS = 1 / 1000, 12


def _spread(extreme: np.ufunc, bins: np.ndarray, axes: list[int]) -> np.ndarray:
    for axis in axes:
        before, bins = np.moveaxis(bins, axis, 0), bins.copy()
        after = np.moveaxis(bins, axis, 0)
        extreme(after[1:], before[:-1], out=after[1:])
        extreme(after[:-1], before[1:], out=after[:-1])
    return bins


def _snapped(bins: np.ndarray, mask: np.ndarray | None, axes: list[int]) -> np.ndarray:
    """Each pixel at the darkest or the brightest gray around it, whichever is nearer.

    A blurred edge would otherwise leave a long thin region for each class that it passes through.
    """
    darkest = _spread(np.minimum, bins if mask is None else np.where(mask, bins, TOP_BIN), axes)
    brightest = _spread(np.maximum, bins if mask is None else bins * mask, axes)
    return darkest + (brightest - darkest) * (brightest - bins < bins - darkest)


def _denoised_bins(
    normalise: Normaliser,
    epsilon: float,
    ball: Footprint,
    axes: list[int],
    tile: Tile,
    gray: np.ndarray,
    mask: np.ndarray | None,
) -> np.ndarray:
    values, epsilon = normalise.block(gray, mask)[0].clip(-1, 2), epsilon / normalise.span
    bins = to_bins(sigma_filter(values, epsilon, ball, _ROUNDS, _FAR_OUT * epsilon), (0, 1))
    for _ in range(_SNAPS):
        bins = _snapped(bins, mask, axes)
    return bins[tile.inner]


def _pooled(
    components: Components, levels: np.ndarray, radius: float
) -> tuple[Components, np.ndarray]:
    """The components and levels, once neighbouring classes that form only thin shreds are one.

    Small things of many grays, such as ribs, would else be cut into pieces too small to stand.
    """
    sizes = np.bincount(components.classes, components.sizes, levels.size)
    ends, lengths = components.graph.ends, components.graph.sums[:, 0]
    borders = np.bincount(components.classes[ends].ravel(), lengths.repeat(2), levels.size)
    thin = 2 * sizes < _THIN * borders
    # In fine texture every class is thin, so a pool stays within one tenth of the pixels.
    tenth = (np.cumsum(sizes) - sizes / 2) * _POOLS // sizes.sum()
    near = (np.diff(levels) < _NEIGHBOURING * radius) & (np.diff(tenth) == 0)
    starts = np.zeros(levels.size, np.int32)
    starts[1:] = ~(thin[:-1] & thin[1:] & near)
    pools = np.cumsum(starts, dtype=np.int32)
    pooled_levels = np.bincount(pools, sizes * levels) / np.bincount(pools, sizes)
    return replace(components, classes=pools[components.classes]), pooled_levels


def _least_sizes(pixels: int, levels: np.ndarray, radius: float) -> np.ndarray:
    """For each class, the pixels that a region needs: fewer, the further the class stands out."""
    gaps = np.diff(levels, prepend=-np.inf, append=np.inf)
    # Multi-scaling leaves the classes of a smooth histogram about two radii apart.
    nearness = np.minimum(2 * radius / np.minimum(gaps[:-1], gaps[1:]), 1)
    return np.maximum(_SMALLEST_FRACTION * pixels * nearness**2, _FEWEST_PIXELS)


def oscillator_regions(
    scene: Scene,
    *,
    in_range: tuple[float, float] | None = None,
    min_size: int | None = None,
    noise: float | None = None,
    epsilon: float | None = None,
) -> tuple[Any, dict[str, float | str]]:
    """The (plane, row, column) labels, and the values used. Epsilon is also the radius."""
    tiling, mask = scene.tiling, scene.mask
    gray = scene.image if scene.image.ndim == 3 else scene.image.mean(axis=3, dtype=np.float64)
    levels = estimate_levels(tiling, gray, mask)
    low, high = map(float, in_range or (levels.low, levels.high))
    if low == high:  # nearly constant: whatever differs goes to an end bin
        margin = max(1e-6 * abs(low), 1e-30)
        low, high = low - margin, high + margin
    noise = levels.noise if noise is None else noise
    if epsilon is None:
        epsilon = max(_DEVIATIONS * noise, _LEAST_EPSILON * (high - low))

    ball = ball_footprint(tiling.shape, scene.spacing)
    axes = [axis for axis in range(3) if tiling.shape[axis] > 1 and scene.spacing[axis] < 2]
    reaches = sigma_filter_halo(ball, _ROUNDS)
    halo = [reach + _SNAPS * (axis in axes) for axis, reach in enumerate(reaches)]
    denoise = partial(_denoised_bins, Normaliser(low, high, [0]), epsilon, ball, axes)
    bins = tiling.paint(denoise, tiling.cut(halo), gray, mask, dtype=np.uint8)
    radius = epsilon / (high - low)
    histogram = gather_levels(tiling, bins, mask, radius=radius)
    classes = tiling.paint(histogram.classify, tiling.cut(), bins, mask, dtype=np.int16)

    components, grays = _pooled(find_components(tiling, classes), histogram.levels, radius)
    least = _least_sizes(components.sizes.sum(), grays, radius) if min_size is None else min_size
    numbers, _ = absorb_small(components, least, grays)
    return components.paint(numbers + 1), {
        "noise": noise,
        "epsilon": epsilon,
        "classes": grays.size,
    }
