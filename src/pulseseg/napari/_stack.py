"""An image layer as the library takes it: frames, each a picture or a volume, with a spacing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Image, Labels

from pulseseg.io._read import MOST_PIXELS

Frame = tuple[int, ...]  # an index along the axes before the spatial ones


def finest(layer: Any) -> Any:
    return layer.data[0] if layer.multiscale else layer.data


def has_time_axis(layer: Image) -> bool:
    """Whether the layer says that its planes are not the slices of a volume."""
    if layer.ndim < 3:
        return False
    is_named = layer.axis_labels[-3].lower() in ("t", "time", "frame")
    return is_named or layer.units[-3].is_compatible_with("second")


def length_unit(layer: Image | None) -> str:
    """The unit of lengths given and measured: that of the layer's last axis."""
    if layer is None:
        return "pixels"
    if not layer.units[-1].dimensionless:
        return f"{layer.units[-1]:~P}"
    return "pixels" if np.allclose(_spacing(layer, 2), 1) else "world units"


def _spacing(layer: Image, ndim: int) -> tuple[float, ...]:
    """A pixel's sides in the world, after the scale, any rotation or shear, and the affine."""
    corners = [layer.data_to_world(at) for at in np.eye(layer.ndim + 1, layer.ndim, -1)]
    steps, last = np.subtract(corners[1:], corners[0])[-ndim:, -ndim:], layer.units[-1]
    steps *= [(1 * u).m_as(last) if u.is_compatible_with(last) else 1 for u in layer.units[-ndim:]]
    # Under shear, a pixel's depth is less than the step to the next.
    sides = np.abs(np.diag(np.linalg.qr(steps[::-1].T).R))[::-1]
    # Rounding must not make square pixels oblong.
    return tuple(float(f"{side:.12g}") for side in sides)


def check_shape(what: str, shape: Sequence[int], wanted: Sequence[int]) -> None:
    if tuple(shape) != tuple(wanted):
        raise ValueError(f"the shape of {what}, {tuple(shape)}, is not the image's, {wanted}")


@dataclass(frozen=True)
class Stack:
    """Taken from the viewer on its own thread. It holds no layer, so any thread may use it."""

    name: str
    pixels: Any
    mask: Any
    shape: tuple[int, ...]  # without the colour axis
    spacing: tuple[float, ...]
    unit: str
    placement: dict[str, Any]  # the arguments that put a new layer on this one

    @property
    def frames(self) -> list[Frame]:
        return list(np.ndindex(self.shape[: -len(self.spacing)]))

    @property
    def layout(self) -> dict[str, Any]:
        channel_axis = -1 if self.pixels.ndim > len(self.shape) else None
        return {"spacing": self.spacing, "channel_axis": channel_axis}

    def pixels_of(self, frame: Frame) -> np.ndarray:
        return np.asarray(self.pixels[frame] if frame else self.pixels)

    def mask_of(self, frame: Frame) -> np.ndarray | None:
        return None if self.mask is None else np.asarray(self.mask[frame])


def stack_of(layer: Image | None, mask_layer: Labels | None, *, planes_alone: bool) -> Stack:
    if layer is None:
        raise ValueError("open an image first")
    pixels = finest(layer)
    if layer.rgb and pixels.shape[-1] > 3:
        pixels = pixels[..., :3]  # alpha is no colour
    shape = tuple(pixels.shape[: layer.ndim])
    if math.prod(shape) > MOST_PIXELS:
        raise ValueError(
            f"the layer is past the limit of {MOST_PIXELS // 10**6} million pixels; "
            "the command takes larger images"
        )
    mask = layer.metadata.get("pulseseg_mask")
    if mask is not None and mask.shape != shape:  # the layer's data has been replaced
        mask = None
    if mask_layer is not None:
        # A copy, as the user may go on painting; a flat mask serves every plane.
        chosen = np.asarray(finest(mask_layer)) != 0
        check_shape("the mask", chosen.shape, shape[-chosen.ndim :])
        mask = np.broadcast_to(chosen, shape) if mask is None else mask & chosen
    is_volume = len(shape) > 2 and shape[-3] > 1 and not planes_alone
    kept = "scale", "translate", "rotate", "shear", "units", "axis_labels"
    placement = {key: getattr(layer, key) for key in kept} | {"affine": layer.affine.affine_matrix}
    spacing = _spacing(layer, 2 + is_volume)
    return Stack(layer.name, pixels, mask, shape, spacing, length_unit(layer), placement)
