"""Histograms of edge strength, in steps of about 2%. Those of tiles add up to the image's."""

import numpy as np

from pulseseg._core.jit import inline, lean_kernel
from pulseseg._foreground.thresholds import GAIN, HEIGHT, STRENGTH

# A float's leading bits are its logarithm, near enough: 32 bins an octave from 2**-16 to 2**8.
_DROPPED_BITS, _FIRST, _BINS = 18, (127 - 16) * 32, 24 * 32
_EDGES = (np.arange(_FIRST, _FIRST + _BINS + 1, dtype="i4") << _DROPPED_BITS).view("f4")
CENTRES = (_EDGES[1:] + _EDGES[:-1]) / np.float64(2)


@inline
def _bin(value: float) -> np.uint64:
    bits = int(np.float32(value).view(np.int32))
    return np.uint64(min(max((bits >> _DROPPED_BITS) - _FIRST, 0), _BINS - 1))


@inline
def _greatest(cells: np.ndarray, y: int, x: int) -> float:
    below, right = min(y + 1, cells.shape[0] - 1), min(x + 1, cells.shape[1] - 1)
    return max(max(cells[y, x], cells[y, right]), max(cells[below, x], cells[below, right]))


@lean_kernel
def _tally(
    surfaces: np.ndarray, corner: tuple, counted: np.ndarray, slopes: np.ndarray, out: np.ndarray
) -> None:
    for z in range(counted.shape[0]):
        plane = z + corner[0]
        strengths, heights = surfaces[STRENGTH, plane], surfaces[HEIGHT, plane]
        for y in range(counted.shape[1]):
            row = 2 * y + corner[1]
            gains, wanted = surfaces[GAIN, plane, row], counted[z, y]
            for x in range(wanted.size):
                if wanted[x]:
                    column = 2 * x + corner[2]
                    strength = _greatest(strengths, row, column)
                    height = _greatest(heights, row, column)
                    faded, plain = _bin(strength), _bin(strength * gains[column])
                    out[0, faded] += 1
                    out[1, faded] += height
                    out[2, plain] += 1
                    out[3, plain] += height * gains[column]
    for at in range(slopes.size):
        out[4, _bin(slopes[at])] += 1


def edge_histograms(
    surfaces: np.ndarray, corner: tuple[int, ...], counted: np.ndarray, slopes: np.ndarray
) -> np.ndarray:
    """Five rows, over the `counted` squares of 2×2 cells that begin at the cell `corner`.

    By each square's greatest strength: the count and the summed heights; the same without the
    gain; and the count of `slopes`.
    """
    out = np.zeros((5, _BINS))
    _tally(surfaces, corner, counted.copy(order="C"), slopes.ravel(), out)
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
