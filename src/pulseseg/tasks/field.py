"""The foreground network on one tile: what each neuron is fed, and the threshold that it faces.

Gray values here are in units of the surveyed contrast above the typical background, with objects
positive. Lengths follow the surveyed scale. docs/foreground.md gives the reasons.
"""

import math
from dataclasses import dataclass

import numpy as np

from pulseseg.kernels import thresholds
from pulseseg.kernels.coherence import coherent_mean, reach_of, window_of
from pulseseg.kernels.edges import exceeds, sense
from pulseseg.kernels.filters import blur, box_mean, dilate, erode, gaussian_reach
from pulseseg.kernels.repair import despeckled
from pulseseg.kernels.tiles import GRAIN
from pulseseg.models._scene import Scene
from pulseseg.tasks.survey import Survey, standardised

# Lengths, in scales.
_CELL = 0.25
_SMOOTHING = 0.104
_LIGHTING_RADIUS = 1.6
_PEAK_RADIUS = 1.1
_STEP_RADIUS = 1.0
_VOTING_SIGMA = 0.24
_EDGE_WIDTH = 0.15
_LIFT = 0.045

# The smoothing's σ in pixels: its least, its growth with noise over contrast, and its most.
_LEAST_SIGMA = 0.5
_SIGMA_PER_NOISE = 5.0
_MOST_SIGMA = 4.0
# Above this noise over contrast, neurons are fed the mean of their ε-similar neighbours.
_NOISY = 0.15
_ROUNDS = 2
_EPSILON_PER_NOISE = 2.0

_FADING = 0.55
_PEAK_WEIGHT = 0.3
_STEP_HEIGHT = 0.6  # of a typical edge's strength
_VOTE_SHARE = (
    0.8  # of an edge's own contrast: outlines are drawn a little outside the steepest line
)
_REST_WEIGHT = 0.003
# In units of the strength that fires a wave.
_WEAKEST_VOTE = 0.52
_VOTE_RANGE = 1.44
_REST = 0.7
_OFFSET = 0.15
_LEAST_THRESHOLD = 0.35


def _float32(*constants: float) -> tuple:
    return tuple(map(np.float32, constants))


@dataclass(frozen=True)
class Field:
    """One block's pixels, padded to whole cells, and its surfaces by cell."""

    feeding: np.ndarray
    activity: np.ndarray
    levels: np.ndarray  # the gray level of each cell's steepest part
    floor: np.ndarray  # the image less everything narrower than the lighting window
    lighting: np.ndarray
    gains: np.ndarray
    strengths: np.ndarray


