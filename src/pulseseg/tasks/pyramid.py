"""Sums over the levels of an image pyramid, gathered tile by tile. Each plane is taken alone.

Gray values are shares of the image's range. Detail is a pixel less its 3×3 mean.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from pulseseg.kernels.filters import MAX, box_mean, halved
from pulseseg.kernels.noise import deviation
from pulseseg.kernels.repair import repaired, standardised
from pulseseg.kernels.skew import detail_sums
from pulseseg.kernels.tiles import GRAIN, Tile
from pulseseg.models._scene import Scene

_TILED_LEVELS, _LEVELS = 4, 9  # the coarser ones come from the thumbnails
THUMBNAIL_CELL = 2**_TILED_LEVELS
_NOISE_SAMPLES = 2048
_WILD = 0.25  # how far a wild pixel lies from all its neighbours
_WILD_STRIDE = 4


@dataclass(frozen=True)
class Pyramid:
    """The first three are by level."""

    lopsided: np.ndarray  # the sum of detail times its size
    squares: np.ndarray
    cubes: np.ndarray
    noise: tuple[float, ...]  # the deviation at the first two levels
    wild_pixels: int
    # By cell: the mean, the highest, minus the lowest, and the share in the mask.
    thumbnails: np.ndarray


def _level_sums(level: np.ndarray, inside: np.ndarray | None, box: list[slice]) -> np.ndarray:
    surround = box_mean(level, (0, 1, 1))
    if inside is not None:
        surround = np.where(inside > 0.5, surround, level)
    return detail_sums(level, surround, *box)


def _untilted(means: np.ndarray) -> np.ndarray:
    """Less the usual step between cells, since at a level's frame a ramp looks like detail."""
    for axis, length in enumerate(means.shape):
        if axis and length > 1:
            steps = np.diff(means[:: 1 + len(means) // 8], axis=axis).ravel()
            tilt = np.median(steps[:: 1 + steps.size // 4096]) * np.arange(length, dtype=np.float32)
            means = means - (tilt[:, None] if axis == 1 else tilt)
    return means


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


@dataclass(frozen=True)
class _Look:
    """One tile's share of a `Pyramid`."""

    sums: np.ndarray
    residuals: list[np.ndarray]
    wild_pixels: int
    thumbnails: np.ndarray


def _look(
    gray_range: tuple[float, float],
    stride: int,
    peppered: bool,
    tile: Tile,
    image: np.ndarray,
    mask: np.ndarray | None,
) -> _Look:
    planes, *box = tile.inner
    raw = standardised(image, mask, *gray_range)[planes]
    inside = None if mask is None else mask[planes].astype(np.float32, order="C")
    level = repaired(raw, peppered)
    sample = (slice(None), *(slice(span.start, span.stop, _WILD_STRIDE) for span in box))
    wild = int(np.count_nonzero(abs(raw[sample] - level[sample]) > _WILD)) * _WILD_STRIDE**2
    sums, residuals, extremes = [], [], list[np.ndarray]()
    for depth in range(_TILED_LEVELS):
        sums.append(_level_sums(level, inside, box))
        if depth < 2:
            residuals.append(_residuals(level if depth else raw, inside, box, stride >> depth))
        level = halved(level)
        inside = None if inside is None else halved(inside)
        box = [slice(span.start // 2, -(-span.stop // 2)) for span in box]
        extremes = [halved(extreme, MAX) for extreme in extremes] or [level, -level]
    thumbnails = np.array([level, *extremes, np.ones_like(level) if inside is None else inside])
    return _Look(np.array(sums), residuals, wild, thumbnails[..., box[0], box[1]])


def pyramid_of(scene: Scene, low: float, span: float, *, peppered: bool) -> Pyramid:
    tiling, cell = scene.tiling, THUMBNAIL_CELL
    stride = 2 ** int(math.log2(max(16, math.prod(tiling.shape) / _NOISE_SAMPLES)) / 2)
    tiles = tiling.cut((0, cell, cell) if scene.mask is None else (2, 2 * cell, 2 * cell))
    step = partial(_look, (low, span), min(stride, GRAIN), peppered)
    looks = tiling.gather(step, tiles, scene.image, scene.mask)

    planes, rows, columns = tiling.shape
    thumbnails = np.empty((4, planes, -(-rows // cell), -(-columns // cell)), np.float32)
    for tile, look in zip(tiles, looks, strict=True):
        down, across = (slice(span.start // cell, -(-span.stop // cell)) for span in tile.core[1:])
        thumbnails[:, tile.core[0], down, across] = look.thumbnails
    sums = [*np.sum([look.sums for look in looks], axis=0)]
    level, inside = thumbnails[0], thumbnails[3]
    if scene.mask is None:
        level = _untilted(level)
    while min(level.shape[1:]) >= 4 and len(sums) < _LEVELS:
        sums.append(_level_sums(level, inside, [slice(0, length) for length in level.shape[1:]]))
        level, inside = halved(level), halved(inside)
    lopsided, squares, cubes = np.transpose(sums)
    noise = tuple(deviation(np.concatenate([look.residuals[k] for look in looks])) for k in (0, 1))
    wild = sum(look.wild_pixels for look in looks)
    return Pyramid(lopsided, squares, cubes, noise, wild, thumbnails)
