"""Whether a sample shows strokes, and if so their polarity, width and contrast.

The Laplacian of thin dark things is skewed one way, and that of thin bright things the other.
Noise, ramps and steps are symmetric.
"""

import math
from dataclasses import dataclass

import numpy as np

from pulseseg._core.jit import lean_kernel
from pulseseg._foreground.sample import SIDE, Sample
from pulseseg._foreground.stimulus import slopes_of
from pulseseg._ops.filters import blur, dilate, erode
from pulseseg._ops.rle import runs_of

_LEVELS = 5
_SIGMA, _REACH = 0.7, 7  # of the smoothing and the top-hat, in a window's pixels
_THINNEST, _WIDTH_GAIN = 1.3, 1.8  # a hairline measures so wide, and a bar's width over its measure
_COMPACT = 28  # squared outline over area: 20 for a disc, and 40 to 200 for letters
_CLEAR = 25  # contrast over the usual slope: ink has more, and gravel or tissue less
_FAINTEST = 17  # and what has less than this is the paper's grain
_PICTURE = 0.05  # the evidence that a picture on a page gives
_WHOLE = 0.6  # of the best level's contrast: a top-hat that reaches this spans the strokes


@lean_kernel
def _skew(windows: np.ndarray, inside: np.ndarray, line: np.ndarray, out: np.ndarray) -> None:
    """For each window, from −1 to 1: Σd·|d| / Σd², where d is the Laplacian less its mean."""
    side = windows.shape[1]
    for index in range(len(windows)):
        pixels, counted, signed, squares = (
            windows[index].reshape(-1),
            inside[index].reshape(-1),
            0.0,
            0.0,
        )
        total = count = 0.0
        for at in range(side, pixels.size - side):
            around = pixels[at - 1] + pixels[at + 1] + pixels[at - side] + pixels[at + side]
            line[at] = (np.float32(4) * pixels[at] - around) * np.float32(counted[at])
        for at in range(side, pixels.size - side, 3):
            total, count = total + line[at], count + counted[at]
        mean = total / max(count, 1)
        for at in range(side, pixels.size - side, 3):
            detail = line[at] - mean * counted[at]
            signed, squares = signed + detail * abs(detail), squares + detail * detail
        out[index] = signed / (squares + 1e-12)


@dataclass(frozen=True)
class StrokeSurvey:
    is_bright: bool
    evidence: float  # from the skew, and how far the parts are from compact; about 0.3 for text
    width: float  # in the image's pixels
    contrast: float


def _winding(marked: np.ndarray, is_bright: bool) -> float:
    """The squared outline over area of the parts in most windows. Outlines are counted by runs."""
    runs = runs_of(marked.view(np.uint8).reshape(1, -1, SIDE))
    parts, count = runs.connected()
    outlines = 4 * np.bincount(parts.values, runs.values, count)
    windows = np.empty(count, int)
    windows[parts.values] = runs.starts[:-1] // SIDE**2
    # The geometric mean by window, over the outlines.
    logs = np.log(np.maximum(outlines, 1) ** 2 / parts.areas(count))
    totals = np.bincount(windows, outlines, len(marked))
    means = np.bincount(windows, outlines * logs, len(marked))[totals > 0] / totals[totals > 0]
    # A speck must not unmake a page, nor one bright hair make a page of cells.
    rank = (means.size - 1) // 2 if is_bright else -min(means.size, 2 - (means.size < 4))
    return math.exp(np.sort(means)[rank]) if means.size else 0.0


def survey_strokes(sample: Sample, axis: np.ndarray, is_bright: bool | None) -> StrokeSurvey:
    """`is_bright` is along the axis, or None to find out."""
    own = slice(sample.levels.searchsorted(_LEVELS))
    inside, levels = sample.inside[own], sample.levels[own]
    windows, skews = blur(sample.along(axis)[own], (0, _SIGMA, _SIGMA)), np.empty(levels.size)
    _skew(windows, inside.view(np.uint8), np.empty(SIDE**2, np.float32), skews)
    skew = float(np.average(skews, weights=inside.sum(axis=(1, 2)) + 1e-9))
    is_bright = skew > 0 if is_bright is None else is_bright
    if not is_bright:
        windows, skew = np.negative(windows, out=windows), -skew
    # A level of one or two windows is at the mercy of a single speck.
    last = max(np.flatnonzero(np.bincount(levels)[: _LEVELS - 1] > 2), default=0)
    own = slice(levels.searchsorted(last + 1))
    windows, inside, levels = windows[own], inside[own], levels[own]
    paper = dilate(erode(windows, (0, _REACH, _REACH)), (0, _REACH, _REACH))
    hats = (windows - paper) * inside
    # High powers leave out the noise. For a bar, Σc⁴ is c⁴ times its width and Σc³·slope is c⁴/2.
    cubes = hats * hats * hats
    fourths = np.einsum("wyx,wyx->w", cubes, hats)
    heights = fourths / (cubes.sum(axis=(1, 2)) + 1e-30)
    typical = [np.sort(heights[levels == level])[:2][-1] for level in range(last + 1)]
    level = next(level for level, each in enumerate(typical) if each >= _WHOLE * max(typical))
    own = slice(*levels.searchsorted([level, level + 1]))
    slopes = slopes_of(windows[own], (0, 1, 1))
    flanks = np.einsum("wyx,wyx->w", cubes[own], slopes)
    measure = _middle(fourths[own] / (2 * flanks + 1e-30))
    width = _WIDTH_GAIN * math.sqrt(max(measure**2 - _THINNEST**2, 0.3)) * 2**level
    winding = _winding(hats[own] > heights[own, None, None] / 2, is_bright)
    contrast = float(np.sort(heights[own])[-2:][0])  # bold ink, but not the one boldest thing
    ground = _middle(paper[own, ::4, ::4][inside[own, ::4, ::4]])
    grain = _middle(slopes[:, ::4, ::4][inside[own, ::4, ::4]])
    clarity = contrast / (grain + 1e-30)
    evidence = (
        4 * max(skew, 0) ** 2 * min(max(winding / _COMPACT - 1, 0), 2) * min(clarity / _CLEAR, 1)
    )
    # The detail lies in a wide solid, as a picture's does on a page.
    if ground > contrast and clarity > _CLEAR / 3:
        evidence = max(evidence, _PICTURE)
    # Compression smooths grain away, so it is taken to be at least three gray levels.
    return StrokeSurvey(
        is_bright, evidence, width, max(contrast, _FAINTEST * max(grain, 10 * sample.rounding))
    )


def _middle(values: np.ndarray) -> float:
    ranked = np.sort(values)
    return float(ranked[ranked.size // 2] + ranked[~(ranked.size // 2)]) / 2 if ranked.size else 0.0
