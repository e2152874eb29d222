"""Give every pixel to some seed."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from pulseseg._grow.marching import march, starts_on
from pulseseg._grow.painting import upsampled
from pulseseg._grow.pyramid import Level


def fill_from(pyramid: Sequence[Level], places: np.ndarray, labels: np.ndarray) -> np.ndarray:
    count = int(labels.max())
    levels = [
        pyramid[0],
        *(each for each in pyramid[1:] if np.prod(each.shape) > max(8000, 100 * count)),
    ]
    level = levels[-1]
    run = march(
        level, starts_on(level, places, labels, count), (0.0, 6.0, 0.0, 0.0), level.features.size
    )
    out = np.zeros(level.features.shape[:3], np.int32)
    out.flat[run.fired] = run.waves
    for coarse, fine in pairwise(reversed(levels)):
        out = upsampled(out, coarse, fine)
    return out[pyramid[0].inner]
