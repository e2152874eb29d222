"""Recorded variables, constants that are images, kernels and starting states."""

import numpy as np
import pulse_oracles as oracles
import pytest

from pulseseg import models

SHAPE = 21, 70
RNG = np.random.default_rng(0)
S = oracles.blobs(RNG, SHAPE)
MASK = RNG.random(SHAPE) < 0.95
KERNEL = RNG.uniform(0.05, 0.4, (3, 5))


def varying(**typical):
    rng = np.random.default_rng(1)
    return {name: value * rng.uniform(0.8, 1.05, SHAPE) for name, value in typical.items()}


PCNN = varying(beta=0.2, tau_f=0.5, tau_l=1, tau_theta=5, v_f=0.01, v_l=1, v_theta=2)
PCNN["start"] = varying(F=0.3, L=0.5, theta=1.5) | {"Y": (S > 0.8) & MASK}
CASES = {
    "pcnn": PCNN,
    "pcnn with fast linking": PCNN | {"fast_linking": True},
    "spcnn": varying(alpha_f=1.2, beta=0.25, v_e=2.8, alpha_e=1.3),
    "icm": varying(f=0.9, g=0.8, h=20, theta0=1),
    "scm": varying(f=0.2, g=0.9, h=20, theta0=1),
    "unit_linking": varying(beta=0.2, alpha=0.05, v_theta=1, theta0=1),
    "nipcnn": varying(epsilon=0.06, beta=0.1, v_l=1, v_theta=1.5, tau_theta=8),
}


@pytest.mark.parametrize("case", CASES)
def test_states_and_images_of_constants_follow_the_equations(case):
    name, expected = case.split()[0], {}
    options = {**CASES[case], "mask": MASK, "steps": 14}
    wiring = {"reach": (1, 2), "kernel": KERNEL} if name == "nipcnn" else {"K": KERNEL}
    frames = getattr(oracles, name)(S, **wiring, **options, states=expected)
    model = getattr(models, name)
    pulses = model(S, kernel=KERNEL, record=True, **options)
    assert frames.any()
    assert np.array_equal(list(pulses.frames()), frames)
    assert pulses.states.keys() == expected.keys() - {"Y"}
    chosen = model(S, kernel=KERNEL, record=True, record_at=[(20, 69), (3, 4), (3, 5)], **options)
    for variable, values in pulses.states.items():
        np.testing.assert_allclose(values, expected[variable] * MASK, rtol=1e-4, atol=1e-5)
        assert np.array_equal(chosen.states[variable], values[:, [20, 3, 3], [69, 4, 5]])


def test_a_run_goes_on_from_its_last_state_on_any_number_of_threads(monkeypatch):
    volume = np.random.default_rng(0).random((5, 60, 900))
    whole = models.pcnn(volume, radius=1, steps=16)
    assert whole.states == {}
    monkeypatch.setenv("PULSESEG_THREADS", "3")
    half = models.pcnn(volume, radius=1, steps=8, record=("L", "theta"))
    assert half.states["L"].shape == (8, *volume.shape)
    start = {name: values[-1] for name, values in half.states.items()} | {"Y": half.frame(8)}
    rest = models.pcnn(volume, radius=1, steps=8, start=start)
    assert np.array_equal([*half.frames(), *rest.frames()], list(whole.frames()))


def test_nipcnn_leaves_out_the_neurons_that_have_fired():
    fired = S > 0.7
    first_fire = models.nipcnn(S, start={"Y": fired}).first_fire
    assert first_fire.any()
    assert not first_fire[fired].any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"record": ("U", "Theta")}, "'Theta', but the variables are F, L, U, theta"),
        ({"record": "U", "record_at": [(21, 0)]}, "record_at must list pixels"),
        ({"record_at": [(0, 0)]}, "record_at needs record"),
        ({"beta": np.ones((3, 3))}, r"beta must be .* shape \(21, 70\)"),
        ({"beta": -S}, "each value of beta"),
        ({"beta": np.where(MASK, 1, np.nan)}, "each value of beta"),
        ({"start": {"thta": 1}}, "'thta', but the variables are"),
        ({"start": 1}, "start must give variables by name"),
    ],
)
@pytest.mark.parametrize("model", [models.pcnn, models.nipcnn])
def test_mistakes_are_named(model, options, message):
    with pytest.raises(ValueError, match=message):
        model(S, **options)


def test_a_record_that_would_not_fit_is_refused():
    with pytest.raises(ValueError, match=r"record would take .* GB"):
        models.pcnn(np.zeros((3000, 3000), np.uint8), steps=60_000, record=True)
