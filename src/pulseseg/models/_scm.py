"""The spiking cortical model."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from pulseseg._core.simd import where
from pulseseg.models._engine.synchronous import Lattice
from pulseseg.models._network import checked_decays, simulate
from pulseseg.models._pulses import Pulses
from pulseseg.models._stimulus import scene_in_memory, stimulus_of
from pulseseg.models._weights import bell, kernel_reach

# The weights in a plane of square pixels, which sum to 1.
_SIDE, _CORNER = 0.1409, 0.1091


@Lattice
def _neuron(constants: Any, state: Any, S: Any, N: Any) -> Any:
    f, g, h = constants
    U, theta = state
    U = f * U + S * N + S
    Y = theta < U
    return Y, (U, g * theta + where(Y, h, 0))


def scm(
    image: ArrayLike,
    *,
    f: float = 0.2,
    g: float = 0.9,
    h: float = 20.0,
    theta0: float = 1.0,
    steps: int = 30,
    mask: ArrayLike | None = None,
    spacing: Sequence[float] | float | None = None,
    in_range: tuple[float, float] | None = None,
) -> Pulses:
    """Run the spiking cortical model, in which pulses multiply the stimulus.

    With S the stimulus and N the weighted pulses of the nearest neighbours at the last step::

        U = f U + S N + S
        θ = g θ + h Y
        Y = U > θ

    Parameters
    ----------
    image : array, shape (rows, columns) or (planes, rows, columns)
    f, g : float
        The shares of U and of θ that last to the next step, from 0 to 1. A `g` nearer to 1 tells
        more gray levels apart, and needs more steps.
    h : float
        How far a pulse raises θ. The larger it is, the longer a neuron rests.
    theta0 : float
        θ at the start.
    steps, mask, spacing, in_range
        As for `pcnn`.

    Returns
    -------
    Pulses

    Examples
    --------
    >>> from pulseseg import models
    >>> models.scm([[1.0, 0.5, 0.0]]).first_fire
    array([[1, 5, 0]], dtype=uint8)
    """
    parameters = checked_decays(f, g, h, theta0)
    scene = scene_in_memory(image, mask, spacing)
    weights = bell(scene, _CORNER / _SIDE)
    stimulus = stimulus_of(scene, kernel_reach(weights), in_range)
    return simulate(
        "scm",
        parameters,
        _neuron,
        stimulus,
        weights,
        constants=(f, g, h),
        start=(0, g * theta0),
        steps=steps,
    )
