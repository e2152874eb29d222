"""The first look at an image: are its objects bright or dark, how wide, how clear of the noise?

Detail (a pixel less its 3×3 mean) is lopsided at the level of a pyramid where objects are about
a pixel wide. Noise, ramps and steps are symmetric, so they leave no mark.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from pulseseg.kernels.filters import MAX, box_mean, halved
from pulseseg.kernels.noise import deviation
from pulseseg.kernels.repair import despeckled, fill_outside
from pulseseg.kernels.skew import detail_sums
from pulseseg.kernels.tiles import GRAIN, Tile
from pulseseg.models._scene import Scene

_TILED_LEVELS = 4  # the coarser ones come from a thumbnail
_THUMBNAIL = 2**_TILED_LEVELS
_NOISE_SAMPLES = 2048
_LEAST_SCALE, _MOST_SCALE = 3.0, 128.0
# The finest peak of lopsidedness counts if it reaches this share of the highest.
_LEAST_PEAK = 0.3
_FINE_BIAS = 0.35
_WIDTH_PER_RISE = 1.9


@dataclass(frozen=True)
class Survey:
    """Gray values are in the image's own units."""

    bright: bool
    scale: float  # a typical stroke's width or blob's radius, in shortest pixel sides
    contrast: float
    noise: float
    ground: float  # the typical background
    headroom: float  # from there to the most extreme objects


def standardised(
    image: np.ndarray, mask: np.ndarray | None, zero: float, unit: float
) -> np.ndarray:
    """(gray − zero) / unit as float32, carried on from the mask's edge to the pixels outside."""
    with np.errstate(invalid="ignore", over="ignore"):  # anything may lie outside the mask
        if image.ndim == 4:
            image = (
                np.einsum("...c->...", image, dtype=np.result_type(image, "f4")) / image.shape[3]
            )
        block = image.astype(np.result_type(image, "f4"), order="C")
        block -= zero
        block *= 1 / unit
        block = block.astype(np.float32, copy=False)
    if mask is not None:
        fill_outside(block, mask)
    return block


def _extremes(tile: Tile, image: np.ndarray, mask: np.ndarray | None) -> tuple[float, float]:
    values = image if mask is None else image[mask]
    return (float(values.min()), float(values.max())) if values.size else (math.inf, -math.inf)


def _level_sums(level: np.ndarray, inside: np.ndarray | None, box: list[slice]) -> np.ndarray:
    surround = box_mean(level, (0, 1, 1))
    if inside is not None:
        surround = np.where(inside > 0.5, surround, level)
    return detail_sums(level, surround, *box)


def _residuals(
    level: np.ndarray, inside: np.ndarray | None, box: list[slice], stride: int
) -> np.ndarray:
    """The checkerboard pattern of sampled 2×2 squares, which holds noise and little else."""

    def corners(array: np.ndarray) -> list[np.ndarray]:
        core = array[:, box[0], box[1]]
        rows, columns = core.shape[1] - 1, core.shape[2] - 1
        return [
            core[:, y : rows + y : stride, x : columns + x : stride] for y in (0, 1) for x in (0, 1)
        ]

    a, b, c, d = corners(level)
    residuals = (a - b - c + d) / 2
    return residuals.ravel() if inside is None else residuals[sum(corners(inside)) == 4]


