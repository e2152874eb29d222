import math

import numpy as np
import pulse_oracles as oracles
import pytest

from pulseseg import models

S = oracles.blobs(np.random.default_rng(0), (30, 70))


def test_a_neuron_like_a_built_in_one_pulses_alike():
    def cortical(state, N, S, f):
        state.F *= f
        state.F = state.F + S + N
        state.Y = state.theta < state.F
        state.theta = 0.8 * state.theta + 20 * state.Y
        return state.Y

    ours = models.run(cortical, S, f=0.9, start={"theta": 1})
    assert np.array_equal(list(ours.frames()), list(models.icm(S).frames()))


def test_a_captured_value_counts_at_each_run():
    def neuron(state, N, S):
        state.F = 0.9 * state.F + S + N
        Y = state.theta < state.F
        state.theta = decay * state.theta + 20 * Y
        return Y

    for decay in 0.9, 0.99, 0.5:
        expected = oracles.icm(S, oracles.nearest(2), g=decay)
        oracles.assert_same_pulses(models.run(neuron, S, start={"theta": 1}), expected)


def test_functions_are_those_of_numpy():
    rng = np.random.default_rng(0)
    x = np.float32(rng.normal(0, 1, (40, 50)) * 10.0 ** rng.uniform(-3, 1.3, (40, 50)))
    x[0, :3] = 0, -200, 200
    formulas = {
        "exp": lambda x, S: np.exp(-x),
        "log": lambda x, S: np.log(x),
        "roots": lambda x, S: abs(x) ** 0.3 + np.sqrt(S) + 2**S + S**S,
        "powers": lambda x, S: x**3 * (S + 1) ** -2 * np.square(x) * x**0,
        "limits": lambda x, S: np.clip(x, -1, S) * np.maximum(x, 2) / np.minimum(S + 1, 1.5),
        "tanh": lambda x, S: np.tanh(x) + 2,
        "logic": lambda x, S: 1 * ((x > 1) & (S < 0.5) | ~(x >= 0) ^ (S != 0)) - (x <= S),
    }
    stimulus = np.float32(rng.random(x.shape))

    def neuron(state, N, S):
        for name, formula in formulas.items():
            setattr(state, name, formula(state.x, S))
        return S > 2

    states = models.run(neuron, stimulus, start={"x": x}, steps=1, record=True).states
    for name, formula in formulas.items():
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(states[name][0], formula(x, stimulus), 5e-6, err_msg=name)


def test_several_images_share_one_scale():
    dim, bright = np.uint16([[0, 0, 500, 500]]), np.uint16([[0, 0, 1000, 1000]])

    def neuron(state, N, A, B):
        state.A, state.B = A, B
        return A > B

    states = models.run(neuron, dim, bright, steps=1, record=True).states
    assert [states[name][0, 0, -1] for name in "AB"] == [0.5, 1]
    with pytest.raises(ValueError, match="one shape"):
        models.run(neuron, dim, dim.T)


@pytest.mark.parametrize(
    ("neuron", "message"),
    [
        (lambda state, N, S: S > 1 if N > 0 else S > 2, "np.where"),
        (lambda state, N, S: max(S, N) > 1, "np.maximum"),
        (lambda state, N, S: math.exp(S) > 1, "np.exp"),
        (lambda state, N, S: np.sin(S) > 1, "cannot use np.sin"),
        (lambda state, N, S: S.mean() < S, "one pixel"),
        (lambda state, N, S: S[0] > 1, "one pixel"),
        (lambda state, N, S: S ^ 2 > 1, r"a power is written \*\*"),
        (lambda state, N, S: S + N, "must return whether it fires"),
        (lambda state, N, S: None, "must return whether it fires"),
        (lambda state, N, S: state.thta < S, "reads state.thta, but never sets it"),
        (lambda state, N, S: np.ones(3) < S, "image's shape"),
        (lambda state, N, S: S > "1", "numbers and images"),
        (lambda state, N, S: math.nan < S, "NaN"),
    ],
)
def test_a_mistake_is_explained(neuron, message):
    with pytest.raises((TypeError, ValueError, AttributeError), match=message):
        models.run(neuron, S)
