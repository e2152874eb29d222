"""A label for each object, with touching ones split."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene, check_number, scene_of
from pulseseg._foreground.blobs import find_blobs
from pulseseg._foreground.estimation import Estimate
from pulseseg._foreground.prepare import length_in_pixels, prepare
from pulseseg._objects.split import split_waves

_SIZE_RANGE = 2.5  # what is this many times wider or narrower than a given size is something else


def objects(
    image: Any,
    *,
    sensitivity: float = 0.5,
    polarity: str = "auto",
    size: float | None = None,
    min_size: float | None = None,
    max_size: float | None = None,
    clear_border: bool = False,
    mask: Any = None,
    spacing: Sequence[float] | float | None = None,
    channel_axis: int | None = None,
    noise: float | None = None,
    epsilon: float | None = None,
    scale: float | None = None,
    linking: bool = True,
    estimate: Estimate | None = None,
) -> Any:
    """Label the cells, grains or parts in an image, and split those that touch.

    Parameters
    ----------
    image : (M, N[, C]) or (P, M, N[, C]) array of real numbers
        A picture or a volume, at any scale and offset.
    sensitivity : float
        From 0 to 1. Raise it if faint objects are missed, and lower it if debris is kept.
    size : float, optional
        A typical object's diameter, in the units of `spacing`; estimated by default. Give it to
        say which things are meant, such as the foci and not the nuclei that carry them.
    min_size, max_size : float, optional
        Drop objects whose disc of equal area, or ball, has a diameter beyond these. With `size`,
        they default to 2.5 times less and more.
    clear_border : bool
        Drop objects that touch the image's edge, the mask's, or flat fill.
    linking : bool
        False judges each pixel alone, and labels the connected parts of what is left.
    estimate : Estimate, optional
        From `pulseseg.estimate(other)`, to treat this image like that one.
    polarity, mask, spacing, channel_axis, noise, epsilon, scale
        As in `foreground`.

    Returns
    -------
    (M, N) or (P, M, N) array of int32
        0 on the background; objects from 1 in scan order, each connected through faces.

    Examples
    --------
    >>> import numpy as np
    >>> y, x = np.mgrid[:64, :96]
    >>> discs = (np.hypot(y - 32, x - 36) < 13) | (np.hypot(y - 32, x - 59) < 13)
    >>> objects(discs)[32, [10, 36, 59]]
    array([0, 1, 2], dtype=int32)
    """
    return segment(**locals())[0]


def _diameters(areas: np.ndarray, scene: Scene) -> np.ndarray:
    """Of the discs or balls with so many pixels, in shortest pixel sides."""
    if scene.tiling.shape[0] == 1:
        return np.sqrt(4 / np.pi * areas * math.prod(scene.spacing[1:]))
    return np.cbrt(6 / np.pi * areas * math.prod(scene.spacing))


def segment(
    image: Any,
    *,
    size: float | None = None,
    min_size: float | None = None,
    max_size: float | None = None,
    clear_border: bool = False,
    mask: Any = None,
    spacing: Sequence[float] | float | None = None,
    channel_axis: int | None = None,
    scale: float | None = None,
    **options: Any,
) -> tuple[Any, dict[str, Any]]:
    """The labels that `objects` gives for these options, and what was estimated."""
    scene = scene_of(image, mask=mask, spacing=spacing, channel_axis=channel_axis)
    least, most = 0.0, math.inf
    if (diameter := length_in_pixels("size", size, scene)) is not None:
        least, most = diameter / _SIZE_RANGE, diameter * _SIZE_RANGE
        scale = diameter * scene.unit / 2 if scale is None else scale
    if min_size is not None:
        least = check_number("min_size", min_size, least=0) / scene.unit
    if max_size is not None:
        length_in_pixels("max_size", max_size, scene)
        most = check_number("max_size", max_size, least=min_size or 0) / scene.unit
    prepared = prepare(scene, may_be_strokes=False, scale=scale, **options)
    if (setting := prepared.setting) is None:
        return scene.as_given(prepared.blank(np.int32)), prepared.summary(is_empty=True)
    blobs = find_blobs(prepared.scene, setting, partial(split_waves, setting.tuned), clear_border)
    diameters = _diameters(blobs.areas, scene)
    kept = (blobs.areas > 0) & (diameters >= least) & (diameters <= most)
    summary = prepared.summary(is_empty=not kept.any()) | {"size": 2 * prepared.estimate.scale}
    return scene.as_given(blobs.paint_labels(kept)), summary
