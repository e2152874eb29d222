"""The neighbourhood-inspiring network of Cheng et al., sections 3 and 4."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pulseseg._core.inputs import Scene, check_number
from pulseseg._core.simd import LANES
from pulseseg._core.threads import run_all
from pulseseg._ops.intensity import estimate_levels
from pulseseg.models._constants import (
    by_site,
    check_names,
    checked,
    gains,
    starting_state,
    time_constants,
)
from pulseseg.models._engine.bitboard import SIDE
from pulseseg.models._engine.padded_layout import unpacked
from pulseseg.models._nipcnn.capture import Rule, stepper
from pulseseg.models._nipcnn.factors import Neighbourhood, map_factors, neighbourhood_on
from pulseseg.models._pulses import Pulses, check_steps
from pulseseg.models._recording import Pixels, Record, Recording
from pulseseg.models._stimulus import NO_NEURON, Stimulus, scene_in_memory, stimulus_of
from pulseseg.models._weights import given_weights, inverse_distance, kernel_reach, window

# Automatic ε: this many noise deviations, but no less than this fraction of the image's contrast.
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


def _weights_of(scene: Scene, radius: int, kernel: Any) -> np.ndarray:
    """The linking weight of each place in the window."""
    check_number("radius", radius, least=1, most=_MOST_RADIUS, whole=True)
    if kernel is None:
        return inverse_distance(window(scene, radius, _MOST_SITES))
    weights = given_weights(scene, kernel, _MOST_SITES)[::-1, ::-1, ::-1]
    if not 3 <= min(weights.shape[1:]) <= max(weights.shape) <= 2 * _MOST_RADIUS + 1:
        raise ValueError(f"kernel must have sides from 3 to {2 * _MOST_RADIUS + 1}")
    rings = abs(np.indices(weights.shape).T - kernel_reach(weights)).max(axis=-1).T
    if weights.min() < 0 or weights[rings == 1].min() == 0:
        raise ValueError("kernel must have no negative weight, and no 0 next to its centre")
    return weights


def _prepared(scene: Scene, weights: np.ndarray, in_range: Any) -> tuple[Stimulus, Neighbourhood]:
    stimulus = stimulus_of(scene, kernel_reach(weights), in_range, mirrored=True, overhang=SIDE)
    if scene.mask is not None:
        stimulus.layout.view(stimulus.sites)[~scene.mask] = NO_NEURON
    stimulus.layout.mirror(stimulus.sites)
    return stimulus, neighbourhood_on(stimulus.layout, scene.spacing, weights)


def _tolerance(stimulus: Stimulus, epsilon: Any) -> tuple[Any, Any]:
    """ε in gray units, and in those of the stimulus."""
    scene, (low, high) = stimulus.scene, stimulus.in_range
    if epsilon is None:
        levels = estimate_levels(scene.tiling, scene.image, scene.mask)
        contrast = min(levels.high, high) - max(levels.low, low)
        epsilon = max(_DEVIATIONS * levels.noise, _FLOOR * contrast)
    epsilon = checked(scene, "epsilon", epsilon, least=0, most=math.inf)
    return epsilon, np.minimum(1.0, epsilon / (high - low)) + _ROUNDING


def _for_kernels(stimulus: Stimulus, value: Any, varies: int) -> np.ndarray:
    """A value for each site, or else one vector of the shared value."""
    return by_site(stimulus, value) if varies else np.full(LANES, value, np.float32)


def nipcnn(
    image: ArrayLike,
    *,
    epsilon: ArrayLike | None = None,
    beta: ArrayLike = 0.5,
    radius: int = 3,
    kernel: ArrayLike | None = None,
    max_substeps: int | None = None,
    tau_theta: ArrayLike = 10.0,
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
    """Run the neighbourhood-inspiring network, in which a region fires once, as one wave.

    At each step, coherent pixels brighter than the threshold fire. The wave then captures the
    touching pixels that resemble it and whose windows do too, under a threshold that falls by ε
    each round. Pixels on edges and specks of noise may never fire.

    Parameters
    ----------
    image : array, shape (rows, columns) or (planes, rows, columns)
    epsilon : float or array, optional
        The largest difference between similar pixels, in the image's gray units. Raise it if
        regions break up, and lower it if waves leak across edges. By default 1.2 deviations of the
        image's noise, or 4% of its contrast if that is more.
    beta, v_l : float or array
        The linking strength and gain. They matter only below the default: from there up the
        linking is ample, and similarity alone decides.
    radius : int
        The reach of the window and of its 1/r kernel, in pixels along the finest axis.
    kernel : array, optional
        Your own linking weights, with odd sides and none negative. The window takes its shape.
    max_substeps : int, optional
        The most rounds of capture in a step. The paper stops at 20, which cuts large regions into
        bands; by default a wave runs until it stops.
    tau_theta, v_theta : float or array
        The threshold at step n is ``v_theta * exp(-n / tau_theta)``.
    start : dict, optional
        "theta" replaces `v_theta`, and "Y" marks the neurons that have fired already.
    steps : int
        The number of steps. After 30, the threshold has come down to a tenth of white.
    record, record_at : optional
        As for `pcnn`. A captured neuron has the L, U and lowered theta of that moment. Any other
        has L = 0, F = U = S and the step's threshold.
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
    scene, steps = scene_in_memory(image, mask, spacing), check_steps(steps)
    constants = gains(scene, beta=beta, v_l=v_l, v_theta=v_theta)
    constants |= time_constants(scene, tau_theta=tau_theta)
    if max_substeps is not None:
        check_number("max_substeps", max_substeps, least=0, most=2**31, whole=True)
    first = {"theta": constants["v_theta"]} | starting_state(scene, start)
    check_names("start", first, ("theta", "Y"))
    stimulus, neighbourhood = _prepared(scene, _weights_of(scene, radius, kernel), in_range)
    constants["epsilon"], tolerance = _tolerance(stimulus, epsilon)
    layout, S = stimulus.layout, stimulus.sites
    recording = Recording(stimulus, steps, ("F", "L", "U", "theta"), record, record_at)

    varies = -int(bool(recording.names) or any(map(np.ndim, [*constants.values(), first["theta"]])))
    shared = tolerance, constants["beta"] * constants["v_l"], 0, 0, 0
    epsilons, boosts, thresholds, links, lowered = (
        _for_kernels(stimulus, it, varies) for it in shared
    )
    rounds = -1 if max_substeps is None else int(max_substeps)
    rule = Rule(varies, epsilons, boosts, thresholds, rounds, links, lowered)
    unfired = stimulus.inside & ~layout.pack(first["Y"] != 0) if "Y" in first else stimulus.inside
    advance, frames = stepper(layout, neighbourhood, S, unfired, rule), layout.sets(steps)
    for step, frame in enumerate(frames):
        threshold = first["theta"] * np.exp(-(step + 1) / constants["tau_theta"])
        (layout.view(thresholds) if varies else thresholds)[...] = threshold
        links[:], lowered[:] = 0, thresholds
        # No stimulus reaches a threshold above 1, as the first few are.
        if varies or threshold <= 1:
            advance(frame)
        if recording.names:
            linked = np.where(fired := unpacked(frame), links, 0)
            L, U = by_site(stimulus, constants["v_l"]) * linked, S * (1 + boosts * linked)
            theta = np.where(fired, lowered, thresholds)
            recording.keep(step, {"F": S, "L": L, "U": U, "theta": theta})
    wiring = {"radius": radius, "kernel": kernel, "max_substeps": max_substeps, "start": start}
    return Pulses("nipcnn", constants | wiring, stimulus, frames, recording)


def nif_maps(
    image: ArrayLike,
    *,
    epsilon: ArrayLike | None = None,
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
        The fraction of a pixel's neighbours that are within `epsilon` of it.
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
    stimulus, neighbourhood = _prepared(scene, _weights_of(scene, radius, None), in_range)
    _, tolerance = _tolerance(stimulus, epsilon)
    layout, sites, inside = stimulus.layout, stimulus.sites, stimulus.inside
    varies = -int(np.ndim(tolerance) > 0)
    epsilons = _for_kernels(stimulus, tolerance, varies)
    maps = tuple(layout.sites(np.float32, 0) for _ in NifMaps._fields)
    run_all(
        lambda band: map_factors(
            neighbourhood,
            sites,
            inside,
            epsilons,
            varies,
            np.empty_like(neighbourhood.neighbours),
            maps,
            *band,
        ),
        layout.bands(layout.lag),
    )
    return NifMaps(*(scene.as_given(layout.view(factor).copy()) for factor in maps))
