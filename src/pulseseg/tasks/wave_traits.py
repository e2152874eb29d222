"""Fire the waves on a grid of cells, and measure what decides how they couple."""

from functools import partial

import numpy as np

from pulseseg.kernels.coherence import coherent_mean, median3, window_of
from pulseseg.kernels.graph import Borders
from pulseseg.kernels.locking import TEXTURE_STEPS, Waves
from pulseseg.kernels.spreading import (
    gradient,
    spread_waves,
    wave_borders,
    wave_histograms,
    wave_sums,
)
from pulseseg.kernels.threads import run_all

_NEIGHBOURS, _ROUNDS = 20, 2
_BLURS = 2
_HUE_WEIGHT, _HUE_DARK = 1.25, 0.1
_SIGNATURE_STEPS, _HUE_SPAN = 12, 0.6
_FAINT = 0.003
_LEAST_SLOPE, _LEAST_SALIENCE, _LEAST_CONTRAST, _LEAST_ROUGHNESS = 0.005, 0.1, 0.005, 0.05
_GRAIN_FLOOR = 1e-4
_TEXTURE_SPAN = 4.5
_AROUND = 2


def _gray_and_hues(shares: np.ndarray) -> list[np.ndarray]:
    """The channels' mean, then their Helmert contrasts, which are stronger in the shade."""
    if len(shares) == 1:
        return [shares[0]]
    gray = shares.mean(axis=0)
    weight = _HUE_WEIGHT / np.sqrt(np.maximum(gray, 0) + _HUE_DARK)
    return [gray] + [
        (shares[:n].mean(axis=0) - shares[n]) * (n / (n + 1)) ** 0.5 * weight
        for n in range(1, len(shares))
    ]


def _fed(epsilon: float, window: tuple, channel: np.ndarray) -> tuple[np.ndarray, ...]:
    """A channel's median, its coherent feeding, and the square of that feeding's slope."""
    feeding = median = median3(channel)
    for _ in range(_ROUNDS):
        feeding, _ = coherent_mean(feeding, epsilon, window)
    return median, feeding, np.square(gradient(feeding)).sum(axis=0)


def _at_both_ends(borders: Borders, count: int, *values: np.ndarray) -> np.ndarray:
    """For each wave, the sum along its borders of the values given for the two ends."""
    ends, lengths = borders.ends.T, borders.sums[:, 0]
    return sum(np.bincount(ends[side], lengths * values[side], count) for side in range(2))


def fire_waves(
    shares: np.ndarray, epsilon: float, spacing: tuple[float, ...], field: float
) -> tuple[np.ndarray, Waves]:
    """Each cell's wave, and the waves' traits, for (channel, plane, row, column) near 0 to 1."""
    shape = shares.shape[1:]
    channels = _gray_and_hues(shares)
    feed = partial(_fed, epsilon, window_of(shape, spacing, _NEIGHBOURS))
    medians, feeding, squares = zip(*run_all(feed, channels), strict=True)
    unrest = slope = np.sqrt(sum(squares) + 0 * channels[0])
    for _ in range(_BLURS):
        unrest, _ = coherent_mean(unrest, np.inf, window_of(shape, spacing, 8))
    labels, count = spread_waves(list(feeding), unrest)

    axes = max(2, sum(length > 1 for length in shape))
    sides = np.array(spacing) / np.prod(spacing[-axes:]) ** (1 / axes)
    borders, rims = wave_borders(labels, count, slope, 1 / sides)
    sizes = wave_sums(labels, count, np.ones(shape, np.float32))
    ones, others = borders.ends.T
    lengths, slopes = borders.sums.T
    outline = _at_both_ends(borders, count, 1, 1)

    def mean(block: np.ndarray) -> np.ndarray:
        return wave_sums(labels, count, block) / sizes

    def widened(values: np.ndarray) -> np.ndarray:
        around = _at_both_ends(borders, count, values[others], values[ones])
        return (values + _AROUND * around / np.maximum(outline, 1e-9)) / (1 + _AROUND)

    def across(*traits: np.ndarray) -> np.ndarray:
        return np.sqrt(sum((trait[ones] - trait[others]) ** 2 for trait in traits))

    levels = [mean(channel) for channel in channels]
    texture = np.log(1 + abs(channels[0] - medians[0]) / _FAINT)
    surround = widened(mean(slope))
    steps = across(*levels)
    along = [
        np.ones(lengths.size),
        steps,
        slopes / lengths / ((surround[ones] + surround[others]) / 2 + _LEAST_SLOPE)
        + _LEAST_SALIENCE,
        across(*map(widened, levels)) + _LEAST_CONTRAST,
        across(widened(mean(texture))) + _LEAST_ROUGHNESS,
    ]
    down, right = gradient(medians[0])[-2:]
    vertical, horizontal = mean(right * right), mean(down * down)
    energy = vertical + horizontal + _GRAIN_FLOOR
    histogram = partial(wave_histograms, labels, count)
    sums = [
        sizes,
        rims,
        outline,
        _at_both_ends(borders, count, steps, steps),
        sizes * (vertical - horizontal) / energy,
        sizes * 2 * mean(down * right) / energy,
        histogram(texture / _TEXTURE_SPAN, TEXTURE_STEPS),
        histogram(channels[0], _SIGNATURE_STEPS),
        *(histogram(0.5 + hue / _HUE_SPAN, _SIGNATURE_STEPS) for hue in channels[1:]),
    ]
    borders = Borders(borders.ends, np.column_stack(along) * lengths[:, None])
    return labels, Waves(np.column_stack(sums).astype(np.float32), borders, axes, field)
