"""The unit-linking network."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pulseseg.models._constants import gains, starting_state
from pulseseg.models._network import simulate, stimuli_for
from pulseseg.models._pulses import Pulses
from pulseseg.models._recording import Pixels, Record
from pulseseg.models._stimulus import scene_in_memory
from pulseseg.models._weights import (
    given_weights,
    window,
)


def _neuron(state: Any, N: Any, S: Any, *, beta: Any, alpha: Any, v_theta: Any) -> Any:
    state.L = N > 0
    state.U = S * (1 + beta * state.L)
    Y = state.theta < state.U
    state.theta = state.theta - alpha + v_theta * Y
    return Y


def unit_linking(
    image: ArrayLike,
    *,
    beta: ArrayLike = 0.2,
    alpha: ArrayLike = 0.005,
    v_theta: ArrayLike = 1.0,
    theta0: ArrayLike = 1.0,
    kernel: ArrayLike | None = None,
    start: Mapping[str, ArrayLike] | None = None,
    steps: int = 200,
    record: Record = (),
    record_at: Pixels = None,
    mask: ArrayLike | None = None,
    spacing: Sequence[float] | float | None = None,
    in_range: tuple[float, float] | None = None,
) -> Pulses:
    """Run the unit-linking network, in which one pulsing neighbour links as strongly as many.

    With S the stimulus, and L = 1 if any pixel of the 3×3 window pulsed at the last step::

        Y = S (1 + beta L) > θ
        θ = θ - alpha + v_theta Y

    Parameters
    ----------
    image : array, shape (rows, columns) or (planes, rows, columns)
    beta : float or array
        The linking strength: a pulse captures neighbours down to 1 / (1 + beta) of the threshold.
    alpha : float or array
        How far θ falls in a step. It takes `theta0 / alpha` steps to pass every gray level.
    v_theta : float or array
        How far a pulse raises θ.
    theta0 : float or array
        θ at the start.
    kernel, start, steps, record, record_at, mask, spacing, in_range
        As for `pcnn`. The variables are L, U = S (1 + beta L) and theta. Every neighbour with a
        weight above 0 counts alike, so the spacing has no effect.

    Returns
    -------
    Pulses

    Examples
    --------
    >>> from pulseseg import models
    >>> models.unit_linking([[0.95, 0.8, 0.35]], alpha=0.1, steps=10).first_fire
    array([[2, 3, 8]], dtype=uint8)
    """
    scene = scene_in_memory(image, mask, spacing)
    constants = gains(scene, beta=beta, alpha=alpha, v_theta=v_theta)
    first = gains(scene, theta0=theta0)
    weights = (
        np.ones(window(scene, 1).shape[:3]) if kernel is None else given_weights(scene, kernel)
    )
    return simulate(
        "unit_linking",
        {**constants, **first, "kernel": kernel, "start": start},
        _neuron,
        constants,
        stimuli_for([scene], weights, in_range),
        weights,
        start={"theta": first["theta0"]} | starting_state(scene, start),
        steps=steps,
        record=record,
        record_at=record_at,
    )
