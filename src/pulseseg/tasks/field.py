"""The foreground network on one tile: what each neuron is fed, and the threshold that it faces.

Gray values here are in units of the surveyed contrast above the typical background, with objects
positive. Lengths follow the surveyed scale. docs/foreground.md gives the reasons.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pulseseg.kernels import thresholds
from pulseseg.kernels.coherence import coherent_mean, reach_of, window_of
from pulseseg.kernels.edges import interpolated, sense
from pulseseg.kernels.filters import blur, box_mean, dilate, erode, gaussian_reach
from pulseseg.kernels.repair import despeckled
from pulseseg.kernels.tiles import GRAIN
from pulseseg.models._scene import Scene
from pulseseg.tasks.survey import Survey, standardised

# Lengths, in scales.
_CELL = 0.25
_SMOOTHING = 0.083
_LIGHTING_RADIUS = 1.28
_PEAK_RADIUS = 0.56
_RIM_RADIUS = 0.8
_FOOT = 2.0
_SMOOTH_CAP = 2.5
_VOTING_SIGMA = 0.24
_EDGE_WIDTH = 0.15
_LIFT = 0.25

# The smoothing's σ in pixels: its least, its growth with noise over contrast, and its most.
_LEAST_SIGMA = 0.5
_SIGMA_PER_NOISE = 5.0
_MOST_SIGMA = 4.0
# Above this noise over contrast, neurons are fed the mean of their ε-similar neighbours.
_NOISY = 0.15
_ROUNDS = 2
_EPSILON_PER_NOISE = 2.0

_FADING = 0.86
_PEAK_WEIGHT = 0.3
_CLIFF_STRENGTH = 0.6
_CLIFF_DROP = 0.5
_VOTE_SHARE = (
    0.8  # of an edge's own contrast: outlines are drawn a little outside the steepest line
)
_REST_WEIGHT = 0.0037
# In units of the strength that fires a wave.
_WEAKEST_VOTE = 0.52
_VOTE_RANGE = 1.44
_REST = 0.7
_OFFSET = 0.15
_LEAST_THRESHOLD = 0.35
_MOST_THRESHOLD = 2.5


def _float32(*constants: float) -> tuple:
    return tuple(map(np.float32, constants))


@dataclass(frozen=True)
class Field:
    """One block's pixels, padded to whole cells, and its surfaces by cell."""

    feeding: np.ndarray
    activity: np.ndarray
    levels: np.ndarray  # the gray level of each cell's steepest part
    means: np.ndarray
    peaks: np.ndarray
    lighting: np.ndarray
    gains: np.ndarray
    strengths: np.ndarray


@dataclass(frozen=True)
class EdgeStrength:
    """Image-wide facts about edges."""

    typical: float
    firing: float  # what a wave's outline must reach
    height: float  # a typical object's contrast over its edge's strength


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
        self.cell_sides = [
            cell * side if length > 1 else math.inf
            for cell, side, length in zip(self.cell, self.spacing, shape, strict=True)
        ]
        noise = survey.noise / survey.contrast
        self._rounds = _ROUNDS if epsilon is not None or noise > _NOISY else 0
        self.epsilon = _EPSILON_PER_NOISE * survey.noise if epsilon is None else epsilon
        self._window = window_of(shape, self.spacing, 8)
        sigma = min(
            math.hypot(
                _LEAST_SIGMA, min(_SMOOTHING * scale, _SMOOTH_CAP), _SIGMA_PER_NOISE * noise
            ),
            _MOST_SIGMA,
        )
        self._sigmas = [sigma / side for side in self.spacing]
        self._voting = [_VOTING_SIGMA * scale / side for side in self.cell_sides]
        self._lighting = self.radii(_LIGHTING_RADIUS * scale)
        self._evening = self.radii(_LIGHTING_RADIUS * scale / 2)
        self._peak = self.radii(_PEAK_RADIUS * scale)
        self._rim = self.radii(_RIM_RADIUS * scale, least=3)
        self._foot = self.radii(_FOOT * sigma)
        self.lift = _LIFT * sigma
        # A blurred step's height over its slope.
        self.edge_width = math.sqrt(2 * math.pi) * math.hypot(sigma, _EDGE_WIDTH * scale)
        self._rating = _float32(
            _FADING * survey.contrast / survey.headroom,
            (1 - _PEAK_WEIGHT) * self.edge_width,
            _PEAK_WEIGHT,
        )

    def radii(self, length: float, least: int = 1) -> list[int]:
        """A length as cells along each axis."""
        return [
            max(least, round(length / side)) if side < math.inf else 0 for side in self.cell_sides
        ]

    def pixels_in(self, measure: float, length: float) -> float:
        """The pixels in so many squares of this side, or cubes in a volume."""
        return measure * length ** (2 + (self.cell_sides[0] < math.inf)) / math.prod(self.spacing)

    def halo_for(self, cells: Sequence[int], *, masked: bool) -> list[int]:
        """The halo for work that looks so many cells beyond `feed`: whole pairs of cells."""
        halos = []
        for axis, side in enumerate(self.cell):
            fed = (
                2 + self._rounds * reach_of(self._window)[axis] + gaussian_reach(self._sigmas[axis])
            )
            pairs = math.ceil((cells[axis] + fed / side) / 2)
            # Pixels outside the mask take their values from as far again.
            halos.append(2 * pairs * side * (2 if masked else 1))
        return halos

    def halo(self, *, firing: bool, masked: bool) -> list[int]:
        """How far `field`, and then `fire`, look."""
        cells = np.maximum(2 * np.array(self._lighting) + self._evening, self._foot)
        if firing:
            voting = np.array([*map(gaussian_reach, self._voting)])
            cells += self._rim + np.maximum(voting + 1, self._foot)
        return self.halo_for(cells.tolist(), masked=masked)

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
        return Field(feeding, activity, levels, means, peaks, lighting, gains, strengths)

    def _lower_lighting(self, field: Field, edges: EdgeStrength) -> np.ndarray:
        """Light the rims of wide objects like the ground at their feet; return the cells near them."""
        feet = erode(field.means, self._foot)
        cells = (field.strengths, feet, field.lighting, field.gains)
        limits = _float32(
            _CLIFF_STRENGTH * edges.typical, _CLIFF_DROP * edges.typical * edges.height
        )
        if not thresholds.find_cliffs(*map(np.ravel, cells), limits):
            return np.empty((0, 0, 0), bool)
        feet = erode(feet, self._rim)
        np.minimum(field.lighting, feet, out=field.lighting)
        return erode(feet, self._foot) < np.inf

    def fire_unlinked(self, field: Field, edges: EdgeStrength) -> np.ndarray:
        """The pixels that stand out from the lighting by half of a typical object's contrast."""
        half = np.float32(edges.typical * edges.height / 2)
        return field.activity > interpolated(field.lighting + half * field.gains, self.cell)

    def fire(self, field: Field, edges: EdgeStrength) -> tuple[np.ndarray, np.ndarray]:
        """The pixels that are above their thresholds, and the cells near the rims of wide objects."""
        near_rims = self._lower_lighting(field, edges)
        firing, contrast = edges.firing, edges.firing * edges.height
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
            _VOTE_SHARE,
            _REST_WEIGHT,
            _REST * contrast,
            _OFFSET * contrast,
            _LEAST_THRESHOLD * contrast,
            _MOST_THRESHOLD * contrast,
        )
        thresholds.count_votes(
            weights.ravel(), votes.ravel(), lighting, field.gains.ravel(), counting, surface.ravel()
        )
        return field.activity > interpolated(surface, self.cell), near_rims
