"""Split touching objects with waves that compete from their centres."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.tiling import Tile
from pulseseg._foreground.edges import interpolated, sense
from pulseseg._foreground.preprocess import Feeding
from pulseseg._ops.filters import blur, dilate, erode, gaussian_reach, squared_depths
from pulseseg._ops.rle import Runs, neighbouring_tiles, paint_runs, runs_of
from pulseseg._ops.watershed import SADDLE, absorb_basins, find_basins

# Lengths, in radii of a typical object.
_DEEPEST = 1.3
_DEPTH_SIGMA = 0.25
_DEPTH_AT_SHORE = 0.14
_GRAY_SIGMA = 0.14
_GRAY_RADIUS = 0.74
_LEAST_AREA = 0.73  # in square radii, or cubic ones
# Gray differences well below this many contrasts hardly dent the height.
_GRAY_SOFTENING = 0.68
# Two waves stay apart if they meet this far below the lower of their peaks.
_LEAST_DIP = 0.05


class _Relief:
    """A height map whose peaks are centres: depth within the foreground, dented by gray valleys."""

    def __init__(self, feeding: Feeding, radius: float) -> None:
        self._feeding, self._radius = feeding, radius
        self._depth_sigmas = feeding.in_pixels(_DEPTH_SIGMA * radius)
        self._gray_sigmas = feeding.in_cells(_GRAY_SIGMA * radius)
        self._gray_radii = feeding.radii(_GRAY_RADIUS * radius)

    def halo(self) -> list[int]:
        deep = self._feeding.in_cells((_DEEPEST + 2.5 * _DEPTH_SIGMA) * self._radius)
        gray = np.add([*map(gaussian_reach, self._gray_sigmas)], self._gray_radii) + 1
        return self._feeding.halo(np.maximum(deep, gray).tolist())

    def heights(self, image: np.ndarray, mask: np.ndarray | None, fired: np.ndarray) -> np.ndarray:
        feeding = self._feeding
        _, (means, _, _) = sense(feeding.feed(image, mask), feeding.cell, feeding.spacing)
        gray = blur(means, self._gray_sigmas)
        low = erode(gray, self._gray_radii) - np.float32(_GRAY_SOFTENING)
        brightness = (gray - low) / (dilate(gray, self._gray_radii) - low)

        depths = squared_depths(fired, feeding.spacing, _DEEPEST * self._radius)
        heights = blur(np.sqrt(depths, out=depths), self._depth_sigmas)
        heights += np.float32(_DEPTH_AT_SHORE * self._radius)
        heights *= interpolated(np.sqrt(brightness), feeding.cell)[tuple(map(slice, fired.shape))]
        heights *= fired
        return heights


@dataclass(frozen=True)
class _Part:
    """One tile's basins; number 0 is its background."""

    firsts: np.ndarray  # flat indices in the whole image
    peaks: np.ndarray
    areas: np.ndarray
    passes: np.ndarray
    faces: dict[tuple[int, int], tuple[np.ndarray, np.ndarray]]  # basins and heights, by layer


def _compete(
    relief: _Relief,
    shape: tuple[int, ...],
    tile: Tile,
    image: np.ndarray,
    mask: np.ndarray | None,
    fired: np.ndarray,
) -> tuple[_Part, Runs]:
    heights = relief.heights(image, mask, fired)
    basins, heights = find_basins(heights, tile.inner), heights[tile.inner]
    runs = runs_of(basins.labels)
    places = [place + span.start for place, span in zip(basins.firsts, tile.core, strict=True)]
    firsts = np.ravel_multi_index(places, shape, mode="clip")
    faces = {
        (axis, end): (basins.labels.take(end, axis).ravel(), heights.take(end, axis).ravel())
        for axis, end in tile.seams(shape)
    }
    return _Part(firsts, basins.peaks, runs.areas(basins.peaks.size), basins.saddles, faces), runs


def _all_passes(tiles: list[Tile], parts: tuple[_Part, ...], offsets: np.ndarray) -> np.ndarray:
    passes = [part.passes.copy() for part in parts]
    for own, offset in zip(passes, offsets, strict=False):
        own["one"] += offset
        own["other"] += offset
    for before, after, axis in neighbouring_tiles(tiles):
        (ones, near), (others, far) = parts[before].faces[axis, -1], parts[after].faces[axis, 0]
        both = np.flatnonzero((ones > 0) & (others > 0))
        seam = np.empty(both.size, SADDLE)
        seam["one"], seam["other"] = ones[both] + offsets[before], others[both] + offsets[after]
        seam["low"], seam["high"] = np.minimum(near, far)[both], np.maximum(near, far)[both]
        passes.append(seam)
    return np.concatenate(passes)


def split_objects(
    scene: Scene, feeding: Feeding, fired: Any, radius: float, *, linking: bool
) -> Any:
    """Label the foreground from 1, in scan order. `radius` is in shortest pixel sides."""
    tiling, relief = scene.tiling, _Relief(feeding, radius)
    tiles = tiling.cut(relief.halo())
    step = partial(_compete, relief, tiling.shape)
    parts, runs = zip(*tiling.gather(step, tiles, scene.image, scene.mask, fired), strict=True)
    offsets = np.cumsum([0, *(part.peaks.size for part in parts)], dtype=np.int32)
    firsts, peaks, areas = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("firsts", "peaks", "areas")
    )
    # A tile's edge cuts off slopes whose top is its own pass, so they always rejoin their peak.
    shallow = 1 - _LEAST_DIP if linking else 0
    least_area = feeding.pixels_in(_LEAST_AREA, radius)
    owners = absorb_basins(_all_passes(tiles, parts, offsets), peaks, areas, shallow, least_area)

    np.minimum.at(firsts, owners, firsts.copy())
    winners = np.flatnonzero((owners == np.arange(owners.size)) & (peaks > 0))
    labels = np.zeros(owners.size, np.int32)
    labels[winners[np.argsort(firsts[winners])]] = np.arange(1, winners.size + 1)
    return paint_runs(tiling, tiles, runs, np.split(labels[owners], offsets[1:-1]))
