"""Colour axes, polarities and scales compete on a sample, and the best waves win.

Each wave's vote is bounded, so many objects that agree outvote one extreme one.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pulseseg._foreground.constants import Constants
from pulseseg._foreground.sample import SIDE, Sample
from pulseseg._foreground.stimulus import stimulus_of
from pulseseg._foreground.wave_features import CUT, EDGE, FIT, HEIGHT, RADIUS, ROW, WIDTH
from pulseseg._foreground.waves import Chosen, Expected, WaveTree, wave_tree
from pulseseg._ops.filters import dilate
from pulseseg._ops.intensity import weighted_quantile

_ROUGH, _STEEP = 0.4, 0.98  # quantiles of the slopes
_LEAST_ROUGHNESS = 0.01  # of the steep slopes, in an image with no noise
_MOST_ROUGHNESS = 40  # pixel noises, at the finest level
_GRAIN = 1.8  # roughnesses: the edge of a typical wave in noise
# An edge of so many roughnesses is no noise. Among a crowd of waves, a typical one need be less.
LEAST_CLARITY, _LEAST_CROWD_CLARITY, _CROWD = 4.5, 2.5, 8
_CLEAREST = 3.3  # the logarithm of an edge over the roughness, beyond which it says no more


@dataclass(frozen=True)
class Trial:
    """The waves that were chosen in a sample along some colour axes. Arrays are by wave."""

    sample: Sample
    axes: np.ndarray
    waves: WaveTree
    chosen: Chosen
    roughnesses: np.ndarray  # by level of the sample
    significances: np.ndarray  # by level; under 1, its waves may be noise
    levels: np.ndarray
    votes: np.ndarray

    @property
    def is_gray(self) -> bool:
        return bool(np.ptp(self.axes) == 0)

    @cached_property
    def level(self) -> int:
        """The level with the most votes."""
        return int(np.bincount(self.levels, self.votes).argmax())

    @property
    def total(self) -> float:
        return float(self.votes[self.levels == self.level].sum())

    @property
    def is_cut(self) -> bool:
        """Whether much of a typical wave's outline is the frame."""
        return self._typical(CUT) > 1 / 3

    @property
    def is_long(self) -> bool:
        return self._typical(RADIUS) - self._typical(WIDTH) > math.log(1.3)

    @property
    def voters(self) -> int:
        return int(np.count_nonzero(self.votes[self.levels == self.level] > self.total / 100))

    @property
    def roughness(self) -> float:
        return float(self.roughnesses[self.level])

    def _typical(self, feature: int, level: int | None = None) -> float:
        own = self.levels == (self.level if level is None else level)
        return weighted_quantile(self.chosen.features[feature, own], self.votes[own], 0.5)

    def _radius(self, level: int) -> float:
        """Nearer the waves' width than their size, since a clump is as wide as its members."""
        return (
            math.exp((self._typical(RADIUS, level) + 2 * self._typical(WIDTH, level)) / 3)
            * 2**level
        )

    def _within_and_around(self, level: int) -> tuple[float, float]:
        """The usual values in a level's chosen waves, and just outside them."""
        own, found = self.sample.at(level), self._found(level)
        values, near = own.along(self.axes), dilate(found.astype(np.float32), (0, 3, 3)) > 0
        around = values[near & ~found & own.inside]
        return np.median(values[found]), np.median(around) if around.size else math.inf

    def radius_for_all(self, least_share: float) -> float:
        """In the image's pixels: the winners' own, or halfway to a population of smaller ones.

        That must have a fair share of the votes, and lie on the background, not on the winners.
        """
        radius, totals = self._radius(self.level), np.bincount(self.levels, self.votes)
        for level in range(max(self.level - 2, 0), self.level):
            if totals[level] > least_share * self.total and self._radius(level) < radius / 2:
                within, around = self._within_and_around(self.level)
                if self._within_and_around(level)[1] < (within + 3 * around) / 4:
                    return math.sqrt(radius * self._radius(level))
        return radius

    @cached_property
    def contrast(self) -> float:
        return self._typical(HEIGHT) * self.roughness

    @property
    def edge(self) -> float:
        """A low one, since the votes favour steep edges."""
        own = self.levels == self.level
        edge = weighted_quantile(self.chosen.features[EDGE, own], self.votes[own], 0.25)
        return math.exp(edge) * self.roughness

    def _found(self, level: int) -> np.ndarray:
        nodes = self.waves.tree.nodes.reshape(-1, SIDE, SIDE)[self.sample.levels == level]
        return self.chosen.owners.take(nodes) > 0

    @cached_property
    def found(self) -> np.ndarray:
        """The pixels of the chosen waves, in the windows of the best level."""
        return self._found(self.level)


