"""A plain border or other flat fill is no part of the picture, and is a region of its own."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.tiling import Box, Tile, within
from pulseseg._ops.absorb import absorb_specks
from pulseseg._ops.fill import lattice_of, without_fill
from pulseseg._ops.label import find_components
from pulseseg._ops.resample import box_of

_LEAST_PICTURE = 0.5  # of the image
_LEAST_FILL = 0.04  # less may be the end of a ramp
_LEAST_WIDTH = 2  # pixels
_LEAST_PIXELS = 16  # in a region, by default


def _differs(value: np.ndarray, block: np.ndarray) -> np.ndarray:
    return (block.reshape(*block.shape[:3], -1) != value).any(axis=3)


def _unlike(value: np.ndarray, tile: Tile, image: np.ndarray) -> np.ndarray:
    return _differs(value, image)


def _line(scene: Scene, box: Box, axis: int, at: int) -> np.ndarray:
    """The row (axis 1) or the column (axis 2) of a box."""
    return np.asarray(scene.image[*box[:axis], at : at + 1, *box[axis + 1 :]])


def _is_picture(value: np.ndarray, line: np.ndarray) -> bool:
    """Whether a line is mostly unlike the border, and is not plain itself, as a ramp's is."""
    return bool(_differs(value, line).mean() > 0.5 and _differs(line[0, 0, 0], line).any())


def _picture_box(scene: Scene) -> Box | None:
    """The box within a border of one colour, on any sides, where the picture starts all at once."""
    tiling = scene.tiling
    whole = tuple(slice(0, length) for length in tiling.shape)
    for axis, at in ((1, 0), (2, 0), (1, tiling.shape[1] - 1), (2, tiling.shape[2] - 1)):
        line = _line(scene, whole, axis, at)
        if not _differs(value := line[0, 0, 0], line).any():
            break
    else:
        return None
    unlike = tiling.paint(partial(_unlike, value), tiling.cut(), scene.image, dtype=bool)
    spans = box_of(tiling, unlike)
    if math.prod(map(len, spans)) < _LEAST_PICTURE * math.prod(tiling.shape):
        return None
    tight, box = tuple(slice(span.start, span.stop) for span in spans), list(whole)
    for axis in (1, 2):
        span, length = spans[axis], tiling.shape[axis]
        first, last = (
            width >= _LEAST_WIDTH and _is_picture(value, _line(scene, tight, axis, at))
            for width, at in ((span.start, span[0]), (length - span.stop, span[-1]))
        )
        box[axis] = slice(span.start if first else 0, span.stop if last else length)
    return None if tuple(box) == whole else tuple(box)


def _in_box(box: Box, tile: Tile) -> np.ndarray:
    inside = np.zeros([span.stop - span.start for span in tile.core], bool)
    inside[within(box, tile.core)] = True
    return inside


def apart_from_fill(
    divide: Callable[..., tuple[Any, dict[str, Any]]], scene: Scene, **options: Any
) -> tuple[Any, dict[str, Any]]:
    """What `divide` gives for the picture alone, with each part of any fill as a further region."""
    tiling, picture = scene.tiling, scene
    if scene.mask is None and min(tiling.shape[1:]) > _LEAST_PIXELS:
        if box := _picture_box(scene):
            picture = replace(
                scene, mask=tiling.paint(partial(_in_box, box), tiling.cut(), dtype=bool)
            )
        else:
            values, _ = lattice = lattice_of(scene)
            levels = values[..., 0]
            if max(np.mean(levels == levels.min()), np.mean(levels == levels.max())) > _LEAST_FILL:
                picture = without_fill(scene, lattice, rim=0)
    if picture is scene:
        return divide(scene, **options)

    least = options["min_size"] or _LEAST_PIXELS
    if wanted := options.get("n_regions"):
        parts = find_components(tiling, picture.mask)
        fills, fields = np.bincount(parts.classes[parts.sizes >= least], minlength=2)
        if wanted < fills + fields:
            return divide(scene, **options)
        options["n_regions"] = wanted - int(fills)
    labels, estimates = divide(picture, **options)
    parts = find_components(tiling, labels)
    return parts.paint(absorb_specks(parts, least) + 1), estimates
