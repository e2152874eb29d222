"""Find the page between a scanner's margins, which would otherwise bend every estimate."""

import numpy as np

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
    beyond = edge + 1 + round(_SKEW * means.shape[1])
    if covered[edge] >= outermost / 2 or beyond > deepest:
        return 0
    # Lighting fades gradually, and the surround of a round object does not end along a line.
    sharp = covered[max(edge - 2, 0)] - covered[edge + 1] > outermost / 2 or edge == 0
    middle = means[beyond, means.shape[1] // 8 : -(means.shape[1] // 8)]
    straight = _share_of_lines(middle, 0.97) < 0.6 * outermost
    return beyond if sharp and straight else 0


def page_within(means: np.ndarray, highs: np.ndarray, lows: np.ndarray) -> list[int] | None:
    """The top, bottom, left and right cells to leave out, or None if there is no margin.

    The arguments are thumbnails of one plane: each cell's mean, highest, and minus its lowest.
    """
    if min(means.shape) < _LEAST_CELLS:
        return None
    paper = _share_of_lines(means.ravel(), 0.5)
    centre = tuple(slice(length // 3, length - length // 3) for length in means.shape)
    depths = np.zeros(4, int)
    for levels, extremes in ((means - paper, highs - paper), (paper - means, lows + paper)):
        ink = max(_share_of_lines(extremes[centre].ravel(), 0.9), np.ptp(means) / 2)
        both = np.array([levels, extremes])
        turned = both.transpose(0, 2, 1)
        sides = both, both[:, ::-1], turned, turned[:, ::-1]
        depths = np.maximum(depths, [_depth(*side, ink) for side in sides])
    return depths.tolist() if depths.any() else None
