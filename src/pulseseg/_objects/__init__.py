"""A label for each object, with touching ones split."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pulseseg._core.inputs import scene_of
from pulseseg._foreground import Estimates, find_foreground, length_in_pixels
from pulseseg._objects.split import split_objects


def objects(
    image: Any,
    *,
    polarity: str = "auto",
    size: float | None = None,
    mask: Any = None,
    spacing: Sequence[float] | float | None = None,
    channel_axis: int | None = None,
    noise: float | None = None,
    epsilon: float | None = None,
    scale: float | None = None,
    linking: bool = True,
) -> Any:
    """Label the cells, grains or parts in an image, and split those that touch.

    Parameters
    ----------
    image : (M, N[, C]) or (P, M, N[, C]) array of real numbers
        A picture or a volume, at any scale and offset.
    size : float, optional
        A typical object's diameter, in the units of `spacing`; twice `scale` by default. Raise
        it if single objects are split, and lower it if touching ones stay joined.
    linking : bool
        False turns off every wave, and labels the connected parts of what is left.
    polarity, mask, spacing, channel_axis, noise, epsilon, scale
        As in `foreground`, whose pixels are the ones labelled here.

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


def segment(
    image: Any,
    *,
    size: float | None = None,
    mask: Any = None,
    spacing: Sequence[float] | float | None = None,
    channel_axis: int | None = None,
    linking: bool = True,
    **options: Any,
) -> tuple[Any, Estimates]:
    """The labels that `objects` gives for these options, and the values that it used."""
    scene = scene_of(image, mask=mask, spacing=spacing, channel_axis=channel_axis)
    diameter = length_in_pixels("size", size, scene)
    found = find_foreground(scene, linking=linking, **options)
    if found.feeding is None:
        return scene.as_given(found.fired.astype(np.int32)), found.estimates
    radius = found.feeding.survey.scale if diameter is None else diameter / 2
    labels = split_objects(scene, found.feeding, found.fired, radius, linking=linking)
    return scene.as_given(labels), found.estimates | {"size": 2 * radius * scene.unit}
