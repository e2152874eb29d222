"""The intersecting and the spiking cortical model."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from pulseseg._core.inputs import Scene
from pulseseg.models._constants import gains, starting_state
from pulseseg.models._network import simulate, stimuli_for
from pulseseg.models._pulses import Pulses
from pulseseg.models._recording import Pixels, Record
from pulseseg.models._stimulus import scene_in_memory
from pulseseg.models._weights import (
    bell,
    given_weights,
    nearest_neighbours,
)

# The spiking model's weights in a plane of square pixels, which sum to 1.
_SIDE, _CORNER = 0.1409, 0.1091


def _icm_neuron(state: Any, N: Any, S: Any, *, f: Any, g: Any, h: Any) -> Any:
    state.F = f * state.F + S + N
    Y = state.theta < state.F
    state.theta = g * state.theta + h * Y
    return Y


def _scm_neuron(state: Any, N: Any, S: Any, *, f: Any, g: Any, h: Any) -> Any:
    state.U = f * state.U + S * N + S
    state.theta = g * state.theta + h * state.Y
    return state.theta < state.U


def _run(
    model: str, scene: Scene, weights: Any, options: dict[str, Any], in_range: Any, **kept: Any
) -> Pulses:
    constants = gains(scene, 1, f=options["f"], g=options["g"]) | gains(scene, h=options["h"])
    theta0 = gains(scene, theta0=options["theta0"])
    return simulate(
        model,
        options | constants | theta0,
        _icm_neuron if model == "icm" else _scm_neuron,
        constants,
        stimuli_for([scene], weights, in_range),
        weights,
        start={"theta": theta0["theta0"]} | starting_state(scene, options["start"]),
        **kept,
    )


def icm(
    image: ArrayLike,
    *,
    f: ArrayLike = 0.9,
    g: ArrayLike = 0.8,
    h: ArrayLike = 20.0,
    theta0: ArrayLike = 1.0,
    kernel: ArrayLike | None = None,
    start: Mapping[str, ArrayLike] | None = None,
    steps: int = 30,
    record: Record = (),
    record_at: Pixels = None,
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
    f, g : float or array
        The fractions of F and of θ that last to the next step, from 0 to 1. A `g` nearer to 1 tells
        more gray levels apart, and needs more steps.
    h : float or array
        How far a pulse raises θ. The larger it is, the longer a neuron rests.
    theta0 : float or array
        θ at the start.
    kernel, start, steps, record, record_at, mask, spacing, in_range
        As for `pcnn`. The variables are F and theta.

    Returns
    -------
    Pulses

    Examples
    --------
    >>> from pulseseg import models
    >>> models.icm([[0.6, 0.0, 0.0]]).first_fire
    array([[2, 3, 4]], dtype=uint8)
    """
    scene = scene_in_memory(image, mask, spacing)
    weights = nearest_neighbours(scene) if kernel is None else given_weights(scene, kernel)
    options = {"kernel": kernel, "start": start, "f": f, "g": g, "h": h, "theta0": theta0}
    return _run(
        "icm", scene, weights, options, in_range, steps=steps, record=record, record_at=record_at
    )


def scm(
    image: ArrayLike,
    *,
    f: ArrayLike = 0.2,
    g: ArrayLike = 0.9,
    h: ArrayLike = 20.0,
    theta0: ArrayLike = 1.0,
    kernel: ArrayLike | None = None,
    start: Mapping[str, ArrayLike] | None = None,
    steps: int = 30,
    record: Record = (),
    record_at: Pixels = None,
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
    f, g : float or array
        The fractions of U and of θ that last to the next step, from 0 to 1. A `g` nearer to 1 tells
        more gray levels apart, and needs more steps.
    h : float or array
        How far a pulse raises θ. The larger it is, the longer a neuron rests.
    theta0 : float or array
        θ at the start.
    kernel, start, steps, record, record_at, mask, spacing, in_range
        As for `pcnn`. The variables are U and theta.

    Returns
    -------
    Pulses

    Examples
    --------
    >>> from pulseseg import models
    >>> models.scm([[1.0, 0.5, 0.0]]).first_fire
    array([[1, 5, 0]], dtype=uint8)
    """
    scene = scene_in_memory(image, mask, spacing)
    weights = bell(scene, _CORNER / _SIDE) if kernel is None else given_weights(scene, kernel)
    options = {"kernel": kernel, "start": start, "f": f, "g": g, "h": h, "theta0": theta0}
    return _run(
        "scm", scene, weights, options, in_range, steps=steps, record=record, record_at=record_at
    )
