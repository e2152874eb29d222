"""The foreground network on one tile: the lighting, the edges, and the thresholds they set.

docs/foreground.md gives the reasons for each step.
"""

import math
from dataclasses import dataclass

import numpy as np

from pulseseg._foreground.edges import above, sense
from pulseseg._foreground.preprocess import Feeding
from pulseseg._foreground.thresholds import (
    GAIN,
    LIGHTING,
    SURFACES,
    rate_edges,
    surfaces_of,
    thresholds_of,
)
from pulseseg._ops.filters import box_taps, flat_taps, gaussian_reach, gaussian_taps

# Lengths, in scales.
_LIGHTING_RADIUS = 2.0
_PEAK_RADIUS = 0.56
_RIM_RADIUS = 0.8
_VOTING_SIGMA = 0.19
_EDGE_WIDTH = 0.15

_LEAST_RAMP = 0.05  # contrasts that the lighting must rise over its radius to be allowed for
# The gain's fall, and then rise, as the lighting crosses the headroom.
_FADING, _RISING = 0.86, 0.7
_PEAK_WEIGHT = 0.33  # the share of an edge's strength that comes from the peak beside it
# People draw an outline a little outside the steepest line: a neuron's slope over this many σ is
# added to its activity, and its threshold is this share of the contrast that was voted for.
_LIFT, _VOTE_SHARE = 0.25, 0.8
_GRID_VARIANCE = 0.42  # the blur that pixels, and differences across two of them, give an edge
_HIGHEST_VOTE, _SOFT_ALLOWANCE = 0.5, 0.06  # of the peak nearby
_FOOTING = 0.3  # the threshold is at least this share of the way up to the lowest cell nearby

# In units of the strength that fires a wave, or of the contrast that goes with it.
_WEAKEST_VOTE, _VOTE_RANGE = 0.52, 1.8
_REST, _REST_WEIGHT = 0.56, 0.003  # the standing vote, which decides far from any edge
_OFFSET, _THIN_OFFSET = 0.15, 0.2  # the steepest pixel lies beside a one-pixel stroke, not on it
_LEAST_THRESHOLD = 0.28
_CLIFF_STRENGTH, _CLIFF_DROP = 0.68, 0.6
_CLIFF_TYPICAL = 0.62  # for cliffs, that unit is at least this share of a typical edge


def _float32(*constants: float) -> tuple:
    return tuple(map(np.float32, constants))


@dataclass(frozen=True)
class Field:
    """One block, padded to whole cells."""

    fed: np.ndarray
    slopes: np.ndarray
    steepest: np.ndarray  # each cell's greatest slope
    levels: np.ndarray  # the gray level of each cell's steepest part
    surfaces: np.ndarray  # by cell, stacked as `kernels.thresholds` names them


@dataclass(frozen=True)
class EdgeStrength:
    """Image-wide facts about edges."""

    typical: float
    firing: float  # what a wave's outline must reach
    fading: bool  # whether contrast shrinks as the lighting nears the objects' level
    softness: float  # 0 if edges are crisp steps, whose outline is not in doubt; up to 1
    height: float  # a typical object's contrast over its edge's strength


