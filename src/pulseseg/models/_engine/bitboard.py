"""Squares of 8×8 sites, in which waves are followed: a front crosses one whichever way it runs.

A square is known by its corner site and the layout's row stride. A set of its sites is one word, a
byte a row, and its values fill one set of lanes.
"""

from typing import Any

import numpy as np
from numba import uint64

from pulseseg._core.jit import inline
from pulseseg._core.simd import LANES, flip_bits, word_at
from pulseseg.models._engine.padded_layout import PaddedLayout

SIDE = 8
_EACH_ROW = np.uint64(0x0101010101010101)


def squares_over(layout: PaddedLayout) -> tuple[np.ndarray, np.ndarray]:
    """The corners of the squares that cover the image, and their sites, as volumes."""
    planes, rows, columns = layout.shape
    z, y, x = np.ogrid[:planes, :rows:SIDE, :columns:SIDE]
    down = ~np.uint64(0) >> (SIDE * np.maximum(y + SIDE - rows, 0)).astype(np.uint64)
    across = _EACH_ROW * (255 >> np.maximum(x + SIDE - columns, 0)).astype(np.uint64)
    return layout.first * LANES + z * layout.strides[0] + y * layout.strides[1] + x, down & across


@inline
def rows_of(corner: int, stride: int) -> tuple[int, ...]:
    """Where a square's rows begin, for `load` and `store`."""
    middle = corner + 4 * stride
    upper = corner, corner + stride, corner + 2 * stride, corner + 3 * stride
    return (*upper, middle, middle + stride, middle + 2 * stride, middle + 3 * stride)


@inline
def row_in(bits: Any, row: int) -> Any:
    return np.int64(bits) >> SIDE * row & 255


@inline
def square_in(words: np.ndarray, corner: int, stride: int) -> Any:
    """A square's part of a packed set."""
    bits = 0
    for row in range(SIDE):
        byte = (corner >> 3) + row * (stride >> 3)
        bits |= (word_at(words, byte) >> (corner & 7) & 255) << SIDE * row
    return uint64(bits)


@inline
def flip_square(words: np.ndarray, corner: int, stride: int, bits: Any) -> None:
    """Flip a square's sites in a packed set."""
    for row in range(SIDE):
        flip_bits(words, (corner >> 3) + row * (stride >> 3), row_in(bits, row) << (corner & 7))


@inline
def widened(bits: Any, reach: int, across: int) -> Any:
    """The sites, in the square `across` to the right, within `reach` columns of these."""
    near = uint64(0)
    for shift in range(1, SIDE):
        kept = _EACH_ROW * uint64(255 >> shift)
        if abs(shift + SIDE * across) <= reach:
            near |= (bits & kept) << uint64(shift)
        if abs(SIDE * across - shift) <= reach:
            near |= bits >> uint64(shift) & kept
    return near | bits if abs(SIDE * across) <= reach else near


@inline
def heightened(bits: Any, reach: int, down: int) -> Any:
    """The sites, in the square `down` below, within `reach` rows of these."""
    near = uint64(0)
    for shift in range(1, SIDE):
        if abs(SIDE * down + shift) <= reach:
            near |= bits << uint64(SIDE * shift)
        if abs(SIDE * down - shift) <= reach:
            near |= bits >> uint64(SIDE * shift)
    return near | bits if abs(SIDE * down) <= reach else near
