import threading

import numba
import numpy as np
import pytest

from pulseseg.models._engine import phase_barrier
from pulseseg.models._engine.padded_layout import PaddedLayout
from pulseseg.models._engine.phase_barrier import (
    claim,
    finished_last,
    move_on,
    phase_of,
    run_phases,
)

PHASES = 500
LAYOUT = PaddedLayout((1, 4, 4), (0, 1, 1))


@numba.njit(nogil=True)
def count_up(visits, seen, board, member, turns):
    for _ in range(turns):
        share = claim(board, member)
        if share < 0:
            return
        phase = phase_of(board)
        visits[share] += 1
        if finished_last(board):
            for other in range(len(visits)):
                seen[phase - 1, other] = visits[other]
            move_on(board, phase < len(seen))


@numba.njit(nogil=True)
def take_a_share(board):
    return claim(board, 0)


@numba.njit(nogil=True)
def finish(board):
    move_on(board, not finished_last(board))


@pytest.mark.parametrize("words_a_call", [0, 2**24])
@pytest.mark.parametrize(("threads", "shares"), [("1", 1), ("1", 3), ("2", 2), ("5", 5)])
def test_each_share_is_done_once_before_the_next_phase(threads, shares, words_a_call, monkeypatch):
    monkeypatch.setenv("PULSESEG_THREADS", threads)
    monkeypatch.setattr(phase_barrier, "_WORDS_A_CALL", words_a_call)
    visits, seen = np.zeros(shares, int), np.zeros((PHASES, shares), int)
    run_phases(lambda *turn: count_up(visits, seen, *turn), shares, LAYOUT)
    assert (np.arange(1, PHASES + 1) == seen.T).all()


def test_a_thread_that_waits_long_leaves_its_core(monkeypatch):
    monkeypatch.setenv("PULSESEG_THREADS", "2")
    held, left = threading.Event(), threading.Event()

    def hold_a_share_until_the_other_leaves(board, member, turns):
        if member == 0:
            assert take_a_share(board) == 0
            held.set()
            assert left.wait(60)
            finish(board)
        else:
            assert held.wait(60)
            count_up(visits, np.zeros((1, 2), int), board, member, turns)
            left.set()

    visits = np.zeros(2, int)
    run_phases(hold_a_share_until_the_other_leaves, 2, LAYOUT)
    assert visits.tolist() == [0, 1]
