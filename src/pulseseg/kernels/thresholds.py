"""The cell-by-cell formulas of the foreground network. Arrays are flat float32."""

import numpy as np

from pulseseg.kernels.jit import kernel

_ZERO, _ONE = np.float32(0), np.float32(1)
_LEAST_GAIN, _MOST_GAIN = np.float32(0.3), np.float32(1.5)


@kernel
def rate_edges(
    slopes: np.ndarray,
    peaks: np.ndarray,
    lighting: np.ndarray,
    constants: tuple,
    gains: np.ndarray,
    strengths: np.ndarray,
) -> None:
    """Each cell's gain, which falls as the lighting nears the objects' level, and edge strength.

    Strength is the height that the slope implies, plus part of the peak nearby. The peak may at
    most double it, so flat ground beside an object stays weak.
    """
    fading, slope_weight, peak_weight = constants
    for at in range(slopes.size):
        gain = min(max(_ONE - fading * lighting[at], _LEAST_GAIN), _MOST_GAIN)
        height = slope_weight * slopes[at]
        peak = peak_weight * max(peaks[at] - lighting[at], _ZERO)
        gains[at], strengths[at] = gain, (height + min(height, peak)) / gain


@kernel
def find_cliffs(
    strengths: np.ndarray,
    feet: np.ndarray,
    lighting: np.ndarray,
    gains: np.ndarray,
    constants: tuple,
) -> int:
    """Count the strong edges whose foot lies well below the lighting; other feet become infinite."""
    least_strength, least_drop = constants
    count = 0
    for at in range(feet.size):
        cliff = (strengths[at] > least_strength) & (
            lighting[at] - feet[at] > least_drop * gains[at]
        )
        feet[at] = feet[at] if cliff else np.float32(np.inf)
        count += cliff
    return count


@kernel
def cast_votes(
    strengths: np.ndarray,
    levels: np.ndarray,
    lighting: np.ndarray,
    constants: tuple,
    weights: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Each edge votes for its own contrast as the threshold, with a weight for its strength."""
    weakest, per_strength = constants
    for at in range(strengths.size):
        weight = min(max((strengths[at] - weakest) * per_strength, _ZERO), _ONE)
        weight *= np.sqrt(weight)
        weights[at], votes[at] = weight, weight * (levels[at] - lighting[at])


@kernel
def count_votes(
    weights: np.ndarray,
    votes: np.ndarray,
    lighting: np.ndarray,
    gains: np.ndarray,
    constants: tuple,
    thresholds: np.ndarray,
) -> None:
    """The threshold that the edges nearby voted for; far from any, a resting one."""
    share, rest_weight, rest, offset, least, most = constants
    for at in range(weights.size):
        gain = gains[at]
        voted = (share * votes[at] + rest_weight * rest * gain) / (weights[at] + rest_weight)
        thresholds[at] = lighting[at] + min(max(voted + offset * gain, least * gain), most * gain)
