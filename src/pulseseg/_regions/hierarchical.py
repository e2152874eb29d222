"""Regions from coherent waves: fire them on a grid of cells, couple them, and paint the pixels."""

import math
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.tiling import Tiling
from pulseseg._ops.absorb import absorb_small
from pulseseg._ops.intensity import Levels, estimate_levels
from pulseseg._ops.label import find_components
from pulseseg._ops.resample import Binning, box_of
from pulseseg._ops.sums import label_sums
from pulseseg._ops.union_find import connected_components
from pulseseg._regions.merge import Waves, merge_regions
from pulseseg._regions.superpixels import find_superpixels

# The grid's usual limits, for a picture and a volume, and the most that `min_size` can ask for.
_CELLS_2D, _CELLS_3D, _MOST_CELLS = 640**2, 128**3, 2**23
_LEAST_CELLS = 16  # in a region
# A region's size counts as a share of the grid, but a small grid's noise must not count as large.
_LEAST_FIELD = 256**2
# Epsilon is so many noise deviations, and on a clean image at least a share of the range.
_DEVIATIONS, _LEAST_EPSILON = 1.5, 0.04
# The natural logarithm of the coupling at detail 0 and at detail 1.
_COARSEST, _FINEST = -2.25, -18.25
# Gray levels are rounded to this share of the range, so that a float's last bits break no tie.
_QUANTUM = 2.0**-14
_HOTTEST = 10  # ranges; a hot pixel counts for no more


def _grid(scene: Scene, box: list[range], min_size: int | None) -> tuple[Binning, float]:
    """The finest grid of nearly cubic cells within the limit, and the usual limit."""
    pixels = math.prod(map(len, box))
    usual = _CELLS_3D if min(map(len, box)) > 1 else _CELLS_2D
    limit = usual if min_size is None else max(usual, _LEAST_CELLS * pixels / min_size)
    sides = [1, 1, 1]
    while True:
        cells = Binning(
            scene.tiling, tuple(at[::side] for at, side in zip(box, sides, strict=True))
        )
        if math.prod(cells.shape) <= min(limit, _MOST_CELLS):
            return cells, usual
        widths = np.where(np.array(cells.shape) > 1, np.add(sides, 1) * scene.spacing, np.inf)
        sides = np.add(sides, widths <= 1.01 * widths.min()).tolist()


def _telling(means: np.ndarray, inside: np.ndarray) -> list[int]:
    """The channels that are neither constant, as opacity often is, nor copies of the first."""
    sample = np.unravel_index(inside.argmax(), inside.shape)
    varying = [n for n, each in enumerate(means) if (each != each[sample]).any(where=inside)]
    first, *others = varying or [0]
    return [first, *(n for n in others if (means[n] != means[first]).any(where=inside))]


def _surveys(channels: Iterable[np.ndarray], inside: np.ndarray) -> list[Levels]:
    return [estimate_levels(Tiling(inside.shape), channel, inside) for channel in channels]


def _range_of(means: list[np.ndarray], inside: np.ndarray) -> tuple[float, float]:
    surveys = _surveys(means, inside)
    low, high = min(survey.low for survey in surveys), max(survey.high for survey in surveys)
    # Means of equal floats differ in their last bits, which is no contrast.
    rounding = 1e-10 * abs(low) or 1e-30
    if high - low < rounding:
        low, high = float(np.nanmin(means)), float(np.nanmax(means))
    return low, max(high, low + rounding)


def _shares(
    low: float, high: float, clip: bool, channels: list[int], block: np.ndarray
) -> np.ndarray:
    """These channels of a (channel, ...) block as float32, with `low` at 0 and `high` at 1."""
    if len(channels) < len(block):
        block = block[channels]
    with np.errstate(invalid="ignore", over="ignore"):  # anything may lie outside the mask
        shares = np.subtract(block, low, dtype=np.result_type(block, np.float32), order="C")
        shares /= (high - low) * _QUANTUM
        np.rint(shares, out=shares)
        shares *= _QUANTUM
    np.clip(shares, *((0, 1) if clip else (-_HOTTEST, _HOTTEST)), out=shares)
    return shares.astype(np.float32, copy=False)


