"""Images and labels as 8-bit pictures, without Matplotlib."""

import colorsys

import numpy as np
from PIL import Image

# Hues a golden angle apart, so that labels with near numbers differ most. Entry 0 is no label.
PALETTE = np.array(
    [(0, 0, 0)]
    + [colorsys.hsv_to_rgb((0.04 + 0.618034 * n) % 1, 0.9 - n % 3 / 8, 255) for n in range(255)],
    np.uint8,
)
_TINT, _OUTLINE = 80, 255
_SAMPLES = 65536
_CLIPPED_PERCENT = 0.2


def plane_of(shape: tuple[int, ...], plane: int | None) -> tuple[int, ...]:
    """The index that takes a picture from an image or a volume: by default its middle plane."""
    planes = shape[0] if len(shape) == 3 else 1
    plane = planes // 2 if plane is None else plane
    if not 0 <= plane < planes:
        raise ValueError(f"plane must be from 0 to {planes - 1}, not {plane}")
    return (plane,) if len(shape) == 3 else ()


def thinned_plane(shape: tuple[int, ...], plane: int | None, longest: int) -> tuple:
    """As `plane_of`, but skipping enough pixels that no side is longer than this."""
    every = slice(None, None, -(-max(shape[-2:]) // longest))
    return (*plane_of(shape, plane), every, every)


def stretched(image: np.ndarray) -> np.ndarray:
    """The image as uint8 over its whole range, but for hot pixels. NaN is black."""
    sample = image.flat[:: image.size // _SAMPLES | 1].astype(np.float64)
    sample = sample[np.isfinite(sample)]
    if sample.size == 0:
        return np.zeros(image.shape, np.uint8)
    low, high = np.percentile(sample, [_CLIPPED_PERCENT, 100 - _CLIPPED_PERCENT])
    if low == high:
        low, high = sample.min(), sample.max()
    if low == high:
        low, high = low - max(1, abs(low)), high + max(1, abs(high))

    def shades(values: np.ndarray) -> np.ndarray:
        scaled = (values - low) * (255 / (high - low)) + 0.5
        return np.fmin(np.fmax(scaled, 0, out=scaled), 255, out=scaled).astype(np.uint8)

    if image.dtype.kind == "u" and image.itemsize <= 2:
        return shades(np.arange(256**image.itemsize))[image]
    return shades(image)


def backdrop(image: np.ndarray, channel_axis: int | None = None) -> Image.Image:
    """A 2-D image as RGB. Three channels are taken as colour, any other number as their mean."""
    image = np.asarray(image)
    if image.ndim - (channel_axis is not None) != 2 or image.size == 0:
        raise ValueError(f"a picture needs a 2-D image, but the shape is {image.shape}")
    if channel_axis is not None:
        image = np.moveaxis(image, channel_axis, -1)
        image = image if image.shape[-1] == 3 else image.mean(axis=-1)
    return Image.fromarray(stretched(image)).convert("RGB")


def palette_indices(labels: np.ndarray) -> np.ndarray:
    """Each label's row in `PALETTE`."""
    return ((labels.astype(np.uint32) - 1) % 255 + 1).astype(np.uint8) * (labels != 0)


def outlines(labels: np.ndarray) -> np.ndarray:
    """One pixel of each pair across a boundary: the one with the higher label."""
    edges = np.zeros(labels.shape, bool)
    for rows, marks in ((labels, edges), (labels.T, edges.T)):
        marks[1:] |= rows[1:] > rows[:-1]
        marks[:-1] |= rows[:-1] > rows[1:]
    return edges


def overlay_rgb(
    image: np.ndarray, labels: np.ndarray, *, channel_axis: int | None = None
) -> np.ndarray:
    """Draw a mask or labels on their image, each tinted and outlined in a colour of its own.

    Parameters
    ----------
    image : (M, N[, C]) array
        Any real type. The contrast is stretched, and NaN is drawn black.
    labels : (M, N) array of bool or int
        Where it is 0, the image shows unchanged.
    channel_axis : int, optional
        The image's axis of channels.

    Returns
    -------
    (M, N, 3) array of uint8

    Examples
    --------
    >>> image = np.arange(12.0).reshape(3, 4)
    >>> overlay_rgb(image, image > 5).shape
    (3, 4, 3)
    """
    picture, labels = backdrop(image, channel_axis), np.asarray(labels)
    if labels.shape != picture.size[::-1]:
        raise ValueError(
            f"the labels' shape {labels.shape} is not the image's, {picture.size[::-1]}"
        )
    colours = Image.fromarray(palette_indices(labels))
    colours.putpalette(PALETTE.tobytes())
    opacity = np.maximum((labels != 0) * np.uint8(_TINT), outlines(labels) * np.uint8(_OUTLINE))
    picture.paste(colours.convert("RGB"), mask=Image.fromarray(opacity))
    return np.array(picture)
