"""N = K * Y for 64 neurons at once, from packed pulses.

Each row of K is cut into pieces of nine weights. Through one piece, 16 neurons see 24 pulses, which
is three bytes; a table holds what each value of each byte adds to those 16.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from pulseseg.kernels.jit import inline
from pulseseg.kernels.lanes import (
    LANES,
    load,
    lowest_bit,
    store,
    where,
    without_lowest,
    word_at,
    words_at,
)
from pulseseg.kernels.strip import Strip, aligned

RUN, BYTE_VALUES = 16, 256
BITS = (np.arange(BYTE_VALUES)[:, None] >> np.arange(8) & 1).astype(np.float32)
_PIECE, _BYTES = 9, 3
_TABLE = BYTE_VALUES * RUN


class Synapses(NamedTuple):
    weights: np.ndarray  # K, made summable
    ceiling: np.float32  # above any sum of them
    pieces: np.ndarray  # a row a piece: its first pulse's byte and bit, and its tables' start
    tables: np.ndarray
    last_byte: int  # the bits of the third byte that matter: a narrow kernel needs less cache
    strongest: np.float32  # N when every neighbour pulses


def _ceiling_of(weights: np.ndarray) -> float:
    """A power of two above any sum of the weights."""
    return 2.0 ** math.frexp(1.001 * float(np.abs(weights).sum()))[1]


def summable(weights: np.ndarray) -> np.ndarray:
    """The weights, rounded so that float32 holds any sum of them exactly, in any order."""
    quantum = _ceiling_of(weights) / 2**24
    return (np.rint(weights / quantum) * quantum).astype(np.float32)


def table_of(singles: np.ndarray) -> np.ndarray:
    """Flat sums for each value of a byte, from its bits' effects on the last axis but one."""
    sums = BITS @ singles
    table = aligned(sums.size, np.float32)
    table[:] = sums.ravel()
    return table


@lru_cache(maxsize=4)
def _tables(packed_pieces: bytes) -> tuple[np.ndarray, np.ndarray]:
    """The tables of the distinct pieces, and where each piece finds its own."""
    pieces = np.frombuffer(packed_pieces, np.float32).reshape(-1, _PIECE)
    distinct, which = np.unique(pieces, axis=0, return_inverse=True)
    taps = np.arange(8 * _BYTES)[:, None] - np.arange(RUN)
    effects = np.where((taps >= 0) & (taps < _PIECE), distinct[:, taps % _PIECE], 0)
    return table_of(effects.reshape(-1, 8, RUN)), which.ravel() * _BYTES * _TABLE


def synapses_of(weights: np.ndarray, strip: Strip) -> Synapses:
    """Prepare a 3-D kernel that reaches as far as the strip allows."""
    planes, rows, columns = weights.shape
    across = math.ceil(columns / _PIECE)
    padded = np.zeros((planes, rows, across * _PIECE), np.float32)
    rounded = np.ascontiguousarray(summable(weights))
    padded[..., :columns] = rounded[::-1, ::-1, ::-1]
    tables, starts = _tables(padded.tobytes())
    corners = np.indices((planes, rows, across)).reshape(3, -1).T * (1, 1, _PIECE) - strip.reach
    offsets = strip.offsets(corners)
    pieces = np.column_stack([offsets >> 3, offsets & 7, starts])
    last_byte = (1 << min(columns, _PIECE) - 1) - 1
    return Synapses(
        rounded, np.float32(_ceiling_of(weights)), pieces, tables, last_byte, padded.sum()
    )


@inline
def _look_up(tables: np.ndarray, start: int, low: int, high: int, used: int) -> Any:
    return load(
        tables,
        (
            start + (low & used) * RUN,
            start + (low >> 16 & used) * RUN,
            start + (high & used) * RUN,
            start + (high >> 16 & used) * RUN,
        ),
    )


@inline
def received(synapses: Synapses, pulses: np.ndarray, word: int) -> Any:
    """N for the neurons of a word."""
    pieces, tables, last_byte = synapses.pieces, synapses.tables, synapses.last_byte
    sums = where(0, 0, 0)
    for piece in range(len(pieces)):
        byte, bit, start = (
            word * (LANES // 8) + pieces[piece, 0],
            pieces[piece, 1],
            pieces[piece, 2],
        )
        low = word_at(pulses, byte) >> (bit & 7)
        high = word_at(pulses, byte + 4) >> (bit & 7)
        sums += (
            _look_up(tables, start, low, high, 255)
            + _look_up(tables, start + _TABLE, low >> 8, high >> 8, 255)
            + _look_up(tables, start + 2 * _TABLE, low >> 16, high >> 16, last_byte)
        )
    return sums


def inbox_for(synapses: Synapses) -> np.ndarray:
    """Room for `receive_all`: lanes for silence, for every neighbour pulsing, and for each word."""
    inbox = aligned((2 + LANES) * LANES, np.float32)
    inbox[:LANES], inbox[LANES : 2 * LANES] = 0, synapses.strongest
    return inbox


@inline
def receive_all(
    synapses: Synapses, pulses: np.ndarray, first: int, count: int, inbox: np.ndarray
) -> tuple[Any, Any]:
    """Work out N for up to 64 words, skipping those whose neighbours all do the same."""
    pieces = synapses.pieces
    some = every = words_at(pulses, first * (LANES // 8) + pieces[0, 0])
    for piece in range(len(pieces)):
        for extra in 0, 2:  # a piece's 72 pulses lie within ten bytes
            seen = words_at(pulses, first * (LANES // 8) + pieces[piece, 0] + extra)
            some |= seen
            every &= seen
    full = every == -1
    mixed = left = ~(full | (some == 0)) << np.uint64(LANES - count) >> np.uint64(LANES - count)
    while left:
        index = lowest_bit(left)
        store(inbox, (2 + index) * LANES, received(synapses, pulses, first + index))
        left = without_lowest(left)
    return np.int64(mixed), np.int64(full)


@inline
def delivered(inbox: np.ndarray, receipt: tuple[int, int], index: int) -> Any:
    """N for one of those words."""
    mixed, full = receipt
    return load(inbox, ((mixed >> index & 1) * (2 + index) + (full >> index & 1)) * LANES)
