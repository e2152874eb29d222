"""Two rounds of choosing waves on a block, and the level at which each one's outline lies."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pulseseg._foreground.outline import widened
from pulseseg._foreground.setting import Setting
from pulseseg._foreground.stimulus import Stimulus, height_at
from pulseseg._foreground.wave_features import HEIGHT
from pulseseg._foreground.waves import Expected, wave_tree

_FAINTEST_LEANING = 0.25  # of a typical object's height; leaving out the rest saves most of a tree
_MOST_DROP = 1.5  # of the way from a wave's level up to its mean


@dataclass(frozen=True)
class Fired:
    """Heights are by label, in roughnesses. Label 0 is the background."""

    labels: np.ndarray
    mean_heights: np.ndarray
    outline_heights: np.ndarray


def fire(stimulus: Stimulus, inside: np.ndarray, radii: list[float], setting: Setting) -> Fired:
    """The stimulus is brought to roughnesses. `radii` is a typical radius in bins, by axis."""
    tuned, heights = setting.tuned, stimulus.heights
    levels, logs = stimulus.quantised(inside, np.full(len(inside), setting.roughness))
    typical = setting.contrast / setting.roughness
    if not setting.linking:
        labels = ((heights > typical / 2) & inside).astype(np.int32)
        return Fired(labels, np.array([0, typical]), np.array([0, typical / 2]))
    spatial = radii[len(inside) == 1 :]
    radius = math.prod(spatial) ** (1 / len(spatial))
    bias = tuned.bias + setting.leniency + tuned.volume_bias * (len(inside) > 1)
    expected = Expected(radius, math.log(setting.edge / setting.roughness), bias)
    labels, means, outlines, free = np.zeros(inside.shape, np.int32), [0.0], [0.0], inside
    # Neurons fire once. A dim object that leans on a bright one has a wave of its own only after
    # that one has fired.
    for is_last in (False, True):
        waves = wave_tree(levels, free, (heights, stimulus.slopes, logs))
        chosen = waves.choose(expected, tuned)
        waves.paint(chosen, labels, len(means) - 1)
        mean = chosen.features[HEIGHT]
        means += mean.tolist()
        level = height_at(chosen.levels)
        # On a lighting ramp the ground lies above the floor, but never far below the wave's level.
        lowest = level - _MOST_DROP * (mean - level)
        outlines += np.maximum(tuned.outline_level * (mean + level), lowest).tolist()
        if is_last or not mean.size:
            break
        free = inside & (widened(labels, heights, np.array(outlines), inside) == 0)
        levels *= free & (heights > _FAINTEST_LEANING * typical)
        expected = replace(expected, cut_weight=tuned.cut_weight)
    return Fired(labels, np.array(means), np.array(outlines))
