from itertools import product

import numba
import numpy as np
import pytest
from scipy import ndimage

from pulseseg.models._engine.bitboard import (
    flip_square,
    heightened,
    square_in,
    squares_over,
    widened,
)
from pulseseg.models._engine.padded_layout import PaddedLayout


def packed(square):
    return np.packbits(square, bitorder="little").view(np.uint64)[0]


@numba.njit
def near(bits, rows, columns, down, across):
    return heightened(widened(bits, columns, across), rows, down)


@numba.njit
def copy_square(source, target, corner, stride, sites):
    flip_square(target, corner, stride, square_in(source, corner, stride) & sites)


@pytest.mark.parametrize("reach", [(0, 1), (1, 1), (3, 3), (8, 2), (7, 11)])
def test_a_square_reaches_its_neighbours_as_a_dilation_does(reach):
    rng = np.random.default_rng(0)
    for _ in range(20):
        field = np.zeros((5, 8, 5, 8), bool)
        field[2, :, 2] = square = rng.random((8, 8)) < 0.04
        grown = ndimage.maximum_filter(field.reshape(40, 40), [2 * sites + 1 for sites in reach])
        for down, across in product(range(-2, 3), repeat=2):
            expected = grown.reshape(field.shape)[2 + down, :, 2 + across]
            assert near(packed(square), *reach, down, across) == packed(expected)


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 8, 64), (3, 13, 29), (2, 1, 1021)])
def test_squares_cover_each_cell_once(shape):
    layout = PaddedLayout(shape, (0, 1, 1), overhang=8)
    chosen = layout.pack(np.random.default_rng(0).random(shape) < 0.7)
    copy = np.zeros_like(chosen)
    for corner, sites in np.broadcast(*squares_over(layout)):
        copy_square(chosen, copy, corner, layout.strides[1], sites)
    assert np.array_equal(copy, chosen)
