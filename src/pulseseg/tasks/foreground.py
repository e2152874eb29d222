"""Ink, cells or parts against their background."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pulseseg.kernels.filters import dilate
from pulseseg.kernels.tiles import Tile
from pulseseg.models._scene import Scene, check_choice, check_number, scene_of
from pulseseg.tasks.edge_strength import judge_edges
from pulseseg.tasks.field import EdgeStrength, Network
from pulseseg.tasks.survey import survey_scene
from pulseseg.tasks.waves import find_waves

Estimates = dict[str, float | str]

_POLARITIES = {"auto": None, "bright": True, "dark": False}
_MARGIN_BLUR = 4  # pixels beside a margin that it still darkens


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
    """The foreground as (plane, row, column), and the network that found it, if any was needed."""

    fired: Any
    network: Network | None
    estimates: Estimates


def _estimates(scene: Scene, network: Network) -> Estimates:
    survey = network.survey
    return {
        "polarity": "bright" if survey.bright else "dark",
        "scale": survey.scale * scene.unit,
        "noise": survey.noise,
        "epsilon": network.epsilon,
    }


def _nothing(tile: Tile) -> bool:
    return False


def _beyond_margins(tile: Tile, margins: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    clear = dilate(margins.astype(np.float32, order="C"), (0, _MARGIN_BLUR, _MARGIN_BLUR)) == 0
    return (clear if mask is None else clear & mask)[tile.inner]


def _fire_unlinked(
    network: Network, edges: EdgeStrength, tile: Tile, image: np.ndarray, mask: np.ndarray | None
) -> np.ndarray:
    fired = network.fire_unlinked(network.field(image, mask), edges)[tile.inner]
    return fired if mask is None else fired & mask[tile.inner]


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

    tiling = scene.tiling
    for may_look_again in (True, False):
        survey = survey_scene(scene, bright=_POLARITIES[polarity], scale=scale, noise=noise)
        if survey is None:
            return Found(tiling.paint(_nothing, tiling.cut(), dtype=bool), None, {})
        network = Network(scene, survey, epsilon)
        edges = judge_edges(scene, network)
        if not linking:
            tiles = tiling.cut(network.halo(firing=True, masked=scene.mask is not None))
            step = partial(_fire_unlinked, network, edges)
            return Found(
                tiling.paint(step, tiles, scene.image, scene.mask, dtype=bool),
                network,
                _estimates(scene, network),
            )
        waves = find_waves(scene, network, edges)
        if not (may_look_again and waves.margins.any()):
            break
        # A margin is darker and wider than any ink, so it has bent every estimate.
        margins, tiles = waves.paint(waves.margins), tiling.cut(_MARGIN_BLUR)
        scene = replace(
            scene, mask=tiling.paint(_beyond_margins, tiles, margins, scene.mask, dtype=bool)
        )
    return Found(waves.paint(waves.fired), network, _estimates(scene, network))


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
