"""The ridge height that noise and texture give by themselves, from place to place."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.tiling import GRAIN, Step, Tile
from pulseseg._ops.filters import blur
from pulseseg._ridges.params import Params
from pulseseg._ridges.response import Level

# Of the image's range. A drawn or smooth image has no clutter but its rounding.
_LEAST = 1e-3
_LOWEST = 0.03  # a quantile that is clear of dead pixels


def _block_quantiles(quantiles: Sequence[float], samples: np.ndarray) -> np.ndarray:
    """For each block of GRAIN pixels a side: its samples inside the mask, and their quantiles."""
    sides = np.minimum(samples.shape, GRAIN // 2)
    pads = [(0, pad) for pad in np.negative(samples.shape) % sides]
    samples = np.pad(samples, pads, constant_values=np.nan)
    blocks = samples.shape // sides
    samples = samples.reshape(np.column_stack([blocks, sides]).ravel()).transpose(0, 2, 4, 1, 3, 5)
    samples = np.sort(samples.reshape(*blocks, -1))  # NaN comes last
    counts = np.count_nonzero(samples == samples, axis=3, keepdims=True)
    values = np.nan_to_num(np.take_along_axis(samples, (counts * quantiles).astype(int), 3))
    return np.moveaxis(np.concatenate([counts, values], axis=3, dtype=np.float32), 3, 0)


def _usual_height(quantile: float, tile: Tile, heights: np.ndarray) -> np.ndarray:
    return _block_quantiles([quantile], np.abs(heights[::2, ::2, ::2]))


def _ground_spread(sign: int, quantile: float, tile: Tile, gray: np.ndarray) -> np.ndarray:
    quantiles = 0, _LOWEST, quantile
    counts, least, low, high = _block_quantiles(quantiles, sign * gray[::2, ::2, ::2])
    # A ground that is clipped, or of a few photons, only seems even: it gets the image's range.
    return np.stack([counts, np.where(least < low, high - low, 1)])


def _smooth_map(scene: Scene, step: Step, image: Any, reach: float) -> np.ndarray:
    """A grid with a value for each block: the geometric mean of what `step` gives around it."""
    tiling, tiles = scene.tiling, scene.tiling.cut()
    grid = np.empty((2, *(-(-length // GRAIN) for length in tiling.shape)), np.float32)
    for tile, part in zip(tiles, tiling.gather(step, tiles, image), strict=True):
        grid[:, *(slice(span.start // GRAIN, -(-span.stop // GRAIN)) for span in tile.core)] = part
    sigmas = [reach / GRAIN / side for side in scene.spacing]
    counts, values = grid[0] + 1e-6, grid[1] + _LEAST
    return np.exp(blur(counts * np.log(values), sigmas) / blur(counts, sigmas))


def clutter_of(scene: Scene, level: Level, heights: Any) -> np.ndarray:
    """The height that most pixels nearby stay below, for each block of GRAIN pixels a side."""
    step = partial(_usual_height, level.params.clutter)
    return _smooth_map(scene, step, heights, level.params.neighbourhood * level.shrink)


def most_clutter(scene: Scene, gray: Any, sign: int, params: Params) -> np.ndarray:
    """A dense mesh would count as its own clutter, but the ground in its gaps is still even."""
    step = partial(_ground_spread, sign, params.ground)
    return params.ground_clutter * _smooth_map(scene, step, gray, params.neighbourhood)
