"""One gray image from any channels and any type of pixel."""

import math
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.tiling import Tile

_SAMPLES = 4096
_STRONG, _USUAL = 0.97, 0.5  # quantiles of the detail
_TO_MEAN = 0.1
_SURROUND = 10  # pixels from a sample to the four that it is compared with
# In units of the image's range: far beyond any detail, yet float32 can still add such values.
_FARTHEST = 1e6


def _sample(stride: int, tile: Tile, image: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """(place, corner, sample, channel): 2×2 squares on a lattice, and around each of them."""
    lattice = [
        np.arange(inner.start + -core.start % stride, inner.stop, stride)
        for core, inner in zip(tile.core, tile.inner, strict=True)
    ]
    z, y, x = (axis.ravel() for axis in np.meshgrid(*lattice, indexing="ij"))
    places = _SURROUND * np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])
    down, right = np.moveaxis(places[:, None] + list(product((0, 1), repeat=2)), 2, 0)[..., None]
    where = z, (y + down).clip(0, image.shape[1] - 1), (x + right).clip(0, image.shape[2] - 1)
    values = image[where].reshape(5, 4, z.size, math.prod(image.shape[3:]))
    return values if mask is None else values[:, :, mask[where].all(axis=(0, 1))]


def _scatter(detail: np.ndarray, quantile: float) -> np.ndarray:
    """The channels' covariance once no sample is longer than this quantile of them."""
    sizes = np.linalg.norm(detail, axis=1)
    most = np.quantile(sizes[sizes > 0], quantile)
    clipped = detail / np.maximum(sizes, most)[:, None]
    scatter = clipped.T @ clipped
    return scatter / np.trace(scatter) * len(scatter)


def _colour_axis(samples: np.ndarray) -> np.ndarray:
    """The mix of channels in which the strong detail stands out most from the usual."""
    squares = samples.mean(axis=1)
    detail = squares[0] - squares[1:].mean(axis=0)
    count = detail.shape[1]
    if count == 1 or not detail.any():
        return np.ones(count)
    # Where nothing stands out, these small terms settle it for the channels' mean.
    strong = _scatter(detail, _STRONG) + _TO_MEAN / count
    usual = _scatter(detail, _USUAL) + _TO_MEAN * np.eye(count)
    whitening = np.linalg.inv(np.linalg.cholesky(usual))
    axis = np.linalg.eigh(whitening @ strong @ whitening.T).eigenvectors[:, -1] @ whitening
    return axis * math.copysign(1, axis.sum())


def _mix(
    origin: np.ndarray, weights: np.ndarray, tile: Tile, image: np.ndarray, mask: np.ndarray | None
) -> np.ndarray:
    channels = image.reshape(*image.shape[:3], -1)
    gray = np.zeros(image.shape[:3], np.result_type(image, np.float32))
    with np.errstate(all="ignore"):  # anything may lie outside the mask
        for channel, (zero, weight) in enumerate(zip(origin, weights, strict=True)):
            part = np.subtract(channels[..., channel], zero, dtype=gray.dtype)
            part *= float(weight)
            gray += part.clip(-_FARTHEST, _FARTHEST, out=part)
    if mask is not None:
        gray[~mask] = np.nan
    return gray


def _extremes(tile: Tile, image: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    values = (image if mask is None else image[mask]).reshape(-1, math.prod(image.shape[3:]))
    return np.stack([values.min(axis=0), values.max(axis=0)]) if values.size else values


def gray_of_scene(scene: Scene) -> Any:
    """A float32 image whose usual values span about 1, with NaN outside the mask."""
    tiling, arrays = scene.tiling, (scene.image, scene.mask)
    axes = max(1, sum(length > 1 for length in tiling.shape))
    stride = int((math.prod(tiling.shape) / _SAMPLES) ** (1 / axes)) | 1
    tiles = tiling.cut((0, _SURROUND + 1, _SURROUND + 1))
    samples = np.concatenate(tiling.gather(partial(_sample, stride), tiles, *arrays), axis=2)
    samples = samples.astype(np.float64)
    values = samples[0, 0]
    weights = _colour_axis(samples)
    if not (span := _span(values @ weights)):
        # The lattice saw only a flat ground.
        values = np.concatenate(tiling.gather(_extremes, tiling.cut(), *arrays), dtype=np.float64)
        span = float(np.ptp(values, axis=0) @ np.abs(weights)) if values.size else 0
    origin = np.sort(values, axis=0)[len(values) // 2] if values.size else weights
    step = partial(_mix, origin, weights / (span or 1))
    return tiling.paint(step, tiling.cut(), *arrays, dtype=np.float32)


def _span(values: np.ndarray) -> float:
    return float(np.ptp(np.quantile(values, (0.1, 0.9)))) if values.size else 0.0
