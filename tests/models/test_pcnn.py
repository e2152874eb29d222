import numpy as np
import pulse_oracles as oracles
import pytest
from pulse_coupled_nn import ClassicalPCNN
from pulse_oracles import assert_same_pulses, blobs
from skimage import data

from pulseseg import models

SIGNATURES = {
    0.05: [
        0, 0, 0, 0, 0, 0, 35, 162, 1849, 3321, 1056, 3671, 936, 140, 114, 52,
        42, 45, 80, 174, 257, 1302, 1630, 2707, 613, 1261, 2995, 1845, 1035, 1051,
    ],
    0.5: [
        0, 0, 0, 0, 0, 0, 35, 364, 2940, 7395, 9415, 11778, 12158, 12142, 11846, 11208,
        10219, 9055, 7810, 6623, 5483, 4231, 3008, 2086, 1449, 1018, 658, 364, 146, 86,
    ],
}  # fmt: skip
either_linking = pytest.mark.parametrize("fast_linking", [False, True])


@pytest.mark.parametrize("beta", SIGNATURES)
def test_signature_of_camera(beta):
    signature = models.pcnn(data.camera()[::4, ::4], beta=beta).signature
    assert abs(signature - SIGNATURES[beta]).sum() <= 0.002 * sum(SIGNATURES[beta])


def test_agrees_with_an_independent_library():
    S = data.coins()[::4, ::4] / 255
    peer = ClassicalPCNN(S.shape, "gaussian", 3)
    peer.M = peer.W = oracles.inverse_distance((3, 3))
    peer.f, peer.h, peer.g = np.exp([-1000, -1, -0.1])
    peer.v_f, peer.v_l, peer.v_theta, peer.beta = 0.01, 1, 2, 0.2
    peer.Theta = np.full(S.shape, 2.0)
    frames = np.array([peer.iterate(S) for _ in range(30)], bool)
    assert_same_pulses(models.pcnn(S, beta=0.2), frames)


@either_linking
@pytest.mark.parametrize("seed", range(20))
def test_random_parameters_and_shapes(seed, fast_linking):
    rng = np.random.default_rng(seed)
    shape = rng.choice([1, 2, 7, 30]), rng.choice([1, 5, 61, 64, 150])
    S, radius = blobs(rng, shape), int(rng.integers(1, 7))
    mask = rng.random(shape) < (0.8 if seed % 2 else 1)
    names = "beta", "tau_f", "tau_l", "tau_theta", "v_f", "v_l", "v_theta"
    values = rng.uniform([0, 0.01, 0.3, 3, 0, 0.1, 1], [0.4, 1, 2, 12, 0.03, 1, 6])
    options = dict(zip(names, values, strict=True), mask=mask, fast_linking=fast_linking, steps=35)
    frames = oracles.pcnn(S, oracles.inverse_distance((radius, radius)), **options)
    assert_same_pulses(models.pcnn(S, radius=radius, **options), frames)


@either_linking
@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (7, 1), (1, 9), (3, 11), (5, 27), (3, 1, 5)])
def test_a_lopsided_kernel_is_convolved(shape, fast_linking):
    rng = np.random.default_rng(1)
    K = rng.uniform(0 if fast_linking else -0.5, 1, shape)
    S = blobs(rng, (6, 20, 90)[-len(shape) :])
    options = {"beta": 0.1, "fast_linking": fast_linking}
    assert_same_pulses(models.pcnn(S, kernel=K, **options), oracles.pcnn(S, K, **options))


@either_linking
@pytest.mark.parametrize(("spacing", "reach"), [((1, 1, 1), (2, 2, 2)), ((2.5, 1, 1), (1, 2, 2))])
def test_volumes_link_by_true_distance(spacing, reach, fast_linking):
    S = blobs(np.random.default_rng(2), (9, 14, 21))
    options = {"beta": 0.02, "fast_linking": fast_linking}
    frames = oracles.pcnn(S, oracles.inverse_distance(reach, spacing), **options)
    in_microns = 0.4 * np.array(spacing)
    assert_same_pulses(models.pcnn(S, radius=2, spacing=in_microns, **options), frames)


def test_a_fast_wave_follows_a_winding_path_in_one_step():
    path = np.zeros((41, 200), bool)
    path[::4] = path[:, -1][np.arange(41) % 8 < 4] = path[:, 0][np.arange(41) % 8 >= 4] = True
    S = 0.8 * path
    S[-1, 100] = 1
    assert np.array_equal(models.pcnn(S, radius=1, fast_linking=True).first_fire, 7 * path)


@pytest.mark.parametrize("threads", ["1", "2", "5"])
@pytest.mark.parametrize("start", [0, -1])
def test_a_fast_wave_crosses_and_recrosses_the_bands(start, threads, monkeypatch):
    monkeypatch.setenv("PULSESEG_THREADS", threads)
    path = np.zeros((900, 601), bool)
    path[:, ::4] = path[-1][np.arange(601) % 8 < 4] = path[0][np.arange(601) % 8 >= 4] = True
    S = 0.8 * path
    S[start, start] = 1
    pulses = models.pcnn(S, radius=1, fast_linking=True, steps=7)
    assert np.array_equal(pulses.first_fire, 7 * path)


@pytest.mark.parametrize("off", [{"beta": 0}, {"v_l": 0}, {"kernel": [[0]]}])
def test_without_linking_fast_linking_changes_nothing(off):
    image = data.coins()[::4, ::4] - 1  # some pixels are black
    frames = np.array(list(models.pcnn(image, **off).frames()))
    assert_same_pulses(models.pcnn(image, fast_linking=True, **off), frames)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"beta": -1}, "beta"),
        ({"beta": 1e39}, "beta"),
        ({"tau_l": 0}, "tau_l"),
        ({"radius": 0}, "radius"),
        ({"radius": 1.5}, "radius"),
        ({"radius": 10**6}, "window"),
        ({"kernel": np.ones((2, 3))}, "odd"),
        ({"kernel": np.ones((3, 3, 3))}, "2 axes"),
        ({"kernel": [[np.nan]]}, "finite"),
        ({"kernel": [[1e39]]}, "kernel"),
        ({"kernel": [[-1]], "fast_linking": True}, "negative"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        models.pcnn(np.zeros((4, 4)), **options)
