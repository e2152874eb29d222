"""An estimate as the passes over tiles use it: in pixels, and on the image's standard scale."""

import math
from dataclasses import dataclass

import numpy as np

from pulseseg._foreground.constants import Constants
from pulseseg._foreground.gray import GrayScale, despeckled
from pulseseg._ops.denoise import ball_footprint, sigma_mean

RESOLVED_WIDTH = 2.6  # as estimated; among thinner strokes, a lone pixel may be a decimal point


def smoothing_for(scale: float, noise_over_contrast: float, tuned: Constants) -> float:
    """The blur before the wave tree, in radii. Noise averages out over a large object's pixels."""
    return min(math.hypot(tuned.smoothing, noise_over_contrast / scale), 0.5)


@dataclass(frozen=True)
class Setting:
    gray: GrayScale
    axes: np.ndarray  # rows of channel weights; objects are high along at least one
    scale: float  # in shortest pixel sides
    spacing: tuple[float, ...]
    noise: float
    contrast: float
    edge: float
    roughness: float
    leniency: float  # from the sensitivity: 0 by default
    epsilon: float | None
    linking: bool
    tuned: Constants

    @property
    def smoothing(self) -> float:
        return smoothing_for(self.scale, self.noise / self.contrast, self.tuned)

    @property
    def darkest(self) -> float:
        """The depth of the boldest ink, but for outliers."""
        ends = self.gray.ends @ self.axes.T
        return max(float(ends.max(axis=0).mean()), self.contrast)

    def read(self, image: np.ndarray, mask: np.ndarray | None) -> list[np.ndarray]:
        """A tile along each colour axis, without hot or dead pixels."""
        blocks = list(self.gray.read(image, mask, self.axes))
        if self.scale >= RESOLVED_WIDTH:
            blocks = [despeckled(block) for block in blocks]
        if self.epsilon:
            footprint = ball_footprint((min(len(image), 2), 2, 2), self.spacing, 8)
            blocks = [sigma_mean(block, self.epsilon, footprint)[0] for block in blocks]
        return blocks
