"""The image at full size and halved again and again, with what the waves read at each pixel."""

import math
from dataclasses import dataclass

import numpy as np

from pulseseg._core.threads import run_all
from pulseseg._ops.denoise import ball_footprint, sigma_mean
from pulseseg._ops.filters import masked_blur
from pulseseg._ops.intensity import deviation
from pulseseg._ops.normalise import gray_and_hues
from pulseseg._ops.stencils import face_reach, gradient

# The columns of a level's features. Gray and up to two hues follow the first three.
SLOPE, LOG_SLOPE, DETAIL, COLOUR = range(4)

_HUE_WEIGHT = 2 / 3**0.5  # shading changes gray more than hue
_ALIKE = 3  # noise deviations, for the sigma filter
_DETAIL_SIGMA = 2.0
_LEAST_SLOPE = np.float32(3e-4)  # of the range, a pixel
_SMALLEST = {2: 1500, 3: 20_000}  # pixels in the last level, at most


@dataclass(frozen=True)
class Level:
    features: np.ndarray  # (plane, row, column, feature) in a frame; NaN there and off the mask
    shape: tuple[int, ...]  # without the frame
    frame: np.ndarray  # its width along each axis
    binning: np.ndarray  # the image's pixels that one pixel here spans, along each axis
    spacing: np.ndarray  # with the shortest side at 1

    @property
    def ndim(self) -> int:
        return int(self.frame.sum())

    @property
    def strides(self) -> np.ndarray:
        """From a pixel to the next along each of the 2 or 3 axes, in the flat frame."""
        _, rows, columns, _ = self.features.shape
        return np.array([rows * columns, columns, 1])[-self.ndim :]

    @property
    def inner(self) -> tuple[slice, ...]:
        return tuple(slice(w, w + n) for w, n in zip(self.frame, self.shape, strict=True))


def _three_colours(values: np.ndarray) -> list[np.ndarray]:
    """Gray, and the hues; of more than two, the two mixes that vary most."""
    gray, *hues = gray_and_hues(values, _HUE_WEIGHT)
    if len(hues) > 2:
        inside = np.array(hues)[:, gray == gray]
        axes = np.linalg.eigh(np.nan_to_num(np.cov(inside, bias=True)))[1][:, -2:]
        hues = list(np.tensordot(axes.T, hues, 1).astype(np.float32))
    return [gray, *hues]


def _halved(block: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """The means of pairs along these axes, of those pixels that are inside the mask."""
    for axis in np.flatnonzero(axes):
        layers = np.moveaxis(block, axis, 0)
        means, odd = layers[::2].copy(order="K"), layers[1::2]
        even = means[: len(odd)]
        even[...] = (np.fmin(even, odd) + np.fmax(even, odd)) * np.float32(0.5)
        block = np.moveaxis(means, 0, axis)
    return np.ascontiguousarray(block)


def _level(colours: list[np.ndarray], binning: np.ndarray, spacing: np.ndarray) -> Level:
    shape = colours[0].shape
    frame = np.array(face_reach(shape))
    footprint = ball_footprint(shape, tuple(spacing.tolist()), 18 if frame[0] else 8)
    steps = np.diff(colours[0][:, :: max(1, colours[0].size // 20_000) | 1]).ravel()
    noise = (
        deviation(steps[abs(steps) > 0]) / math.sqrt(2) * np.mean(steps != 0 if steps.size else 0)
    )
    smooth = [sigma_mean(each, _ALIKE * noise, footprint)[0] for each in colours]
    squares = sum(
        (along / np.float32(side)) ** 2
        for each in smooth
        for along, side in zip(gradient(each), spacing[frame > 0], strict=True)
    )
    slope = np.sqrt(squares) + _LEAST_SLOPE
    detail = smooth[0] - masked_blur(smooth[0], tuple(_DETAIL_SIGMA / spacing))
    features = np.full((*(shape + 2 * frame), COLOUR + len(smooth)), np.nan, np.float32)
    level = Level(features, shape, frame, binning, spacing)
    np.stack([slope, np.log(slope), detail, *smooth], axis=-1, out=features[level.inner])
    return level


def build_pyramid(values: np.ndarray, spacing: np.ndarray) -> list[Level]:
    """Of a normalised (channel, plane, row, column) image, with NaN outside the mask."""
    colours, binning, plans = _three_colours(values), np.ones(3, np.int64), []
    while True:
        shape = np.array(colours[0].shape)
        long = shape > 1
        sides = spacing * binning
        sides = np.where(long, sides / sides.min(where=long, initial=sides.max()), 1)
        plans.append((colours, binning, sides))
        if shape.prod() < _SMALLEST[2 + long[0]]:
            return run_all(lambda plan: _level(*plan), plans)
        # Thick slices wait until the pixels have caught up with them.
        axes = long & (sides < 1.5)
        colours, binning = [_halved(each, axes) for each in colours], binning * (1 + axes)