def _roughnesses(sample: Sample, slopes: np.ndarray) -> np.ndarray:
    """For each level, the slope of the background."""
    roughnesses = np.ones(sample.levels[-1] + 1)
    for level in range(sample.levels[0], roughnesses.size):
        own = slice(*sample.levels.searchsorted([level, level + 1]))
        some = np.sort(slopes[own, ::2, ::2][sample.inside[own, ::2, ::2]])
        if some.size:
            rough, steep = some[int(_ROUGH * some.size)], some[int(_STEEP * some.size)]
            # Among things that fill the image, any slope is theirs and only the noise is not.
            rough = (
                rough if level else min(rough, _MOST_ROUGHNESS * max(sample.noise, sample.rounding))
            )
            roughnesses[level] = max(rough, _LEAST_ROUGHNESS * (steep + some[-1] / 100), 1e-9)
    return roughnesses


def trial(
    sample: Sample, radius: float, smoothing: float, tuned: Constants, axes: np.ndarray
) -> Trial | None:
    """Look for objects of about `radius` pixels at each level. None if there is no wave at all."""
    stimulus = stimulus_of(sample.along(axes), (0, radius, radius), smoothing, None, tuned)
    roughnesses = _roughnesses(sample, stimulus.slopes)
    quantised, logs = stimulus.quantised(sample.inside, roughnesses[sample.levels])
    # The windows' frames keep them apart, so they can be one tall picture.
    quantised, inside = (each.reshape(1, -1, SIDE) for each in (quantised, sample.inside))
    waves = wave_tree(quantised, inside, (stimulus.heights, stimulus.slopes, logs))
    # The finest level has none below it, so there a very clear spot is not held to be too small.
    finest_rows = SIDE * np.count_nonzero(sample.levels == 0)
    spots = (waves.features[ROW] < finest_rows) & (waves.features[EDGE] > _CLEAREST)
    sizes = waves.features[RADIUS]
    sizes[spots & (sizes > math.log(1.4)) & (sizes < math.log(radius / 2))] = math.log(radius / 2)
    chosen = waves.choose(Expected(radius, math.nan, tuned.vote_bias, tuned.cut_weight), tuned)
    features = chosen.features
    windows = features[ROW].astype(int) // SIDE
    levels = sample.levels[windows]
    votes = chosen.strengths**1.3 * np.exp(
        -tuned.vote_large * np.maximum(features[RADIUS] - math.log(radius), 0)
        + tuned.vote_shape * (features[FIT] + np.log1p(-features[CUT]))
        + tuned.vote_clarity * np.minimum(features[EDGE], _CLEAREST)
        + tuned.vote_level * math.log(2) * levels
        + tuned.vote_windows * np.log(sample.weights[windows])
    )
    # What is only a few pixels wide is judged at a finer level, if there is one.
    votes *= (levels == 0) | (features[RADIUS] > math.log(radius / 2))
    if not votes.any():
        return None
    is_clear = (votes > 0) & (features[EDGE] > math.log(_GRAIN))
    significances = np.full(roughnesses.size, _GRAIN / LEAST_CLARITY)
    for level in np.unique(levels[is_clear]):
        own = (levels == level) & is_clear
        least = LEAST_CLARITY if own.sum() < _CROWD else _LEAST_CROWD_CLARITY
        significances[level] = (
            math.exp(weighted_quantile(features[EDGE, own], votes[own], 0.5)) / least
        )
    # No wave votes for more than all the others of its level, or else a third of its own worth.
    others = np.bincount(levels, votes)[levels] - votes
    votes = np.minimum(votes, np.maximum(others, votes / 3))
    # A level that may be all noise wins only if every other is too.
    votes *= np.where(significances < 1, 0.01, 1)[levels] * np.where(is_clear, 1, 1e-4)
    return Trial(sample, axes, waves, chosen, roughnesses, significances, levels, votes)
