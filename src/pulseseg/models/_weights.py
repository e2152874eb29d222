"""The linking kernels, as (plane, row, column) arrays. Distances follow the scene's spacing."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene, check_number

# No weight or gain may be larger, so that their products fit in float32.
LARGEST = 1e9
_MOST_WEIGHTS = 20_000


def _check_size(shape: Any, most: int) -> None:
    if math.prod(shape) > most:
        raise ValueError(f"the window may hold {most} pixels at most, not {math.prod(shape)}")


def window(scene: Scene, radius: int, most: int = _MOST_WEIGHTS) -> np.ndarray:
    """Where each pixel of a window lies from its centre, along the last axis, in shortest sides."""
    check_number("radius", radius, least=1, whole=True)
    return _places(scene.spacing, len(scene.image) == 1, int(radius), most)


@lru_cache(8)
def _places(spacing: tuple[float, ...], flat: bool, radius: int, most: int) -> np.ndarray:
    reach = [max(1, round(radius / side)) for side in spacing]
    if flat:
        reach[0] = 0
    shape = [2 * pixels + 1 for pixels in reach]
    _check_size(shape, most)
    places = (np.moveaxis(np.indices(shape), 0, -1) - reach) * spacing
    places.flags.writeable = False
    return places


def kernel_reach(weights: np.ndarray) -> list[int]:
    return [length // 2 for length in weights.shape[:3]]


def inverse_distance(places: np.ndarray, *, power: int = 1, centre: float = 1) -> np.ndarray:
    squares = (places**2).sum(axis=-1)
    return np.divide(1, squares ** (power / 2), np.full_like(squares, centre), where=squares > 0)


def nearest_neighbours(scene: Scene) -> np.ndarray:
    """1 / r² around an empty centre: in a plane, 1 at the sides and 0.5 at the corners."""
    return inverse_distance(window(scene, 1), power=2, centre=0)


def bell(scene: Scene, falloff: float) -> np.ndarray:
    """`falloff` to the power r² around an empty centre, scaled to sum to 1."""
    squares = (window(scene, 1) ** 2).sum(axis=-1)
    weights = np.where(squares > 0, falloff**squares, 0)
    return weights / weights.sum()


def given_weights(scene: Scene, kernel: Any, most: int = _MOST_WEIGHTS) -> np.ndarray:
    weights = np.asarray(kernel)
    if weights.dtype.kind not in "buif" or not (abs(weights * 1.0) <= LARGEST).all():
        raise ValueError(f"kernel must hold finite real numbers, none larger than {LARGEST:g}")
    if weights.ndim != scene.ndim or not all(length % 2 for length in weights.shape):
        raise ValueError(
            f"kernel must have {scene.ndim} axes of odd length, but its shape is {weights.shape}"
        )
    _check_size(weights.shape, most)
    return weights.astype(np.float64).reshape(-1, *weights.shape[-2:])
