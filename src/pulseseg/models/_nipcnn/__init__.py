"""The neighbourhood-inspiring network of Cheng et al., sections 3 and 4."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pulseseg._core.inputs import Scene, check_number
from pulseseg._core.threads import run_all
from pulseseg._ops.intensity import estimate_levels
from pulseseg.models._engine.bitboard import SIDE
from pulseseg.models._network import checked_gains
from pulseseg.models._nipcnn.capture import Rule, capture
from pulseseg.models._nipcnn.factors import Neighbourhood, map_factors, neighbourhood_on
from pulseseg.models._pulses import Pulses, check_steps
from pulseseg.models._stimulus import NO_NEURON, Stimulus, scene_in_memory, stimulus_of
from pulseseg.models._weights import inverse_distance, kernel_reach, window

# Automatic ε: this many noise deviations, but no less than this share of the image's contrast.
# The floor is 10 gray levels of 255, which the paper uses on clean pictures.
_DEVIATIONS, _FLOOR = 1.2, 0.04
# More than float32's error in S, so that a difference of exactly ε gray levels counts as similar.
_ROUNDING = 3e-7
# The SDF's tables grow with the window, and its cost with the square of that.
_MOST_RADIUS, _MOST_SITES = 11, 15**3


class NifMaps(NamedTuple):
    """Each pixel's neighbourhood factors: float32 images, 0 outside the mask."""

    ncf: np.ndarray
    sdf: np.ndarray
    nif: np.ndarray


def _prepared(
    scene: Scene, radius: int, in_range: tuple[float, float] | None
) -> tuple[Stimulus, Neighbourhood]:
    check_number("radius", radius, least=1, most=_MOST_RADIUS, whole=True)
    places = window(scene, radius, _MOST_SITES)
    stimulus = stimulus_of(scene, kernel_reach(places), in_range, mirrored=True, overhang=SIDE)
    if scene.mask is not None:
        stimulus.layout.view(stimulus.sites)[~scene.mask] = NO_NEURON
    stimulus.layout.mirror(stimulus.sites)
    return stimulus, neighbourhood_on(stimulus.layout, scene.spacing, inverse_distance(places))


def _tolerance(stimulus: Stimulus, epsilon: float | None) -> tuple[float, np.float32]:
    """ε in gray units, and in those of the stimulus."""
    low, high = stimulus.in_range
    if epsilon is None:
        levels = estimate_levels(stimulus.scene.tiling, stimulus.scene.image, stimulus.scene.mask)
        contrast = min(levels.high, high) - max(levels.low, low)
        epsilon = max(_DEVIATIONS * levels.noise, _FLOOR * contrast)
    epsilon = check_number("epsilon", epsilon, least=0)
    return epsilon, np.float32(min(1.0, epsilon / (high - low)) + _ROUNDING)


