"""How lopsided an image's detail is: thin bright things skew it up, thin dark things down."""

import numpy as np

from pulseseg._core.jit import kernel, lean_kernel
from pulseseg._ops.filters import MAX, SUM, box_taps, filtered, halved


@lean_kernel
def _sum_powers(
    level: np.ndarray, surround: np.ndarray, inside: np.ndarray, box: tuple, sums: np.ndarray
) -> None:
    top, bottom, left, _ = box
    signed, squares, cubes = sums[0], sums[1], sums[2]
    for z in range(len(level)):
        for y in range(top, bottom):
            centres, around = level[z, y, left:], surround[z, y, left:]
            if inside.size:
                shares = inside[z, y, left:]
                for x in range(signed.size):
                    around[x] = around[x] if shares[x] > 0.5 else centres[x]
            for x in range(signed.size):
                detail = np.float64(centres[x] - around[x])
                signed[x] += detail * abs(detail)
                squares[x] += detail * detail
                cubes[x] += detail * detail * abs(detail)


@lean_kernel
def _weigh(values: np.ndarray, shares: np.ndarray, out: np.ndarray) -> None:
    for at in range(shares.size):
        out[at] = values[at] * shares[at]


@lean_kernel
def _unweigh(weighted: np.ndarray, shares: np.ndarray, out: np.ndarray) -> None:
    for at in range(shares.size):
        out[at] = weighted[at] / shares[at] if shares[at] > 0 else out[at]


@kernel
def _climb(
    level: np.ndarray, inside: np.ndarray, box: tuple, taps: tuple, sums: np.ndarray
) -> tuple:
    second = highs = lows = level
    for depth in range(len(sums)):
        top, bottom, left, right = box
        columns = np.zeros((3, right - left))
        surround = filtered(level, taps, SUM, np.empty_like(level))
        above, shares_above = halved(level, SUM), halved(inside, SUM)
        if inside.size:
            # Means are of the pixels in the mask alone, or its edge would look like an object's.
            weighted, totals, shares = (
                np.empty_like(level),
                np.empty_like(level),
                np.empty_like(level),
            )
            _weigh(level.ravel(), inside.ravel(), weighted.ravel())
            filtered(weighted, taps, SUM, totals)
            filtered(inside, taps, SUM, shares)
            _unweigh(totals.ravel(), shares.ravel(), surround.ravel())
            _unweigh(halved(weighted, SUM).ravel(), shares_above.ravel(), above.ravel())
        _sum_powers(level, surround, inside, box, columns)
        for power in range(3):
            for x in range(right - left):
                sums[depth, power] += columns[power, x]
        box = top // 2, (bottom + 1) // 2, left // 2, (right + 1) // 2
        level, inside = above, shares_above
        if depth == 0:
            second, highs, lows = level, level, np.empty_like(level)
            values, negated = level.ravel(), lows.ravel()
            for at in range(values.size):
                negated[at] = -values[at]
        else:
            highs, lows = halved(highs, MAX), halved(lows, MAX)
    return second, (level, highs, lows, inside)


def climb_pyramid(
    block: np.ndarray, inside: np.ndarray | None, rows: slice, columns: slice, levels: int
) -> tuple[np.ndarray, np.ndarray, tuple[np.ndarray, ...]]:
    """Halve each plane again and again, and sum the detail d, a pixel less its 3×3 mean.

    Means are weighted by `inside`, each pixel's share in the mask.

    Returns the sums of d·|d|, d² and |d|³ at each level, over the given rows and columns where
    `inside` is over a half; the second level; and the level after the last as its mean, the
    highest and minus the lowest of the second level, and the mean of `inside`.
    """
    sums, box = np.zeros((levels, 3)), (rows.start, rows.stop, columns.start, columns.stop)
    inside = np.empty((0, 1, 1), np.float32) if inside is None else inside
    second, last = _climb(block, inside, box, box_taps((0, 1, 1)), sums)
    return sums, second, last
