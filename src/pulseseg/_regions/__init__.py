"""Divide an image into connected regions."""

from collections.abc import Callable, Sequence
from functools import partial
from inspect import signature
from typing import Any

from pulseseg._core.inputs import check_choice, check_number, check_range, scene_of
from pulseseg._regions.borders import apart_from_fill
from pulseseg._regions.gray_classes import oscillator_regions
from pulseseg._regions.hierarchical import merged_regions
from pulseseg._regions.nipcnn import nipcnn_regions
from pulseseg._regions.walls import wall_regions

_METHODS: dict[str, Callable[..., tuple[Any, dict[str, Any]]]] = {
    "waves": merged_regions,
    "walls": wall_regions,
    "oscillators": oscillator_regions,
    "nipcnn": nipcnn_regions,
}


def regions(
    image: Any,
    *,
    method: str = "waves",
    detail: float = 0.5,
    n_regions: int | None = None,
    polarity: str = "auto",
    in_range: tuple[float, float] | None = None,
    min_size: int | None = None,
    mask: Any = None,
    spacing: Sequence[float] | float | None = None,
    channel_axis: int | None = None,
    noise: float | None = None,
    epsilon: float | None = None,
    linking: bool = True,
) -> Any:
    """Divide a whole image into connected regions.

    Parameters
    ----------
    image : (M, N[, C]) or (P, M, N[, C]) array of real numbers
        A picture or a volume, at any scale and offset.
    method : {"waves", "walls", "oscillators", "nipcnn"}
        "waves" finds what a person would outline, by edges, gray level, colour and texture.
        "walls" finds cells or grains that fill the image and are parted by thin walls.
        "oscillators" finds areas of a few gray classes. "nipcnn" runs that pulse network.
    detail : float from 0 to 1
        Coarse to fine. With waves, each region lies within one region of any lower detail.
        Not for oscillators.
    n_regions : int, optional
        Stop at this many regions, whatever `detail` is. There are fewer if the image has no
        more to offer, and more if the mask has more parts. Waves only.
    polarity : {"auto", "dark", "bright"}
        Whether the walls are darker or brighter than the cells. Walls only.
    in_range : (low, high), optional
        The gray levels that matter; those beyond count as the nearer end.
    min_size : int, optional
        The fewest pixels in a region. Waves examine a large image in bins of several pixels, and
        by default a region has at least 16 bins; a smaller `min_size` makes the bins smaller.
    mask : (M, N) or (P, M, N) array of bool, optional
        The pixels to divide. The others may hold anything, NaN included.
    spacing : float or sequence of float, optional
        A pixel's side along each spatial axis.
    channel_axis : int, optional
        The axis of colour or other channels.
    noise : float, optional
        The noise's standard deviation in gray units; estimated by default.
    epsilon : float, optional
        The gray difference up to which neighbours are alike; 1.5 `noise` by default, with a floor
        on clean images. Lower it to keep fainter edges. Not for walls.
    linking : bool
        False only cuts the gray levels into steps, which shows what the neighbours
        contribute. Waves only.

    Returns
    -------
    (M, N) or (P, M, N) array of int32
        Labels from 1 in scan order, each connected through faces; 0 outside the mask.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.random.default_rng(0).normal(100, 20, (120, 120))
    >>> image[30:90, 30:90] += 80
    >>> regions(image)[::50, ::50]
    array([[1, 1, 1],
           [1, 2, 1],
           [1, 1, 1]], dtype=int32)
    """
    return segment(**locals())[0]


def _check(options: dict[str, Any]) -> None:
    options["detail"] = check_number("detail", options["detail"], least=0, most=1)
    check_choice("polarity", options["polarity"], ("auto", "dark", "bright"))
    for name in ("n_regions", "min_size"):
        if options[name] is not None:
            options[name] = check_number(name, options[name], least=1, whole=True)
    for name in ("noise", "epsilon"):
        if options[name] is not None:
            options[name] = check_number(name, options[name], least=0)
    if options["in_range"] is not None:
        options["in_range"] = check_range(options["in_range"])
    if options["n_regions"] is not None and not options["linking"]:
        raise ValueError("n_regions needs linking, which is what joins regions")


def segment(image: Any, **given: Any) -> tuple[Any, dict[str, Any]]:
    """The labels that `regions` gives for these options, and the values that it used."""
    defaults = regions.__kwdefaults__ or {}
    options = defaults | given
    method = options.pop("method")
    check_choice("method", method, _METHODS)
    _check(options)
    layout = {name: options.pop(name) for name in ("mask", "spacing", "channel_axis")}
    divide = _METHODS[method]
    taken = signature(divide).parameters
    for name in sorted(options.keys() - taken):
        if options.pop(name) != defaults[name]:
            users = [each for each, call in _METHODS.items() if name in signature(call).parameters]
            raise ValueError(
                f"{name} is an option of the method {' or '.join(users)}, not of {method}"
            )
    scene = scene_of(image, **layout)
    if method in ("waves", "walls"):
        divide = partial(apart_from_fill, divide)
    labels, estimates = divide(scene, **options)
    return scene.as_given(labels), estimates
