import numpy as np
import pytest
from scipy.special import expit

from pulseseg import models


def literal_step(x, y, z, drive, labels, inside):
    """Equations 4-8, neuron by neuron."""
    output, next_x = expit((x + y) / 0.1), x.copy()
    for pixel in zip(*np.nonzero(inside), strict=True):
        near = abs(np.indices(x.shape).T - pixel).sum(axis=-1).T <= 1
        coupled = near & (labels == labels[pixel]) & (labels > 0)
        around = output[coupled].mean() if coupled.any() else 0
        next_x[pixel] = 0.5 * x[pixel] + drive[pixel] + 15 * around - 15 * expit((z - 0.5) / 0.1)
    firing = expit((x + y - 15) / 0.1)[inside].sum()
    next_y = np.where(inside, 0.89 * y - 4 * output + 0.5, y)
    return next_x, next_y, 0.8 * (expit(firing / 0.1) - z)


@pytest.mark.parametrize(
    ("step", "state"),
    [
        (1, (9.399607236135727, -1.5, 0.4)),
        (2, (17.665682297517936, -4.835, 0.07999999999999999)),
        (3, (25.61123067335987, -7.8031500000000005, 0.33600000075823344)),
        (4, (27.36863938249355, -10.4448035, 0.5311636810984511)),
        (5, (22.025048624780514, -12.795875115000001, 0.375032736824674)),
        (10, (31.08148143138962, -21.19601266941397, 0.1721492728000935)),
    ],
)
def test_the_states_of_a_lone_neuron(step, state):
    run = models.chaotic_grid([[1.0]], y0=0, steps=step)
    assert (run.x.item(), run.y.item(), run.z) == pytest.approx(state, abs=1e-12)


def test_when_a_lone_neuron_fires():
    run = models.chaotic_grid([[1.0]], y0=0, steps=150)
    assert (np.flatnonzero(run.signature) + 1).tolist() == [3, 4, 69, 70, 135, 136]
    assert np.array_equal(run.traces.activity[:, 0] > run.traces.threshold, run.signature)


@pytest.mark.parametrize(
    ("drives", "k_r", "phi", "y0", "period"),
    [
        ([2], 0.89, 0.8, [0], 66),
        ([2, 2], 0.85, 0.8, [0, -30], 28),
        ([2, 2], 0.86, 0.8, [-20, -2], 30),
        ([2, 2], 0.87, 0.8, [-10, 0], 32),
        ([2, 2], 0.88, 0.8, [-10, 0], 34),
        ([2, 2], 0.89, 0.8, [-10, 0], 36),
        ([2, 2], 0.89, 0.9, [-10, 0], 38),
        ([2, 2], 0.89, 0.8, [0, 0], 66),
        ([2, 1.9], 0.85, 0.8, [0, -28], 28),
        ([2, 2, 2], 0.89, 0.8, [-20, 0, -6], 54),
        ([2, 2, 2], 0.89, 0.8, [-10, 0, 0], 36),
        ([2, 1.9, 1.8], 0.875, 0.8, [-10, 0, -24], 25),
        ([2, 1.9, 1.5], 0.875, 0.8, [0, -8, -20], 26),
    ],
)
def test_orbits(drives, k_r, phi, y0, period):
    neuron, labels = models.ChaoticNeuron(k_r=k_r, phi=phi), [range(1, len(drives) + 1)]
    run = models.chaotic_grid(
        np.divide([drives], 2), labels=labels, y0=[y0], neuron=neuron, steps=3000
    )
    u = run.traces.activity[-400:]
    assert next(lag for lag in range(1, 200) if abs(u[lag:] - u[:-lag]).max() < 1e-6) == period


def test_one_step_of_a_grid():
    run = models.chaotic_grid(
        [[1, 1, 0], [1, 0.5, 0.5]],
        labels=[[1, 1, 0], [1, 2, 2]],
        x0=[[1, -1, 0.5], [16, 0.1, -0.1]],
        y0=[[0, 0.9, 0], [-1, 0, 0]],
        z0=0.4,
        steps=1,
    )
    next_x = [
        [9.810358796956535, 6.982598855709768, -3.784121320549928],
        [20.965538195434803, 4.515878679450073, 4.4158786794500715],
    ]
    next_y = [
        [-3.4998184085251904, 0.2252343145200194, -3.473228596302861],
        [-4.39, -2.4242343145200196, -0.5757656854799804],
    ]
    np.testing.assert_allclose([run.x, run.y], [next_x, next_y], atol=1e-12)
    assert run.z == pytest.approx(0.4746457192605722, abs=1e-12)


@pytest.mark.parametrize("shape", [(1, 7), (6, 1), (5, 6), (3, 4, 3), (2, 1, 5)])
def test_random_grids_follow_the_equations(shape):
    rng = np.random.default_rng(sum(shape))
    classes, inside = rng.integers(0, 3, shape), rng.random(shape) > 0.15
    x, y, z = rng.uniform(-5, 20, shape), rng.uniform(-30, 0, shape), 0.3
    run = models.chaotic_grid(
        classes / 2, in_range=(0, 1), background=0, mask=inside, x0=x, y0=y, z0=z, steps=12
    )
    drive = classes.clip(max=1) * 2 * np.rint(classes / 2 * 255) / 255
    for frame in run.frames():
        x, y, z = literal_step(x, y, z, drive, classes * inside, inside)
        assert np.array_equal(frame, (x + y > 15) & inside)
    np.testing.assert_allclose([run.x, run.y], [x, y], atol=1e-6)


def test_a_run_can_be_continued_on_other_threads(monkeypatch):
    image = np.kron([[200, 0], [90, 255]], np.ones((150, 150))).astype(np.uint8)
    monkeypatch.setenv("PULSESEG_THREADS", "3")
    whole, half = models.chaotic_grid(image, steps=20), models.chaotic_grid(image, steps=10)
    monkeypatch.setenv("PULSESEG_THREADS", "1")
    rest = models.chaotic_grid(image, steps=10, x0=half.x, y0=half.y, z0=half.z)
    assert np.array_equal(rest.x, whole.x) and rest.z == whole.z
    assert not np.array_equal(half.y, rest.y)
    assert not np.array_equal(models.chaotic_grid(image, steps=20, seed=1).x, whole.x)


def test_a_large_gray_region_fills_with_waves():
    image = np.full((100, 100), 0.5)
    runs = [models.chaotic_grid(image, steps=1000, seed=seed) for seed in range(5)]
    assert 0 < np.median([run.signature[700:].max() for run in runs]) < image.size / 2


@pytest.mark.parametrize(
    "options",
    [{"x0": [1, 2, 3]}, {"y0": np.nan}, {"z0": np.inf}, {"record": [(2, 0)]}, {"steps": 0}],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        models.chaotic_grid(np.ones((2, 2)), **options)