class Network:
    """The sizes and constants that one survey implies."""

    def __init__(self, scene: Scene, survey: Survey, epsilon: float | None) -> None:
        self.survey, self.spacing, scale = survey, scene.spacing, survey.scale
        shape = scene.tiling.shape
        self.cell = tuple(
            min(2 ** max(0, round(math.log2(max(2, _CELL * scale) / side))), GRAIN // 2)
            if length > 1 or axis
            else 1
            for axis, (length, side) in enumerate(zip(shape, self.spacing, strict=True))
        )
        self._cell_sides = [
            cell * side if length > 1 else math.inf
            for cell, side, length in zip(self.cell, self.spacing, shape, strict=True)
        ]
        noise = survey.noise / survey.contrast
        self._rounds = _ROUNDS if epsilon is not None or noise > _NOISY else 0
        self.epsilon = _EPSILON_PER_NOISE * survey.noise if epsilon is None else epsilon
        self._window = window_of(shape, self.spacing, 8)
        sigma = min(
            math.hypot(_LEAST_SIGMA, _SMOOTHING * scale, _SIGMA_PER_NOISE * noise), _MOST_SIGMA
        )
        self._sigmas = [sigma / side for side in self.spacing]
        self._voting = [_VOTING_SIGMA * scale / side for side in self._cell_sides]
        self._lighting, self._peak = self._radii(_LIGHTING_RADIUS), self._radii(_PEAK_RADIUS)
        self._evening = self._radii(_LIGHTING_RADIUS / 2)
        self._step = self._radii(_STEP_RADIUS, least=3)
        self.lift = _LIFT * scale
        # A blurred step's height over its slope.
        self.edge_width = math.sqrt(2 * math.pi) * math.hypot(sigma, _EDGE_WIDTH * scale)
        self._rating = _float32(
            _FADING * survey.contrast / survey.headroom,
            (1 - _PEAK_WEIGHT) * self.edge_width,
            _PEAK_WEIGHT,
        )

    def _radii(self, scales: float, least: int = 1) -> list[int]:
        length = scales * self.survey.scale
        return [
            max(least, round(length / side)) if side < math.inf else 0 for side in self._cell_sides
        ]

    def halo(self, *, firing: bool, masked: bool) -> list[int]:
        """How far `field`, and then `fire`, look. A whole number of cells."""
        halos = []
        for axis, cell in enumerate(self.cell):
            pixels = (
                2 + self._rounds * reach_of(self._window)[axis] + gaussian_reach(self._sigmas[axis])
            )
            cells = max(2 * self._lighting[axis] + self._evening[axis], self._peak[axis])
            if firing:
                cells = max(cells, 2 * self._lighting[axis] + self._step[axis])
                cells += max(gaussian_reach(self._voting[axis]), 1) + 1
            cells += math.ceil(pixels / cell)
            # Pixels outside the mask take their values from as far again.
            halos.append(cell * (cells + cells % 2) * (2 if masked else 1))
        return halos

    def feed(self, image: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        survey = self.survey
        unit = survey.contrast if survey.bright else -survey.contrast
        block = despeckled(standardised(image, mask, survey.ground, unit), self.cell)
        for _ in range(self._rounds):
            block, _ = coherent_mean(block, self.epsilon / survey.contrast, self._window)
        return blur(block, self._sigmas)

    def field(self, image: np.ndarray, mask: np.ndarray | None) -> Field:
        feeding = self.feed(image, mask)
        activity, (means, slopes, levels) = sense(feeding, self.cell, self.spacing, self.lift)
        floor = dilate(erode(means, self._lighting), self._lighting)
        lighting = box_mean(floor, self._evening)
        np.maximum(lighting, floor, out=lighting)
        gains, strengths = np.empty_like(means), np.empty_like(means)
        peaks = dilate(means, self._peak)
        thresholds.rate_edges(
            slopes.ravel(),
            peaks.ravel(),
            lighting.ravel(),
            self._rating,
            gains.ravel(),
            strengths.ravel(),
        )
        return Field(feeding, activity, levels, floor, lighting, gains, strengths)

    def _lower_steps(self, field: Field, height: float) -> np.ndarray:
        """Keep the rims of wide objects out of the lighting; return each cell's part in a step."""
        floor, low = field.floor, erode(field.floor, self._step)
        if not thresholds.lower_steps(
            floor.ravel(),
            low.ravel(),
            field.gains.ravel(),
            np.float32(height),
            field.lighting.ravel(),
        ):
            return np.empty((0, 0, 0), np.uint8)
        near = [min(radius, 1) for radius in self._step]
        foot, heights = erode(low, near), height * field.gains
        on_step = dilate(floor, near) - foot > heights
        raised = erode(floor, near) - foot > heights / 2
        return on_step * np.where(raised, np.uint8(thresholds.PLATEAU), np.uint8(thresholds.CLIFF))

    def fire(self, field: Field, typical: float, firing: float) -> tuple[np.ndarray, np.ndarray]:
        """The pixels that are above their thresholds, and each cell's part in a step."""
        parts = self._lower_steps(field, _STEP_HEIGHT * typical)
        lighting = field.lighting.ravel()
        weights, votes, surface = (np.empty_like(field.lighting) for _ in range(3))
        casting = _float32(_WEAKEST_VOTE * firing, 1 / (_VOTE_RANGE * firing))
        thresholds.cast_votes(
            field.strengths.ravel(),
            field.levels.ravel(),
            lighting,
            casting,
            weights.ravel(),
            votes.ravel(),
        )
        weights, votes = blur(weights, self._voting), blur(votes, self._voting)
        counting = _float32(
            _VOTE_SHARE, _REST_WEIGHT, _REST * firing, _OFFSET * firing, _LEAST_THRESHOLD * firing
        )
        thresholds.count_votes(
            weights.ravel(), votes.ravel(), lighting, field.gains.ravel(), counting, surface.ravel()
        )
        return exceeds(field.activity, surface, self.cell), parts
