"""The classic pulse-coupled neural network, as in Cheng et al., equations 1 to 5."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pulseseg.models._constants import check_names, gains, starting_state, time_constants
from pulseseg.models._network import simulate, stimuli_for
from pulseseg.models._pulses import Pulses, check_steps
from pulseseg.models._recording import Pixels, Record
from pulseseg.models._stimulus import scene_in_memory
from pulseseg.models._weights import (
    given_weights,
    inverse_distance,
    window,
)


def _feeding(F: Any, N: Any, S: Any, f: Any, v_f: Any) -> Any:
    """With the paper's time constant nothing of F lasts, and it need not be stored."""
    return f * F + v_f * N + S if np.any(f) else v_f * N + S


def _neuron(
    state: Any, N: Any, S: Any, *, beta: Any, decays: Any, v_f: Any, v_l: Any, v_theta: Any
) -> Any:
    f, h, g = decays
    state.F = _feeding(state.F, N, S, f, v_f)
    state.L = h * state.L + v_l * N
    state.U = state.F * (1 + beta * state.L)
    state.theta = g * state.theta + v_theta * state.Y
    return state.theta < state.U


def _fast_neuron(
    state: Any, N: Any, S: Any, *, beta: Any, decays: Any, v_f: Any, v_l: Any, v_theta: Any
) -> Any:
    """Finish the last step, whose N is known only now. Then open this one, as _F, _L, _theta."""
    f, h, g = decays
    state.F = state._F
    state.L = state._L + np.where(state.step > 1, v_l, 0) * N
    state.U = state.F * (1 + beta * state.L)
    state.theta = state._theta
    state._F = _feeding(state.F, N, S, f, v_f)
    state._L = h * state.L
    state._theta = g * state.theta + v_theta * state.Y
    # F (1 + beta (L + v_l N)) > theta, solved for this step's N.
    return (state._theta - state._F * (1 + beta * state._L)) / (state._F * (beta * v_l))


def _silent_start(theta: float, decay: float, steps: int) -> tuple[int, np.float32]:
    """The steps for which θ stays above any stimulus, and θ after them, as float32 rounds it."""
    silent, threshold, factor = 0, np.float32(theta), np.float32(decay)
    while silent < steps - 1 and threshold * factor > 1:
        silent, threshold = silent + 1, threshold * factor
    return silent, threshold


def pcnn(
    image: ArrayLike,
    *,
    beta: ArrayLike = 0.5,
    radius: int = 3,
    kernel: ArrayLike | None = None,
    fast_linking: bool = False,
    tau_f: ArrayLike = 0.001,
    tau_l: ArrayLike = 1.0,
    tau_theta: ArrayLike = 10.0,
    v_f: ArrayLike = 0.01,
    v_l: ArrayLike = 1.0,
    v_theta: ArrayLike = 2.0,
    start: Mapping[str, ArrayLike] | None = None,
    steps: int = 30,
    record: Record = (),
    record_at: Pixels = None,
    mask: ArrayLike | None = None,
    spacing: Sequence[float] | float | None = None,
    in_range: tuple[float, float] | None = None,
) -> Pulses:
    """Run the classic pulse-coupled neural network, one neuron a pixel.

    With S the stimulus, Y the last step's pulses and N = K * Y::

        F = exp(-1 / tau_f) F + v_f N + S
        L = exp(-1 / tau_l) L + v_l N
        θ = exp(-1 / tau_theta) θ + v_theta Y
        U = F (1 + beta L)
        Y = U > θ

    Each constant is a number, or an image that gives every neuron its own.

    Parameters
    ----------
    image : array, shape (rows, columns) or (planes, rows, columns)
    beta : float or array
        The linking strength. At 0 pixels fire by brightness alone; raise it, and a pulse captures
        ever darker neighbours.
    radius : int
        The reach of the 1/r kernel K, in pixels along the finest axis.
    kernel : array, optional
        Your own K, with the image's number of axes and odd sides. It is convolved with the pulses
        as it is, whatever `radius` and `spacing` are.
    fast_linking : bool
        Let a step's pulses link within that step until they stop spreading, so that a region
        fires at once. It usually needs a smaller `beta`, about 0.05.
    tau_f, tau_l, tau_theta : float or array
        The time constants of feeding, linking and threshold, in steps.
    v_f, v_l, v_theta : float or array
        The gains of feeding, linking and threshold. θ starts at `v_theta`.
    start : dict, optional
        The values of F, L, theta or Y before the first step, as numbers or images.
    steps : int
        The number of steps.
    record : sequence of str, or True for all
        The variables to keep in the result's `states`, of F, L, U and theta.
    record_at : sequence of pixels, optional
        The coordinates of the neurons to record. By default, all are.
    mask : array of bool, optional
        Where the neurons are. Other pixels neither pulse nor link.
    spacing : float or sequence of float, optional
        A pixel's side along each axis. The linking weights follow true distances.
    in_range : (low, high), optional
        The gray values that become stimulus 0 and 1. By default uint8 is divided by 255, floats
        from 0 to 1 are used as they are, and other images are stretched over their own range.

    Returns
    -------
    Pulses

    Examples
    --------
    >>> from pulseseg import models
    >>> models.pcnn([[1.0, 0.9, 0.1]], fast_linking=True, steps=10).first_fire
    array([[7, 7, 0]], dtype=uint8)
    """
    scene = scene_in_memory(image, mask, spacing)
    factors = gains(scene, beta=beta, v_f=v_f, v_l=v_l, v_theta=v_theta)
    times = time_constants(scene, tau_f=tau_f, tau_l=tau_l, tau_theta=tau_theta)
    if kernel is None:
        weights = inverse_distance(window(scene, radius))
    else:
        weights = given_weights(scene, kernel)
    first = {"theta": factors["v_theta"]} | starting_state(scene, start)
    check_names("start", first, ("F", "L", "U", "theta", "Y"))
    f, _, g = decays = [np.exp(-1 / tau) for tau in times.values()]
    silent = 0
    if not (start or record or np.any(f) or np.ndim(g) or np.ndim(first["theta"])):
        silent, first["theta"] = _silent_start(first["theta"], g, check_steps(steps))
    if fast_linking:
        if weights.min() < 0 or np.min(first.get("F", 0)) < 0:
            raise ValueError("fast linking needs a kernel with no negative weights, and F from 0")
        first = {name if name in "UY" else f"_{name}": it for name, it in first.items()}
    wiring = {"radius": radius, "kernel": kernel, "fast_linking": fast_linking, "start": start}
    return simulate(
        "pcnn",
        factors | times | wiring,
        _fast_neuron if fast_linking else _neuron,
        factors | {"decays": decays},
        stimuli_for([scene], weights, in_range, fast=fast_linking),
        weights,
        start=first,
        steps=steps,
        record=record,
        record_at=record_at,
        fast=bool(fast_linking),
        silent=silent,
    )
