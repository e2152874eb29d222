"""The unit-linking network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pulseseg._core.simd import where
from pulseseg.models._engine.synchronous import Lattice
from pulseseg.models._network import checked_gains, simulate
from pulseseg.models._pulses import Pulses
from pulseseg.models._stimulus import scene_in_memory, stimulus_of
from pulseseg.models._weights import kernel_reach, window


@Lattice
def _neuron(constants: Any, state: Any, S: Any, N: Any) -> Any:
    beta, alpha, v_theta = constants
    (theta,) = state
    L = where(N > 0, 1, 0)
    Y = S * (1 + beta * L) > theta
    return Y, (theta - alpha + where(Y, v_theta, 0),)


def unit_linking(
    image: ArrayLike,
    *,
    beta: float = 0.2,
    alpha: float = 0.005,
    v_theta: float = 1.0,
    theta0: float = 1.0,
    steps: int = 200,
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
    beta : float
        The linking strength: a pulse captures neighbours down to 1 / (1 + beta) of the threshold.
    alpha : float
        How far θ falls in a step. It takes `theta0 / alpha` steps to pass every gray level.
    v_theta : float
        How far a pulse raises θ.
    theta0 : float
        θ at the start.
    steps, mask, spacing, in_range
        As for `pcnn`. The spacing has no effect, as every neighbour counts alike.

    Returns
    -------
    Pulses

    Examples
    --------
    >>> from pulseseg import models
    >>> models.unit_linking([[0.95, 0.8, 0.35]], alpha=0.1, steps=10).first_fire
    array([[2, 3, 8]], dtype=uint8)
    """
    parameters = checked_gains(beta=beta, alpha=alpha, v_theta=v_theta, theta0=theta0)
    scene = scene_in_memory(image, mask, spacing)
    weights = np.ones(window(scene, 1).shape[:3])
    return simulate(
        "unit_linking",
        parameters,
        _neuron,
        stimulus_of(scene, kernel_reach(weights), in_range),
        weights,
        constants=(beta, alpha, v_theta),
        start=(theta0,),
        steps=steps,
    )
