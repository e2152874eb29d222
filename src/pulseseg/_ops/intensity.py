"""An image's range and noise, from a sample of pixels that does not depend on the tiles."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pulseseg._core.tiling import Tile, Tiling

_SAMPLES = 8192
# The fraction of pixels at either end that may be hot or dead without widening the range.
_OUTLIERS = 0.001
# Values past this, far from all others, are the float32 extremes that stand for "no data".
_NO_DATA = 1e37
# The root mean square of the smallest three quarters of a standard normal sample.
_KEPT, _KEPT_RMS = 0.75, 0.6071


@dataclass(frozen=True)
class Levels:
    """In the image's own gray units."""

    low: float
    high: float
    noise: float


def deviation(residuals: np.ndarray) -> float:
    """The standard deviation of normal residuals, unmoved by the quarter that lies on edges."""
    if residuals.size == 0:
        return 0.0
    kept = np.sort(np.abs(residuals), axis=None)
    kept = kept[: math.ceil(_KEPT * kept.size)].astype(np.float64)
    return math.sqrt(np.mean(kept * kept)) / _KEPT_RMS


def _sample(
    stride: int, tile: Tile, image: np.ndarray, mask: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    def lattice(array: np.ndarray, down: int = 0, right: int = 0) -> np.ndarray:
        starts = [
            -core.start % stride + inner.start
            for core, inner in zip(tile.core, tile.inner, strict=True)
        ]
        planes, rows, columns = (inner.stop for inner in tile.inner)
        return array[
            starts[0] : planes : stride,
            starts[1] + down : rows + down : stride,
            starts[2] + right : columns + right : stride,
        ]

    shifts = [(down, right) for down in (0, 1) for right in (0, 1)]
    whole = tuple(map(slice, lattice(image, 1, 1).shape))
    with np.errstate(invalid="ignore", over="ignore"):  # anything may lie outside the mask
        a, b, c, d = (lattice(image, *shift)[whole].astype(np.float64) for shift in shifts)
        residuals = (a - b - c + d) / 2
    values = lattice(image)
    if mask is not None:
        values = values[lattice(mask)]
        residuals = residuals[np.all([lattice(mask, *shift)[whole] for shift in shifts], axis=0)]
    return values.astype(np.float64).ravel(), residuals.ravel()


def estimate_levels(tiling: Tiling, image: Any, mask: Any = None) -> Levels:
    """Estimate the range and the deviation of white noise, inside the mask."""
    axes = max(1, sum(length > 1 for length in tiling.shape))
    # An odd stride does not lock on to JPEG blocks or a sensor's colour pattern.
    stride = int((math.prod(tiling.shape) / _SAMPLES) ** (1 / axes)) | 1
    with tiling.lightly():
        parts = tiling.gather(partial(_sample, stride), tiling.cut((0, 1, 1)), image, mask)
    values, residuals = (np.concatenate(part) for part in zip(*parts, strict=True))
    if (ordinary := abs(values) < _NO_DATA).any() and abs(values[ordinary]).max() < _NO_DATA / 1e6:
        values = values[ordinary]
    if values.size == 0:
        return Levels(0.0, 0.0, 0.0)
    values.sort()
    skipped = int(_OUTLIERS * values.size)
    return Levels(float(values[skipped]), float(values[-1 - skipped]), deviation(residuals))


def weighted_quantile(values: np.ndarray, weights: np.ndarray, fraction: float) -> float:
    order = np.argsort(values)
    running = np.cumsum(weights[order])
    return float(values[order[running.searchsorted(fraction * running[-1])]])
