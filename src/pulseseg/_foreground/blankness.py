"""Whether the waves that won the vote are more than noise, clipped noise or rounding."""

import numpy as np

from pulseseg._foreground.sample import Sample
from pulseseg._foreground.vote import LEAST_CLARITY, Trial

# Where noise is clipped its roughness cannot be seen, and is taken as so many gray steps.
_CLIPPED, _CLIPPED_ROUGHNESS = 0.25, 8


def _hidden_roughness(pixels: np.ndarray, sample: Sample) -> float:
    """At the finest level, what clipping at black or white may have cut off."""
    levels, counts = np.unique(pixels.mean(axis=1), return_counts=True)
    if max(counts[0], counts[-1]) < _CLIPPED * len(pixels):
        return 0.0
    own = sample.at(0)
    values = own.values.mean(axis=0)
    inner, inside = values[:, 1:-1, 1:-1], own.inside[:, 1:-1, 1:-1]
    beside = values[:, 2:, 1:-1], values[:, :-2, 1:-1], values[:, 1:-1, 2:], values[:, 1:-1, :-2]
    marked = inside & (abs(inner - levels[-1 if counts[-1] > counts[0] else 0]) > 1e-6)
    is_flat = np.sum([inner == each for each in beside], axis=0)[marked] >= 2
    if is_flat.size and is_flat.mean() > 0.9:  # a drawing, whose levels are no noise
        return 0.0
    return _CLIPPED_ROUGHNESS * float(sample.gray_steps.min(initial=1))


def significance_of(found: Trial, pixels: np.ndarray, sample: Sample) -> float:
    """Under 1, the image is blank. `pixels` are some of all, as (pixel, channel)."""
    hidden_roughness = _hidden_roughness(pixels, sample)
    # The steps of a rounded ramp are as high at every level.
    hidden = max(hidden_roughness / 2**found.level, LEAST_CLARITY * sample.rounding)
    if hidden > found.roughness:
        return found.edge / hidden / LEAST_CLARITY
    return float(found.significances[found.level])
