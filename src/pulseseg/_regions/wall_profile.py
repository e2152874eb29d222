"""What an image's walls are like: in which channel, dark or bright, how wide and how high."""

import math
from dataclasses import dataclass

import numpy as np

from pulseseg._ops.filters import masked_blur

_FINEST_SIGMA, _SCALES_AN_OCTAVE, _BAND = 0.7, 2, 1.6
_LEAST_SIGMAS_A_SIDE = 24
_CHANCE = 3  # standard errors of skewness
# The walls' peak is the first with this part of the highest in so many bands. Whole cells, or a
# frame, make higher ones later.
_FIRST_PEAK, _AHEAD = 0.4, 5
_SMOOTHING = 1.2  # sigmas of the band in which walls stand out most
_FLANK, _BACKGROUND = 2.0, 8.0  # smoothings
_FLANK_WEIGHT = 2.0
_WALL_QUANTILE = 0.97
_LEAST_HEIGHT = 14  # deviations of the noise that the smoothing leaves


@dataclass(frozen=True)
class WallProfile:
    weights: np.ndarray  # of the channels; their sum is bright on the walls
    sigma: float  # in shortest pixel sides
    height: float = 1.0  # of a clear wall in the wall map
    is_clear: bool = True

    @property
    def reach(self) -> float:
        return 2.5 * _BACKGROUND * self.sigma

    def wall_map(self, values: np.ndarray, spacing: tuple[float, ...]) -> np.ndarray:
        """How far each pixel stands above its flanks and its background, in a wall's heights."""
        weights = (self.weights / self.height).astype(np.float32)
        gray = np.einsum("c,c...->...", weights, values)
        smooth, flanks, background = (
            masked_blur(gray, [width * self.sigma / side for side in spacing])
            for width in (1, _FLANK, _BACKGROUND)
        )
        return smooth - background + np.float32(_FLANK_WEIGHT) * (smooth - flanks)


def _sample(block: np.ndarray) -> np.ndarray:
    values = block.ravel()[:: block.size // 60_000 | 1]
    return values[values == values]


def _asymmetries(gray: np.ndarray, spacing: tuple[float, ...]) -> np.ndarray:
    """For each band from fine to coarse, its skewness times its deviation, less what is chance.

    Thin walls make a band's values skewed toward their own side. Noise and shading do not.
    """
    sides = np.array(spacing)
    found: list[float] = []
    long = np.array(gray.shape) > 1
    extent = np.sort(np.multiply(gray.shape, sides))[1]
    while True:
        sigma = _FINEST_SIGMA * 2 ** (len(found) / _SCALES_AN_OCTAVE)
        if found and sigma * _LEAST_SIGMAS_A_SIDE > extent:
            return np.array(found)
        smooth = masked_blur(gray, (sigma / sides).tolist())
        band = smooth - masked_blur(gray, (_BAND * sigma / sides).tolist())
        nearby, band = (
            _sample(masked_blur(band * band, (3 * sigma / sides).tolist())),
            _sample(band),
        )
        if band.size < 2:
            return np.array(found or [0.0])
        # A speck or a frame counts for no more than the usual contrast.
        usual = max(np.quantile(nearby, 0.7), nearby.mean() / 10, 1e-12)
        band = band * np.sqrt(usual / np.maximum(nearby, usual), dtype=np.float64)
        band -= band.mean()
        deviation = math.sqrt(np.mean(band * band)) + 1e-9
        skewness = np.mean(band * band * band) / deviation**3
        independent = min(band.size, gray.size / np.maximum(2 * sigma / sides, 1)[long].prod())
        excess = max(abs(skewness) - _CHANCE * math.sqrt(6 / independent), 0)
        found.append(math.copysign(excess * deviation, skewness))
        halved = long & (sigma / sides > 1.9)
        if halved.any():
            gray = masked_blur(gray, (0.8 * halved).tolist())
            gray = np.ascontiguousarray(gray[tuple(slice(None, None, 1 + each) for each in halved)])
            sides = sides * (1 + halved)


def _first_peak(asymmetries: np.ndarray, polarity: str) -> tuple[float, float]:
    """The band's sigma, and the signed asymmetry there."""
    heights = {"auto": abs(asymmetries), "bright": asymmetries, "dark": -asymmetries}[polarity]
    if heights.max() <= 0:
        return 2 * _FINEST_SIGMA, 0.0
    ahead = [heights[at : at + _AHEAD].max() for at in range(heights.size)]
    at = int(np.argmax((heights > 0) & (heights >= _FIRST_PEAK * np.array(ahead))))
    heights = np.append(asymmetries * np.sign(asymmetries[at]), -np.inf)
    while heights[at + 1] > heights[at]:
        at += 1
    place = float(at)
    if 0 < at < asymmetries.size - 1:  # the top of the parabola through three
        before, peak, after = heights[at - 1 : at + 2]
        place += (after - before) / (2 * (2 * peak - before - after))
    return _FINEST_SIGMA * 2 ** (place / _SCALES_AN_OCTAVE), float(asymmetries[at])


def wall_profile(
    values: np.ndarray, spacing: tuple[float, ...], polarity: str, noise: float
) -> WallProfile:
    """Of a normalised (channel, plane, row, column) block. `noise` is in its units."""
    count = len(values)
    mixes = [np.full(count, 1 / count), *(np.eye(count) if count > 1 else [])]
    grays = [values.mean(axis=0), *(values if count > 1 else [])]
    peaks = [_first_peak(_asymmetries(gray, spacing), polarity) for gray in grays]
    # Of a wall stain and a stain of nuclei, the walls are the finer.
    best = int(np.argmax([abs(height) / sigma**3 for sigma, height in peaks]))
    sigma, asymmetry = peaks[best]
    sign = 1 if asymmetry > 0 or polarity == "bright" else -1
    unscaled = WallProfile(sign * mixes[best], _SMOOTHING * sigma)

    heights = _sample(unscaled.wall_map(values, spacing))
    widths = [
        unscaled.sigma / side for side, n in zip(spacing, values.shape[1:], strict=True) if n > 1
    ]
    averaged = math.prod(max(2 * math.sqrt(math.pi) * width, 1) for width in widths)
    least = max(_LEAST_HEIGHT * noise / math.sqrt(averaged), 1e-3)
    height = max(float(np.quantile(heights, _WALL_QUANTILE)), least) if heights.size else 1.0
    return WallProfile(unscaled.weights, unscaled.sigma, height, asymmetry != 0)
