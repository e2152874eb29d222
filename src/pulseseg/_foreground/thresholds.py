"""The cell-by-cell formulas of the foreground network, on a stack of float32 surfaces.

Each public kernel runs a whole stage, as threads that return to Python often wait on each other.
"""

import numpy as np

from pulseseg._core.jit import kernel, lean_kernel
from pulseseg._ops.filters import MAX, MIN, SUM, filtered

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
def _find_cliffs(surfaces: np.ndarray, limits: tuple, grounds: np.ndarray) -> int:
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
def _cast_votes(
    surfaces: np.ndarray,
    lighting: np.ndarray,
    levels: np.ndarray,
    given: tuple,
    weights: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Each edge votes for its own contrast as the threshold, with a weight for its strength."""
    weakest, per_strength, highest = given
    strengths, peaks = surfaces[STRENGTH], surfaces[PEAK]
    for at in range(weights.size):
        weight = min(max((strengths[at] - weakest) * per_strength, _ZERO), _ONE)
        weights[at] = weight * np.sqrt(weight)
    for at in range(votes.size):
        # An edge within an object lies above the object's outline, and must not cut it.
        contrast = min(levels[at] - lighting[at], highest * (peaks[at] - lighting[at]))
        votes[at] = weights[at] * contrast


@lean_kernel
def _count_votes(
    surfaces: np.ndarray,
    lighting: np.ndarray,
    weights: np.ndarray,
    votes: np.ndarray,
    given: tuple,
    out: np.ndarray,
) -> None:
    """The threshold that the edges nearby voted for; far from any, a resting one."""
    share, rest_weight, rest, offset, least, footing = given
    gains, feet = surfaces[GAIN], surfaces[FOOT]
    for at in range(out.size):
        gain = gains[at]
        voted = (share * votes[at] + rest_weight * rest * gain) / (weights[at] + rest_weight)
        out[at] = lighting[at] + max(
            voted + offset * gain, least * gain + footing * (feet[at] - lighting[at])
        )


@lean_kernel
def _mark_rims(
    surfaces: np.ndarray, grounds: np.ndarray, feet: np.ndarray, drop: float, out: np.ndarray
) -> None:
    """Mark the cells above a cliff's foot, and lower `grounds` to the lighting."""
    lighting, own_feet, gains = surfaces[LIGHTING], surfaces[FOOT], surfaces[GAIN]
    for at in range(out.size):
        grounds[at] = min(lighting[at], grounds[at])
        out[at] = own_feet[at] - feet[at] > drop * gains[at]


@lean_kernel
def _tilt(cells: np.ndarray, down: float, across: float) -> None:
    if down == 0 and across == 0:
        return
    for z in range(len(cells)):
        for y in range(cells.shape[1]):
            row, start = cells[z, y], np.float32(y) * down
            for x in range(row.size):
                row[x] += start + np.float32(x) * across


@kernel
def surfaces_of(
    means: np.ndarray, slopes: np.ndarray, tilt: tuple, windows: tuple, given: tuple
) -> np.ndarray:
    """The stack of surfaces, from each cell's mean and steepest slope. `means` is used up."""
    (down, across), (wide, evening, near) = tilt, windows
    surfaces = np.empty((SURFACES, *means.shape), np.float32)
    filtered(means, near, MAX, surfaces[PEAK])
    filtered(means, near, MIN, surfaces[FOOT])
    # The floor is the image less everything narrower than the wide window. A level window would
    # not follow a ramp up to the frame, so the ramp is set aside meanwhile.
    _tilt(means, -down, -across)
    filtered(filtered(means, wide, MIN, surfaces[GAIN]), wide, MAX, surfaces[FLOOR])
    filtered(surfaces[FLOOR], evening, SUM, surfaces[LIGHTING])
    _tilt(surfaces[FLOOR], down, across)
    _tilt(surfaces[LIGHTING], down, across)
    rate_edges(surfaces.reshape(SURFACES, means.size), slopes.ravel(), given)
    return surfaces


@kernel
def thresholds_of(surfaces: np.ndarray, levels: np.ndarray, windows: tuple, given: tuple) -> tuple:
    """Each cell's threshold, and which cells lie just inside the rim of a wide object.

    Such a rim is first lit like the ground at its foot. With no rims, the second array is empty.
    """
    (rim, beyond_rim, voting), (limits, casting, counting) = windows, given
    rows, work = surfaces.reshape(SURFACES, levels.size), np.empty((3, *levels.shape), np.float32)
    one, two, three = work[0], work[1], work[2]
    cliffs = _find_cliffs(rows, limits, one.ravel())
    inside_rims = np.empty((len(levels) if cliffs else 0, *levels.shape[1:]), np.bool_)
    lighting = rows[LIGHTING]
    if cliffs:
        grounds = filtered(one, rim, MIN, np.empty_like(one))
        lighting, feet = grounds.ravel(), filtered(grounds, beyond_rim, MIN, three).ravel()
        _mark_rims(rows, lighting, feet, limits[1], inside_rims.ravel())
    _cast_votes(rows, lighting, levels.ravel(), casting, one.ravel(), two.ravel())
    weights, votes = filtered(one, voting, SUM, three), filtered(two, voting, SUM, one)
    _count_votes(rows, lighting, weights.ravel(), votes.ravel(), counting, two.ravel())
    return two, inside_rims
