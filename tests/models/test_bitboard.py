from itertools import product

import numba
import numpy as np
import pytest
from scipy import ndimage

from pulseseg.models._engine.bitboard import covering, flip_square, heightened, square_in, widened
from pulseseg.models._engine.padded_layout import Strip


def packed(square):
    return np.packbits(square, bitorder="little").view(np.uint64)[0]


@numba.njit
def near(bits, rows, columns, down, across):
    return heightened(widened(bits, columns, across), rows, down)


@numba.njit
def copy_square(source, target, corner, stride, cells):
    flip_square(target, corner, stride, square_in(source, corner, stride) & cells)


@pytest.mark.parametrize("reach", [(0, 1), (1, 1), (3, 3), (8, 2), (7, 11)])
def test_a_square_reaches_its_neighbours_as_a_dilation_does(reach):
    rng = np.random.default_rng(0)
    for _ in range(20):
        field = np.zeros((5, 8, 5, 8), bool)
        field[2, :, 2] = square = rng.random((8, 8)) < 0.04
        grown = ndimage.maximum_filter(field.reshape(40, 40), [2 * cells + 1 for cells in reach])
        for down, across in product(range(-2, 3), repeat=2):
            expected = grown.reshape(field.shape)[2 + down, :, 2 + across]
            assert near(packed(square), *reach, down, across) == packed(expected)


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 8, 64), (3, 13, 29), (2, 1, 1021)])
def test_squares_cover_each_cell_once(shape):
    strip = Strip(shape, (0, 1, 1), overhang=8)
    chosen = strip.pack(np.random.default_rng(0).random(shape) < 0.7)
    copy = np.zeros_like(chosen)
    for corner, cells in np.broadcast(*covering(strip)):
        copy_square(chosen, copy, corner, strip.strides[1], cells)
    assert np.array_equal(copy, chosen)