def _coupled(waves: Waves, least: float, detail: float, n_regions: int | None) -> np.ndarray:
    """Each wave's region, when the coupling stops at this detail or count."""
    count = len(waves.sums)
    strongest = math.exp(_COARSEST + detail * (_FINEST - _COARSEST))
    pairs = [np.empty((2, 0), np.int32)]
    for couplings, *ends in merge_regions(waves, least, math.exp(_FINEST - 1)):
        if n_regions is None:
            taken = int(np.count_nonzero(couplings <= strongest))
        else:
            taken = max(count - n_regions, int(np.count_nonzero(couplings == 0)))
        pairs.append(np.array(ends)[:, :taken])
        if taken < couplings.size:
            break
        count -= couplings.size
    return connected_components(len(waves.sums), *np.hstack(pairs))[0]


def _unlinked(shares: np.ndarray, least: float, detail: float) -> np.ndarray:
    """The components, from 0, of cells that fire in the same step when no neuron hears another."""
    steps, gray = round(2 ** (4 * detail)), shares.mean(axis=0)
    fired = np.where(np.isnan(gray), -1, np.clip(gray * steps, 0, steps - 1)).astype(np.int32)
    components = find_components(Tiling(gray.shape), fired)
    return components.paint(absorb_small(components, least, np.arange(steps))[0] + 1) - 1


def merged_regions(
    scene: Scene,
    *,
    detail: float,
    n_regions: int | None,
    in_range: tuple[float, float] | None,
    min_size: int | None,
    noise: float | None,
    epsilon: float | None,
    linking: bool,
) -> tuple[Any, dict[str, float | str]]:
    """The (plane, row, column) labels, and the values used."""
    tiling, image, mask = scene.tiling, scene.image, scene.mask
    if not all(box := box_of(tiling, mask)):
        return tiling.paint(lambda tile, nothing: nothing, tiling.cut(), mask, dtype=np.int32), {}
    cells, field = _grid(scene, box, min_size)
    means = cells.means(image, mask)
    inside = ~np.isnan(means[0])
    channels = _telling(means, inside)
    low, high = in_range or _range_of([means[n] for n in channels], inside)
    scaled = partial(_shares, low, high, in_range is not None, channels)
    shares = scaled(means)

    pixels, span = math.prod(cells.sides), high - low
    calming = math.sqrt(pixels)  # how much less noise a cell has than a pixel
    if noise is None:
        noise = span * calming * float(np.mean([each.noise for each in _surveys(shares, inside)]))
    if epsilon is None:
        epsilon = max(_DEVIATIONS * noise / calming, _LEAST_EPSILON * span)
    least = _LEAST_CELLS if min_size is None else min_size / pixels

    if linking:
        spacing = np.multiply(cells.sides, scene.spacing)
        field = min(field, max(int(inside.sum()), _LEAST_FIELD))
        labels, waves = find_superpixels(shares, epsilon / span, tuple(spacing.tolist()), field)
        classes = _coupled(waves, least, detail, n_regions)
    else:
        labels = _unlinked(shares, least, detail)
        classes = np.arange(labels.max() + 1)

    sums = label_sums(labels, classes.size, *shares)
    levels = np.transpose(sums[1:] / sums[0])
    painted = cells.enlarged(labels, levels, classes, image, mask, scaled, _LEAST_EPSILON**2)
    components = find_components(tiling, painted)
    # Only here are sizes exact, and a mask may have cut slivers off the cells along its edge.
    exact_least = min_size or (0 if mask is None else pixels)
    numbers, _ = absorb_small(components, exact_least, np.zeros(classes.size))
    return components.paint(numbers + 1), {"noise": noise, "epsilon": epsilon, "cell": pixels}
