"""Networks of the caller's own neurons."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pulseseg.models._constants import starting_state
from pulseseg.models._network import simulate, stimuli_for
from pulseseg.models._pulses import Pulses
from pulseseg.models._recording import Pixels, Record
from pulseseg.models._stimulus import scene_in_memory
from pulseseg.models._weights import given_weights, nearest_neighbours


def run(
    neuron: Callable[..., Any],
    /,
    *images: ArrayLike,
    kernel: ArrayLike | None = None,
    start: Mapping[str, ArrayLike] | None = None,
    steps: int = 30,
    record: Record = (),
    record_at: Pixels = None,
    mask: ArrayLike | None = None,
    spacing: Sequence[float] | float | None = None,
    in_range: tuple[float, float] | None = None,
    **constants: Any,
) -> Pulses:
    """Run a network of your own neurons, one a pixel, as fast as the built-in ones.

    Parameters
    ----------
    neuron : callable
        ``neuron(state, N, S, **constants)`` takes one neuron through one step, and returns whether
        it fires. N is the kernel's sum over the last step's pulses, and there is an S for each
        image. Keep variables as attributes of `state`, where they last to the next step.
        ``state.Y`` is the neuron's own last pulse, and ``state.step`` counts from 1.
        Use arithmetic, powers, comparisons, ``& | ^ ~``, and NumPy's `abs`, `clip`, `exp`, `log`,
        `maximum`, `minimum`, `sqrt`, `square`, `tanh` and `where`.
    *images : arrays of one shape, (rows, columns) or (planes, rows, columns)
        Those of one type are scaled alike, so that they can be compared.
    kernel : array, optional
        The linking weights, with odd sides. By default 1 at the sides and 0.5 at the corners.
    start : dict, optional
        Variables' values before the first step, as numbers or images; the others start at 0.
    steps, record, record_at, mask, spacing, in_range
        As for `pcnn`.
    **constants
        Passed on to the neuron. An array in the image's shape gives each neuron its own value.

    Returns
    -------
    Pulses

    Examples
    --------
    >>> from pulseseg import models
    >>> def leaky(state, N, S, decay):
    ...     state.U = decay * state.U * ~state.Y + S
    ...     return state.U > 1
    >>> models.run(leaky, [[0.6, 0.3, 0.05]], decay=0.9).counts
    array([[15,  7,  0]], dtype=uint8)
    """
    if not callable(neuron) or not images:
        raise TypeError("run takes a neuron, which is a function, and then one or more images")
    scenes = [scene_in_memory(image, mask, spacing) for image in images]
    shapes = [np.shape(image) for image in images]
    if len(set(shapes)) > 1:
        raise ValueError(f"the images must have one shape, not {' and '.join(map(str, shapes))}")
    scene = scenes[0]
    weights = nearest_neighbours(scene) if kernel is None else given_weights(scene, kernel)
    return simulate(
        getattr(neuron, "__name__", "a neuron"),
        {**constants, "kernel": kernel, "start": start},
        neuron,
        constants,
        stimuli_for(scenes, weights, in_range),
        weights,
        start=starting_state(scene, start),
        steps=steps,
        record=record,
        record_at=record_at,
    )
