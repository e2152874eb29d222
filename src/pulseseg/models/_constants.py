"""A network's constants and starting values, each a number or an image."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene, check_number
from pulseseg.models._stimulus import Stimulus
from pulseseg.models._weights import LARGEST

_LARGEST_FLOAT = float(np.finfo(np.float32).max)


def checked(scene: Scene, name: str, value: Any, **limits: Any) -> Any:
    """A number, or a float image of the caller's shape, within the limits inside the mask."""
    array = np.asarray(value)
    limits = {"most": _LARGEST_FLOAT, **limits}
    if array.ndim == 0:
        return check_number(name, array.item(), **limits)
    shape = scene.image.shape[-scene.ndim :]
    if array.shape != shape or array.dtype.kind not in "buif":
        raise ValueError(
            f"{name} must be a number, or numbers in the image's shape {shape}, "
            f"not {array.dtype} of shape {array.shape}"
        )
    inside = array if scene.mask is None else array[scene.mask.reshape(shape)]
    for end in (inside.min(), inside.max()) if inside.size else ():
        check_number(f"each value of {name}", float(end), **limits)
    if scene.mask is not None:
        array = np.where(scene.mask.reshape(shape), array, inside.flat[0] if inside.size else 1)
    return array.astype(np.result_type(array, np.float32), copy=False)


def gains(scene: Scene, most: float = LARGEST, /, **values: Any) -> dict[str, Any]:
    """The same constants, once they are known to lie from 0 to `most`."""
    return {name: checked(scene, name, it, least=0, most=most) for name, it in values.items()}


def time_constants(scene: Scene, **values: Any) -> dict[str, Any]:
    return {name: checked(scene, name, it, above=0, most=math.inf) for name, it in values.items()}


def check_names(option: str, names: Collection[Any], known: Collection[str]) -> None:
    if unknown := [name for name in names if not isinstance(name, str) or name not in known]:
        raise ValueError(
            f"{option} names {unknown[0]!r}, but the variables are {', '.join(known) or 'none'}"
        )


def starting_state(scene: Scene, start: Any, **limits: Any) -> dict[str, Any]:
    if not isinstance(start, Mapping | None):
        raise ValueError(f'start must give variables by name, as {{"theta": 1}}, not {start!r:.60}')
    return {
        name: checked(scene, f"start[{name!r}]", it, **limits) for name, it in (start or {}).items()
    }


def by_site(stimulus: Stimulus, value: Any) -> np.ndarray:
    """A checked number or image as float32, in the layout of the stimulus."""
    sites = stimulus.layout.sites(np.float32, 0)
    stimulus.layout.view(sites)[...] = value
    return sites
