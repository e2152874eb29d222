"""A result drawn on its image: at full size for a file, and small for the report."""

from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
lazy from PIL import Image

from pulseseg.cli.batch.records import Thumbnail
from pulseseg.io._pixels import Picture
lazy from pulseseg.io._lazy import preview_of
lazy from pulseseg.viz._colours import backdrop, outlines, overlay_rgb

Range = tuple[float, ...] | None

OVERLAY_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp")
_THUMBNAIL_SIDE = 720
# In Hounsfield units.
_SOFT_TISSUE, _AIR, _BONE = (-160.0, 240.0), (-1100, -900), 200
# An outline takes the one that differs most from the picture's own colours.
_OUTLINE_COLOURS = np.array([(0, 230, 0), (255, 0, 255)])


class _View(NamedTuple):
    """One plane, turned as its readers expect it."""

    pixels: np.ndarray
    labels: np.ndarray
    sides: tuple[float, ...]
    window: Range  # the values that are shown as black and as white


def _ct_window(picture: Picture, plane: np.ndarray) -> Range:
    """DICOM names its modality. Elsewhere, CT is what has a place, air at -1000, and bone."""
    if dicom := picture.geometry.native.get("dicom"):
        return (dicom["window"] or _SOFT_TISSUE) if dicom["modality"] == "CT" else None
    if picture.geometry.affine is None or picture.channel_axis is not None:
        return None
    air = np.mean((plane > _AIR[0]) & (plane < _AIR[1]))
    return _SOFT_TISSUE if air > 0.01 and (plane > _BONE).any() else None


def _as_radiologists_turn(view: _View, affine: np.ndarray) -> _View:
    """The head or the front at the top, and the patient's right or front on the left."""
    across, down = affine[:3, 0], affine[:3, 1]
    arrays, sides = [view.pixels, view.labels], view.sides
    if abs(across).argmax() > abs(down).argmax():
        across, down, sides = down, across, sides[::-1]
        arrays = [each.swapaxes(0, 1) for each in arrays]
    steps = [-1 if step[abs(step).argmax()] > 0 else 1 for step in (down, across)]
    pixels, labels = (each[:: steps[0], :: steps[1]] for each in arrays)
    return _View(pixels, labels, sides, view.window)


def _view_of(picture: Picture, result: Any, in_range: Range) -> _View:
    """Of a volume, the plane with the most outline."""
    pixels = picture.pixels
    if not isinstance(result, np.ndarray):
        pixels, result = preview_of(pixels, result)
    elif result.ndim == 3:
        plane = np.argmax([np.count_nonzero(each[1:] != each[:-1]) for each in result])
        pixels, result = pixels[plane], result[plane]
    pixels = np.asarray(pixels)
    window = in_range or _ct_window(picture, pixels)
    sides = picture.geometry.spacing(2) or (1.0, 1.0)
    view = _View(pixels, result, sides, window and picture.seen(window))
    affine = picture.geometry.affine
    return view if affine is None else _as_radiologists_turn(view, affine)


def _windowed(pixels: np.ndarray, window: tuple[float, ...]) -> np.ndarray:
    values = np.arange(256) if pixels.dtype == np.uint8 else pixels
    shades = np.nan_to_num(np.interp(values, window, (0.5, 255.5))).astype(np.uint8)
    return shades if values is pixels else shades[pixels]


def check_overlay(path: Path) -> None:
    if path.suffix.lower() not in OVERLAY_SUFFIXES:
        raise ValueError(f"{path}: an overlay is saved as {', '.join(OVERLAY_SUFFIXES)}")


def overlay_of(picture: Picture, result: Any, in_range: Range) -> Image.Image:
    pixels, labels, _, window = _view_of(picture, result, in_range)
    pixels = _windowed(pixels, window) if window else pixels
    return Image.fromarray(overlay_rgb(pixels, labels, channel_axis=picture.channel_axis))


def _resampled(labels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    if labels.dtype == bool:  # a thin stroke would fall between the samples
        shares = Image.fromarray(labels * np.uint8(255)).resize(size, Image.Resampling.BOX)
        return np.asarray(shares) > 80
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int)
        for new, old in zip(size[::-1], labels.shape, strict=True)
    )
    return labels[np.ix_(rows, columns)]


def thumbnail_of(picture: Picture, result: Any, in_range: Range) -> Thumbnail:
    pixels, labels, sides, window = _view_of(picture, result, in_range)
    extent = np.multiply(labels.shape, sides)[::-1]
    width, height = np.rint(extent * _THUMBNAIL_SIDE / extent.max()).astype(int).clip(1).tolist()
    # Two samples a side are enough to calm the noise, and spare a copy of a large scan.
    skip = max(1, max(labels.shape) // _THUMBNAIL_SIDE // 2)
    pixels = pixels[::skip, ::skip]
    if not window and pixels.dtype == np.uint8 and pixels[::4, ::4].mean() > 128:
        window = (0, 255)  # stains and paper keep their colours
    plain = (
        Image.fromarray(_windowed(pixels, window))
        if window
        else backdrop(pixels, picture.channel_axis)
    )
    shrinking = min(1, max(plain.width / width, plain.height / height))
    stored = (max(1, round(width * shrinking)), max(1, round(height * shrinking)))
    plain = plain.convert("RGB").resize(stored, Image.Resampling.BOX)

    red, green, blue = np.asarray(plain.resize((1, 1), Image.Resampling.BOX))[0, 0].astype(int)
    colour = _OUTLINE_COLOURS[int(2 * green > red + blue + 10)]
    lines = Image.fromarray(outlines(_resampled(labels, (width, height))).view(np.uint8))
    lines.putpalette([0, 0, 0, *colour.tolist()])
    return Thumbnail(
        _encoded(plain, "JPEG", quality=80),
        _encoded(lines, "PNG", transparency=0, bits=1),
        "#{:02x}{:02x}{:02x}".format(*colour),
    )


def _encoded(image: Image.Image, format: str, **options: int) -> bytes:
    buffer = BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()
