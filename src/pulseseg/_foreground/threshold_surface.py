"""A tile's candidate ink: the pixels above a threshold that follows the edges nearby.

The paper is a morphological opening. Each edge offers its own level as the threshold, as in
Yanowitz and Bruckstein's surface, so faint and bold strokes are each cut at their own outline.
"""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np

from pulseseg._core.jit import lean_kernel
from pulseseg._foreground.grid import Bin, bin_within, interpolated, shrunk
from pulseseg._foreground.setting import RESOLVED_WIDTH, Setting
from pulseseg._foreground.stimulus import slopes_of
from pulseseg._ops.filters import blur, dilate, erode, gaussian_reach

_LEAST_WIDTH = 3.0  # windows must span a few bins, however thin the strokes
_BESIDE = 0.75  # widths: from a stroke's middle to the paper
_GRID_SIGMA = 0.5  # evens out the pixel grid, for strokes that it resolves
_SOLID_LEVEL = 0.48  # of the darkest ink's depth; beyond it the paper is a solid or deep shade

PAPER, INK, INK_ON_SOLID = range(3)


@lean_kernel
def _weigh_edges(ink: np.ndarray, slopes: np.ndarray, unit: float, sums: np.ndarray) -> None:
    """Add up pairs of rows: the slope's fourth power, and the ink times that."""
    rows, columns = ink.shape
    for y in range(sums.shape[1]):
        weights, levels, other = sums[0, y], sums[1, y], min(2 * y + 1, rows - 1)
        upper, lower, upper_ink, lower_ink = slopes[2 * y], slopes[other], ink[2 * y], ink[other]
        for x in range(columns):
            a, b = upper[x] * unit, lower[x] * unit
            a, b = a * a + np.float32(1e-8), b * b + np.float32(1e-8)
            weights[x] = a * a + b * b
            levels[x] = a * a * upper_ink[x] + b * b * lower_ink[x]


@lean_kernel
def _set_thresholds(surfaces: tuple, given: tuple, gains: np.ndarray, out: np.ndarray) -> None:
    weights, levels, feet, paper = surfaces
    per_black, floor, footing = given
    for at in range(out.size):
        # Shade leaves ink less contrast, as the paper nears the ink's own black.
        gain = np.float32(1) - paper[at] * per_black
        gains[at] = min(max(gain, np.float32(0.25)), np.float32(1.5))
    for at in range(out.size):
        out[at] = max(
            levels[at] / weights[at], floor * gains[at] + footing * max(feet[at], np.float32(0))
        )


@lean_kernel
def _exceed(
    ink: np.ndarray, slopes: np.ndarray, lift: float, thresholds: np.ndarray, out: np.ndarray
) -> None:
    for at in range(out.size):
        out[at] = ink[at] + lift * slopes[at] > thresholds[at]


@lean_kernel
def _mark_solids(smooth: np.ndarray, maps: tuple, given: tuple, states: np.ndarray) -> None:
    (levels, levels_nearby), (middle, margin, bin_rows, bin_columns) = maps, given
    for y in range(len(states)):
        level, nearby = levels[y >> bin_rows], levels_nearby[y >> bin_rows]
        count = 0
        for x in range(nearby.size):
            count += nearby[x] > middle - margin
        if count == 0:
            continue
        for x in range(states.shape[1]):
            own, highest = smooth[y, x], nearby[x >> bin_columns]
            if states[y, x] == INK and highest > middle - margin and own > highest + margin:
                states[y, x] = INK_ON_SOLID
            elif own > middle and level[x >> bin_columns] > middle:
                states[y, x] = INK


@dataclass(frozen=True)
class Candidates:
    """Blocks of one plane."""

    states: np.ndarray  # PAPER, INK or INK_ON_SOLID
    slopes: np.ndarray
    gains: np.ndarray  # by bin: the light, where 1 is the usual
    solid_gain: float  # under this, the bin is within a solid


