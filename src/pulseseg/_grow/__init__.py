"""Spread each seed's label to its object."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene, check_number, scene_of
from pulseseg._core.tiling import Tile
from pulseseg._grow.in_memory import Grower
from pulseseg._grow.large import LargeGrower
from pulseseg._ops.label import label
from pulseseg._ops.normalise import normaliser_of
from pulseseg._ops.resample import finest_binning

MOST_PIXELS = {2: 2200**2, 3: 2**23}  # of a picture and of a volume that is grown on whole
_LARGEST_LABEL = 2**31 - 1


def grow(
    image: Any,
    seeds: Any,
    *,
    fill: bool = False,
    max_distance: float | None = None,
    mask: Any = None,
    spacing: Sequence[float] | float | None = None,
    channel_axis: int | None = None,
) -> Any:
    """Spread each seed's label to the object that it lies in.

    Parameters
    ----------
    image : (M, N[, C]) or (P, M, N[, C]) array of real numbers
        A picture or a volume, at any scale and offset.
    seeds : (M, N) or (P, M, N) array of int or bool
        0 where there is no seed. A seed is a click, a stroke or a whole nucleus, and one label may
        have several. The connected parts of a bool array are numbered in scan order.
    fill : bool
        False stops each seed at its object's edge. True gives every pixel to some seed, as with
        strokes on an object and on its background.
    max_distance : float, optional
        No pixel gets a label further than this from that label's seeds, in units of `spacing`.
    mask : (M, N) or (P, M, N) array of bool, optional
        The pixels that may be labelled, with all the seeds. The others may hold anything.
    spacing : float or sequence of float, optional
        A pixel's side along each spatial axis.
    channel_axis : int, optional
        The axis of colour or other channels.

    Returns
    -------
    (M, N) or (P, M, N) array of int32
        The seeds' own labels, and 0 where none has spread.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.random.default_rng(0).normal(100, 5, (80, 120))
    >>> image[20:60, 10:50] += 60
    >>> image[20:60, 70:110] += 60
    >>> seeds = np.zeros(image.shape, int)
    >>> seeds[40, 30] = 7
    >>> grow(image, seeds)[25, [5, 15, 45, 60, 90]]
    array([0, 7, 7, 0, 0], dtype=int32)
    """
    return segment(**locals())[0]


def _survey_seeds(tile: Tile, seeds: np.ndarray, mask: np.ndarray | None) -> tuple[bool, int, int]:
    """Whether all are labels, how many pixels are seeds, and how many of them are off the mask."""
    marked = seeds != 0
    values = seeds[marked].astype(np.float64)
    valid = bool(((values > 0) & (values <= _LARGEST_LABEL) & (values == values.round())).all())
    return valid, values.size, 0 if mask is None else int(np.count_nonzero(marked & ~mask))


def _checked_seeds(scene: Scene, seeds: Any) -> tuple[Any, int]:
    """The (plane, row, column) seeds in the tiling's form, and the number of their pixels."""
    tiling = scene.tiling
    seeds, shape = tiling.adopt(seeds), tiling.shape[-scene.ndim :]
    if seeds.shape != shape:
        raise ValueError(
            f"the seeds' shape {seeds.shape} is not the image's, {shape}: seeds are a label image"
        )
    if seeds.dtype.kind not in "buif":
        raise ValueError(f"the seeds must be whole numbers, not {seeds.dtype}")
    seeds = seeds if scene.ndim == 3 else seeds[np.newaxis]
    with tiling.lightly():
        parts = tiling.gather(_survey_seeds, tiling.cut(), seeds, scene.mask)
    valid, counts, strays = zip(*parts, strict=True)
    if not all(valid):
        raise ValueError(f"the seeds must be whole numbers from 0 to {_LARGEST_LABEL}")
    if sum(strays):
        raise ValueError(f"seeds lie outside the mask: {sum(strays)} of their {sum(counts)} pixels")
    return label(seeds, tiling) if seeds.dtype == bool else seeds, sum(counts)


def _own_part(tile: Tile, part: np.ndarray) -> np.ndarray:
    return part


class Prepared:
    """An image made ready once, on which seeds then grow quickly, as after each click."""

    def __init__(self, scene: Scene) -> None:
        self._scene, shape = scene, scene.tiling.shape
        whole = [range(length) for length in shape]
        binning = finest_binning(
            scene.tiling, whole, scene.spacing, MOST_PIXELS[2 + (shape[0] > 1)]
        )
        means = binning.means(scene.image, scene.mask)
        normalise = normaliser_of(means)
        values = normalise(means)
        self.whole = Grower(values, np.multiply(scene.spacing, binning.sides).tolist())
        self._large = None
        if math.prod(binning.sides) > 1:
            self._large = LargeGrower(scene, binning, normalise, values, self.whole)

    def grow(
        self, seeds: Any, *, fill: bool = False, max_distance: float | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """The labels, and any doubts."""
        scene, tiling = self._scene, self._scene.tiling
        reach = None
        if max_distance is not None:
            reach = check_number("max_distance", max_distance, above=0) / scene.unit
            if reach < 1:
                raise ValueError(f"max_distance {max_distance:g} is under a pixel, {scene.unit:g}")
        seeds, count = _checked_seeds(scene, seeds)
        if self._large:
            labels = self._large.grow(seeds, fill=fill, reach=reach)
        else:
            labels = self.whole.grow(np.asarray(seeds), fill=fill, reach=reach)[0]
            if not isinstance(seeds, np.ndarray):
                tiles = tiling.cut()
                parts = [labels[tile.core] for tile in tiles]
                labels = tiling.paint(_own_part, tiles, dtype=np.int32, each=parts)
        doubts = () if count else ("There are no seeds, so nothing has grown.",)
        return scene.as_given(labels), {"doubts": doubts}


def prepare(image: Any, **layout: Any) -> Prepared:
    """Takes `mask`, `spacing` and `channel_axis`."""
    return Prepared(scene_of(image, **layout))


def segment(
    image: Any, seeds: Any, *, fill: bool = False, max_distance: float | None = None, **layout: Any
) -> tuple[Any, dict[str, Any]]:
    """The labels that `grow` gives for these options, and any doubts."""
    return prepare(image, **layout).grow(seeds, fill=fill, max_distance=max_distance)
