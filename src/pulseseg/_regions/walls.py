"""Cells or grains between walls: a watershed of the wall map, with weak borders merged away."""

import math
from functools import partial
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.tiling import Box, Tile, Tiling
from pulseseg._ops.absorb import absorb_specks
from pulseseg._ops.intensity import estimate_levels
from pulseseg._ops.label import find_components
from pulseseg._ops.normalise import Normaliser, normaliser_of
from pulseseg._ops.rag import RegionGraph, region_graph
from pulseseg._ops.resample import box_of, channels_first
from pulseseg._ops.sums import label_sums
from pulseseg._ops.union_find import connected_components
from pulseseg._ops.watershed import catchment_basins
from pulseseg._ops.windows import windows_of
from pulseseg._regions.wall_profile import WallProfile, wall_profile

WINDOW_PIXELS, _SAMPLE_PIXELS = 2048**2, 1024**2
_HALO_CELLS = 3  # typical diameters
_MOST_HALO = {2: 512, 3: 48}

# A border's strength, in a clear wall's heights, is its mean height and the following.
_INSIDE = 0.5  # less this much of the smaller region's mean height
_SPECK = 0.45  # less this over that region's size, in squares or cubes of the smoothing
_LONG = 0.22  # less this for each e-fold of length over that region's width: a waist is a border
_LEAST_STRENGTH = 0.3  # at detail 0.5
# Borders this much weaker go first. If the regions are then of even size, weak borders are walls
# too: the least strength falls by _EVEN for each e-fold by which the sizes' spread is under 1.
_SURE, _EVEN = 0.16, 0.2
_DETAIL = 0.6  # from detail 1 to detail 0


def _usual_size(sizes: np.ndarray) -> tuple[float, float]:
    """The median size and the deviation of the logarithms. A region counts by its size's root."""
    ordered = np.sort(sizes)
    totals = np.sqrt(ordered).cumsum()
    low, usual, high = ordered[totals.searchsorted(totals[-1] * np.array([0.2, 0.5, 0.8]))]
    return usual, math.log(high / low) / 1.7 + 0.1


def _merged(
    graph: RegionGraph, sums: np.ndarray, speck: float, ndim: int, least: float
) -> tuple[np.ndarray, float]:
    """Each basin's region, and the usual size. `sums` has each basin's size and summed height."""
    regions, limit, is_last = np.arange(sums.shape[1]), least - _SURE, False
    while True:
        (sizes, heights), (ones, others), (lengths, along) = sums, graph.ends.T, graph.sums.T
        small = np.where(sizes[ones] < sizes[others], ones, others)
        strengths = along / lengths - ((_INSIDE * heights + speck) / sizes)[small]
        strengths -= _LONG * np.log(lengths / (sizes ** (1 - 1 / ndim))[small] + 0.5)
        weakest = np.full(sizes.size, limit)
        np.minimum.at(weakest, ones, strengths)
        np.minimum.at(weakest, others, strengths)
        # A region joins across its weakest border, if it is the smaller.
        joining = strengths == weakest[small]
        if joining.any():
            sets, count = connected_components(sizes.size, ones[joining], others[joining])
            regions, graph = sets[regions], graph.contract(sets, count)
            sums = np.array([np.bincount(sets, each, count) for each in sums])
        elif is_last:
            return regions, _usual_size(sizes)[0]
        else:
            limit, is_last = least + _EVEN * math.log(min(_usual_size(sizes)[1], 1)), True


def _around_mask(values: np.ndarray) -> Box:
    inside = values[0] == values[0]
    spans = box_of(Tiling(inside.shape), None if inside.all() or not inside.any() else inside)
    return tuple(slice(span.start, span.stop) for span in spans)


