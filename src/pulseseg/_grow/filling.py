"""Give every pixel to some seed."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from pulseseg._grow.marching import march, starts_on
from pulseseg._grow.painting import upsampled
from pulseseg._grow.pyramid import LOG_SLOPE, Level
from pulseseg._grow.random_walker import random_walker

# The random walker solves a system for each label, so it takes few labels on a coarse level.
_MOST_LABELS, _WALKER_PIXELS, _LEAST_WON = 8, {2: 25_000, 3: 100_000}, 16
_LEAST_STROKE = 4  # pixels there; a click is too small a sample of its label's colours
_RACE_PIXELS, _RACE_PIXELS_A_LABEL = 100_000, {2: 800, 3: 8000}
_RACE_GAINS = (1.0, 1.0, 0.0, 0.0, 5.0)  # as `stops.KINDS`, but over the image's typical slope


def _down_to(pyramid: Sequence[Level], pixels: int) -> Sequence[Level]:
    """The levels as far as the first that has no more pixels."""
    return pyramid[: 1 + sum(math.prod(level.shape) > pixels for level in pyramid)]


def _race(level: Level, places: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Waves that never stop. One unit serves them all, so that none is favoured."""
    unit = math.exp(np.nanmean(level.features[..., LOG_SLOPE]))
    starts = starts_on(level, places, labels, int(labels.max()), unit)
    run = march(level, starts, _RACE_GAINS, math.prod(level.shape))
    won = np.zeros(level.features.shape[:3], np.int32)
    won.reshape(-1)[run.fired] = run.waves
    return won


def fill_from(pyramid: Sequence[Level], places: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """`places` are the seeds' (axis, pixel) coordinates, and `labels` theirs, from 1."""
    count, ndim, won = int(labels.max()), pyramid[0].ndim, None
    if count <= _MOST_LABELS:
        levels = _down_to(pyramid, _WALKER_PIXELS[ndim])
        starts = starts_on(levels[-1], places, labels, count)
        if starts.areas[1:].min() >= _LEAST_STROKE:
            won = random_walker(levels[-1], starts)
    # A label that has won next to nothing is too small for the walker's level.
    if won is None or np.bincount(won.ravel(), minlength=count + 1)[1:].min() < _LEAST_WON:
        levels = _down_to(pyramid, max(_RACE_PIXELS, count * _RACE_PIXELS_A_LABEL[ndim]))
        won = _race(levels[-1], places, labels)
    for coarse, fine in pairwise(reversed(levels)):
        won = upsampled(won, coarse, fine)
    return won[pyramid[0].inner]
