import subprocess
import sys
from itertools import permutations

import numpy as np
import pytest
from scipy import ndimage

from pulseseg import models
from pulseseg.models._engine import synchronous as lattice
from pulseseg.models._engine.linking_sum import summable
from pulseseg.models._engine.padded_layout import PaddedLayout
from pulseseg.models._engine.synchronous import Lattice, network_of


@Lattice
def life(constants, state, S, N):
    """Conway's game, with S as the first generation. A site counts a half, and a neighbour 1."""
    (young,) = state
    return (abs(N - constants[0]) < 0.75) | (S * young > 0.5), (0 * young,)


@pytest.mark.parametrize("threads", ["1", "4"])
@pytest.mark.parametrize("shape", [(1, 3, 3), (1, 40, 127), (1, 130, 2100)])
def test_a_new_neuron_runs_exactly(shape, threads, monkeypatch):
    monkeypatch.setenv("PULSESEG_THREADS", threads)
    weights = np.array([[[1, 1, 1], [1, 0.5, 1], [1, 1, 1]]])
    layout = PaddedLayout(shape, (0, 1, 1))
    alive, sites = np.random.default_rng(0).random(shape) < 0.4, layout.sites(np.float32, 0)
    layout.view(sites)[...] = alive
    network = network_of(layout, sites, layout.pack(True), weights, (3,), (1,), 40)
    life.run(network, layout)
    for frame in network.frames[1:]:
        assert np.array_equal(layout.unpack(frame), alive)
        alive = abs(ndimage.convolve(alive * 1.0, weights, mode="constant") - 3) < 0.75


@pytest.mark.parametrize("steps", [8, 60])
@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_bands_may_reach_their_seams_in_any_order(order, steps, monkeypatch):
    image = np.random.default_rng(0).random((200, 1100))
    monkeypatch.setenv("PULSESEG_THREADS", "1")
    expected = models.icm(image, steps=steps)
    monkeypatch.setenv("PULSESEG_THREADS", "3")
    monkeypatch.setattr(lattice, "run_all", lambda work, bands: [work(bands[at]) for at in order])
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
        "from pulseseg.models import _icm; _icm.icm([[1.0]]);"
        "assert _icm._neuron._sweep.stats.cache_hits"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
