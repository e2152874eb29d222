"""Histograms of positive float32 in steps of about 2%. Those of tiles add up to the image's."""

import numpy as np

# A float's leading bits are its logarithm, near enough: 32 bins an octave from 2**-20 to 2**12.
_DROPPED_BITS, _FIRST, _BINS = 18, (127 - 20) * 32, 32 * 32
_EDGES = (
    (np.arange(_FIRST, _FIRST + _BINS + 1, dtype="i4") << _DROPPED_BITS).view("f4").astype(float)
)
CENTRES = (_EDGES[1:] + _EDGES[:-1]) / 2


def histogram(values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    bins = (values.view(np.int32) >> _DROPPED_BITS).ravel() - _FIRST
    bins = np.minimum(np.maximum(bins, 0), _BINS - 1)
    return np.bincount(bins, None if weights is None else weights.ravel(), _BINS)


def quantile(weights: np.ndarray, share: float) -> float:
    """The value below which this share of a histogram's weight lies; 0 if it has none."""
    totals = weights.cumsum()
    if totals[-1] == 0:
        return 0.0
    wanted = share * totals[-1]
    at = totals.searchsorted(wanted)
    return float(
        _EDGES[at + 1] - (_EDGES[at + 1] - _EDGES[at]) * (totals[at] - wanted) / weights[at]
    )
