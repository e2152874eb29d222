"""Sums over the levels of an image pyramid, gathered tile by tile. Each plane is taken alone.

Gray values are shares of the image's range. Detail is a pixel less its 3×3 mean.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.tiling import GRAIN, Tile
from pulseseg._foreground.repair import repaired, standardised
from pulseseg._foreground.skew import climb_pyramid
from pulseseg._ops.filters import SUM, halved
from pulseseg._ops.intensity import deviation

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
    tilt: tuple[float, float]  # the usual rise from row to row, and from column to column
    # By cell: the mean, the highest, minus the lowest, and the share in the mask.
    thumbnails: np.ndarray


def _shrunk(box: Sequence[slice], factor: int) -> list[slice]:
    return [slice(span.start // factor, -(-span.stop // factor)) for span in box]


def _usual_step(means: np.ndarray, inside: np.ndarray, axis: int) -> float:
    """The median step between neighbouring cells, which objects leave alone and a ramp does not."""
    planes = slice(None, None, 1 + len(means) // 8)
    steps = np.diff(np.where(inside[planes] > 0.5, means[planes], np.nan), axis=axis).ravel()
    steps = steps[:: 1 + steps.size // 4096]
    steps = np.sort(steps[~np.isnan(steps)])
    return float(steps[steps.size // 2] + steps[~(steps.size // 2)]) / 2 if steps.size else 0.0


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
    rows, columns = box
    sums, second, (*maps, share) = climb_pyramid(level, inside, rows, columns, _TILED_LEVELS)
    residuals = [
        _residuals(raw, inside, box, stride),
        _residuals(
            second, None if inside is None else halved(inside, SUM), _shrunk(box, 2), stride // 2
        ),
    ]
    thumbnails = np.array([*maps, np.ones_like(maps[0]) if inside is None else share])
    down, across = _shrunk(box, THUMBNAIL_CELL)
    return _Look(sums, residuals, wild, thumbnails[..., down, across])


def pyramid_of(scene: Scene, low: float, span: float, *, peppered: bool) -> Pyramid:
    tiling, cell = scene.tiling, THUMBNAIL_CELL
    stride = 2 ** int(math.log2(max(16, math.prod(tiling.shape) / _NOISE_SAMPLES)) / 2)
    tiles = tiling.cut((0, cell, cell) if scene.mask is None else (2, 2 * cell, 2 * cell))
    step = partial(_look, (low, span), min(stride, GRAIN), peppered)
    looks = tiling.gather(step, tiles, scene.image, scene.mask)

    planes, rows, columns = tiling.shape
    thumbnails = np.empty((4, planes, -(-rows // cell), -(-columns // cell)), np.float32)
    for tile, look in zip(tiles, looks, strict=True):
        down, across = _shrunk(tile.core[1:], cell)
        thumbnails[:, tile.core[0], down, across] = look.thumbnails
    means, side, coarse = thumbnails[0], min(thumbnails.shape[2:]), 0
    while side >= 4 and _TILED_LEVELS + coarse < _LEVELS:
        side, coarse = (side + 1) // 2, coarse + 1
    # At the frame of a small level, a ramp would look like detail.
    steps = [_usual_step(means, thumbnails[3], axis) for axis in (1, 2)]
    ys, xs = (np.arange(length, dtype=np.float32) for length in means.shape[1:])
    level = means - (steps[0] * ys[:, None] + steps[1] * xs)
    inside = None if scene.mask is None else thumbnails[3]
    upper, _, _ = climb_pyramid(level, inside, slice(0, ys.size), slice(0, xs.size), coarse)
    sums = np.sum([look.sums for look in looks], axis=0), upper
    lopsided, squares, cubes = np.vstack(sums).T
    noise = tuple(deviation(np.concatenate([look.residuals[k] for look in looks])) for k in (0, 1))
    wild = sum(look.wild_pixels for look in looks)
    return Pyramid(
        lopsided, squares, cubes, noise, wild, (steps[0] / cell, steps[1] / cell), thumbnails
    )
