"""Turn stored samples into the picture that a person sees."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pulseseg._core.colour import gray_of
from pulseseg.io._header import INK_NOTE, Geometry, SeriesHeader

# For each TIFF and EXIF orientation: the steps along stored rows and columns. 5 to 8 then swap.
_STEPS = {2: (1, -1), 3: (-1, -1), 4: (-1, 1), 6: (-1, 1), 7: (-1, -1), 8: (1, -1)}
# A picture is a drawing on a clear sheet if its colours have this fraction of its alpha's edges.
_DRAWING_EDGES = 0.05
_LINES_SAMPLED = 512


@dataclass(frozen=True)
class Picture:
    """One image or volume, upright, with what its file says about it.

    Attributes
    ----------
    pixels : ndarray of ([plane,] row, column[, RGB])
        What a viewer shows: larger is brighter.
    intensities : ndarray
        The file's own values, for measuring. They are `pixels` unless white is zero there.
    channel_axis : int or None
        -1 if the picture has colour.
    mask : ndarray of bool, or None
        False on pixels that are transparent, padding or masked out. None if all count.
    channel : str or None
        The name of the channel that was chosen from several.
    """

    pixels: np.ndarray  # the arrays are lazy if the file was read in chunks
    intensities: np.ndarray
    channel_axis: int | None
    mask: np.ndarray | None
    geometry: Geometry
    channel: str | None = None
    files: tuple[Path, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a result: that of `pixels`, less the colours."""
        return self.pixels.shape[: self.channel_axis]

    @property
    def spacing(self) -> tuple[float, ...] | None:
        """A pixel's sides in `unit`, or None if any is unknown."""
        return self.geometry.spacing(len(self.shape))

    @property
    def unit(self) -> str | None:
        """The unit of `spacing`, such as "um", or None if it is unknown."""
        return self.geometry.unit if self.spacing else None

    @property
    def options(self) -> dict[str, Any]:
        """The `mask`, `spacing` and `channel_axis` to pass to a task along with `pixels`."""
        return {"mask": self.mask, "spacing": self.spacing, "channel_axis": self.channel_axis}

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
        first, *others = np.moveaxis(part, -1, 0)
        if part.dtype.kind != "f":
            return all((other == first).all() for other in others)
        return all(((each == first) | (np.isnan(each) & np.isnan(first))).all() for each in others)

    # A few rows through the middle settle it for nearly every colour picture.
    return agree(rgb[*(slice(n // 2, n // 2 + 8) for n in rgb.shape[:-2])]) and agree(rgb)


def _values(header: SeriesHeader, samples: np.ndarray) -> np.ndarray:
    """Each pixel's gray level or RGB, along a last axis."""
    alpha = None if header.alpha is None else samples[..., header.alpha]
    values = samples[..., : header.colours]
    if header.palette is not None:
        values = header.palette[:, :3].take(values[..., 0], axis=0, mode="clip")
    elif values.dtype == bool:
        values = values * np.uint8(255)
    full = np.float32(_full_scale(values))
    if header.premultiplied and alpha is not None:
        values = _scaled(values, full / np.where(alpha > 0, alpha, full)[..., np.newaxis])
    if header.colours == 4:
        light = _full_scale(values) - values
        values = _scaled(light[..., :3], light[..., 3:] / full)
    # Kernels take neither another byte order nor half precision.
    native = np.float32 if values.dtype.name == "float16" else values.dtype.newbyteorder("=")
    return values.astype(native, copy=False)


def _mapped(function: Callable[[np.ndarray], np.ndarray], samples: Any) -> Any:
    """Apply a function of each pixel's samples, which lie along the last axis."""
    if isinstance(samples, np.ndarray):
        return function(samples)
    one = function(np.zeros((1,) * (samples.ndim - 1) + samples.shape[-1:], samples.dtype))
    return samples.map_blocks(function, chunks=(*samples.chunks[:-1], one.shape[-1:]), meta=one)


def _alpha(header: SeriesHeader, samples: Any) -> Any:
    """With a last axis of length 1; None if the file has none."""
    if header.palette is not None and header.palette.shape[1] == 4:
        return _mapped(partial(np.take, header.palette[:, 3], mode="clip"), samples[..., :1])
    return None if header.alpha is None else samples[..., header.alpha, np.newaxis]


def _has_data(header: SeriesHeader, samples: Any) -> Any:
    assert header.no_data is not None
    values = samples[..., : header.colours]
    return (values == values if np.isnan(header.no_data) else values != header.no_data).any(-1)


def _is_drawing(values: Any, alpha: Any) -> bool:
    """Whether the picture is held in its alpha, as a signature or an exported layer is."""
    step = max(1, max(values.shape[:-1]) // _LINES_SAMPLED)
    in_colour = in_alpha = 0.0
    for axis, lines in ((-2, np.s_[..., ::step, :, :]), (-3, np.s_[..., ::step, :])):
        colour, opacity = (
            np.moveaxis(each[lines], axis, 0) / np.float32(_full_scale(each))
            for each in (values, alpha)
        )
        visible = np.minimum(opacity[1:], opacity[:-1])
        in_colour += np.where(visible > 0, abs(colour[1:] - colour[:-1]) * visible, 0).sum()
        in_alpha += abs(opacity[1:] - opacity[:-1]).sum() * values.shape[-1]
    return bool(in_colour < _DRAWING_EDGES * in_alpha)


def _on_paper(values: Any, alpha: Any) -> Any:
    """A drawing laid on white, or on black if its ink is light."""
    opacity, white = alpha / np.float32(_full_scale(alpha)), _full_scale(values)
    ink = values * opacity
    is_light = bool(ink.mean() > opacity.mean() * white / 2)
    seen = ink if is_light else ink + (1 - opacity) * white
    return (seen if values.dtype.kind == "f" else seen.round()).astype(values.dtype)


def _checked(samples: Any, header: SeriesHeader) -> tuple[Any, SeriesHeader]:
    if samples.dtype.kind not in "buif":
        raise ValueError(f"it holds {samples.dtype} values, not real numbers")
    # The reader is left behind, for an open file cannot go to a cluster.
    return _upright(samples, header.orientation), replace(header, read=np.asarray)


def picture_of(samples: Any, header: SeriesHeader, colour: int | None = None) -> Picture:
    """Interpret ([plane,] row, column, sample) values. `colour` picks red, green or blue."""
    samples, header = _checked(samples, header)
    values = _mapped(partial(_values, header), samples)
    mask = None if header.no_data is None else _has_data(header, samples)
    if (alpha := _alpha(header, samples)) is not None and alpha.min() < _full_scale(alpha):
        if _is_drawing(values, alpha):
            values = _on_paper(values, alpha)
        else:
            mask = alpha[..., 0] > 0 if mask is None else mask & (alpha[..., 0] > 0)
    if values.shape[-1] == 1 or colour is not None or _is_gray(values):
        values = values[..., colour or 0]
    values = np.ascontiguousarray(values) if isinstance(values, np.ndarray) else values
    return Picture(
        pixels=_inverted(values) if header.white_is_zero else values,
        intensities=values,
        channel_axis=-1 if values.ndim == samples.ndim else None,
        mask=None if mask is None or mask.all() else mask,
        geometry=header.geometry,
    )


def _numbered(colours: Any) -> Any:
    """A label for each colour, in the order of (red, green, blue). Black is 0."""
    keys = np.asarray(colours) @ np.array([2.0**32, 2.0**16, 1])
    return np.searchsorted(np.union1d(keys, 0), keys).astype(np.int32)


def _whole(values: Any) -> Any:
    if not ((values >= 0) & (values < 2**63) & (values == np.floor(values))).all():
        raise ValueError("labels are whole numbers from 0, and it has other values")
    return values.astype(np.int32 if values.max() < 2**31 else np.int64)


def labels_of(samples: Any, header: SeriesHeader, *, is_mask: bool) -> Any:
    """Interpret samples as labels, or as a mask of those that are not 0. A palette is ignored."""
    samples, header = _checked(samples, header)
    values = _mapped(partial(_values, replace(header, palette=None)), samples)
    if header.software.endswith(INK_NOTE) and not header.white_is_zero:
        values = _inverted(values)
    if header.no_data is not None:
        values = np.where(_has_data(header, samples)[..., np.newaxis], values, 0)
    if (alpha := _alpha(header, samples)) is not None and alpha.min() < alpha.max():
        values = np.where(alpha > 0, values, 0)
        if not values.any():  # drawn in black, so that only the alpha shows where
            values = (alpha > alpha.min()).astype(np.uint8)
    if is_mask:
        return ((values != 0) & (values == values)).any(-1)
    labels = values[..., 0] if values.shape[-1] == 1 or _is_gray(values) else _numbered(values)
    labels = labels if labels.dtype.kind == "u" else _whole(labels)
    return np.ascontiguousarray(labels) if isinstance(labels, np.ndarray) else labels
