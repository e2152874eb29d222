"""Threads that go through many short phases together, without returning to Python in between.

Waking a thread takes tens of microseconds, and so may a whole phase. So the threads stay in one
kernel and meet at a board, an array of counters. A phase has an item for each. A thread claims its
own item, then any that is unclaimed, and whoever finishes last opens the next phase. Nobody waits
for a thread that has claimed nothing, so one thread alone also gets to the end.

Waiting keeps a core busy, which another thread may need. So a thread that waits long calls a
break: all return to Python, and start afresh once the work in hand is done.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from pulseseg._core.jit import inline
from pulseseg._core.numba_internals import data_of
from pulseseg._core.simd import intrinsic
from pulseseg._core.threads import run_all
from pulseseg.models._engine.padded_layout import PaddedLayout, aligned

# What each thread writes lies this many int64 apart, so that no two share a cache line.
_APART = 16
# A board's rows: the open phase, from 1; whether a break was called; the items done; and each
# item's last claimed phase.
_PHASE, _BREAK, _DONE, _CLAIMED = range(4)
_OVER = -1
_PATIENCE = 200_000  # looks at the board: about 0.1 ms
# Python sees a Ctrl-C only between calls, which last for about so many words times items.
_WORDS_A_CALL = 2**24


def _atomically(emit: Callable[..., Any]) -> Any:
    """An operation `(board, row, value)`, whose code `emit(builder, pointer, value)` writes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = data_of(context, builder, signature.args[0], values[0])
        place = builder.mul(values[1], values[1].type(_APART))
        return emit(builder, builder.gep(data, [place]), values[2])

    return intrinsic(
        lambda typing, board, row, value: (types.int64(board, types.int64, types.int64), lower)
    )


_read = _atomically(lambda builder, pointer, _: builder.load_atomic(pointer, "acquire", 8))
_add = _atomically(lambda builder, *operands: builder.atomic_rmw("add", *operands, "acq_rel"))
_swap = _atomically(lambda builder, *operands: builder.atomic_rmw("xchg", *operands, "acq_rel"))
_raise = _atomically(lambda builder, *operands: builder.atomic_rmw("max", *operands, "acq_rel"))


@inline
def phase_of(board: np.ndarray) -> int:
    return _read(board, _PHASE, 0)


@inline
def claim(board: np.ndarray, member: int) -> int:
    """An item of the open phase, or of the next; or -1, on which the kernel should return."""
    items, searched = len(board) - _CLAIMED, 0
    for _ in range(_PATIENCE):
        phase = phase_of(board)
        if phase == _OVER or _read(board, _BREAK, 0):
            break
        if phase > searched:
            for turn in range(member, member + items):
                item = turn - items * (turn >= items)
                row = _CLAIMED + item
                if _read(board, row, 0) < phase and _raise(board, row, phase) < phase:
                    return item
            searched = phase
    _swap(board, _BREAK, 1)
    return -1


@inline
def finished_last(board: np.ndarray) -> bool:
    """Report an item as done. The last to do so works alone until it calls `move_on`."""
    return (_add(board, _DONE, 1) + 1) % (len(board) - _CLAIMED) == 0


@inline
def move_on(board: np.ndarray, more: bool) -> None:
    """Open the next phase, or end the last."""
    _swap(board, _PHASE, phase_of(board) + 1 if more else _OVER)


def run_phases(
    kernel: Callable[[np.ndarray, int, int], None], items: int, layout: PaddedLayout
) -> None:
    """Call `kernel(board, member, turns)` on a thread for each item, until the last phase ends.

    The kernel should claim no more than `turns` items in one call.
    """
    board = aligned((_CLAIMED + items) * _APART, np.int64).reshape(-1, _APART)
    board[:] = 0
    board[_PHASE, 0] = 1
    turns = 1 + _WORDS_A_CALL // layout.words
    while board[_PHASE, 0] != _OVER:
        board[_BREAK, 0] = 0
        run_all(lambda member: kernel(board, member, turns), range(items))
