"""Foreground by the network of Cheng et al.: whatever the background's waves leave out.

The network divides the image into smooth surfaces. One is taken as background, and so is each that
fails to stand out from the background around it. Those that do stand out are foreground. A pixel
that no wave reached goes to the side that it is nearer in gray.
"""

from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._ops.filters import blur, dilate
from pulseseg._ops.intensity import deviation
from pulseseg._ops.label import label
from pulseseg.models._nipcnn.waves import Waves, find_waves

# Nothing stands out by less than so many deviations of the texture, or so many epsilons.
_DEVIATIONS, _EPSILONS = 5, 1.5
# Foreground rises above this fraction of the typical height, a quantile of all that stands out.
_FOREGROUND, _TYPICAL = 0.4, 0.8
_MOSTLY = 0.7  # of a wave's pixels
# An outline lies at this fraction of the height nearby; halfway, if our smoothing set its width.
_OUTLINE, _SMOOTHED_OUTLINE = 0.4, 0.5
_ROUNDS = 4
_LEAST_AREA = 49  # a wave smaller than its own window says little about the background
_RIM = 0, 4, 4  # pixels: no wave comes nearer to a mask's edge
_OFF_RIM = 0.1  # the claim to be background of a wave that is nowhere on the rim, for its area
_LEAST_CLAIM = 0.02  # of the best one
_COARSER = 0.05  # the weight of the next coarser surface


def _interpolated(sums: np.ndarray, weights: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """A smooth surface through weighted values. Ever coarser copies fill the gaps."""
    shape = np.array(sums.shape)
    if sums.size == 1:
        return sums / np.maximum(weights, 1e-30)
    halved = (shape > 1) & (sides < 1.5 * sides[shape > 1].min())
    sigmas, every = (1.0 * halved).tolist(), tuple(slice(None, None, 1 + it) for it in halved)
    sums, weights = (np.ascontiguousarray(blur(part, sigmas)[every]) for part in (sums, weights))
    coarser = _interpolated(sums, weights, sides * (1 + halved))
    surface = (sums + _COARSER * coarser) / (weights + _COARSER)
    for axis in np.flatnonzero(halved):
        surface = surface.take(np.arange(shape[axis]) // 2, axis)
    return blur(surface, sigmas)


def _heights(waves: Waves, background: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """How far each pixel lies above the surface through the chosen waves."""
    weights = background[waves.labels].astype(np.float32)
    return (waves.image - _interpolated(waves.image * weights, weights, sides)) * waves.inside


def _mostly(waves: Waves, chosen: np.ndarray) -> np.ndarray:
    """Whether each wave lies mostly on the chosen pixels."""
    return np.bincount(waves.labels[chosen], minlength=waves.areas.size) > _MOSTLY * waves.areas


def _claims(waves: Waves) -> np.ndarray:
    """Each wave's claim to be the background: it is large, and runs along the image's rim."""
    outside = np.pad(~waves.inside, ((0, 0), (1, 1), (1, 1)), constant_values=True)
    rim = waves.labels[dilate(outside.astype(np.float32), _RIM)[:, 1:-1, 1:-1] > 0]
    claims = waves.areas * (_OFF_RIM + np.bincount(rim, minlength=waves.areas.size) / rim.size)
    claims[0] = 0
    return claims


def nipcnn_foreground(
    scene: Scene,
    *,
    polarity: str = "auto",
    sensitivity: float = 0.5,
    noise: float | None = None,
    epsilon: float | None = None,
) -> tuple[Any, dict[str, Any]]:
    """The (plane, row, column) mask, and what was estimated. The options are already checked."""
    waves, sides = find_waves(scene, noise=noise, epsilon=epsilon), np.array(scene.spacing)
    claims, numbers = _claims(waves), np.arange(waves.areas.size)
    background = numbers == np.argmax(claims)
    heights = _heights(waves, background, sides)
    texture = max(waves.noise, deviation(heights[background[waves.labels]]))
    floor = max(_DEVIATIONS * texture, _EPSILONS * waves.epsilon)
    above, below = (side.sum(where=side > floor, dtype=float) for side in (heights, -heights))
    likelier = "dark" if below > above else "bright"
    polarity = likelier if polarity == "auto" else polarity
    sign = -1 if polarity == "dark" else 1
    if polarity != likelier:
        # The wave with the best claim may then be an object, with the background beyond it.
        beyond = claims * _mostly(waves, sign * heights < -floor)
        if beyond.max() > _LEAST_CLAIM * claims.max():
            background = numbers == np.argmax(beyond)
            heights = _heights(waves, background, sides)

    for _ in range(_ROUNDS):
        clear = abs(heights[sign * heights > floor])
        typical = float(np.quantile(clear, _TYPICAL)) if clear.size else 0.0
        least = 4 ** (0.5 - sensitivity) * max(2 * floor, _FOREGROUND * typical)
        # Only waves well short of that join, or the surface would climb into the objects.
        level = least / 2
        joining = (
            ~_mostly(waves, sign * heights > level)
            & ~background
            & (numbers > 0)
            & (waves.areas >= _LEAST_AREA)
        )
        if not joining.any():
            break
        background |= joining
        heights = _heights(waves, background, sides)

    heights *= sign
    nearby = dilate(heights, waves.edge_reach.tolist())
    outline = _OUTLINE + waves.smoothing * (_SMOOTHED_OUTLINE - _OUTLINE)
    mask = (heights > level) & (heights > outline * nearby)
    mask |= (_mostly(waves, heights > level) & (numbers > 0))[waves.labels]
    mask &= ~(background & (numbers > 0))[waves.labels]
    # A part must reach the full height somewhere.
    parts = label(mask)
    mask &= (np.bincount(parts[heights > least], minlength=parts.max() + 1) > 0)[parts]
    estimates: dict[str, Any] = {"polarity": polarity, **waves.estimates}
    if waves.areas.size == 1 and waves.inside.any():
        estimates["doubts"] = ("No wave formed, so the background was taken as even.",)
    return scene.tiling.adopt(mask), estimates
