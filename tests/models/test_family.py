"""SPCNN, ICM, SCM and unit-linking, and what holds for every pulse network."""

from functools import partial

import numpy as np
import pulse_oracles as oracles
import pytest
from pulse_oracles import assert_same_pulses, blobs
from skimage import data
from skimage.filters import threshold_otsu

from pulseseg import models

K6 = np.array([[0.5, 1, 0.5], [1, 0, 1], [0.5, 1, 0.5]])
BELL = np.array([[0.1091, 0.1409, 0.1091], [0.1409, 0, 0.1409], [0.1091, 0.1409, 0.1091]])
NETWORKS = {
    "pcnn": models.pcnn,
    "fast linking": partial(models.pcnn, fast_linking=True, beta=0.1),
    "nipcnn": models.nipcnn,
    "spcnn": models.spcnn,
    "icm": models.icm,
    "scm": models.scm,
    "unit_linking": partial(models.unit_linking, steps=60),
}
every_network = pytest.mark.parametrize("network", NETWORKS.values(), ids=NETWORKS)
RATES = "alpha_f", "beta", "v_e", "alpha_e"


def test_spcnn_of_camera():
    pulses = models.spcnn(data.camera(), steps=8)
    rates = [pulses.parameters[name] for name in RATES]
    assert rates == pytest.approx([1.242009, 0.25, 2.788803, 1.351112], abs=1e-6)
    assert list(pulses.signature) == [262143, 0, 177972, 24756, 226597, 14239, 198180, 9539]


@pytest.mark.parametrize("sample", [data.coins, data.page, data.moon])
def test_spcnn_takes_its_statistics_inside_the_mask(sample):
    image = sample()
    mask = np.indices(image.shape).sum(axis=0) < 250
    used = models.spcnn(image, mask=mask, steps=1).parameters
    assert used["alpha_f"] == pytest.approx(-np.log(image[mask].std() / 255), abs=1e-4)
    assert used["beta"] == pytest.approx((image[mask].max() / threshold_otsu(image[mask]) - 1) / 6)


@pytest.mark.parametrize("dark", [0, 0.1, 0.2, 0.201, 0.299, 1 / 3, 0.4, 0.55])
def test_spcnn_splits_two_levels_at_step_3(dark):
    square = np.pad(np.ones((9, 9), bool), 6)
    assert np.array_equal(models.spcnn(np.where(square, 0.9, dark)).frame(3), square)


@pytest.mark.parametrize("seed", range(6))
def test_planes_follow_the_equations(seed):
    rng = np.random.default_rng(seed)
    S = blobs(rng, rng.integers(1, [40, 200]))
    shared = {"mask": rng.random(S.shape) < (0.8 if seed % 2 else 1)}

    def drawn(**ranges):
        return shared | {name: rng.uniform(*ends) for name, ends in ranges.items() if seed > 1}

    options = drawn(f=(0, 0.9), g=(0.5, 0.95), h=(2, 30), theta0=(0.5, 3))
    assert_same_pulses(models.icm(S, **options), oracles.icm(S, K6, **options))
    assert_same_pulses(models.scm(S, **options), oracles.scm(S, BELL, **options))
    options = drawn(beta=(0, 1), alpha=(0.01, 0.1), v_theta=(0.3, 2), theta0=(0.8, 1.2))
    assert_same_pulses(models.unit_linking(S, **options), oracles.unit_linking(S, **options))
    rates = dict(zip(RATES, rng.uniform([0.5, 0, 1, 0.2], [2, 0.5, 4, 1.5]), strict=True), **shared)
    assert_same_pulses(models.spcnn(S, steps=90, **rates), oracles.spcnn(S, K6, steps=90, **rates))


@pytest.mark.parametrize("spacing", [(1, 1, 1), (3, 1, 1.2)])
def test_volumes_follow_the_equations(spacing):
    S = blobs(np.random.default_rng(0), (8, 13, 37))
    K = oracles.nearest(3, spacing)
    bell = (K > 0) * (0.1091 / 0.1409) ** oracles.distances((1, 1, 1), spacing) ** 2
    assert_same_pulses(models.icm(S, spacing=spacing), oracles.icm(S, K))
    assert_same_pulses(models.scm(S, spacing=spacing), oracles.scm(S, bell / bell.sum()))
    assert_same_pulses(models.unit_linking(S, spacing=spacing), oracles.unit_linking(S))
    pulses = models.spcnn(S, spacing=spacing)
    rates = {name: pulses.parameters[name] for name in RATES}
    assert_same_pulses(pulses, oracles.spcnn(S, K, **rates))


@every_network
@pytest.mark.parametrize("shape", [(512, 512), (64, 48, 90), (4, 60000)])
def test_threads_change_nothing(network, shape, monkeypatch):
    image = np.resize(data.camera(), shape)
    runs = []
    for threads in "123":
        monkeypatch.setenv("PULSESEG_THREADS", threads)
        runs.append(network(image))
    for other in runs[1:]:
        assert other.parameters == runs[0].parameters
        assert all(map(np.array_equal, runs[0].frames(), other.frames(), strict=True))


@every_network
def test_what_lies_outside_the_mask_does_not_matter(network):
    image = data.coins()[::3, ::3] * 7.0
    mask = np.hypot(*np.indices(image.shape) - 50) < 45
    pulses = network(np.where(mask, image, np.nan), mask=mask)
    assert np.array_equal(pulses.counts, network(np.where(mask, image, 1e9), mask=mask).counts)
    assert pulses.counts[mask].any()
    assert not pulses.counts[~mask].any()
    assert not pulses.stimulus[~mask].any()


@every_network
def test_parameters_repeat_the_run(network):
    image = data.coins()[::3, ::3].astype(np.int16) - 100
    pulses = network(image)
    again = getattr(models, pulses.model)(image, **pulses.parameters)
    assert np.array_equal(pulses.counts, again.counts)


@every_network
@pytest.mark.parametrize("shape", [(1, 1), (1, 1, 1), (5, 9), (3, 4, 5)])
def test_trivial_images(network, shape):
    assert not network(np.zeros(shape, np.uint16)).counts.any()
    white = network(np.full(shape, 700, np.uint16)).first_fire
    assert white.shape == shape
    assert white.min() == white.max() > 0
    nothing = network(np.ones(shape), mask=np.zeros(shape, bool))
    assert not nothing.signature.any()
    assert not nothing.best_frame().any()
    assert "0% fired" in repr(nothing)


@every_network
@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.zeros(5), {}, "axes"),
        (np.zeros((0, 5)), {}, "empty"),
        (np.full((2, 2), np.nan), {}, "NaN"),
        (np.zeros((2, 2)), {"steps": 0}, "steps"),
        (np.zeros((2, 2)), {"steps": 10**9}, "steps"),
        (np.zeros((2, 2)), {"in_range": (3, 3)}, "in_range"),
        (np.zeros((2, 2)), {"in_range": 3}, "in_range"),
    ],
)
def test_bad_input_is_named(network, image, options, message):
    with pytest.raises(ValueError, match=message):
        network(image, **options)
