"""Spread pulses within a step: take each off its neighbours' needs, and fire those that pass 0.

A site with a need below 0 has fired, and its neighbours have yet to feel it. Such sites are taken a
square at a time. K is cut into pieces of 7 rows and 9 columns, through which a square reaches 14
lines of 16 sites. A table holds what each pattern in a row of the square takes off those.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from pulseseg._core.jit import inline, lean_kernel
from pulseseg._core.simd import LANES, NARROW, load, load_narrow, lowest_bit, store, where
from pulseseg.models._engine.bitboard import SIDE, flip_square, row_in, rows_of, square_in
from pulseseg.models._engine.linking_sum import table_of
from pulseseg.models._engine.padded_layout import PaddedLayout

_HIGH, _WIDE = SIDE - 1, NARROW - SIDE + 1  # a piece
_TABLE = 2**SIDE * _HIGH * NARROW
# The rows beyond K's reach in which a square's pieces, and the squares that they fire, may lie.
OVERHANG = 2 * SIDE + _HIGH // 2
# What a pulse adds to its own need, so that it cannot fire again.
_SPENT = 1e30


class Front(NamedTuple):
    needs: np.ndarray
    pending: np.ndarray  # packed: the needs below 0 that no queue knows of
    queued: np.ndarray  # whether a square with this corner is in a queue
    stride: int
    margin: int  # no square has an effect this many words from its corner
    pieces: np.ndarray  # where each one's first line begins, from a square's corner
    effects: np.ndarray  # [piece, pattern, line, site]


@lru_cache(maxsize=2)
def _effects(packed_pieces: bytes) -> np.ndarray:
    pieces = np.frombuffer(packed_pieces, np.float32).reshape(-1, _HIGH, _WIDE)
    singles = np.zeros((len(pieces), SIDE, _HIGH, NARROW), np.float32)
    for bit in range(SIDE):
        singles[:, bit, :, bit : bit + _WIDE] = pieces
    return table_of(singles.reshape(len(pieces), SIDE, -1))


def front_for(weights: np.ndarray, layout: PaddedLayout) -> Front:
    """Prepare for a 3-D kernel that reaches as far as the layout, whose overhang is `OVERHANG`."""
    planes, rows, columns = weights.shape
    counts = planes, math.ceil(rows / _HIGH), math.ceil(columns / _WIDE)
    top, left = -rows % _HIGH // 2, -columns % _WIDE // 2
    padded = np.zeros((planes, counts[1] * _HIGH, counts[2] * _WIDE), np.float32)
    padded[:, top : top + rows, left : left + columns] = weights
    centre = np.add(layout.reach, (0, top, left))
    padded[tuple(centre)] = -_SPENT
    pieces = padded.reshape(-1, _HIGH, counts[2], _WIDE).swapaxes(1, 2).reshape(-1, _HIGH * _WIDE)
    corners = np.indices(counts).reshape(3, -1).T * (1, _HIGH, _WIDE) - centre
    # The centre comes first, or the other pieces would find the pulses that they are passing on.
    order = np.argsort(pieces.min(axis=1), kind="stable")
    return Front(
        needs=layout.sites(np.float32, np.inf),
        pending=layout.sets(1)[0],
        queued=layout.sites(bool, False),
        stride=layout.strides[1],
        margin=layout.first,
        pieces=layout.offsets(corners[order]),
        effects=_effects(pieces[order].tobytes()),
    )


def queues_for(count: int, words: int) -> np.ndarray:
    """Rings with room for every corner in so many words. Only the parts used take up memory."""
    return np.empty((count, 1 << (words * LANES).bit_length()), np.int64)


@inline
def _enqueue(front: Front, corner: int, wanted: bool, queue: np.ndarray, tail: int) -> int:
    """A branch would be mispredicted, so the corner is always written, but may not count."""
    known = front.queued[uint64(corner)]
    front.queued[uint64(corner)], queue[uint64(tail & len(queue) - 1)] = known | wanted, corner
    return tail + (wanted & ~known)


@inline
def _lower_line(front: Front, table: int, pulses: int, start: int, line: int) -> Any:
    left = load_narrow(front.needs, start + line * front.stride)
    for row in range(SIDE):
        if 0 <= line - row < _HIGH:
            place = (row_in(pulses, row) * _HIGH + line - row) * NARROW
            left = left - load_narrow(front.effects, table + place)
    store(front.needs, start + line * front.stride, left)
    return left


@inline
def _lower_half(front: Front, table: int, pulses: int, start: int, first: int) -> Any:
    """Take pulses off seven lines. Return the columns in which a need is below 0."""
    least = _lower_line(front, table, pulses, start, first)
    for line in range(first + 1, first + _HIGH):
        left = _lower_line(front, table, pulses, start, line)
        least = where(left < least, left, least)
    return np.int64(least < 0)


@lean_kernel
def spread(
    front: Front, frame: np.ndarray, queue: np.ndarray, fresh: int, low: int, high: int
) -> None:
    """Pass on the pulses of the squares with corners from the word `low` up to `high`.

    Those that are pending lie from `fresh` on. Pulses in other squares are left pending.
    """
    pending, stride, head, tail = front.pending, front.stride, 0, 0
    for word in range(fresh, high):
        while pending[uint64(word)]:
            # Squares on one grid overlap least.
            site = word * LANES + lowest_bit(pending[uint64(word)])
            corner = site - site // stride % SIDE * stride - site % stride % SIDE
            flip_square(pending, corner, stride, square_in(pending, corner, stride))
            tail = _enqueue(front, corner, True, queue, tail)
    while head < tail:
        corner = queue[uint64(head & len(queue) - 1)]
        front.queued[uint64(corner)], head = False, head + 1
        pulses = load(front.needs, rows_of(corner, stride)) < 0
        if pulses == 0:
            continue
        if not low * LANES <= corner < high * LANES:
            flip_square(pending, corner, stride, pulses & ~square_in(pending, corner, stride))
            continue
        for piece in range(len(front.pieces)):
            start = corner + front.pieces[piece]
            upper = _lower_half(front, piece * _TABLE, pulses, start, 0)
            lower = _lower_half(front, piece * _TABLE, pulses, start, _HIGH)
            for columns, left in (upper, start - stride), (lower, start + _HIGH * stride):
                tail = _enqueue(front, left, columns & 255 != 0, queue, tail)
                tail = _enqueue(front, left + SIDE, columns > 255, queue, tail)
        flip_square(frame, corner, stride, pulses)