def nipcnn(
    image: ArrayLike,
    *,
    epsilon: float | None = None,
    beta: float = 0.5,
    radius: int = 3,
    max_substeps: int | None = None,
    tau_theta: float = 10.0,
    v_l: float = 1.0,
    v_theta: float = 2.0,
    steps: int = 30,
    mask: ArrayLike | None = None,
    spacing: Sequence[float] | float | None = None,
    in_range: tuple[float, float] | None = None,
) -> Pulses:
    """Run the neighbourhood-inspiring network, in which a region fires once, as one wave.

    At each step, coherent pixels brighter than the threshold fire. The wave then captures the
    touching pixels that resemble it and whose windows do too, under a threshold that falls by ε
    each round. Pixels on edges and specks of noise may never fire.

    Parameters
    ----------
    image : array, shape (rows, columns) or (planes, rows, columns)
    epsilon : float, optional
        The largest difference between similar pixels, in the image's gray units. Raise it if
        regions break up, and lower it if waves leak across edges. By default 1.2 deviations of the
        image's noise, or 4% of its contrast if that is more.
    beta, v_l : float
        The linking strength and gain.
    radius : int
        The reach of the window and of its 1/r kernel, in pixels along the finest axis.
    max_substeps : int, optional
        The most rounds of capture in a step. The paper stops at 20, which cuts large regions into
        bands; by default a wave runs until it stops.
    tau_theta, v_theta : float
        The threshold at step n is ``v_theta * exp(-n / tau_theta)``.
    steps : int
        The number of steps. After 30, the threshold has come down to a tenth of white.
    mask : array of bool, optional
        Where the neurons are. Other pixels are similar to none, as if beyond an edge.
    spacing : float or sequence of float, optional
        A pixel's side along each axis. The window and its weights follow true distances.
    in_range : (low, high), optional
        The gray values that become stimulus 0 and 1; see `pcnn`.

    Returns
    -------
    Pulses

    Examples
    --------
    >>> import numpy as np
    >>> from pulseseg import models
    >>> image = np.repeat([[200] * 4 + [60] * 4], 8, axis=0).astype(np.uint8)
    >>> models.nipcnn(image).first_fire[0]
    array([10, 10, 10, 10, 22, 22, 22, 22], dtype=uint8)
    """
    gains = checked_gains(beta=beta, v_l=v_l, v_theta=v_theta)
    check_number("tau_theta", tau_theta, above=0)
    if max_substeps is not None:
        check_number("max_substeps", max_substeps, least=0, most=2**31, whole=True)
    steps = check_steps(steps)
    stimulus, neighbourhood = _prepared(scene_in_memory(image, mask, spacing), radius, in_range)
    epsilon, tolerance = _tolerance(stimulus, epsilon)
    rounds = -1 if max_substeps is None else int(max_substeps)
    rule = Rule(tolerance, gains["beta"] * gains["v_l"], rounds)
    thresholds = v_theta * np.exp(-np.arange(1, steps + 1) / tau_theta)
    frames = capture(
        stimulus.layout, neighbourhood, stimulus.sites, stimulus.inside, rule, thresholds
    )
    limits = {"radius": radius, "max_substeps": max_substeps, "tau_theta": tau_theta}
    return Pulses("nipcnn", {"epsilon": epsilon, **gains, **limits}, stimulus, frames)


def nif_maps(
    image: ArrayLike,
    *,
    epsilon: float | None = None,
    radius: int = 3,
    mask: ArrayLike | None = None,
    spacing: Sequence[float] | float | None = None,
    in_range: tuple[float, float] | None = None,
) -> NifMaps:
    """Map the factors that steer `nipcnn`, with each pixel's own level as the reference.

    The options are those of `nipcnn`.

    Returns
    -------
    ncf : array
        The share of a pixel's neighbours that are within `epsilon` of it.
    sdf : array
        How tightly those lie together and about the pixel; above 1 is tighter than the whole
        window. It is 0 where there are fewer than two.
    nif : array
        NCF / 0.3 from an NCF of 0.6 up, the SDF above 0.3, and else 0. Capture needs at least 1.

    Examples
    --------
    >>> from pulseseg import models
    >>> maps = models.nif_maps([[1, 1, 1], [0, 1, 0], [0, 0, 0]], epsilon=0.5, radius=1)
    >>> [round(float(factor[1, 1]), 4) for factor in maps]
    [0.375, 1.1599, 1.1599]
    """
    scene = scene_in_memory(image, mask, spacing)
    stimulus, neighbourhood = _prepared(scene, radius, in_range)
    _, tolerance = _tolerance(stimulus, epsilon)
    layout, sites, inside = stimulus.layout, stimulus.sites, stimulus.inside
    maps = tuple(layout.sites(np.float32, 0) for _ in NifMaps._fields)
    run_all(
        lambda band: map_factors(
            neighbourhood,
            sites,
            inside,
            tolerance,
            np.empty_like(neighbourhood.neighbours),
            maps,
            *band,
        ),
        layout.bands(layout.lag),
    )
    return NifMaps(*(scene.as_given(layout.view(factor).copy()) for factor in maps))
