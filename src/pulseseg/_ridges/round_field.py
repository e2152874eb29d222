"""The round field of a fundus camera, an endoscope or an eyepiece, on its dark, noisy surround."""

from dataclasses import replace
from functools import partial

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.tiling import Tile

_SAMPLES_A_SIDE = 128
_LEAST_FIELD = 0.3  # of the picture; anything smaller is an object
# As fractions of the step from the surround to the field: where the rim is, and what is flat.
_RIM, _FLAT = 0.25, 0.08
_MOST_ASTRAY = 0.03  # of the samples, for a notch or a caption
_SOFT_RIM = 0.005  # of the radius


def _inside(ellipse: np.ndarray, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    (row, column), (height, width) = ellipse
    return ((x - column) / width) ** 2 < 1 - ((y - row) / height) ** 2


def _ellipse_around(field: np.ndarray) -> np.ndarray | None:
    """The centre and the half axes that best fit the outline of each row and column."""
    points = []
    for lines, order in ((field, 1), (field.T, -1)):
        ends = lines.argmax(axis=1) - 0.5, lines.shape[1] - 0.5 - lines[:, ::-1].argmax(axis=1)
        for end, side in zip(ends, (0, -1), strict=True):
            seen = np.flatnonzero(lines.any(axis=1) & ~lines[:, side])
            points.append(np.column_stack([seen, end[seen]][::order]))
    middle = np.array(field.shape) / 2
    offsets = np.vstack(points) - middle
    terms = np.hstack([offsets**2, offsets])
    near = np.ones(len(terms), bool)
    for _ in range(3):
        if not near.any():
            return None
        conic = np.linalg.lstsq(terms[near], np.ones(near.sum()))[0]
        errors = np.abs(terms @ conic - 1)
        near = errors <= 3 * np.median(errors)
    squares, slopes = conic.reshape(2, 2)
    if squares.min() <= 0:
        return None
    centre = -slopes / squares / 2
    return np.array([middle + centre, np.sqrt((1 + squares @ centre**2) / squares)])


def _paint(ellipse: np.ndarray, tile: Tile) -> np.ndarray:
    return _inside(ellipse, *np.ogrid[tile.core[1:]])[np.newaxis]


def within_round_field(scene: Scene) -> Scene:
    """The scene with its round field as the mask, if it is a picture that has one and no mask."""
    planes, *sides = scene.tiling.shape
    if planes > 1 or scene.mask is not None:
        return scene
    stride = -(-min(sides) // _SAMPLES_A_SIDE)
    samples = np.atleast_3d(np.asarray(scene.image[0, ::stride, ::stride], np.float64))
    corners = samples[[0, 0, -1, -1], [0, -1, 0, -1]]
    away = np.abs(samples - np.median(corners, axis=0)).sum(axis=2)
    step = np.quantile(away, 1 - _LEAST_FIELD)
    field = away > _RIM * step
    if field.all() or np.median(away[~field]) >= _FLAT * step:
        return scene
    ellipse = _ellipse_around(field)
    if ellipse is None:
        return scene
    if np.mean(field != _inside(ellipse, *np.indices(field.shape, sparse=True))) > _MOST_ASTRAY:
        return scene
    ellipse *= [[stride], [stride * (1 - _SOFT_RIM)]]
    mask = scene.tiling.paint(partial(_paint, ellipse), scene.tiling.cut(), dtype=bool)
    return replace(scene, mask=mask)