class Network:
    """The sizes and constants that one survey implies."""

    def __init__(self, feeding: Feeding) -> None:
        self.feeding = feeding
        survey, scale = feeding.survey, feeding.scale
        self._lighting = feeding.radii(_LIGHTING_RADIUS * scale)
        self._evening = feeding.radii(_LIGHTING_RADIUS * scale / 2)
        self._peak = feeding.radii(max(_PEAK_RADIUS * scale, 2 * feeding.sigma))
        self._rim = feeding.radii(_RIM_RADIUS * scale, least=3)
        self._voting = feeding.in_cells(_VOTING_SIGMA * scale)
        self._windows = flat_taps(self._lighting), box_taps(self._evening), flat_taps(self._peak)
        self._firing_windows = (
            flat_taps(self._rim),
            flat_taps((2, 2, 2)),
            gaussian_taps(self._voting),
        )
        rises = np.multiply(survey.tilt, feeding.cell[1:]) / survey.contrast  # a cell
        self._tilt = _float32(*rises * (abs(rises) * self._lighting[1:] > _LEAST_RAMP))
        self._lift = _LIFT * feeding.clean_sigma
        # A blurred step's height over its slope.
        self.edge_width = math.sqrt(2 * math.pi) * math.hypot(feeding.sigma, _EDGE_WIDTH * scale)
        self._fading = _FADING * survey.contrast / survey.headroom

    def softness(self, height: float) -> float:
        """The share of the edges' blur that is their own, given a typical height over strength."""
        step = max(1 / height - _PEAK_WEIGHT, 0.5 / height) / (1 - _PEAK_WEIGHT)
        variance = (self.edge_width / step) ** 2 / (2 * math.pi)
        return max(1 - (self.feeding.sigma**2 + _GRID_VARIANCE) / variance, 0)

    def halo(self, *, firing: bool) -> list[int]:
        """How far `field`, and then `fire`, look."""
        cells = []
        for axis in range(3):
            reach = max(2 * self._lighting[axis] + self._evening[axis], self._peak[axis])
            if firing:
                reach += self._rim[axis] + max(gaussian_reach(self._voting[axis]), 1) + 1
            cells.append(reach)
        return self.feeding.halo(cells)

    def _rating(self, fading: bool) -> tuple:
        per_slope = (1 - _PEAK_WEIGHT) * self.edge_width
        return _float32(self._fading * fading, _RISING, per_slope, _PEAK_WEIGHT)

    def field(self, image: np.ndarray, mask: np.ndarray | None, *, fading: bool = True) -> Field:
        feeding = self.feeding
        fed = feeding.feed(image, mask)
        slopes, (means, steepest, levels) = sense(fed, feeding.cell, feeding.spacing)
        surfaces = surfaces_of(means, steepest, self._tilt, self._windows, self._rating(fading))
        return Field(fed, slopes, steepest, levels, surfaces)

    def stop_fading(self, field: Field) -> None:
        """Change a field to what it would be without `fading`."""
        surfaces = field.surfaces.reshape(SURFACES, -1)
        rate_edges(surfaces, field.steepest.ravel(), self._rating(False))

    def _above(self, field: Field, edges: EdgeStrength, surface: np.ndarray) -> np.ndarray:
        lift = edges.softness * self._lift
        return above(field.fed, field.slopes, lift, surface, self.feeding.cell)

    def fire(self, field: Field, edges: EdgeStrength) -> tuple[np.ndarray, np.ndarray]:
        """The pixels above their thresholds, and the cells just inside the rims of wide objects."""
        firing, contrast = edges.firing, edges.firing * edges.height
        cliff = max(firing, _CLIFF_TYPICAL * edges.typical)
        share = 1 - (1 - _VOTE_SHARE) * edges.softness
        highest = _HIGHEST_VOTE + _SOFT_ALLOWANCE * edges.softness
        offset = _OFFSET * edges.softness + _THIN_OFFSET * (1 - self.feeding.resolved)
        rest, offset, least = _REST * contrast, offset * contrast, _LEAST_THRESHOLD * contrast
        given = (
            _float32(_CLIFF_STRENGTH * cliff, _CLIFF_DROP * cliff * edges.height),
            _float32(_WEAKEST_VOTE * firing, 1 / (_VOTE_RANGE * firing), highest / share),
            _float32(share, _REST_WEIGHT, rest, offset, least, _FOOTING),
        )
        surface, rims = thresholds_of(field.surfaces, field.levels, self._firing_windows, given)
        return self._above(field, edges, surface), rims

    def fire_unlinked(self, field: Field, edges: EdgeStrength) -> np.ndarray:
        """The pixels that stand out from the lighting by half of a typical object's contrast."""
        half = np.float32(edges.typical * edges.height / 2)
        surface = field.surfaces[LIGHTING] + half * field.surfaces[GAIN]
        return self._above(field, edges, surface)
