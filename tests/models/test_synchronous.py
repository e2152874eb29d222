import subprocess
import sys
from itertools import permutations

import numpy as np
import pytest
from scipy import ndimage

from pulseseg import models
from pulseseg.models._engine import synchronous
from pulseseg.models._engine.linking_sum import summable


def life(state, N, S):
    """Conway's game, with S as the first generation. A cell counts a half, and a neighbour 1."""
    return np.where(state.step == 1, S > 0.5, abs(N - 3) < 0.75)


@pytest.mark.parametrize("threads", ["1", "4"])
@pytest.mark.parametrize("shape", [(3, 3), (40, 127), (130, 2100)])
def test_a_new_neuron_runs_exactly(shape, threads, monkeypatch):
    monkeypatch.setenv("PULSESEG_THREADS", threads)
    weights = np.array([[1, 1, 1], [1, 0.5, 1], [1, 1, 1]])
    alive = np.random.default_rng(0).random(shape) < 0.4
    for frame in models.run(life, alive, kernel=weights, steps=40).frames():
        assert np.array_equal(frame, alive)
        alive = abs(ndimage.convolve(alive * 1.0, weights, mode="constant") - 3) < 0.75


@pytest.mark.parametrize("steps", [8, 60])
@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_bands_may_reach_their_seams_in_any_order(order, steps, monkeypatch):
    image = np.random.default_rng(0).random((200, 1100))
    monkeypatch.setenv("PULSESEG_THREADS", "1")
    expected = models.icm(image, steps=steps)
    monkeypatch.setenv("PULSESEG_THREADS", "3")
    monkeypatch.setattr(
        synchronous, "run_all", lambda work, bands: [work(bands[at]) for at in order]
    )
    assert all(
        map(np.array_equal, models.icm(image, steps=steps).frames(), expected.frames(), strict=True)
    )


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_rounded_weights_sum_exactly_in_any_order(scale):
    rng = np.random.default_rng(0)
    weights = rng.normal(0, scale, 343)
    rounded = summable(weights)
    assert abs(rounded - weights).max() < 1e-7 * abs(weights).sum()
    for _ in range(20):
        some = rng.permutation(abs(rounded))
        assert np.array_equal(np.cumsum(some), np.cumsum(some, dtype=float))


def test_another_process_finds_a_neuron_already_compiled():
    models.icm([[1.0]])
    script = (
        "from pulseseg._core.numba_internals import on_compiling; on_compiling(lambda: exit(1));"
        "from pulseseg import models; models.icm([[1.0]], h=3)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
