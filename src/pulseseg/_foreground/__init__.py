"""Ink, cells or parts against their background."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene, check_choice, check_number, scene_of
from pulseseg._core.tiling import Box, Tile
from pulseseg._foreground.component_test import find_waves
from pulseseg._foreground.edge_threshold import Judged, judge_edges
from pulseseg._foreground.estimate import survey_scene
from pulseseg._foreground.preprocess import Feeding
from pulseseg._foreground.threshold_surface import EdgeStrength, Network

Estimates = dict[str, float | str]

_POLARITIES = {"auto": None, "bright": True, "dark": False}
# A blank page that fills less of the image is itself the object.
_LEAST_BLANK_PAGE = 0.5


def foreground(
    image: Any,
    *,
    polarity: str = "auto",
    mask: Any = None,
    spacing: Sequence[float] | float | None = None,
    channel_axis: int | None = None,
    noise: float | None = None,
    epsilon: float | None = None,
    scale: float | None = None,
    linking: bool = True,
) -> Any:
    """Find the ink, cells or parts in a noisy or unevenly lit image.

    Parameters
    ----------
    image : (M, N[, C]) or (P, M, N[, C]) array of real numbers
        A picture or a volume, at any scale and offset.
    polarity : {"auto", "bright", "dark"}
        Whether objects are brighter or darker than their background. "auto" takes the thinner
        of the two for the objects; say which if they fill half of the image or more.
    mask : (M, N) or (P, M, N) array of bool, optional
        The pixels to look at. The others may hold anything, NaN included.
    spacing : float or sequence of float, optional
        A pixel's side along each spatial axis.
    channel_axis : int, optional
        The axis of colour or other channels, whose mean is used.
    noise : float, optional
        The noise's standard deviation in gray units; estimated by default. Raise it to smooth
        more.
    epsilon : float, optional
        The gray difference up to which neighbours are averaged. By default it is 2 `noise`, and
        only noisy images are averaged.
    scale : float, optional
        A typical stroke's width or blob's radius, in the units of `spacing`; estimated by
        default. Give it when small specks are found in place of the objects that carry them.
    linking : bool
        False leaves each neuron alone with its stimulus, which shows what the waves contribute.

    Returns
    -------
    (M, N) or (P, M, N) array of bool
        True on objects. A constant image has none.

    Examples
    --------
    >>> import numpy as np
    >>> page = np.random.default_rng(0).normal(0, 5, (60, 200)) + np.linspace(80, 240, 200)
    >>> page[28:33, 20:180] -= 60
    >>> foreground(page)[26:35, 100].astype(int)
    array([0, 0, 1, 1, 1, 1, 1, 0, 0])
    """
    return segment(**locals())[0]


@dataclass(frozen=True)
class Found:
    """The foreground as (plane, row, column), and how it was fed, unless the image is blank."""

    fired: Any
    feeding: Feeding | None
    estimates: Estimates


@dataclass(frozen=True)
class _Given:
    bright: bool | None
    noise: float | None
    epsilon: float | None
    scale: float | None
    linking: bool


def _nothing(tile: Tile) -> bool:
    return False


def _fire_unlinked(
    network: Network, edges: EdgeStrength, tile: Tile, image: np.ndarray, mask: np.ndarray | None
) -> np.ndarray:
    field = network.field(image, mask, fading=edges.fading)
    fired = network.fire_unlinked(field, edges)[tile.inner]
    return fired if mask is None else fired & mask[tile.inner]


def _tune(scene: Scene, given: _Given) -> tuple[Network, Judged, Box | None] | None:
    """The network for a scene, the strength of its edges, and its page. None if it is blank."""
    look = partial(survey_scene, bright=given.bright, scale=given.scale, noise=given.noise)
    whole = look(scene)
    candidates, page = [(scene, whole)], whole.page if whole else None
    if page:
        # Estimates come from the page. The whole image is tried only if a small page is blank.
        part = scene.part(page)
        if math.prod(part.tiling.shape) > _LEAST_BLANK_PAGE * math.prod(scene.tiling.shape):
            candidates.clear()
        candidates.insert(0, (part, look(part)))
    for part, survey in candidates:
        network = survey and Network(Feeding(scene, survey, given.epsilon))
        keep = part is scene and scene.tiling.is_small
        if network and (judged := judge_edges(part, network, keep_fields=keep)):
            return network, judged, None if part is scene else page
    return None


def _find(scene: Scene, given: _Given) -> Found:
    tiling = scene.tiling
    if not (tuned := _tune(scene, given)):
        return Found(tiling.paint(_nothing, tiling.cut(), dtype=bool), None, {})
    network, judged, page = tuned
    as_strokes, as_blobs = judged.as_strokes, judged.as_blobs
    survey = network.feeding.survey
    estimates: Estimates = {
        "polarity": "bright" if survey.bright else "dark",
        "scale": survey.scale * scene.unit,
        "noise": survey.noise,
        "epsilon": network.feeding.epsilon,
    }
    if not given.linking:
        step = partial(_fire_unlinked, network, as_strokes)
        tiles = tiling.cut(network.halo(firing=True))
        fired = tiling.paint(step, tiles, scene.image, scene.mask, dtype=bool)
        return Found(fired, network.feeding, estimates)

    # A volume has no ink. In a picture, the shapes of the first waves tell blobs from strokes.
    edges = as_strokes if network.feeding.axes == 2 else as_blobs
    waves = find_waves(scene, network, edges, page, judged.fields)
    if waves.compact and edges != as_blobs:
        waves = find_waves(scene, network, as_blobs, page, judged.fields)
    return Found(waves.paint(), network.feeding, estimates)


def length_in_pixels(name: str, length: float | None, scene: Scene) -> float | None:
    """A caller's length in shortest pixel sides, held between a pixel and the whole image."""
    if length is None:
        return None
    check_number(name, length, above=0)
    longest = float(np.multiply(scene.tiling.shape, scene.spacing).max())
    return min(max(float(length) / scene.unit, 1.0), longest)


def find_foreground(
    scene: Scene,
    *,
    polarity: str = "auto",
    noise: float | None = None,
    epsilon: float | None = None,
    scale: float | None = None,
    linking: bool = True,
) -> Found:
    check_choice("polarity", polarity, _POLARITIES)
    for name, value in (("noise", noise), ("epsilon", epsilon)):
        if value is not None:
            check_number(name, value, least=0)
    scale = length_in_pixels("scale", scale, scene)

    return _find(scene, _Given(_POLARITIES[polarity], noise, epsilon, scale, linking))


def segment(
    image: Any,
    *,
    mask: Any = None,
    spacing: Sequence[float] | float | None = None,
    channel_axis: int | None = None,
    **options: Any,
) -> tuple[Any, Estimates]:
    """The mask that `foreground` gives for these options, and the values that it used."""
    scene = scene_of(image, mask=mask, spacing=spacing, channel_axis=channel_axis)
    found = find_foreground(scene, **options)
    return scene.as_given(found.fired), found.estimates
