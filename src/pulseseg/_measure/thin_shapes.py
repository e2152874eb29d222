"""The length and width of vessels, cracks and fibres, from their size and that of their boundary.

A branched or winding shape counts as the straight ribbon (in 3-D, the tube) that has the same two.
"""

from functools import partial
from itertools import product
from typing import Any

import numpy as np

from pulseseg._core.tiling import Tile, Tiling

_SAMPLED_DIRECTIONS = 2000


def _crofton_weights(sides: np.ndarray) -> dict[tuple[int, ...], float]:
    """The boundary that a change of label stands for, by the step to the neighbour.

    Crofton's formula gives a boundary's size from how often lines cross it. Each step's lines
    stand for the directions that are nearest to theirs.
    """
    ndim = len(sides)
    steps = np.array([step for step in product((-1, 0, 1), repeat=ndim) if any(step)])
    # Evenly spread over the circle, or in a golden spiral over the sphere.
    places = (np.arange(_SAMPLED_DIRECTIONS) + 0.5) / _SAMPLED_DIRECTIONS
    height = (2 * places - 1) * (ndim == 3)
    angle = 2 * np.pi * places if ndim == 2 else np.pi * (3 - 5**0.5) * np.arange(len(places))
    radius = np.sqrt(1 - height**2)
    directions = np.array([height, radius * np.cos(angle), radius * np.sin(angle)])[-ndim:]
    lengths = np.linalg.norm(steps * sides, axis=1)
    nearest = ((steps * sides / lengths[:, np.newaxis]) @ directions).argmax(axis=0)
    shares = np.bincount(nearest, minlength=len(steps)) / len(places)
    weights = (np.pi if ndim == 2 else 4) * shares * sides.prod() / lengths
    return {(0, *step)[-3:]: weight for step, weight in zip(steps.tolist(), weights, strict=True)}


def _boundaries(
    weights: dict[tuple[int, ...], float], tile: Tile, block: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    padded = np.pad(block, 1)
    inside = np.zeros(padded.shape, bool)
    inside[1:-1, 1:-1, 1:-1][tile.inner] = block[tile.inner] != 0
    places, flat = np.flatnonzero(inside), padded.ravel()
    own, sizes = flat[places], np.zeros(len(places))
    strides = (padded.shape[1] * padded.shape[2], padded.shape[2], 1)
    for step, weight in weights.items():
        sizes += weight * (flat[places + np.dot(step, strides)] != own)
    labels, slots = np.unique(own, return_inverse=True)
    return labels, np.bincount(slots, sizes, len(labels))


def lengths_and_widths(
    tiling: Tiling, labels: Any, sides: np.ndarray, areas: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """In order of label."""
    parts = tiling.gather(partial(_boundaries, _crofton_weights(sides)), tiling.cut(1), labels)
    owners, sizes = map(np.concatenate, zip(*parts, strict=True))
    boundaries = np.bincount(np.unique(owners, return_inverse=True)[1], sizes, len(areas))
    if len(sides) == 2:
        # Solve boundary = 2 (length + width). A compact shape has no solution, and gets a square.
        lengths = (boundaries + np.sqrt((boundaries**2 - 16 * areas).clip(0))) / 4
        lengths = np.maximum(lengths, np.sqrt(areas))
        return lengths, areas / lengths
    # Solve boundary = 4 volume / width + 2 ends. It rises to the root, or to as wide as long.
    widths, widest = np.zeros_like(areas), np.cbrt(4 * areas / np.pi)
    for _ in range(50):
        widths = np.minimum((4 * areas + np.pi / 2 * widths**3) / boundaries, widest)
    return 4 * areas / (np.pi * widths**2), widths
