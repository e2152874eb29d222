"""The models see gray. Front ends bring colour to them this way."""

import numpy as np


def gray_of(image: np.ndarray, channel_axis: int | None) -> np.ndarray:
    """The channels' mean, in the image's own type, since that says what white is."""
    if channel_axis is None:
        return image
    mean = image.mean(channel_axis, np.result_type(image, np.float32))
    return mean if image.dtype.kind == "f" else mean.round().astype(image.dtype)
