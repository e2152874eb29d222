"""The simplified network of Chen et al. (2011), which sets its parameters from the image."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pulseseg._core.threads import run_all
from pulseseg.models._constants import gains, starting_state
from pulseseg.models._engine.frame_stats import LEVELS, brightest_below, measure_stimulus
from pulseseg.models._network import simulate, stimuli_for
from pulseseg.models._pulses import Pulses
from pulseseg.models._recording import Pixels, Record
from pulseseg.models._stimulus import Stimulus, scene_in_memory
from pulseseg.models._weights import (
    given_weights,
    nearest_neighbours,
)

# The least deviation and threshold that the formulas are given: both are 0 on a black image.
_FAINTEST = 0.5 / (LEVELS - 1)
# By design U equals E at step 3 for the pixels on Otsu's threshold. Rounding must not fire them.
_TIE = 1 + 1e-6


def _neuron(state: Any, N: Any, S: Any, *, alpha_f: Any, beta: Any, v_e: Any, alpha_e: Any) -> Any:
    state.U = np.exp(-alpha_f) * state.U + S * (1 + beta * N)
    Y = state.U > state.E
    state.E = np.exp(-alpha_e) * state.E + _TIE * v_e * Y
    return Y


def otsu_level(counts: np.ndarray) -> int:
    """The top level of the darker class; with one level in use, that level."""
    below, mass = np.cumsum(counts, dtype=float), np.cumsum(counts * np.arange(len(counts)))
    pairs = below * (below[-1] - below)
    if not pairs.any():
        return int(np.argmax(counts))
    between = (mass[-1] * below - mass * below[-1]) ** 2 / np.where(pairs > 0, pairs, np.inf)
    return int(np.argmax(between))


def _completed(stimulus: Stimulus, links: float, given: dict[str, Any]) -> dict[str, Any]:
    """The given parameters, and the rest by the formulas. `links` is the kernel's sum."""
    counts, deviation = measure_stimulus(stimulus.layout, stimulus.sites, stimulus.inside)
    cut = (otsu_level(counts) + 0.5) / (LEVELS - 1)
    brightest, otsu = run_all(partial(brightest_below, stimulus.sites), (math.inf, cut))
    otsu = max(otsu, _FAINTEST)
    alpha_f = given.get("alpha_f", -math.log(max(deviation, _FAINTEST)))
    f = np.exp(-alpha_f)
    beta = given.get("beta", max(0.0, brightest / otsu - 1) / links)
    v_e = given.get("v_e", f + 1 + links * beta)
    third = 1 + f + f * f + links * beta * f  # U / S at step 3, if all fired at step 1
    alpha_e = given.get("alpha_e", np.log(np.maximum(1.0, v_e / (otsu * third))))
    return gains(stimulus.scene, alpha_f=alpha_f, beta=beta, v_e=v_e, alpha_e=alpha_e)


def spcnn(
    image: ArrayLike,
    *,
    alpha_f: ArrayLike | None = None,
    beta: ArrayLike | None = None,
    v_e: ArrayLike | None = None,
    alpha_e: ArrayLike | None = None,
    kernel: ArrayLike | None = None,
    start: Mapping[str, ArrayLike] | None = None,
    steps: int = 30,
    record: Record = (),
    record_at: Pixels = None,
    mask: ArrayLike | None = None,
    spacing: Sequence[float] | float | None = None,
    in_range: tuple[float, float] | None = None,
) -> Pulses:
    """Run the simplified pulse-coupled network, with parameters that follow from the image.

    With S the stimulus and N the weighted pulses of the nearest neighbours at the last step::

        U = exp(-alpha_f) U + S (1 + beta N)
        Y = U > E
        E = exp(-alpha_e) E + v_e Y

    Every pixel that is not black fires at step 1, so look at the frames and `counts`, not at
    `first_fire`. Frame 3 holds about the pixels above Otsu's threshold.

    Parameters
    ----------
    image : array, shape (rows, columns) or (planes, rows, columns)
    alpha_f, beta, v_e, alpha_e : float or array, optional
        The decay rate of U, the linking strength, and the threshold's gain and decay rate. Each
        one left out follows from those before it and from the stimulus's deviation, maximum and
        Otsu threshold; the result's `parameters` has the values.
    kernel, start, steps, record, record_at, mask, spacing, in_range
        As for `pcnn`. The variables are U and E.

    Returns
    -------
    Pulses

    Examples
    --------
    >>> from pulseseg import models
    >>> models.spcnn([[0.9, 0.8, 0.2, 0.1]]).frame(3)
    array([[ True,  True, False, False]])
    """
    scene = scene_in_memory(image, mask, spacing)
    options = {"alpha_f": alpha_f, "beta": beta, "v_e": v_e, "alpha_e": alpha_e}
    given = gains(scene, **{name: value for name, value in options.items() if value is not None})
    weights = nearest_neighbours(scene) if kernel is None else given_weights(scene, kernel)
    if weights.sum() <= 0:
        raise ValueError("the formulas need a kernel whose sum is above 0")
    stimuli = stimuli_for([scene], weights, in_range)
    constants = _completed(stimuli[0], float(weights.sum()), given)
    return simulate(
        "spcnn",
        {**constants, "kernel": kernel, "start": start},
        _neuron,
        constants,
        stimuli,
        weights,
        start=starting_state(scene, start),
        steps=steps,
        record=record,
        record_at=record_at,
    )
