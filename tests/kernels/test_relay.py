import numpy as np
import pytest

from pulseseg.kernels import relay as relay_module
from pulseseg.kernels.jit import lean_kernel
from pulseseg.kernels.relay import claim, finished_last, move_on, phase_of, relay
from pulseseg.kernels.strip import Strip

PHASES = 500
STRIP = Strip((1, 4, 4), (0, 1, 1))


@lean_kernel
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


@pytest.mark.parametrize("words_a_call", [0, 2**24])
@pytest.mark.parametrize(("threads", "shares"), [("1", 1), ("1", 3), ("2", 2), ("5", 5)])
def test_each_share_is_done_once_before_the_next_phase(threads, shares, words_a_call, monkeypatch):
    monkeypatch.setenv("PULSESEG_THREADS", threads)
    monkeypatch.setattr(relay_module, "_WORDS_A_CALL", words_a_call)
    visits, seen = np.zeros(shares, int), np.zeros((PHASES, shares), int)
    relay(lambda *turn: count_up(visits, seen, *turn), shares, STRIP)
    assert (np.arange(1, PHASES + 1) == seen.T).all()


@pytest.mark.parametrize("failing", [0, 1])
def test_an_error_on_one_thread_releases_the_others(failing, monkeypatch):
    monkeypatch.setenv("PULSESEG_THREADS", "2")

    def never_finishing(board, member, turns):
        if member == failing:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        relay(never_finishing, 2, STRIP)
