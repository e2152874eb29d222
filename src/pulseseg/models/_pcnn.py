"""The classic pulse-coupled neural network, as in Cheng et al., equations 1 to 5."""

import math
from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from pulseseg._core.inputs import check_number
from pulseseg._core.simd import where
from pulseseg.models._engine.fast_linking import FastLattice
from pulseseg.models._engine.fast_spread import OVERHANG
from pulseseg.models._engine.synchronous import Lattice
from pulseseg.models._network import checked_gains, simulate
from pulseseg.models._pulses import Pulses
from pulseseg.models._stimulus import scene_in_memory, stimulus_of
from pulseseg.models._weights import given_weights, inverse_distance, kernel_reach, window


@Lattice
def _neuron(constants: Any, state: Any, S: Any, N: Any) -> Any:
    beta, f, h, g, v_f, v_l, v_theta = constants
    F, L, theta = state
    F = f * F + v_f * N + S
    L = h * L + v_l * N
    Y = F * (1 + beta * L) > theta
    return Y, (F, L, g * theta + where(Y, v_theta, 0))


@FastLattice
def _fast_neuron(constants: Any, state: Any, S: Any, N: Any, Y: Any) -> Any:
    beta, f, h, g, v_f, v_l, v_theta = constants
    F, L, theta = state
    F = f * F + v_f * N + S
    L = h * (L + v_l * N)
    theta = g * theta + where(Y, v_theta, 0)
    # F (1 + beta (L + v_l N)) > theta, solved for this step's N.
    return (theta - F * (1 + beta * L)) / (F * (beta * v_l)), (F, L, theta)


def pcnn(
    image: ArrayLike,
    *,
    beta: float = 0.5,
    radius: int = 3,
    kernel: ArrayLike | None = None,
    fast_linking: bool = False,
    tau_f: float = 0.001,
    tau_l: float = 1.0,
    tau_theta: float = 10.0,
    v_f: float = 0.01,
    v_l: float = 1.0,
    v_theta: float = 2.0,
    steps: int = 30,
    mask: ArrayLike | None = None,
    spacing: Sequence[float] | float | None = None,
    in_range: tuple[float, float] | None = None,
) -> Pulses:
    """Run the classic pulse-coupled neural network, one neuron a pixel.

    With S the stimulus, Y the last step's pulses and N = K * Y::

        F = exp(-1 / tau_f) F + v_f N + S
        L = exp(-1 / tau_l) L + v_l N
        θ = exp(-1 / tau_theta) θ + v_theta Y
        Y = F (1 + beta L) > θ

    Parameters
    ----------
    image : array, shape (rows, columns) or (planes, rows, columns)
    beta : float
        The linking strength. At 0 pixels fire by brightness alone; raise it, and a pulse captures
        ever darker neighbours.
    radius : int
        The reach of the 1/r kernel K, in pixels along the finest axis.
    kernel : array, optional
        Your own K, with the image's number of axes and odd sides. It is convolved with the pulses
        as it is, whatever `radius` and `spacing` are.
    fast_linking : bool
        Let a step's pulses link within that step until they stop spreading, so that a region
        fires at once. It usually needs a smaller `beta`.
    tau_f, tau_l, tau_theta : float
        The time constants of feeding, linking and threshold, in steps.
    v_f, v_l, v_theta : float
        The gains of feeding, linking and threshold. θ starts at `v_theta`.
    steps : int
        The number of steps.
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
    times = {"tau_f": tau_f, "tau_l": tau_l, "tau_theta": tau_theta}
    gains = checked_gains(beta=beta, v_f=v_f, v_l=v_l, v_theta=v_theta)
    for name, value in times.items():
        check_number(name, value, above=0)
    scene = scene_in_memory(image, mask, spacing)
    if kernel is None:
        weights = inverse_distance(window(scene, radius))
    else:
        weights = given_weights(scene, kernel)
    if fast_linking and weights.min() < 0:
        raise ValueError("fast linking needs a kernel with no negative weights")
    f, h, g = (math.exp(-1 / tau) for tau in times.values())
    return simulate(
        "pcnn",
        {**gains, **times, "radius": radius, "kernel": kernel, "fast_linking": fast_linking},
        _fast_neuron if fast_linking else _neuron,
        stimulus_of(scene, kernel_reach(weights), in_range, overhang=OVERHANG * bool(fast_linking)),
        weights,
        constants=(beta, f, h, g, v_f, v_l, v_theta),
        start=(0 if f else None, 0, v_theta if fast_linking else g * v_theta),
        steps=steps,
    )