def _divide(
    profile: WallProfile, spacing: tuple[float, ...], least: float, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Each pixel's basin; each basin's name; and the usual diameter.

    A name is the flat index of the deepest pixel of the basin's region.
    """
    box = _around_mask(values)
    walls = np.full(values.shape[1:], np.nan, np.float32)
    walls[box] = profile.wall_map(np.ascontiguousarray(values[:, *box]), spacing)
    basins, minima = catchment_basins(walls)
    if not minima.size:
        return basins, minima, 0.0
    long = np.array(walls.shape) > 1
    sides, ndim = np.where(long, spacing, 1), max(2, int(long.sum()))
    graph, _ = region_graph(basins, minima.size, walls, sides.prod() / sides)
    sums = label_sums(basins, minima.size, walls) * sides.prod()
    regions, usual = _merged(graph, sums, _SPECK * profile.sigma**ndim, ndim, least)
    order = np.argsort(-walls.ravel()[minima], kind="stable")
    deepest = np.empty(regions.max() + 1, np.int64)
    deepest[regions[order]] = minima[order]
    diameter = 2 * (usual / (math.pi if ndim == 2 else 4 / 3 * math.pi)) ** (1 / ndim)
    return basins, deepest[regions], diameter


def _named(
    divide: Any,
    normalise: Normaliser,
    shape: tuple[int, ...],
    tile: Tile,
    image: np.ndarray,
    mask: np.ndarray | None,
) -> np.ndarray:
    """The core's regions, named by their deepest pixels, on which neighbouring windows agree."""
    basins, names, _ = divide(normalise.block(image, mask))
    places = np.unravel_index(names, basins.shape)
    names = np.ravel_multi_index(
        [at + span.start for at, span in zip(places, tile.outer, strict=True)], shape
    )
    return np.append(names % 2**31, -1).astype(np.int32).take(basins[tile.inner])


def _busyness(tile: Tile, image: np.ndarray, mask: np.ndarray | None) -> int:
    """About how many pixels differ from the one before, which flat fill does not."""
    rows = channels_first(image[:, ::8])
    differ = (rows[..., 1:] != rows[..., :-1]).any(axis=0)
    return int(np.count_nonzero(differ if mask is None else differ & mask[:, ::8, 1:]))


def _sample_of(scene: Scene) -> np.ndarray:
    """The fullest window, as (channel, plane, row, column) with NaN outside the mask."""
    tiles = windows_of(scene.tiling.shape, _SAMPLE_PIXELS)
    counts = scene.tiling.gather(_busyness, tiles, scene.image, scene.mask)
    part = scene.part(tiles[int(np.argmax(counts))].core)
    sample = channels_first(np.asarray(part.image))
    return sample if part.mask is None else np.where(np.asarray(part.mask), sample, np.nan)


def wall_regions(
    scene: Scene,
    *,
    detail: float,
    polarity: str,
    in_range: tuple[float, float] | None,
    min_size: int | None,
    noise: float | None,
) -> tuple[Any, dict[str, Any]]:
    """The (plane, row, column) labels, and the values used."""
    tiling, sample = scene.tiling, _sample_of(scene)
    normalise = normaliser_of(sample, in_range)
    values = normalise(sample)
    if noise is None:
        inside = values[0] == values[0]
        noise = (
            normalise.span
            * estimate_levels(Tiling(inside.shape), values.mean(axis=0), inside).noise
        )
    profile = wall_profile(
        np.ascontiguousarray(values[:, *_around_mask(values)]),
        scene.spacing,
        polarity,
        noise / normalise.span,
    )
    divide = partial(_divide, profile, scene.spacing, _LEAST_STRENGTH + _DETAIL * (0.5 - detail))
    basins, names, diameter = divide(values)

    if basins.shape == tiling.shape and isinstance(scene.image, np.ndarray):
        classes = np.append(names, -1).astype(np.int32).take(basins)
    else:
        halo = min(profile.reach + _HALO_CELLS * diameter, _MOST_HALO[2 + (tiling.shape[0] > 1)])
        tiles = windows_of(
            tiling.shape, WINDOW_PIXELS, [math.ceil(halo / side) for side in scene.spacing]
        )
        step = partial(_named, divide, normalise, tiling.shape)
        classes = tiling.paint(step, tiles, scene.image, scene.mask, dtype=np.int32)
    parts = find_components(tiling, classes)
    # Windows may disagree on a few pixels of a seam, and leave a sliver there.
    numbers = absorb_specks(parts, min_size or profile.sigma**2)
    doubts = () if profile.is_clear else ("No walls stand out, so the regions may mean little.",)
    return parts.paint(numbers + 1), {
        "polarity": "bright" if profile.weights.sum() > 0 else "dark",
        "size": diameter * scene.unit,
        "noise": noise,
        "doubts": doubts,
    }