class ThresholdSurface:
    def __init__(self, setting: Setting) -> None:
        self.setting, tuned = setting, setting.tuned
        self.width = max(setting.scale, _LEAST_WIDTH)
        lengths = [self.width / side for side in setting.spacing[1:]]
        self.sides: Bin = (1, *bin_within([max(0.7 * length, 2) for length in lengths]))
        self._in_bins = [
            length / side for length, side in zip(lengths, self.sides[1:], strict=True)
        ]
        # Any smoothing would close up small print.
        resolved = min(max(setting.scale - RESOLVED_WIDTH + 0.5, 0), 1)
        self._sigma = math.hypot(
            resolved * math.hypot(_GRID_SIGMA, tuned.ink_sigma * setting.scale),
            min(2 * setting.noise / setting.contrast, self.width),
        )
        # The sample may have missed the boldest ink.
        self._contrast = max(setting.contrast, 0.6 * setting.darkest)
        self.shifts = tuple(side.bit_length() - 1 for side in self.sides[1:])
        self._paper = self._radii(tuned.ink_paper_reach, 3)

    def _radii(self, widths: float, least: int) -> list[int]:
        return [0, *(max(round(widths * each), least) for each in self._in_bins)]

    def _sigmas(self, widths: float) -> list[float]:
        return [0, *(widths * each for each in self._in_bins)]

    def halo(self) -> list[int]:
        pixels = 3 + gaussian_reach(self._sigma)
        bins = [
            3 * radius + 6 + math.ceil(pixels / side)
            for radius, side in zip(self._paper, self.sides, strict=True)
        ]
        return [0, bins[1] * self.sides[1], bins[2] * self.sides[2]]

    def _flattened(self, block: np.ndarray) -> tuple[np.ndarray, ...]:
        """One colour axis: the smoothed block, its bins, the paper by bin, and the ink."""
        smooth = blur(block, [0, *(self._sigma / side for side in self.setting.spacing[1:])])
        means = shrunk(smooth, self.sides)
        # One bin further, so that the edge of a shadow or a highlight leaves no line.
        paper = dilate(erode(means, self._paper), np.add(self._paper, (0, 1, 1)).tolist())
        ink = interpolated(paper, self.sides, smooth.shape)
        return smooth, means, paper, np.subtract(smooth, ink, out=ink)

    def _flattened_channels(self, blocks: list[np.ndarray]) -> tuple[np.ndarray, ...]:
        """As `_flattened`. Ink is whatever stands out from the paper in any channel."""
        if len(blocks) == 1:
            return self._flattened(blocks[0])
        *_, papers, inks = zip(*map(self._flattened, blocks), strict=True)
        ink, least = reduce(np.maximum, inks), reduce(np.minimum, inks)
        # Coloured ink is as legible as black of twice its contrast, and stains are drab.
        ink += np.maximum(ink - np.maximum(least, 0), 0)
        paper = np.mean(papers, axis=0)
        smooth = ink + interpolated(paper, self.sides, ink.shape)
        return smooth, shrunk(smooth, self.sides), paper, ink

    def _thresholds(
        self, ink: np.ndarray, slopes: np.ndarray, means: np.ndarray, paper: np.ndarray
    ) -> np.ndarray:
        """By bin: the threshold, and the gain."""
        setting, tuned = self.setting, self.setting.tuned
        sigmas = self._sigmas(tuned.ink_level_sigma)
        pairs = np.empty((2, -(-ink.shape[1] // 2), ink.shape[2]), np.float32)
        _weigh_edges(ink[0], slopes[0], np.float32(1 / self._contrast), pairs)
        weights, levels = blur(shrunk(pairs, (1, self.sides[1] // 2, self.sides[2])), sigmas)
        feet = blur(erode(means - paper, self._radii(_BESIDE, 1)), sigmas)
        floor = tuned.ink_floor * self._contrast * 2**-setting.leniency
        # Smoothing by σ leaves about 0.28/σ of the noise.
        floor = max(floor, 2.5 * setting.noise * 0.28 / max(self._sigma, 0.28))
        given = 1 / (tuned.ink_black * setting.darkest), floor, tuned.ink_footing
        out = np.empty((2, *paper.shape), np.float32)
        surfaces = tuple(each.ravel() for each in (weights, levels, feet, paper))
        _set_thresholds(surfaces, tuple(map(np.float32, given)), out[1].ravel(), out[0].ravel())
        return out

    def _add_solids(self, smooth: np.ndarray, means: np.ndarray, states: np.ndarray) -> None:
        """A solid counts as ink. What is darker still, as text in shade is, is kept apart."""
        middle = _SOLID_LEVEL * self.setting.darkest
        if shrunk(means, (1, 4, 4)).max() <= middle:
            return
        letters = self._radii(_BESIDE, 1)  # thin ones that are cut out of it leave it solid
        level = erode(dilate(means, letters), np.add(letters, self._paper).tolist())
        level = dilate(level, np.add(self._paper, (0, 1, 1)).tolist())
        maps = level[0], dilate(level, (0, 2, 2))[0]
        margin = self._contrast / 10 + 2 * self.setting.noise
        _mark_solids(smooth[0], maps, (middle, margin, *self.shifts), states[0])

    def candidates(self, image: np.ndarray, mask: np.ndarray | None) -> Candidates:
        setting, tuned = self.setting, self.setting.tuned
        smooth, means, paper, ink = self._flattened_channels(setting.read(image, mask))
        slopes = slopes_of(smooth, [0, *(1 / side for side in setting.spacing[1:])])
        if not setting.linking:
            states = (ink > self._contrast / 2).view(np.uint8)
            return Candidates(states, slopes, np.ones_like(paper), 0.0)
        surface, gains = self._thresholds(ink, slopes, means, paper)
        # People draw a soft outline a little outside its steepest line.
        lift, states = np.float32(tuned.ink_lift * self._sigma), np.empty(ink.shape, np.uint8)
        thresholds = interpolated(surface, self.sides, ink.shape)
        _exceed(ink.ravel(), slopes.ravel(), lift, thresholds.ravel(), states.ravel())
        self._add_solids(smooth, means, states)
        return Candidates(states, slopes, gains, 1 - _SOLID_LEVEL / tuned.ink_black)
