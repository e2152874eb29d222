"""Turn stored samples into the picture that a person sees."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pulseseg._core.colour import gray_of
from pulseseg.io._header import Geometry, Stack

# For each TIFF and EXIF orientation: the steps along stored rows and columns. 5 to 8 then swap.
_STEPS = {2: (1, -1), 3: (-1, -1), 4: (-1, 1), 6: (-1, 1), 7: (-1, -1), 8: (1, -1)}


@dataclass(frozen=True)
class Picture:
    """One image or volume, upright: ([plane,] row, column), then RGB if it has colour.

    Its arrays are lazy if it was read in chunks.
    """

    pixels: np.ndarray  # larger is brighter
    intensities: np.ndarray  # the file's own values: `pixels`, unless there white is zero
    channel_axis: int | None
    mask: np.ndarray | None  # None if every pixel counts
    geometry: Geometry

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixels.shape[: self.channel_axis]

    @property
    def spacing(self) -> tuple[float, ...] | None:
        return self.geometry.spacing(len(self.shape))

    def gray(self) -> np.ndarray:
        """The pixels, or the mean of their colours."""
        return gray_of(self.pixels, self.channel_axis)

    def seen(self, intensities: tuple[float, ...]) -> tuple[float, ...]:
        """A range of the file's values, in terms of `pixels`."""
        if self.pixels is self.intensities:
            return intensities
        white = float(_inverted(np.zeros((), self.pixels.dtype)))
        return tuple(white - value for value in reversed(intensities))


def is_sideways(orientation: int) -> bool:
    return orientation in (5, 6, 7, 8)


def _upright(samples: np.ndarray, orientation: int) -> np.ndarray:
    down, across = _STEPS.get(orientation, (1, 1))
    samples = samples[..., ::down, ::across, :]
    return samples.swapaxes(-3, -2) if is_sideways(orientation) else samples


def _inverted(values: np.ndarray) -> np.ndarray:
    return -values if values.dtype.kind == "f" else ~values


def _full_scale(values: np.ndarray) -> float:
    return 1.0 if values.dtype.kind == "f" else np.iinfo(values.dtype).max


def _scaled(values: np.ndarray, factor: np.ndarray) -> np.ndarray:
    product = values * factor
    if values.dtype.kind != "f":
        np.minimum(np.rint(product, out=product), _full_scale(values), out=product)
    return product.astype(values.dtype)


def _is_gray(rgb: Any) -> bool:
    def agree(part: Any) -> bool:
        first = part[..., :1]
        return bool(((part == first) | ((part != part) & (first != first))).all())

    # A few rows through the middle settle it for nearly every colour picture.
    return agree(rgb[*(slice(n // 2, n // 2 + 8) for n in rgb.shape[:-2])]) and agree(rgb)


def _values(stack: Stack, samples: np.ndarray) -> np.ndarray:
    """Each pixel's gray level or RGB, along a last axis."""
    alpha = None if stack.alpha is None else samples[..., stack.alpha]
    values = samples[..., : stack.colours]
    if stack.palette is not None:
        values = stack.palette.take(values[..., 0], axis=0, mode="clip")
    elif values.dtype == bool:
        values = values * np.uint8(255)
    full = np.float32(_full_scale(values))
    if stack.premultiplied and alpha is not None:
        values = _scaled(values, full / np.where(alpha > 0, alpha, full)[..., np.newaxis])
    if stack.colours == 4:
        light = _full_scale(values) - values
        values = _scaled(light[..., :3], light[..., 3:] / full)
    # Kernels take neither another byte order nor half precision.
    native = np.float32 if values.dtype.name == "float16" else values.dtype.newbyteorder("=")
    return values.astype(native, copy=False)


def picture_of(samples: Any, stack: Stack, colour: int | None = None) -> Picture:
    """Interpret ([plane,] row, column, sample) values. `colour` picks red, green or blue."""
    if samples.dtype.kind not in "buif":
        raise ValueError(f"it holds {samples.dtype} values, not real numbers")
    samples = _upright(samples, stack.orientation)
    if is_lazy := not isinstance(samples, np.ndarray):
        # The reader is left behind, for an open file cannot go to a cluster.
        convert = partial(_values, replace(stack, read=np.asarray))
        one = convert(np.zeros((1,) * (samples.ndim - 1) + samples.shape[-1:], samples.dtype))
        chunks = (*samples.chunks[:-1], one.shape[-1:])
        values = samples.map_blocks(convert, chunks=chunks, meta=one)
    else:
        values = _values(stack, samples)
    if values.shape[-1] == 1 or colour is not None or _is_gray(values):
        values = values[..., colour or 0]
    values = values if is_lazy else np.ascontiguousarray(values)
    alpha = None if stack.alpha is None else samples[..., stack.alpha]
    return Picture(
        pixels=_inverted(values) if stack.white_is_zero else values,
        intensities=values,
        channel_axis=-1 if values.ndim == samples.ndim else None,
        mask=None if alpha is None or alpha.all() else alpha > 0,
        geometry=stack.geometry,
    )
