"""How lopsided a band of detail is: thin bright things skew it up, thin dark things down."""

import numpy as np

from pulseseg.kernels.jit import lean_kernel


@lean_kernel
def _sum_powers(block: np.ndarray, surround: np.ndarray, box: tuple, sums: np.ndarray) -> None:
    top, bottom, left = box
    signed, squares, cubes = sums[0], sums[1], sums[2]
    for z in range(len(block)):
        for y in range(top, bottom):
            centres, around = block[z, y, left:], surround[z, y, left:]
            for x in range(signed.size):
                detail = np.float64(centres[x] - around[x])
                signed[x] += detail * abs(detail)
                squares[x] += detail * detail
                cubes[x] += detail * detail * abs(detail)


def detail_sums(block: np.ndarray, surround: np.ndarray, rows: slice, columns: slice) -> np.ndarray:
    """The sums of d·|d|, d² and |d|³ over part of each plane, where d = block − surround."""
    sums = np.zeros((3, columns.stop - columns.start))
    _sum_powers(block, surround, (rows.start, rows.stop, columns.start), sums)
    return sums.sum(axis=1)
