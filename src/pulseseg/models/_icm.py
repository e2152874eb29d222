"""The intersecting cortical model."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from pulseseg._core.simd import where
from pulseseg.models._engine.synchronous import Lattice
from pulseseg.models._network import checked_decays, simulate
from pulseseg.models._pulses import Pulses
from pulseseg.models._stimulus import scene_in_memory, stimulus_of
from pulseseg.models._weights import kernel_reach, nearest_neighbours


@Lattice
def _neuron(constants: Any, state: Any, S: Any, N: Any) -> Any:
    f, g, h = constants
    F, theta = state
    F = f * F + S + N
    Y = theta < F
    return Y, (F, g * theta + where(Y, h, 0))


def icm(
    image: ArrayLike,
    *,
    f: float = 0.9,
    g: float = 0.8,
    h: float = 20.0,
    theta0: float = 1.0,
    steps: int = 30,
    mask: ArrayLike | None = None,
    spacing: Sequence[float] | float | None = None,
    in_range: tuple[float, float] | None = None,
) -> Pulses:
    """Run the intersecting cortical model, in which pulses add to the feeding.

    With S the stimulus and N the weighted pulses of the nearest neighbours at the last step::

        F = f F + S + N
        Y = F > θ
        θ = g θ + h Y

    Parameters
    ----------
    image : array, shape (rows, columns) or (planes, rows, columns)
    f, g : float
        The shares of F and of θ that last to the next step, from 0 to 1. A `g` nearer to 1 tells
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
    >>> models.icm([[0.6, 0.0, 0.0]]).first_fire
    array([[2, 3, 4]], dtype=uint8)
    """
    parameters = checked_decays(f, g, h, theta0)
    scene = scene_in_memory(image, mask, spacing)
    weights = nearest_neighbours(scene)
    stimulus = stimulus_of(scene, kernel_reach(weights), in_range)
    return simulate(
        "icm",
        parameters,
        _neuron,
        stimulus,
        weights,
        constants=(f, g, h),
        start=(0, theta0),
        steps=steps,
    )
