"""The literal network of Fujimoto et al.: one chaotic neuron a pixel."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pulseseg._core.inputs import check_number
from pulseseg.models._oscillators.dynamics import LOWEST_START, Grid
from pulseseg.models._oscillators.neuron import (
    USUAL_NEURON,
    ChaoticNeuron,
    Traces,
    constants_of,
    couple,
)
from pulseseg.models._pulses import Pulses, check_steps
from pulseseg.models._recording import flat_indices
from pulseseg.models._stimulus import scene_in_memory, stimulus_of

_TRACED = 8


class GridPulses(Pulses):
    """The `Pulses` of `chaotic_grid`, with more of the network on view.

    Attributes
    ----------
    labels : array of int32
        The sets of coupled pixels, from 1 in scan order; 0 on the background.
    traces : Traces
        The recorded pixels and the inhibitor.
    x, y : array of float64
    z : float
        The states after the last step. Pass them as `x0`, `y0` and `z0` to go on.
    """

    labels: np.ndarray
    traces: Traces
    x: np.ndarray
    y: np.ndarray
    z: float


def _state(name: str, given: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    state = np.asarray(given, np.float64)
    if state.shape not in ((), shape) or not np.isfinite(state).all():
        raise ValueError(f"{name} must be a finite number, or an array of them with shape {shape}")
    return np.broadcast_to(state, shape).flatten()


def _flat_indices(pixels: Any, labels: np.ndarray, areas: np.ndarray) -> np.ndarray:
    if pixels is None:
        largest = np.sort(np.argsort(-areas, kind="stable")[:_TRACED]) + 1
        return np.array([np.argmax(labels == label) for label in largest], np.intp)
    return flat_indices("record", pixels, labels.shape)


def chaotic_grid(
    image: ArrayLike,
    *,
    steps: int = 200,
    radius: float | None = None,
    in_range: tuple[float, float] | None = None,
    background: float | None = None,
    labels: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    seed: int = 0,
    x0: ArrayLike = 0.0,
    y0: ArrayLike | None = None,
    z0: float = 0.0,
    record: Sequence[Sequence[int]] | None = None,
    neuron: ChaoticNeuron = USUAL_NEURON,
) -> GridPulses:
    """Run equations 4-8 of Fujimoto et al. (2010) as printed, with a neuron for each pixel.

    This is for studying the network. From random states a large region can fill with travelling
    waves instead of firing as one, and more than a few regions seldom come apart. To segment,
    use `oscillate`.

    Parameters
    ----------
    image : array, shape (rows, columns) or (planes, rows, columns)
    steps : int
        The number of steps. A lone bright neuron fires every 66.
    radius, in_range, background, labels, mask : optional
        As for `oscillate`. Background neurons have no input and no couplings.
    seed : int
        Draws `y0`, from -30 to 0, unless that is given.
    x0, y0 : float or array
    z0 : float
        The initial states.
    record : sequence of pixels, optional
        The coordinates of the neurons to trace. By default, one in each of the eight largest
        regions.
    neuron : ChaoticNeuron
        The constants.

    Returns
    -------
    GridPulses

    Examples
    --------
    >>> run = chaotic_grid([[1.0]], y0=0, steps=100)
    >>> (np.flatnonzero(run.signature) + 1).tolist()
    [3, 4, 69, 70]
    """
    steps = check_steps(steps)
    check_number("seed", seed, least=0, whole=True)
    check_number("z0", z0)
    scene = scene_in_memory(image, mask, None)
    stimulus = stimulus_of(scene, (0, 0, 0), in_range)
    couplings = couple(
        scene, labels=labels, radius=radius, in_range=stimulus.in_range, background=background
    )
    shape = couplings.labels.shape
    drawn = np.random.default_rng(seed).uniform(LOWEST_START, 0, shape) if y0 is None else y0
    x, y = _state("x0", x0, shape), _state("y0", drawn, shape)
    traced = _flat_indices(record, couplings.labels, couplings.areas)
    inside = np.True_ if scene.mask is None else scene.mask
    grid = Grid(couplings.labels, couplings.drives, inside, x, y, z0, constants_of(neuron))

    frames = np.empty((steps, stimulus.inside.size), stimulus.inside.dtype)
    activity, inhibitor = np.empty((steps, traced.size)), np.empty(steps)
    for step in range(steps):
        frames[step] = stimulus.layout.pack(grid.advance().reshape(scene.image.shape))
        activity[step], inhibitor[step] = x[traced] + y[traced], grid.z

    wiring = {"radius": radius, "background": background, "labels": labels, "neuron": neuron}
    parameters = {**wiring, "seed": seed, "x0": x0, "y0": y0, "z0": z0}
    run = GridPulses("chaotic_grid", parameters, stimulus, frames)
    names = tuple(f"pixel {tuple(map(int, np.unravel_index(at, shape)))}" for at in traced)
    run.labels, run.traces = couplings.labels, Traces(activity, inhibitor, names, neuron.w)
    run.x, run.y, run.z = x.reshape(shape), y.reshape(shape), grid.z
    return run
