"""The ridge height that noise and texture give by themselves, from place to place."""

from functools import partial
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.tiling import GRAIN, Tile
from pulseseg._ops.filters import blur
from pulseseg._ridges.response import Level

# Of the image's range. A drawn or smooth image has no clutter but its rounding.
_LEAST = 1e-3


def _block_quantiles(quantile: float, tile: Tile, heights: np.ndarray) -> np.ndarray:
    """For each block of GRAIN pixels a side: the quantile, and its samples inside the mask."""
    samples = np.abs(heights[::2, ::2, ::2])
    sides = np.minimum(samples.shape, GRAIN // 2)
    pads = [(0, pad) for pad in np.negative(samples.shape) % sides]
    samples = np.pad(samples, pads, constant_values=np.nan)
    blocks = samples.shape // sides
    samples = samples.reshape(np.column_stack([blocks, sides]).ravel()).transpose(0, 2, 4, 1, 3, 5)
    samples = np.sort(samples.reshape(*blocks, -1))  # NaN comes last
    counts = np.count_nonzero(samples == samples, axis=3, keepdims=True)
    values = np.fmax(np.take_along_axis(samples, (counts * quantile).astype(int), 3), 0)
    return np.stack([values, counts], dtype=np.float32)[..., 0]


def clutter_of(scene: Scene, level: Level, heights: Any) -> np.ndarray:
    """A grid with a value for each block: the geometric mean of the quantiles around it."""
    tiling, params = scene.tiling, level.params
    tiles = tiling.cut()
    grid = np.empty((2, *(-(-length // GRAIN) for length in tiling.shape)), np.float32)
    parts = tiling.gather(partial(_block_quantiles, params.clutter), tiles, heights)
    for tile, part in zip(tiles, parts, strict=True):
        grid[:, *(slice(span.start // GRAIN, -(-span.stop // GRAIN)) for span in tile.core)] = part
    sigmas = [params.neighbourhood * level.shrink / GRAIN / side for side in scene.spacing]
    values, counts = grid[0] + _LEAST, grid[1] + 1e-6
    return np.exp(blur(counts * np.log(values), sigmas) / blur(counts, sigmas))
