"""The simplified network of Chen et al. (2011), which sets its parameters from the image."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pulseseg._core.simd import where
from pulseseg.models._engine.frame_stats import LEVELS, brightest_below, measure_stimulus
from pulseseg.models._engine.synchronous import Lattice
from pulseseg.models._network import checked_gains, simulate
from pulseseg.models._pulses import Pulses
from pulseseg.models._stimulus import Stimulus, scene_in_memory, stimulus_of
from pulseseg.models._weights import kernel_reach, nearest_neighbours

# The least deviation and threshold that the formulas are given: both are 0 on a black image.
_FAINTEST = 0.5 / (LEVELS - 1)
# By design U equals E at step 3 for the pixels on Otsu's threshold. Rounding must not fire them.
_TIE = 1 + 1e-6


@Lattice
def _neuron(constants: Any, state: Any, S: Any, N: Any) -> Any:
    f, beta, g, v_e = constants
    U, E = state
    U = f * U + S * (1 + beta * N)
    Y = U > E
    return Y, (U, g * E + where(Y, v_e, 0))


def otsu_level(counts: np.ndarray) -> int:
    """The top level of the darker class; with one level in use, that level."""
    below, mass = np.cumsum(counts, dtype=float), np.cumsum(counts * np.arange(len(counts)))
    pairs = below * (below[-1] - below)
    if not pairs.any():
        return int(np.argmax(counts))
    between = (mass[-1] * below - mass * below[-1]) ** 2 / np.where(pairs > 0, pairs, np.inf)
    return int(np.argmax(between))


def _completed(stimulus: Stimulus, links: float, given: dict[str, Any]) -> dict[str, float]:
    """The given parameters, and the rest by the formulas. `links` is the kernel's sum."""
    counts, deviation = measure_stimulus(stimulus.layout, stimulus.sites, stimulus.inside)
    brightest = brightest_below(stimulus.sites, math.inf)
    cut = (otsu_level(counts) + 0.5) / (LEVELS - 1)
    otsu = max(brightest_below(stimulus.sites, cut), _FAINTEST)
    alpha_f = given.get("alpha_f", -math.log(max(deviation, _FAINTEST)))
    f = math.exp(-alpha_f)
    beta = given.get("beta", max(0.0, brightest / otsu - 1) / links)
    v_e = given.get("v_e", f + 1 + links * beta)
    third = 1 + f + f * f + links * beta * f  # U / S at step 3, if all fired at step 1
    alpha_e = given.get("alpha_e", math.log(max(1.0, v_e / (otsu * third))))
    return {"alpha_f": alpha_f, "beta": beta, "v_e": v_e, "alpha_e": alpha_e}


def spcnn(
    image: ArrayLike,
    *,
    alpha_f: float | None = None,
    beta: float | None = None,
    v_e: float | None = None,
    alpha_e: float | None = None,
    steps: int = 30,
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
    alpha_f, beta, v_e, alpha_e : float, optional
        The decay rate of U, the linking strength, and the threshold's gain and decay rate. Each
        one left out follows from those before it and from the stimulus's deviation, maximum and
        Otsu threshold; the result's `parameters` has the values.
    steps, mask, spacing, in_range
        As for `pcnn`.

    Returns
    -------
    Pulses

    Examples
    --------
    >>> from pulseseg import models
    >>> models.spcnn([[0.9, 0.8, 0.2, 0.1]]).frame(3)
    array([[ True,  True, False, False]])
    """
    options = {"alpha_f": alpha_f, "beta": beta, "v_e": v_e, "alpha_e": alpha_e}
    given = checked_gains(**{name: value for name, value in options.items() if value is not None})
    scene = scene_in_memory(image, mask, spacing)
    weights = nearest_neighbours(scene)
    stimulus = stimulus_of(scene, kernel_reach(weights), in_range)
    used = _completed(stimulus, float(weights.sum()), given)
    f, g = math.exp(-used["alpha_f"]), math.exp(-used["alpha_e"])
    constants = f, used["beta"], g, _TIE * used["v_e"]
    return simulate(
        "spcnn", used, _neuron, stimulus, weights, constants=constants, start=(0, 0), steps=steps
    )
