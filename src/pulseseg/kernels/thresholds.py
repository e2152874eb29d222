"""The cell-by-cell formulas of the foreground network.

They work on a stack of flat float32 surfaces, one a row, named below.
"""

import numpy as np

from pulseseg.kernels.jit import lean_kernel

PEAK, FOOT, FLOOR, LIGHTING, GAIN, STRENGTH, HEIGHT, SURFACES = range(8)

_ZERO, _ONE = np.float32(0), np.float32(1)
_MOST_GAIN = np.float32(1.5)


@lean_kernel
def rate_edges(surfaces: np.ndarray, slopes: np.ndarray, given: tuple) -> None:
    """Keep the lighting above the floor, and fill in each cell's gain, height and strength.

    The gain falls as the lighting nears the objects' own level, which leaves them less contrast.
    Nearer still, the cell is within a wide object, and the gain rises to quieten its texture.
    Strength is the step that the slope implies, plus part of the height of the peak nearby. That
    part may at most double it, so flat ground beside an object stays weak.
    """
    fading, rising, slope_weight, peak_weight = given
    peaks, feet = surfaces[PEAK], surfaces[FOOT]
    floor, lighting = surfaces[FLOOR], surfaces[LIGHTING]
    gains, strengths, heights = surfaces[GAIN], surfaces[STRENGTH], surfaces[HEIGHT]
    for at in range(slopes.size):
        lighting[at] = max(lighting[at], floor[at])
        faded = fading * lighting[at]
        gains[at] = min(max(_ONE - faded, rising * faded), _MOST_GAIN)
    for at in range(slopes.size):
        heights[at] = (peaks[at] - min(lighting[at], feet[at])) / gains[at]
    for at in range(slopes.size):
        step = slope_weight * slopes[at] / gains[at]
        strengths[at] = step + min(step, peak_weight * heights[at])


@lean_kernel
def find_cliffs(surfaces: np.ndarray, limits: tuple, grounds: np.ndarray) -> int:
    """Count the strong edges whose foot lies well below the floor, and note those feet."""
    least_strength, least_drop = limits
    feet, floor = surfaces[FOOT], surfaces[FLOOR]
    gains, strengths = surfaces[GAIN], surfaces[STRENGTH]
    count = 0
    for at in range(grounds.size):
        sunk = floor[at] - feet[at] > least_drop * gains[at]
        cliff = sunk & (strengths[at] > least_strength)
        grounds[at] = feet[at] if cliff else np.float32(np.inf)
        count += cliff
    return count


@lean_kernel
def cast_votes(
    surfaces: np.ndarray, levels: np.ndarray, given: tuple, weights: np.ndarray, votes: np.ndarray
) -> None:
    """Each edge votes for its own contrast as the threshold, with a weight for its strength."""
    weakest, per_strength, highest = given
    strengths, lighting, peaks = surfaces[STRENGTH], surfaces[LIGHTING], surfaces[PEAK]
    for at in range(weights.size):
        weight = min(max((strengths[at] - weakest) * per_strength, _ZERO), _ONE)
        weights[at] = weight * np.sqrt(weight)
    for at in range(votes.size):
        # An edge within an object lies above the object's outline, and must not cut it.
        contrast = min(levels[at] - lighting[at], highest * (peaks[at] - lighting[at]))
        votes[at] = weights[at] * contrast


@lean_kernel
def count_votes(
    surfaces: np.ndarray, weights: np.ndarray, votes: np.ndarray, given: tuple, out: np.ndarray
) -> None:
    """The threshold that the edges nearby voted for; far from any, a resting one."""
    share, rest_weight, rest, offset, least, footing = given
    lighting, gains, feet = surfaces[LIGHTING], surfaces[GAIN], surfaces[FOOT]
    for at in range(out.size):
        gain = gains[at]
        voted = (share * votes[at] + rest_weight * rest * gain) / (weights[at] + rest_weight)
        out[at] = lighting[at] + max(
            voted + offset * gain, least * gain + footing * (feet[at] - lighting[at])
        )
