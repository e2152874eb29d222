"""What the wave tree's neurons are fed: the image smoothed, sharpened and set on a level floor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pulseseg._core.jit import lean_kernel
from pulseseg._foreground.constants import Constants
from pulseseg._foreground.grid import bin_within, interpolated, shrunk
from pulseseg._foreground.wave_features import quick_log
from pulseseg._ops.filters import blur, erode

# Two spans below the median there is only dirt, which must not pull the floor down with it.
_LOWEST = np.float32(-2)
_FLOOR_REACH = 2.5  # radii: past most clumps, and within a tile's halo
_LEVEL_STEP = 0.04  # each level of the tree is this much higher than the last
LEAST_SLOPE = 0.3  # in roughnesses; it keeps the logarithm of a flat area's slope finite


@lean_kernel
def _measure_slopes(block: np.ndarray, weights: tuple, out: np.ndarray) -> None:
    planes, rows, columns = block.shape
    for z in range(planes):
        for y in range(rows):
            row, line = block[z, y], out[z, y]
            above, below = block[z, max(y - 1, 0)], block[z, min(y + 1, rows - 1)]
            before, after = block[max(z - 1, 0), y], block[min(z + 1, planes - 1), y]
            for x in range(columns - 2):
                across = (row[x + 2] - row[x]) * weights[2]
                down = (below[x + 1] - above[x + 1]) * weights[1]
                through = (after[x + 1] - before[x + 1]) * weights[0]
                line[x + 1] = np.sqrt(across * across + down * down + through * through)
            line[0], line[columns - 1] = line[min(1, columns - 1)], line[max(columns - 2, 0)]


def slopes_of(block: np.ndarray, lengths: Sequence[float]) -> np.ndarray:
    """The rise over a length, which is given in pixels along each axis."""
    out = np.zeros_like(block) if block.shape[2] < 3 else np.empty_like(block)
    _measure_slopes(block, tuple(np.float32(length / 2) for length in lengths), out)
    return out


@lean_kernel
def _quantise(
    heights: np.ndarray,
    slopes: np.ndarray,
    inside: np.ndarray,
    gains: np.ndarray,
    logs: np.ndarray,
    levels: np.ndarray,
) -> None:
    least, top = np.float32(LEAST_SLOPE), np.float32(255)
    for plane in range(len(heights)):
        gain, own, steepness = gains[plane], heights[plane], slopes[plane]
        counted, own_logs, own_levels = inside[plane], logs[plane], levels[plane]
        for at in range(own.size):
            steepness[at] *= gain
            own_logs[at] = quick_log(steepness[at] + least)
        for at in range(own.size):
            own[at] *= gain
            level = quick_log(max(own[at] - least, np.float32(0)) + np.float32(1))
            own_levels[at] = np.uint8(min(level * np.float32(1 / _LEVEL_STEP), top)) * counted[at]


def height_at(levels: np.ndarray) -> np.ndarray:
    """The stimulus, in roughnesses, at which levels of the tree begin."""
    return np.expm1(levels.astype(np.float32) * np.float32(_LEVEL_STEP)) + np.float32(LEAST_SLOPE)


@dataclass(frozen=True)
class Stimulus:
    smooth: np.ndarray
    base: np.ndarray  # heights = 2 · smooth − base: an unsharp mask, less the floor
    heights: np.ndarray
    slopes: np.ndarray  # the rise over a typical object's radius

    def quantised(self, inside: np.ndarray, roughness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The tree's levels and the slopes' logarithms. Heights and slopes become roughnesses.

        `roughness` has a value for each plane.
        """
        levels, logs = np.empty(inside.shape, np.uint8), np.empty_like(self.slopes)
        flat = [each.reshape(len(inside), -1) for each in (self.heights, self.slopes, logs, levels)]
        counted, gains = inside.view(np.uint8).reshape(len(inside), -1), 1 / roughness
        _quantise(*flat[:2], counted, gains.astype(np.float32), *flat[2:])
        return levels, logs


def _ramp(block: np.ndarray) -> np.ndarray:
    """The plane with the median step down and across, which objects leave alone."""
    ramp = np.zeros((1, 1, 1), np.float32)
    for axis, shape in ((1, (-1, 1)), (2, (-1,))):
        steps = np.diff(block[len(block) // 2], axis=axis - 1).ravel()
        steps = np.sort(steps[:: steps.size // 2048 | 1])
        rise = steps[steps.size // 2] if steps.size else 0
        ramp = ramp + (np.arange(block.shape[axis], dtype=np.float32) * rise).reshape(shape)
    return ramp


def stimulus_of(
    block: np.ndarray,
    radii: Sequence[float],
    smoothing: float,
    contrast: float | None,
    tuned: Constants,
) -> Stimulus:
    """`radii` is a typical object's radius in pixels along each axis; `smoothing` is in radii.

    `contrast` is None for the windows of a sample, where it is not yet known.
    """
    radii = [min(radius, length) for radius, length in zip(radii, block.shape, strict=True)]
    smooth = blur(np.maximum(block, _LOWEST), [smoothing * radius for radius in radii])
    sides = bin_within([radius / 2 for radius in radii])
    coarse = shrunk(smooth, sides)
    # An erosion lags behind a ramp of light, so that is set aside.
    ramp = _ramp(coarse) if contrast else np.float32(0)
    coarse = coarse - ramp
    in_bins = [radius / side for radius, side in zip(radii, sides, strict=True)]
    floor = blur(erode(coarse, [math.ceil(_FLOOR_REACH * each) for each in in_bins]), in_bins)
    # Something far brighter than the objects would otherwise darken all that lies near it.
    surround = np.minimum(coarse, floor + np.float32(2 * (contrast or math.inf)))
    surround = blur(surround, [tuned.surround * each for each in in_bins])
    base = interpolated(floor + surround + 2 * ramp, sides, block.shape)
    heights = smooth + smooth
    heights -= base
    return Stimulus(smooth, base, heights, slopes_of(heights, radii))
