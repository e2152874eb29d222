"""Histograms of positive float32 in steps of about 2%. Those of tiles add up to the image's."""

import numpy as np

from pulseseg.kernels.jit import lean_kernel

# A float's leading bits are its logarithm, near enough: 32 bins an octave from 2**-16 to 2**8.
_DROPPED_BITS, _FIRST, _BINS = 18, (127 - 16) * 32, 24 * 32
_EDGES = (np.arange(_FIRST, _FIRST + _BINS + 1, dtype="i4") << _DROPPED_BITS).view("f4")
CENTRES = (_EDGES[1:] + _EDGES[:-1]) / np.float64(2)


@lean_kernel
def _tally(bits: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    for at in range(bits.size):
        slot = np.uint64(min(max((bits[at] >> _DROPPED_BITS) - _FIRST, 0), _BINS - 1))
        out[0, slot] += 1
        out[1, slot] += weights[at]


def histogram(values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Two rows: the count of values in each bin, and the sum of their weights, or of themselves."""
    out = np.zeros((2, _BINS))
    values = values.ravel()
    _tally(values.view(np.int32), values if weights is None else weights.ravel(), out)
    return out


def quantile(weights: np.ndarray, share: float) -> float:
    """The value below which this share of a histogram's weight lies; 0 if it has none."""
    totals = weights.cumsum()
    if totals[-1] == 0:
        return 0.0
    wanted = share * totals[-1]
    at = totals.searchsorted(wanted)
    surplus = (totals[at] - wanted) / weights[at]
    return float(_EDGES[at + 1] - (_EDGES[at + 1] - _EDGES[at]) * surplus)
