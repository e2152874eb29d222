"""What the foreground network's neurons are fed, and the grid of cells that its surfaces live on.

Fed values are in units of the surveyed contrast above the typical background, objects positive.
"""

import math
from collections.abc import Sequence

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.tiling import GRAIN
from pulseseg._foreground.estimate import Survey
from pulseseg._foreground.repair import repaired, standardised
from pulseseg._ops.denoise import ball_footprint, footprint_reach, sigma_mean
from pulseseg._ops.filters import blur, gaussian_reach

_LEAST_SCALE = 3.0  # windows must span a few cells, however thin the strokes
_RESOLVED_SCALE = 2.25  # thinner strokes would be smeared by any smoothing
_CELL = 0.25  # of the scale
# The smoothing's σ has three parts: for the pixel grid, for the objects, and for the noise.
_GRID_SIGMA = 0.5
_SIGMA_PER_SCALE = 0.083  # but never more than the edges' own blur, so crisp corners stay crisp
_SIGMA_PER_NOISE = 2.0
_MOST_SIGMA = 5.0
# Above this noise over contrast, neurons are fed the mean of their ε-similar neighbours.
_NOISY = 0.15
_ROUNDS = 2
_NEIGHBOURS = 8
_EPSILON_PER_NOISE = 2.0


class Feeding:
    """Lengths are in shortest pixel sides."""

    def __init__(self, scene: Scene, survey: Survey, epsilon: float | None) -> None:
        self.survey, self.spacing = survey, scene.spacing
        self.scale = max(survey.scale, _LEAST_SCALE)
        # 1 for strokes that the pixel grid resolves, falling to 0 for those a pixel wide.
        self.resolved = min(max((survey.scale - 1) / (_RESOLVED_SCALE - 1), 0), 1)
        self._masked, flat = scene.mask is not None, scene.tiling.shape[0] == 1
        self.axes = 2 if flat else 3
        wanted = [max(2, _CELL * self.scale) / side for side in self.spacing]
        cell = [min(2 ** max(0, round(math.log2(side))), GRAIN // 2) for side in wanted]
        self.cell = (1 if flat else cell[0], cell[1], cell[2])
        self._cell_sides = [count * side for count, side in zip(cell, self.spacing, strict=True)]

        noise = survey.noise / survey.contrast
        self._rounds = _ROUNDS if epsilon is not None or noise > _NOISY else 0
        self.epsilon = _EPSILON_PER_NOISE * survey.noise if epsilon is None else epsilon
        self._window = ball_footprint((2 - flat, 2, 2), self.spacing, _NEIGHBOURS)
        for_objects = min(_SIGMA_PER_SCALE * survey.scale, survey.blur)
        self.clean_sigma = math.hypot(_GRID_SIGMA * self.resolved, for_objects)
        self.sigma = min(math.hypot(self.clean_sigma, _SIGMA_PER_NOISE * noise), _MOST_SIGMA)

    def in_pixels(self, length: float) -> list[float]:
        return [length / side for side in self.spacing]

    def in_cells(self, length: float) -> list[float]:
        return [length / side for side in self._cell_sides]

    def radii(self, length: float, least: int = 1) -> list[int]:
        """A length in whole cells along each axis."""
        return [max(least, round(cells)) for cells in self.in_cells(length)]

    def pixels_in(self, measure: float, length: float) -> float:
        """The pixels in so many squares of this side, or cubes in a volume."""
        return measure * length**self.axes / math.prod(self.spacing)

    def halo(self, cells: Sequence[float]) -> list[int]:
        """The halo for work that looks so many cells further than `feed`: whole pairs of cells."""
        halos = []
        sigmas, window = self.in_pixels(self.sigma), footprint_reach(self._window)
        for axis, side in enumerate(self.cell):
            fed = 3 + self._rounds * window[axis] + gaussian_reach(sigmas[axis])
            pairs = math.ceil((cells[axis] + fed / side) / 2)
            # Pixels outside the mask take their values from as far again.
            halos.append(2 * pairs * side * (2 if self._masked else 1))
        return halos

    def feed(self, image: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        """A block's fed values, padded to whole cells."""
        survey = self.survey
        unit = survey.contrast if survey.bright else -survey.contrast
        block = repaired(standardised(image, mask, survey.ground, unit), survey.peppered, self.cell)
        for _ in range(self._rounds):
            block, _ = sigma_mean(block, self.epsilon / survey.contrast, self._window)
        return blur(block, self.in_pixels(self.sigma))
