"""N = K * Y for 64 neurons at once, from packed pulses.

Each row of K is cut into pieces of up to seven weights. Through one piece, 16 neurons see up to 22
pulses; two tables hold what each pattern in either half of those adds to the 16. Through a narrow
piece, 8 neurons see only 10 pulses, and one table is enough.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from pulseseg._core.jit import inline
from pulseseg._core.simd import (
    BYTE_LANES,
    LANES,
    NARROW,
    filled,
    from_item,
    load,
    word_at,
    words_at,
)
from pulseseg.models._engine.padded_layout import PaddedLayout, aligned

_WIDEST_PIECE, _NARROW_PIECE = 7, 3
_SHORT_VIEW = BYTE_LANES + _NARROW_PIECE - 1


class LinkTables(NamedTuple):
    weights: np.ndarray  # K, made summable
    ceiling: np.float32  # above any sum of them
    pieces: np.ndarray  # a row a piece: its first pulse's byte and bit, and where its tables begin
    tables: np.ndarray
    half: int  # the pulses that index a table, or 0 if the pieces are narrow
    strongest: np.float32  # N when every neighbour pulses


def _ceiling_of(weights: np.ndarray) -> float:
    """A power of two above any sum of the weights."""
    return 2.0 ** math.frexp(1.001 * float(np.abs(weights).sum()))[1]


def summable(weights: np.ndarray) -> np.ndarray:
    """The weights, rounded so that float32 holds any sum of them exactly, in any order."""
    quantum = _ceiling_of(weights) / 2**24
    return (np.rint(weights / quantum) * quantum).astype(np.float32)


def patterns(bits: int) -> np.ndarray:
    """A row of 0s and 1s for each number of so many bits, lowest bit first."""
    return (np.arange(1 << bits)[:, None] >> np.arange(bits) & 1).astype(np.float32)


def table_of(singles: np.ndarray) -> np.ndarray:
    """Flat sums for each pattern of bits, from their single effects on the last axis but one."""
    sums = patterns(singles.shape[-2]) @ singles
    table = aligned(sums.size, np.float32)
    table[:] = sums.ravel()
    return table


@lru_cache(maxsize=4)
def _tables(packed_pieces: bytes, width: int, half: int) -> tuple[np.ndarray, np.ndarray]:
    """The tables of the distinct pieces, and where each piece finds its own."""
    pieces = np.frombuffer(packed_pieces, np.float32).reshape(-1, width)
    distinct, which = np.unique(pieces, axis=0, return_inverse=True)
    lanes, view = (NARROW, 2 * half) if half else (BYTE_LANES, _SHORT_VIEW)
    taps = np.arange(view)[:, None] - np.arange(lanes)
    effects = np.where((taps >= 0) & (taps < width), distinct[:, taps % width], 0)
    tables = table_of(effects.reshape(-1, half or view, lanes))
    return tables, which.ravel() * (tables.size // len(distinct))


def link_tables(weights: np.ndarray, layout: PaddedLayout) -> LinkTables:
    """Prepare a 3-D kernel that reaches as far as the layout allows."""
    return _link_tables(weights.astype(np.float64).tobytes(), weights.shape, layout.strides)


@lru_cache(maxsize=4)
def _link_tables(
    packed_weights: bytes, shape: tuple[int, ...], strides: tuple[int, ...]
) -> LinkTables:
    weights, (planes, rows, columns) = np.frombuffer(packed_weights).reshape(shape), shape
    across = math.ceil(columns / _WIDEST_PIECE)
    width = math.ceil(columns / across)
    half = (NARROW + width) // 2 if width > _NARROW_PIECE else 0
    rounded = summable(weights)
    padded = np.zeros((planes, rows, across * width), np.float32)
    padded[..., :columns] = rounded[::-1, ::-1, ::-1]
    tables, starts = _tables(padded.tobytes(), width, half)
    corners = np.indices((planes, rows, across)).reshape(3, -1).T * (1, 1, width)
    offsets = (corners - np.array(shape) // 2) @ strides
    pieces = np.column_stack([offsets >> 3, offsets & 7, starts])
    return LinkTables(rounded, np.float32(_ceiling_of(weights)), pieces, tables, half, padded.sum())


@inline
def _look_up(table: np.ndarray, low: int, high: int, used: int) -> Any:
    return load(table, (low & used, low >> 16 & used, high & used, high >> 16 & used))


@inline
def _short_patterns(bits: int) -> tuple[int, ...]:
    used = ((1 << _SHORT_VIEW) - 1) * BYTE_LANES
    return bits & used, bits >> 8 & used, bits >> 16 & used, bits >> 24 & used


@inline
def _seen(linking: LinkTables, pulses: np.ndarray, word: int, piece: int, lanes: int) -> Any:
    """A piece's tables, and the pulses that each half of the word sees, times a row's length."""
    pieces = linking.pieces
    byte, bit = word * (LANES // 8) + pieces[piece, 0], pieces[piece, 1] & 7
    low, high = word_at(pulses, byte) * lanes >> bit, word_at(pulses, byte + 4) * lanes >> bit
    return from_item(linking.tables, pieces[piece, 2]), low, high


@inline
def _summed(linking: LinkTables, pulses: np.ndarray, word: int) -> Any:
    sums, half = filled(0), linking.half & 15
    if not half:
        for piece in range(len(linking.pieces)):
            table, low, high = _seen(linking, pulses, word, piece, BYTE_LANES)
            sums += load(table, _short_patterns(low) + _short_patterns(high))
        return sums
    used = ((1 << half) - 1) * NARROW
    for piece in range(len(linking.pieces)):
        left, low, high = _seen(linking, pulses, word, piece, NARROW)
        right = from_item(left, NARROW << half)
        sums += _look_up(left, low, high, used) + _look_up(right, low >> half, high >> half, used)
    return sums


@inline
def sort_words(linking: LinkTables, pulses: np.ndarray, first: int, last: int) -> Any:
    """Sort up to 64 words by whether none, all or some of their neighbours pulse; a bit a word."""
    pieces, silent, full = linking.pieces, np.uint64(0), np.uint64(0)
    for lane in range(0, last - first, NARROW):
        byte = (first + lane) * (LANES // 8)
        some = every = words_at(pulses, byte + pieces[0, 0])
        for piece in range(len(pieces)):
            for extra in 0, 2:  # a piece's 70 pulses lie within ten bytes
                seen = words_at(pulses, byte + pieces[piece, 0] + extra)
                some |= seen
                every &= seen
        silent |= (some == 0) << np.uint64(lane)
        full |= (every == -1) << np.uint64(lane)
    wanted = ~np.uint64(0) >> np.uint64(LANES - (last - first))
    return silent & wanted, full & wanted, ~(silent | full) & wanted


@inline
def received(linking: LinkTables, pulses: np.ndarray, word: int, kind: int) -> Any:
    """N for the neurons of a word, which `sort_words` put in its set number `kind`."""
    if kind == 2:
        return _summed(linking, pulses, word)
    return filled(linking.strongest if kind else np.float32(0))
