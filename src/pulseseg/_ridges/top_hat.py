"""How far each pixel stands above the ground on both sides of it, in its best direction.

For each direction the image is averaged along it and opened across it. What an opening removes,
the top-hat, is a ridge narrower than its segment; a step or a ramp leaves nothing. The top-hats of
three segments are averaged, so that a thin ridge shows on the shoulder of a wide one.
"""

from functools import lru_cache
from itertools import product

import numpy as np

from pulseseg._core.jit import inline, lean_kernel
from pulseseg._ridges.params import Params

# An erosion by a segment is one by three points for each step. These give radii 1, 3 and 7.
_STEPS = (1, 2, 4)
_DIRECTIONS_IN_A_PLANE = 8
_LEAST_TAP = 0.12
_SLOPE_SPAN = 2


@inline
def _erode(line: np.ndarray, step: int, out: np.ndarray) -> None:
    middle, after, out = line[step:], line[2 * step :], out[step:]
    for at in range(after.size):
        out[at] = min(line[at], min(middle[at], after[at]))


@inline
def _dilate(line: np.ndarray, step: int, out: np.ndarray) -> None:
    middle, after, out = line[step:], line[2 * step :], out[step:]
    for at in range(after.size):
        out[at] = max(line[at], max(middle[at], after[at]))


@lean_kernel
def _mean_along(
    image: np.ndarray, offsets: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """The taps come in pairs, at plus and minus each offset. The offsets rise."""
    reach = offsets[-1]
    for start in range(reach, image.size - reach, 1024):
        line = out[start : min(start + 1024, image.size - reach)]
        line[:] = 0
        for tap in range(offsets.size):
            before, after = image[start - offsets[tap] :], image[start + offsets[tap] :]
            weight = weights[tap]
            for at in range(line.size):
                line[at] += weight * (before[at] + after[at])


@lean_kernel
def _add_top_hats(
    mean: np.ndarray, steps: np.ndarray, weights: np.ndarray, work: np.ndarray
) -> None:
    """Add to `work[4]` the weighted top-hats by the segments that the first 1, 2... steps make."""
    eroded = mean
    for k in range(steps.size):
        _erode(eroded, steps[k], work[k & 1])
        opened = eroded = work[k & 1]
        for j in range(k):
            _dilate(opened, steps[j], work[2 + (j & 1)])
            opened = work[2 + (j & 1)]
        # The last dilation goes straight into the sum.
        step, weight = steps[k], weights[k]
        middle, after, tops, heights = (
            opened[step:],
            opened[2 * step :],
            mean[step:],
            work[4, step:],
        )
        for at in range(after.size):
            heights[at] += weight * (tops[at] - max(opened[at], max(middle[at], after[at])))


@lean_kernel
def _add_direction(
    mean: np.ndarray, heights: np.ndarray, ahead: int, slope: float, results: np.ndarray
) -> None:
    """Take one direction's heights into the results, and clear them for the next."""
    after, heights = mean[2 * ahead :], heights[ahead:]
    best, total, flatness = results[0, ahead:], results[1, ahead:], results[2, ahead:]
    for at in range(after.size):
        best[at] = max(best[at], heights[at])
        total[at] += heights[at]
    for at in range(after.size):
        flatness[at] = max(flatness[at], heights[at] - slope * abs(after[at] - mean[at]))
        heights[at] = 0


def _frames(is_volume: bool) -> list[tuple[np.ndarray, list[np.ndarray]]]:
    """Unit vectors: each direction, and those at right angles to it."""
    if not is_volume:
        angles = np.arange(_DIRECTIONS_IN_A_PLANE) * np.pi / _DIRECTIONS_IN_A_PLANE
        return [
            (np.array([0, sine, cosine]), [np.array([0, cosine, -sine])])
            for sine, cosine in zip(np.sin(angles), np.cos(angles), strict=True)
        ]
    frames = []
    for neighbour in product((-1, 0, 1), repeat=3):
        if neighbour > (0, 0, 0):
            along = np.array(neighbour) / np.linalg.norm(neighbour)
            one = np.cross(along, np.eye(3)[np.abs(along).argmin()])
            one /= np.linalg.norm(one)
            frames.append((along, [one, np.cross(along, one)]))
    return frames


@lru_cache(16)
def _directions(spacing: tuple[float, ...], is_volume: bool, deviation: float) -> list[tuple]:
    """For each direction, in whole pixels: its taps, their weights, its steps across and ahead."""
    sides = np.array(spacing)
    span = int(2 * deviation) + 1
    taps = np.array([tap for tap in product(range(-span, span + 1), repeat=3) if tap >= (0, 0, 0)])
    taps = taps[(taps[:, 0] == 0) | is_volume]
    directions = []
    for along, normals in _frames(is_volume):
        distance = taps * sides @ along
        aside = np.linalg.norm(taps - np.outer(distance, along / sides), axis=1)
        weights = np.exp(-0.5 * (distance / deviation) ** 2) * (1 - aside)
        kept = weights >= _LEAST_TAP
        weights[0] /= 2  # the centre is its own pair
        across = np.rint([np.outer(_STEPS, normal / sides) for normal in normals]).astype(int)
        ahead = np.rint(_SLOPE_SPAN * along / sides).astype(int)
        weights = (weights[kept] / (2 * weights[kept].sum())).astype(np.float32)
        directions.append((taps[kept], weights, across, ahead))
    return directions


def reaches(spacing: tuple[float, ...], is_volume: bool, params: Params) -> np.ndarray:
    """The pixels along each axis that the mean along a direction draws on, and then the rest."""
    each = [
        (np.abs(taps).max(axis=0), np.abs([*2 * across.sum(axis=1), ahead]).max(axis=0))
        for taps, _, across, ahead in _directions(spacing, is_volume, params.along)
    ]
    return np.max(each, axis=0)


def top_hat(
    block: np.ndarray, spacing: tuple[float, ...], params: Params
) -> tuple[np.ndarray, np.ndarray]:
    """The height of bright ridges in a float32 block, and what is left of it for their slope.

    Within `reaches` of the block's sides both are wrong.
    """
    flat, strides = block.ravel(), np.array([block[0].size, block.shape[2], 1])
    directions = _directions(spacing, block.shape[0] > 1, params.along)
    space = np.zeros((9, flat.size), np.float32)
    mean, work, results = space[0], space[1:6], space[6:]
    results[2] = -np.inf
    segments = np.array([1, 1, params.widest], np.float32)
    segments /= segments.sum()
    for taps, weights, across, ahead in directions:
        _mean_along(flat, taps @ strides, weights, mean)
        for steps in np.abs(across @ strides):
            _add_top_hats(mean, steps, segments / len(across), work)
        _add_direction(mean, work[4], abs(ahead @ strides), np.float32(params.slope), results)
    best, total, flatness = results.reshape(3, *block.shape)
    best -= np.multiply(total, params.roundness / len(directions), out=total)
    return best, flatness
