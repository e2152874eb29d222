"""A result drawn on its image: at full size for a file, and small for the report."""

from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from pulseseg.io._atomic import atomic
from pulseseg.io._pixels import Picture
from pulseseg.viz._colours import backdrop, overlay_rgb

OVERLAY_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp")
_THUMBNAIL_SIDE = 640


def _shown_plane(picture: Picture, result: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of a volume, the plane with the most outline."""
    if not isinstance(result, np.ndarray):
        from pulseseg.io._lazy import preview_of

        return preview_of(picture.pixels, result)
    if result.ndim == 2:
        return picture.pixels, result
    plane = np.argmax([np.count_nonzero(each[1:] != each[:-1]) for each in result])
    return picture.pixels[plane], result[plane]


def check_overlay(path: Path) -> None:
    if path.suffix.lower() not in OVERLAY_SUFFIXES:
        raise ValueError(f"{path}: an overlay is saved as {', '.join(OVERLAY_SUFFIXES)}")


def overlay_of(picture: Picture, result: np.ndarray) -> Image.Image:
    pixels, labels = _shown_plane(picture, result)
    return Image.fromarray(overlay_rgb(pixels, labels, channel_axis=picture.channel_axis))


def write_overlay(path: Path, overlay: Image.Image, *, overwrite: bool) -> None:
    with atomic(path, overwrite=overwrite) as draft:
        overlay.save(draft, compress_level=1)


def thumbnails_of(picture: Picture, result: np.ndarray) -> tuple[bytes, bytes]:
    """JPEGs of the image with and without the result. Outlines are drawn after shrinking."""
    pixels, labels = _shown_plane(picture, result)
    step = -(-max(labels.shape) // _THUMBNAIL_SIDE)
    # Two samples a side are enough to calm the noise, and spare a copy of a large scan.
    skip = max(1, step // 2)
    plain = backdrop(pixels[::skip, ::skip], picture.channel_axis)
    labels = labels[::step, ::step]
    plain = plain.resize(labels.shape[::-1], Image.Resampling.BOX)
    marked = Image.fromarray(overlay_rgb(np.asarray(plain), labels, channel_axis=-1))
    return _jpeg(marked, quality=80, subsampling=0), _jpeg(plain, quality=60)


def _jpeg(image: Image.Image, **options: int) -> bytes:
    buffer = BytesIO()
    image.save(buffer, "JPEG", **options)
    return buffer.getvalue()
