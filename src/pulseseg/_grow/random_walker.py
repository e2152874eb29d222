"""Grady's random walker with a colour prior: which of a few labels each pixel most belongs to."""

import math

import numpy as np

from pulseseg._core.jit import inline, lean_kernel
from pulseseg._grow.marching import Starts
from pulseseg._grow.pyramid import COLOUR, Level
from pulseseg._ops.filters import blur, masked_blur

_HUE_WEIGHT = 2.5  # in a step between neighbours, over that of the pyramid
# A link's weight halves at about this part of the typical squared step, and then falls as a power.
_SOFT_STEP, _FALL = 0.3, 1.5
_LOCAL, _LOCAL_SIGMA = 0.3, 2.5  # how far the typical step is that nearby, where texture raises it
_SEED_WEIGHT = 10
_COLOUR_WEIGHT = 12  # over the number of pixels in a slice: a walk covers a like part of any image
_BINS, _BINS_A_DEVIATION, _BIN_SIGMA = 20, 4, 0.8  # of a colour histogram's axis
_RARE = 2e-4  # of a label's pixels; a colour rarer than this says little
_LEARNING = 0.02  # what a pixel won in the first round counts in the second, beside a seed
_BALANCE = 0.2  # the power of a label's mean that divides it, as a large label crowds a small one


@inline
def _dot(one: np.ndarray, other: np.ndarray) -> float:
    """In a fixed order, unlike BLAS; in four sums, so that additions need not wait."""
    a = b = c = d = np.float32(0)
    for at in range(0, one.size - 3, 4):  # what is left over lies in the frame
        a, b = a + one[at] * other[at], b + one[at + 1] * other[at + 1]
        c, d = c + one[at + 2] * other[at + 2], d + one[at + 3] * other[at + 3]
    return float(a + b + c + d)


@lean_kernel
def _solve(links: np.ndarray, strides: np.ndarray, work: np.ndarray, steps: int) -> None:
    """Conjugate gradients, for a unit diagonal. `work` holds the right side, then the result."""
    residual, solution, direction, product = work[0], work[1], work[2], work[3]
    size, norm = residual.size, _dot(residual, residual)
    for at in range(size):
        solution[at], direction[at] = 0, residual[at]
    for _ in range(steps):
        if norm < 1e-12:
            break
        for at in range(size):
            product[at] = direction[at]
        for axis in range(strides.size):
            weights, ahead, beyond = (
                links[axis],
                direction[strides[axis] :],
                product[strides[axis] :],
            )
            for at in range(ahead.size):
                product[at] -= weights[at] * ahead[at]
            for at in range(ahead.size):
                beyond[at] -= weights[at] * direction[at]
        length = np.float32(norm / _dot(direction, product))
        for at in range(size):
            solution[at] += length * direction[at]
            residual[at] -= length * product[at]
        before, norm = norm, _dot(residual, residual)
        kept = np.float32(norm / before)
        for at in range(size):
            direction[at] = residual[at] + kept * direction[at]


def _links(level: Level) -> np.ndarray:
    """For each axis, the flat weights from each pixel to the next; 0 to or from outside."""
    colours = np.moveaxis(level.features[..., COLOUR:], 3, 0).copy()
    colours[1:] *= _HUE_WEIGHT
    axes = range(3 - level.ndim, 3)
    squares = [((np.roll(colours, -1, axis + 1) - colours) ** 2).sum(axis=0) for axis in axes]
    known = np.array(squares)[~np.isnan(squares)]
    typical = float(np.median(known)) + 1e-5 if known.size else 1.0
    links = []
    for axis, each in zip(axes, squares, strict=True):
        nearby = masked_blur(each, tuple(_LOCAL_SIGMA / level.spacing)) + 1e-5
        weights = (1 + each / (_SOFT_STEP * typical ** (1 - _LOCAL) * nearby**_LOCAL)) ** -_FALL
        links.append(np.nan_to_num(weights).ravel() / level.spacing[axis] ** 2)
    return np.array(links, np.float32)


def _colour_bins(colours: np.ndarray) -> np.ndarray:
    """For (pixel, channel) colours."""
    scores = (colours - colours.mean(axis=0)) / colours.std(axis=0).clip(0.02)
    bins = (scores * _BINS_A_DEVIATION + _BINS / 2).clip(0, _BINS - 1).astype(np.intp)
    return np.ravel_multi_index(tuple(bins.T), (_BINS,) * colours.shape[1])


def _histogram(bins: np.ndarray, weights: np.ndarray, channels: int) -> np.ndarray:
    counts = np.bincount(bins, weights, _BINS**channels) / max(weights.sum(), 1e-9)
    shape = (1,) * (3 - channels) + (_BINS,) * channels
    return blur(counts.astype(np.float32).reshape(shape), (_BIN_SIGMA,) * 3).ravel()


def random_walker(level: Level, starts: Starts) -> np.ndarray:
    """The labels in the level's frame, from 1."""
    framed, count = level.features.shape[:3], len(starts.states) - 1
    colours = level.features.reshape(math.prod(framed), -1)[:, COLOUR:]
    inside = np.flatnonzero(~np.isnan(colours[:, 0]))
    links, bins = _links(level), _colour_bins(colours[inside])
    backward = [np.roll(each, stride) for each, stride in zip(links, level.strides, strict=True)]
    degrees = (links + backward).sum(axis=0)[inside]
    seeds = np.zeros((count, len(colours)), np.float32)
    seeds[starts.waves - 1, starts.pixels] = 1
    examples = seeds = seeds[:, inside]
    side = inside.size ** (1 / max(1, sum(length > 1 for length in level.shape)))
    pull = _COLOUR_WEIGHT / side**2 * degrees

    for _ in range(2):
        likely = np.array([_histogram(bins, each, colours.shape[1]) for each in examples])
        priors = _SEED_WEIGHT * seeds + pull * (likely / (likely.sum(axis=0) + _RARE))[:, bins]
        scales = np.zeros(len(colours), np.float32)
        scales[inside] = (degrees + priors.sum(axis=0) + 1e-7) ** -0.5
        scaled = links * scales * [np.roll(scales, -stride) for stride in level.strides]
        # Solve for each chance less an even share. These add up to 0, which gives the last.
        chances, work = np.zeros_like(seeds), np.zeros((4, len(colours)), np.float32)
        for chance, prior in zip(chances[:-1], priors - priors.mean(axis=0), strict=False):
            work[0] = 0
            work[0, inside] = prior * scales[inside]
            _solve(scaled, level.strides, work, math.ceil(0.7 * max(side, 60)))
            chance[:] = (work[1] * scales)[inside]
        chances[-1] = -chances.sum(axis=0)
        chances = (chances + 1 / count).clip(1e-6)
        chances /= chances.mean(axis=1, keepdims=True) ** _BALANCE
        chances /= chances.sum(axis=0)
        examples = seeds + _LEARNING * (2 * chances - 1).clip(0) ** 2
    labels = np.zeros(len(colours), np.int32)
    labels[inside] = chances.argmax(axis=0) + 1
    return labels.reshape(framed)
