"""Ink, cells or parts against their background."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene, check_choice, check_number, scene_of
from pulseseg._foreground.estimation import Estimate
from pulseseg._foreground.prepare import POLARITIES, length_in_pixels, prepare
lazy from pulseseg._foreground.blobs import find_blobs
lazy from pulseseg._foreground.nipcnn import nipcnn_foreground
lazy from pulseseg._foreground.strokes import find_strokes


def foreground(
    image: Any,
    *,
    method: str = "waves",
    sensitivity: float = 0.5,
    polarity: str = "auto",
    mask: Any = None,
    spacing: Sequence[float] | float | None = None,
    channel_axis: int | None = None,
    noise: float | None = None,
    epsilon: float | None = None,
    scale: float | None = None,
    linking: bool = True,
    estimate: Estimate | None = None,
) -> Any:
    """Find the ink, cells or parts in a noisy or unevenly lit image.

    Parameters
    ----------
    image : (M, N[, C]) or (P, M, N[, C]) array of real numbers
        A picture or a volume, at any scale and offset.
    method : {"waves", "nipcnn"}
        "waves" takes blobs from the wave tree, and ink from a threshold surface. "nipcnn" runs
        Cheng et al.'s network, for a few large and even shapes; it takes no `scale`, `linking`
        or `estimate`.
    sensitivity : float
        From 0 to 1. Raise it if faint things are missed, and lower it if stains are kept.
    polarity : {"auto", "bright", "dark"}
        Whether objects are brighter or darker than their background.
    mask : (M, N) or (P, M, N) array of bool, optional
        The pixels to look at. The others may hold anything, NaN included.
    spacing : float or sequence of float, optional
        A pixel's side along each spatial axis.
    channel_axis : int, optional
        The axis of colour or other channels. The mix that shows the objects best is used.
    noise : float, optional
        The noise's standard deviation in gray units; estimated by default. Raise it to smooth
        more.
    epsilon : float, optional
        If given, each pixel is first averaged with its neighbours that differ by no more.
    scale : float, optional
        A typical stroke's width or blob's radius, in the units of `spacing`; estimated by default.
    linking : bool
        False judges each pixel alone, against half of a typical object's contrast.
    estimate : Estimate, optional
        From `pulseseg.estimate(other, task="foreground")`, to treat this image like that one.

    Returns
    -------
    (M, N) or (P, M, N) array of bool
        True on objects. A blank image has none.

    Examples
    --------
    >>> import numpy as np
    >>> page = np.random.default_rng(0).normal(0, 5, (60, 200)) + np.linspace(80, 240, 200)
    >>> page[28:33, 20:180] -= 60
    >>> foreground(page)[26:35, 100].astype(int)
    array([0, 0, 1, 1, 1, 1, 1, 0, 0])
    """
    return segment(**locals())[0]


def _by_nipcnn(
    scene: Scene,
    *,
    sensitivity: float = 0.5,
    polarity: str = "auto",
    noise: float | None = None,
    epsilon: float | None = None,
    scale: float | None = None,
    linking: bool = True,
    estimate: Estimate | None = None,
) -> tuple[Any, dict[str, Any]]:
    if scale is not None or estimate is not None or not linking:
        raise ValueError('method "nipcnn" takes no scale, linking or estimate')
    check_choice("polarity", polarity, POLARITIES)
    return nipcnn_foreground(
        scene,
        polarity=polarity,
        sensitivity=check_number("sensitivity", sensitivity, least=0, most=1),
        noise=noise if noise is None else check_number("noise", noise, least=0),
        epsilon=epsilon if epsilon is None else check_number("epsilon", epsilon, least=0),
    )


def _by_waves(scene: Scene, **options: Any) -> tuple[Any, dict[str, Any]]:
    prepared = prepare(scene, may_be_strokes=True, **options)
    if prepared.setting is None:
        return prepared.blank(np.bool_), prepared.summary(is_empty=True)
    if prepared.estimate.kind == "strokes":
        found, is_empty = find_strokes(prepared.scene, prepared.setting)
        return found, prepared.summary(is_empty=is_empty)
    # A mask need not tell objects apart, so a ragged shape counts less against a wave.
    tuned = prepared.setting.tuned
    setting = replace(prepared.setting, tuned=tuned._replace(fit_weight=tuned.fit_weight / 2))
    blobs = find_blobs(prepared.scene, setting)
    return blobs.paint_mask(), prepared.summary(is_empty=not blobs.areas.any())


def segment(
    image: Any,
    *,
    method: str = "waves",
    mask: Any = None,
    spacing: Sequence[float] | float | None = None,
    channel_axis: int | None = None,
    **options: Any,
) -> tuple[Any, dict[str, Any]]:
    """The mask that `foreground` gives for these options, and what was estimated."""
    check_choice("method", method, ("waves", "nipcnn"))
    scene = scene_of(image, mask=mask, spacing=spacing, channel_axis=channel_axis)
    found, estimates = (_by_waves if method == "waves" else _by_nipcnn)(scene, **options)
    return scene.as_given(found), estimates


def estimate(
    image: Any,
    *,
    task: str = "objects",
    polarity: str = "auto",
    size: float | None = None,
    mask: Any = None,
    spacing: Sequence[float] | float | None = None,
    channel_axis: int | None = None,
    noise: float | None = None,
    scale: float | None = None,
) -> Estimate:
    """What `objects` or `foreground` would go by for this image, and any doubts about it.

    Pass the result to that function as `estimate`, so that every image of a plate or a film is
    treated alike, empty ones included.

    Parameters
    ----------
    image : (M, N[, C]) or (P, M, N[, C]) array of real numbers
        A typical image.
    task : {"objects", "foreground"}
        The function that it is for. Only `foreground` looks for strokes.
    polarity, size, mask, spacing, channel_axis, noise, scale
        As in `objects`.

    Examples
    --------
    >>> import numpy as np
    >>> y, x = np.indices((120, 120)) % 40 - 20
    >>> found = estimate(np.hypot(y, x) > 10)
    >>> found.polarity, round(found.scale), found.doubts
    ('dark', 10, ())
    """
    check_choice("task", task, ("objects", "foreground"))
    scene = scene_of(image, mask=mask, spacing=spacing, channel_axis=channel_axis)
    if (diameter := length_in_pixels("size", size, scene)) is not None and scale is None:
        scale = diameter * scene.unit / 2
    options: dict[str, Any] = {"polarity": polarity, "noise": noise, "scale": scale}
    return prepare(scene, may_be_strokes=task == "foreground", **options).estimate