def _look(
    low: float, span: float, stride: int, tile: Tile, image: np.ndarray, mask: np.ndarray | None
) -> tuple[np.ndarray, list[np.ndarray], list[np.ndarray]]:
    planes, *box = tile.inner
    raw = standardised(image, mask, low, span)[planes]
    inside = None if mask is None else mask[planes].astype(np.float32, order="C")
    level = despeckled(raw)
    sums, residuals = [], []
    for depth in range(_TILED_LEVELS):
        sums.append(_level_sums(level, inside, box))
        if depth < 2:
            residuals.append(_residuals(level if depth else raw, inside, box, stride >> depth))
        level = halved(level)
        inside = None if inside is None else halved(inside)
        box = [slice(span.start // 2, -(-span.stop // 2)) for span in box]
        highs, lows = (level, -level) if depth == 0 else (halved(highs, MAX), halved(lows, MAX))
    maps = [level, highs, lows, np.ones_like(level) if inside is None else inside]
    return np.array(sums), residuals, np.stack(maps)[:, :, box[0], box[1]]


def _polarity_and_scale(lopsided: np.ndarray, bright: bool | None) -> tuple[bool, float]:
    levels = np.arange(lopsided.size)
    lopsided = lopsided * 2 ** (levels * (2 - _FINE_BIAS))  # a level has a quarter of the pixels
    if bright is None:
        first = np.argmax(abs(lopsided) >= _LEAST_PEAK * abs(lopsided).max())
        bright = bool(lopsided[first : first + 2].sum() >= 0)
    profile = [0.0, *np.maximum(lopsided if bright else -lopsided, 0).tolist(), 0.0]
    if max(profile) == 0:
        return bright, _LEAST_SCALE
    least = _LEAST_PEAK * max(profile)
    peak = next(k for k in range(1, len(profile)) if profile[k] >= max(profile[k + 1], least))
    # The peak's coarse side is blurred by neighbouring objects, so measure its fine side.
    half, after = profile[peak] / 2, peak
    while profile[after - 1] > half:
        after -= 1
    rise = after - 1 - (profile[after] - half) / (profile[after] - profile[after - 1])
    return bright, min(max(_WIDTH_PER_RISE * 2**rise, _LEAST_SCALE), _MOST_SCALE)


def _rounded(value: float) -> float:
    """To 12 bits, so that the order in which tiles were added up leaves no trace."""
    fraction, exponent = math.frexp(value)
    return math.ldexp(round(fraction * 4096), exponent - 12)


def _share(values: np.ndarray, share: float) -> float:
    rank = int(share * (values.size - 1))
    return float(np.partition(values, rank)[rank])


def survey_scene(
    scene: Scene, *, bright: bool | None, scale: float | None, noise: float | None
) -> Survey | None:
    """Estimate what is not given. None if the image is constant."""
    tiling, arrays = scene.tiling, (scene.image, scene.mask)
    lows, highs = zip(*tiling.gather(_extremes, tiling.cut(), *arrays), strict=True)
    low, span = min(lows), max(highs) - min(lows)
    if span <= 0:
        return None
    stride = 2 ** int(math.log2(max(16, math.prod(tiling.shape) / _NOISE_SAMPLES)) / 2)
    halo = _THUMBNAIL * (1 if scene.mask is None else 2)
    tiles = tiling.cut((0 if scene.mask is None else 2, halo, halo))
    looks = tiling.gather(partial(_look, low, span, min(stride, GRAIN)), tiles, *arrays)

    planes, rows, columns = tiling.shape
    maps = np.empty((4, planes, -(-rows // _THUMBNAIL), -(-columns // _THUMBNAIL)), np.float32)
    for tile, (_, _, part) in zip(tiles, looks, strict=True):
        top, left = (span.start // _THUMBNAIL for span in tile.core[1:])
        maps[:, tile.core[0], top : top + part.shape[2], left : left + part.shape[3]] = part
    sums = [*sum(look[0] for look in looks)]
    level, inside = maps[0], maps[3]
    while min(level.shape[1:]) >= 4 and 2 ** len(sums) <= 2 * _MOST_SCALE:
        sums.append(_level_sums(level, inside, [slice(0, length) for length in level.shape[1:]]))
        level, inside = halved(level), halved(inside)
    lopsided, squares, cubes = np.transpose(sums)

    pixel = math.sqrt(scene.spacing[1] * scene.spacing[2])
    bright, found = _polarity_and_scale(lopsided, bright)
    scale = _rounded(found) * pixel if scale is None else scale
    at = min(max(round(math.log2(1.4 * scale / pixel)), 0), len(sums) - 1)
    if squares[at] == 0:
        return None
    contrast = _rounded(3 * cubes[at] / squares[at])
    if noise is None:
        fine, coarse = (deviation(np.concatenate([look[1][k] for look in looks])) for k in (0, 1))
        # Noise that was enlarged or compressed shows only at the second level.
        noise = span * _rounded(max(fine, 1.4 * coarse))
    means, highs, lows = maps[:3, maps[3] >= maps[3].max() / 2]
    ground = _share(means, 0.5) / 2 - _share(-means, 0.5) / 2
    headroom = _share(highs, 0.98) - ground if bright else _share(lows, 0.98) + ground
    return Survey(
        bright, scale, span * contrast, noise, low + span * ground, span * max(headroom, contrast)
    )
