"""A caller's image, mask and spacing, checked and put in the one form that kernels take."""

import math
from collections.abc import Collection, Sequence, Sized
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from pulseseg._core.tiling import Box, Tile, Tiling, blocks_under, tiling_of

_MOST_COLOURS, _LEAST_PICTURE = 4, 16  # RGBA; pixels a side


@dataclass(frozen=True)
class Scene:
    image: Any  # (plane, row, column), then channels if the caller named an axis
    mask: Any  # (plane, row, column) of bool, or None
    spacing: tuple[float, ...]  # three pixel sides, in units of the shortest
    unit: float  # the shortest side, in the caller's units
    ndim: int  # the caller's spatial axes: 2 or 3
    tiling: Tiling

    def part(self, box: Box) -> Scene:
        image, mask = blocks_under(box, (self.image, self.mask))
        return replace(self, image=image, mask=mask, tiling=tiling_of(image, image.shape[:3]))

    def as_given(self, result: Any) -> Any:
        """A (plane, row, column) result with the caller's number of axes."""
        return result[0] if self.ndim == 2 else result


def check_number(
    name: str,
    value: Any,
    *,
    least: float = -math.inf,
    above: float = -math.inf,
    most: float = math.inf,
    whole: bool = False,
) -> Any:
    """The value as a Python number, as NumPy's small ones overflow; or a ValueError naming it."""
    if (
        isinstance(value, Integral if whole else Real)
        and math.isfinite(number := float(value))
        and least <= number <= most
        and number > above
    ):
        return int(value) if isinstance(value, Integral) and whole else number
    limits = {"at least": least, "above": above, "at most": most}
    bounds = " and ".join(
        f"{word} {limit:g}" for word, limit in limits.items() if math.isfinite(limit)
    )
    kind = "a whole number" if whole else "a finite number"
    raise ValueError(f"{name} must be {f'{kind}, {bounds}' if bounds else kind}, not {value!r}")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def check_range(in_range: Any) -> tuple[float, float]:
    if np.shape(in_range) != (2,):
        raise ValueError(f"in_range must be two gray values, low and high, not {in_range!r}")
    low = check_number("the low end of in_range", in_range[0])
    return low, check_number("the high end of in_range", in_range[1], above=low)


def channels_last(image: Any, channel_axis: int | None, tiling: Tiling) -> Any:
    """An array of real numbers in the tiling's form, with any channels on its last axis."""
    if np.ma.isMaskedArray(image):
        raise ValueError("pass a masked array's data, with the pixels to keep as the mask")
    image = tiling.adopt(image)
    if image.dtype.kind not in "buif":
        raise ValueError(f"the image must hold real numbers, not {image.dtype}")
    if channel_axis is None:
        return image
    check_number("channel_axis", channel_axis, least=-image.ndim, most=image.ndim - 1, whole=True)
    return np.moveaxis(image, channel_axis, -1)


def _is_finite(tile: Tile, image: np.ndarray, mask: np.ndarray | None) -> bool:
    finite = np.isfinite(image)
    return bool((finite if mask is None else finite[mask]).all())


def _sides(spacing: Sequence[float] | float | None, shape: Sequence[int]) -> list[float]:
    given: Any = 1.0 if spacing is None else spacing
    sides = [given] * len(shape) if np.ndim(given) == 0 else list(given)
    if len(sides) != len(shape):
        raise ValueError(f"spacing needs {len(shape)} values, one an axis, not {len(sides)}")
    sides = [check_number("spacing", side, above=0) for side in sides]
    return [min(sides[-2:]), *sides[-2:]] if len(shape) == 2 or shape[0] == 1 else sides


def _looks_like_colour(shape: Sequence[int]) -> bool:
    return len(shape) == 3 and shape[2] <= _MOST_COLOURS and min(shape[:2]) > _LEAST_PICTURE


def scene_of(
    image: Any,
    *,
    mask: Any = None,
    spacing: Sequence[float] | float | None = None,
    channel_axis: int | None = None,
) -> Scene:
    """Check a caller's arguments. Nothing is copied, and a lazy array stays lazy."""
    given = image
    image = channels_last(given, channel_axis, tiling_of(given, ()))
    shape = image.shape if channel_axis is None else image.shape[:-1]
    if len(shape) not in (2, 3):
        raise ValueError(f"the image must have 2 or 3 spatial axes, but its shape is {shape}")
    if image.size == 0:
        raise ValueError(f"the image is empty: its shape is {image.shape}")
    if channel_axis is None and not isinstance(spacing, Sized) and _looks_like_colour(shape):
        raise ValueError(
            f"the shape {shape} looks like a picture with channels: give a task channel_axis=-1, "
            "and a model one channel; if it is a volume, give spacing three values"
        )

    as_volume = np.newaxis if len(shape) == 2 else slice(None)
    image = image[as_volume]
    tiling = tiling_of(given, image.shape[:3])
    if mask is not None:
        mask = tiling.adopt(mask)
        if mask.shape != shape:
            raise ValueError(f"the mask's shape {mask.shape} is not the image's, {shape}")
        mask = (mask if mask.dtype == bool else mask != 0)[as_volume]
    sides = _sides(spacing, shape)
    if image.dtype.kind == "f":
        with tiling.lightly():
            if not all(tiling.gather(_is_finite, tiling.cut(), image, mask)):
                raise ValueError("the image has NaN or infinite values; leave them out with a mask")
    unit = min(sides)
    return Scene(image, mask, tuple(side / unit for side in sides), unit, len(shape), tiling)
