"""The small picture that a notebook shows for a model's result."""

import io
import math

import numpy as np
from PIL import Image

_SIDE = 384
# From early to late: pale yellow through red to deep blue, darkening all the way.
_RAMP = np.array([(252, 246, 170), (250, 170, 50), (215, 70, 80), (130, 45, 140), (45, 50, 140)])


def step_colours(first_fire: np.ndarray, steps: int) -> np.ndarray:
    """RGB for steps 1 to `steps`, and black for 0, which is never."""
    places = np.interp(first_fire, (1, max(2, steps)), (0, len(_RAMP) - 1))
    channels = [np.interp(places, range(len(_RAMP)), channel) for channel in _RAMP.T]
    return (np.stack(channels, axis=-1) * (first_fire > 0)[..., None]).astype(np.uint8)


def shrunk(image: np.ndarray) -> np.ndarray:
    """An image, or a volume's middle plane, with few enough pixels for a thumbnail."""
    plane = image[len(image) // 2] if image.ndim == 3 else image
    stride = math.ceil(max(plane.shape) / (2 * _SIDE))
    return plane[::stride, ::stride]


def thumbnail_png(pixels: np.ndarray) -> bytes:
    """A PNG file of (rows, columns) gray or (rows, columns, 3) RGB bytes, enlarged if tiny."""
    zoom = max(1, _SIDE // max(pixels.shape[:2]))
    file = io.BytesIO()
    Image.fromarray(pixels.repeat(zoom, axis=0).repeat(zoom, axis=1)).save(file, "PNG")
    return file.getvalue()
