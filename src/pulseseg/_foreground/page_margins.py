"""Find the page between a scanner's margins, which would otherwise bend every estimate."""

import numpy as np

from pulseseg._core.tiling import Box
from pulseseg._foreground.pyramid import THUMBNAIL_CELL, Pyramid

_DEEPEST = 0.4  # of the image
_SKEW = 0.02  # how far a margin's edge may slant, over its length
_LEAST_CELLS = 14  # across fewer, a lighting ramp is as steep as a margin's edge


def _share_of_lines(lines: np.ndarray, share: float) -> np.ndarray:
    return np.sort(lines)[..., int(share * (lines.shape[-1] - 1))]


def _depth(means: np.ndarray, extremes: np.ndarray, ink: float) -> int:
    """The leading rows that a margin reaches. Values count from the paper towards the margin."""
    outermost = _share_of_lines(extremes[0], 0.3)
    if outermost <= 0.8 * ink:
        return 0
    deepest = int(_DEEPEST * len(means))
    covered = _share_of_lines(means[: deepest + 1], 0.5)
    edge = int(np.argmax(covered < outermost / 2))
    slant = round(_SKEW * means.shape[1])
    within, beyond = edge - 2 - slant, edge + 1 + slant
    if covered[edge] >= outermost / 2 or beyond > deepest:
        return 0
    # Lighting fades gradually, and the surround of a round object does not end along a line.
    drops = (means[within] if within >= 0 else extremes[0]) - means[beyond]
    corner = means.shape[1] // 8
    sharp = _share_of_lines(drops, 0.3) > 0.7 * outermost
    straight = _share_of_lines(means[beyond, corner:-corner], 0.97) < 0.6 * outermost
    return beyond if sharp and straight else 0


def page_within(pyramid: Pyramid) -> Box | None:
    """The part of a one-plane image that is clear of margins, or None if it has none."""
    means, highs, lows = pyramid.thumbnails[:3, 0]
    if min(means.shape) < _LEAST_CELLS:
        return None
    paper = _share_of_lines(means.ravel(), 0.5)
    centre = tuple(slice(length // 3, length - length // 3) for length in means.shape)
    depths = np.zeros(4, int)
    for levels, extremes in ((means - paper, highs - paper), (paper - means, lows + paper)):
        ink = max(float(_share_of_lines(extremes[centre].ravel(), 0.9)), np.ptp(means) / 2)
        sides = (levels, extremes), (levels.T, extremes.T)
        found = [_depth(rows[::way], ends[::way], ink) for rows, ends in sides for way in (1, -1)]
        depths = np.maximum(depths, found)
    if not depths.any():
        return None
    top, bottom, left, right = (THUMBNAIL_CELL * depths).tolist()
    high, wide = (THUMBNAIL_CELL * cells for cells in means.shape)
    return slice(0, 1), slice(top, high - bottom), slice(left, wide - right)
