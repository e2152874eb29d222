"""Vessels, cracks, fibres and neurites."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene, check_choice, check_number, scene_of
from pulseseg._core.tiling import Tile
from pulseseg._ops.fill import without_fill
from pulseseg._ridges.clutter import clutter_of, most_clutter
from pulseseg._ridges.gray import gray_of_scene
from pulseseg._ridges.params import PARAMS, Params
from pulseseg._ridges.response import Level
from pulseseg._ridges.round_field import within_round_field
from pulseseg._ridges.waves import Waves, find_waves

_SIGNS = {"bright": 1, "dark": -1}
# The top-hat spans ridges up to 14 pixels wide. Wider ones are found in a shrunk image.
_SHRINK = 4
_SENSITIVITY_SPAN = 4  # the thresholds at sensitivity 0, over those at 1
# The polarity is a close call if the other has this fraction of its evidence.
_CLOSE = 0.7


def ridges(
    image: Any,
    *,
    sensitivity: float = 0.5,
    polarity: str = "auto",
    mask: Any = None,
    spacing: Sequence[float] | float | None = None,
    channel_axis: int | None = None,
) -> Any:
    """Find long, thin things: vessels, cracks, fibres and neurites.

    They may be from 1 to about 50 pixels wide in one image, and must span 24 pixels or more.

    Parameters
    ----------
    image : (M, N[, C]) or (P, M, N[, C]) array of real numbers
        A picture or a volume, at any scale and offset. A Dask array gives a lazy result.
    sensitivity : float
        From 0, for only the plainest ridges, to 1, for the faintest and some clutter with them.
    polarity : {"auto", "bright", "dark"}
        Whether ridges are brighter or darker than the ground beside them. "auto" tries both and
        keeps the stronger. Say which if ridges and the gaps between them are alike in width.
    mask : (M, N) or (P, M, N) array of bool, optional
        The pixels to look at. The others may hold anything, NaN included. With no mask, the
        surround of a round field, as in a photograph of a retina, is left out.
    spacing : float or sequence of float, optional
        A pixel's side along each spatial axis.
    channel_axis : int, optional
        The axis of colour or other channels. The mix with the most detail for its noise is used.

    Returns
    -------
    (M, N) or (P, M, N) array of bool
        True on ridges. A blank image has none.

    Examples
    --------
    >>> import numpy as np
    >>> road = np.random.default_rng(0).normal(0, 5, (60, 200)) + np.linspace(80, 240, 200)
    >>> road[29:32, 20:180] -= 25
    >>> ridges(road)[::10, 100].astype(int)
    array([0, 0, 0, 1, 0, 0])
    """
    return segment(**locals())[0]


def _waves(scene: Scene, gray: Any, sign: int, sensitivity: float, params: Params) -> list[Waves]:
    """The thin ridges and the wide ones."""
    is_volume, is_masked = scene.tiling.shape[0] > 1, scene.mask is not None
    thin, wide = (Level(scene.spacing, is_volume, is_masked, by, params) for by in (1, _SHRINK))
    severity = _SENSITIVITY_SPAN ** (0.5 - sensitivity)

    heights = thin.respond(scene, gray, sign)
    clutter = clutter_of(scene, thin, heights)
    unit = np.minimum(clutter, most_clutter(scene, gray, sign, params))
    thin_waves = find_waves(scene, thin, heights, severity * unit)

    heights = wide.respond(scene, gray, sign)
    # Shrinking averages texture away, which must not make faint shading look plain.
    unit = params.wide_height * np.maximum(clutter, clutter_of(scene, wide, heights))
    return [thin_waves, find_waves(scene, wide, heights, severity * unit)]


def _union(tile: Tile, *masks: np.ndarray) -> np.ndarray:
    return np.any(masks, axis=0)


def segment(
    image: Any,
    *,
    sensitivity: float = 0.5,
    polarity: str = "auto",
    mask: Any = None,
    spacing: Sequence[float] | float | None = None,
    channel_axis: int | None = None,
    params: Params = PARAMS,
) -> tuple[Any, dict[str, Any]]:
    """The mask that `ridges` gives for these options, with its polarity and any doubts."""
    check_choice("polarity", polarity, ("auto", *_SIGNS))
    sensitivity = check_number("sensitivity", sensitivity, least=0, most=1)
    scene = scene_of(image, mask=mask, spacing=spacing, channel_axis=channel_axis)
    scene = without_fill(within_round_field(scene))
    gray = gray_of_scene(scene)
    tried = _SIGNS if polarity == "auto" else [polarity]
    found = {name: _waves(scene, gray, _SIGNS[name], sensitivity, params) for name in tried}
    evidence = {name: sum(waves.evidence for waves in found[name]) for name in tried}
    polarity, *others = sorted(tried, key=evidence.__getitem__, reverse=True)
    doubts = []
    if not evidence[polarity]:
        doubts.append("No ridge was found. Raise the sensitivity to bring out faint ones.")
    elif others and evidence[others[0]] > _CLOSE * evidence[polarity]:
        doubts.append(f"The ridges were taken to be {polarity}, but it was a close call.")
    masks = [waves.paint() for waves in found[polarity]]
    result = scene.tiling.paint(_union, scene.tiling.cut(), *masks, dtype=bool)
    return scene.as_given(result), {"polarity": polarity, "doubts": tuple(doubts)}
