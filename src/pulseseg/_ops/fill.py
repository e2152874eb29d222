"""Flat fill is not image: a mosaic's missing tiles, rotated corners, a round field's surround.

Fill is an exact extreme value that the image proper stays clear of, around one broad field.
A background that is clipped to zero fails that test, and so do objects on a flat ground.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.tiling import Tile
from pulseseg._ops.filters import dilate, erode

_SIDE = 96  # points of a lattice
_LEAST_FILL, _LEAST_FIELD = 0.01, 0.2  # of the image
_LEAST_EXTENT = 0.8  # of its height or width
_MOST_OUTLINE = 12  # over the root of the field's area: a disc has 4.5, and seven discs have 12
_MOST_STRAY = 0.15  # of the fill: points that are not within a line of it
_LEAST_FRAME = 0.1  # of the image's edge
_RIM = 1  # the pixel that resampling has blended with the fill


def lattice_of(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spread pixels as (plane, row, column, channel), and which are in the mask."""
    planes, *sides = scene.tiling.shape
    # An odd stride does not lock on to JPEG blocks or a sensor's colour pattern.
    strides = -(-planes // 4), *(side // _SIDE | 1 for side in sides)
    points = tuple(slice(stride // 2, None, stride) for stride in strides)
    values = np.asarray(scene.image[points])
    inside = np.ones(values.shape[:3], bool) if scene.mask is None else scene.mask[points]
    return values.reshape(*values.shape[:3], -1), np.asarray(inside)


def _lies_like_fill(flat: np.ndarray, is_low: bool) -> bool:
    """Along the frame, or as black tiles do. A saturated object lies neither way."""
    frame = np.concatenate([flat[:, [0, -1]].ravel(), flat[..., [0, -1]].ravel()])
    corners = flat[:, 1:, 1:] ^ flat[:, :-1, 1:] ^ flat[:, 1:, :-1] ^ flat[:, :-1, :-1]
    is_tiles = np.count_nonzero(corners) < math.sqrt(np.count_nonzero(flat) * len(flat)) / 2
    return bool(frame.mean() > _LEAST_FRAME or (is_low and is_tiles))


def _is_fill(flat: np.ndarray, field: np.ndarray, gaps: np.ndarray, is_low: bool) -> bool:
    """`gaps` is each point's distance from the flat value."""
    area = np.count_nonzero(field)
    if area < _LEAST_FIELD * field.size:
        return False
    padded = np.pad(flat, ((0, 0), (1, 1), (1, 1)))
    down = padded[:, :-2, 1:-1], padded[:, 2:, 1:-1]
    across = padded[:, 1:-1, :-2], padded[:, 1:-1, 2:]
    outline = sum(np.count_nonzero(field & beside) for beside in (*down, *across))
    specks = np.count_nonzero(field & down[0] & down[1] & across[0] & across[1])
    strays = np.count_nonzero(flat & ~(down[0] & down[1] | across[0] & across[1]))
    if strays > _MOST_STRAY * np.count_nonzero(flat):  # such as ink that is clipped to black
        return False
    if not _lies_like_fill(flat, is_low):
        return False
    extent = max(field.any(axis=(0, 1)).mean(), field.any(axis=(0, 2)).mean())
    if specks or extent < _LEAST_EXTENT or outline > _MOST_OUTLINE * math.sqrt(area * len(field)):
        return False
    steps = abs(np.diff(gaps))[field[..., 1:] & field[..., :-1]]
    return bool(steps.any() and np.quantile(gaps[field], 0.02) > 4 * np.median(steps))


def _fill_value(values: np.ndarray, inside: np.ndarray) -> np.ndarray | None:
    levels = values.sum(axis=3, dtype=np.float64, where=inside[..., None])
    lowest = levels[inside].min()
    for extreme in (lowest, levels[inside].max()):
        flat = inside & (levels == extreme)
        if np.count_nonzero(flat) >= _LEAST_FILL * flat.size and _is_fill(
            flat, inside & ~flat, abs(levels - extreme), extreme == lowest
        ):
            return values[flat][0]
    return None


def _field(
    value: np.ndarray, rim: int, tile: Tile, image: np.ndarray, mask: np.ndarray | None
) -> np.ndarray:
    flat = (image.reshape(*image.shape[:3], -1) == value).all(axis=3)
    if flat.any():  # a lone pixel of that value has no blended rim
        wide = erode(flat.astype(np.float32, order="C"), (0, 1, 1))
        flat |= dilate(wide, (0, 1 + rim, 1 + rim)) > 0
    return (~flat if mask is None else mask & ~flat)[tile.inner]


def without_fill(
    scene: Scene, lattice: tuple[np.ndarray, np.ndarray] | None = None, rim: int = _RIM
) -> Scene:
    """The scene with any flat fill masked out; if it has none, the same scene."""
    values, inside = lattice or lattice_of(scene)
    if not inside.any() or (value := _fill_value(values, inside)) is None:
        return scene
    tiles = scene.tiling.cut((0, 2 + rim, 2 + rim))
    mask = scene.tiling.paint(
        partial(_field, value, rim), tiles, scene.image, scene.mask, dtype=bool
    )
    return replace(scene, mask=mask)
