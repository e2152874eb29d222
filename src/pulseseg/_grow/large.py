"""Grow seeds on an image too large to hold: small objects tile by tile, large ones when binned."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.tiling import Tile
from pulseseg._grow.in_memory import Grower
from pulseseg._ops.normalise import Normaliser
from pulseseg._ops.resample import Binning
from pulseseg._ops.rle import Runs, paint_runs, runs_of
from pulseseg._ops.windows import windows_of

# A tile's pixels and the width of its halo, for a picture and for a volume.
TILE_PIXELS, HALOS = {2: 1024**2, 3: 128**3}, {2: 128, 3: 32}
_BINS_AN_OBJECT = 100  # with more seeds than this allows, the binned image shows no object
_STIFFNESS = 0.04**2  # keeps a cut between two bins in the middle, where the image is flat


def _binned_seeds(sides: list[int], tile: Tile, seeds: np.ndarray) -> tuple:
    """The bins that hold a seed, and the value of one in each."""
    places = np.array(np.nonzero(seeds))
    bins = (places + [[span.start] for span in tile.core]) // np.array(sides)[:, None]
    kept = np.unique(bins[0] << 42 | bins[1] << 21 | bins[2], return_index=True)[1]
    return bins[:, kept], seeds[*places[:, kept]]


def _grow_in_tile(
    normalise: Normaliser,
    spacing: tuple[float, ...],
    fill: bool,
    reach: float | None,
    halos: list[int],
    tile: Tile,
    image: np.ndarray,
    mask: np.ndarray | None,
    seeds: np.ndarray,
) -> tuple[Runs, np.ndarray, np.ndarray]:
    """The runs of the core's labels, as indices into the names; the names; and their scores."""
    if not seeds.any():
        return runs_of(np.zeros(seeds[tile.inner].shape, bool)), np.zeros(1, int), np.zeros(1)
    values = normalise.block(image, mask)
    labels, names, scores = Grower(values, spacing).grow(seeds, fill=fill, reach=reach)
    # Only a seed's own tile judges it. An object that leaves the halo has been cut short.
    rim = np.ones(labels.shape, bool)
    rim[
        tuple(
            slice(int(inner.start == halo > 0), -1 if length - inner.stop == halo > 0 else None)
            for inner, halo, length in zip(tile.inner, halos, labels.shape, strict=True)
        )
    ] = False
    scores[~np.isin(names, seeds[tile.inner]) | np.isin(names, labels[rim])] = -np.inf
    runs, names = runs_of(labels[tile.inner]), np.append(0, names)
    indices = names.searchsorted(runs.values).astype(np.int32)
    return Runs(runs.shape, runs.starts, indices), names, np.append(0, scores)


def _overlaid(tile: Tile, seeds: np.ndarray, *layers: np.ndarray) -> np.ndarray:
    labels = seeds.astype(np.int32)
    for layer in layers:
        labels = np.where(labels > 0, labels, layer.clip(0))
    return labels


@dataclass(frozen=True)
class LargeGrower:
    scene: Scene
    binning: Binning
    normalise: Normaliser
    values: np.ndarray  # the binned image, normalised
    binned: Grower

    def _enlarged(self, labels: np.ndarray) -> Any:
        """Each bin keeps its own colour, so that a cut falls on the edge between two."""
        inside = ~np.isnan(self.values[0])
        bins = np.where(inside, np.arange(labels.size, dtype=np.int32).reshape(labels.shape), -1)
        colours, scene = self.values.reshape(len(self.values), -1).T, self.scene
        return self.binning.enlarged(
            bins, colours, labels.ravel(), scene.image, scene.mask, self.normalise, _STIFFNESS
        )

    def grow(self, seeds: Any, *, fill: bool, reach: float | None) -> Any:
        scene, tiling, sides = self.scene, self.scene.tiling, self.binning.sides
        coarse = np.zeros(self.binning.shape, np.int32)
        for bins, values in tiling.gather(partial(_binned_seeds, sides), tiling.cut(), seeds):
            coarse[*bins] = values
        crowded = np.unique(coarse).size * _BINS_AN_OBJECT > coarse.size

        ndim = 2 + (tiling.shape[0] > 1)
        halo = HALOS[ndim]
        halos = [math.ceil(halo / side) for side in scene.spacing]
        within_halo = reach is not None and reach <= halo
        layers, large = [], np.zeros(0, np.int32)
        tiled = within_halo or crowded or not fill
        if tiled:
            tiles = windows_of(tiling.shape, TILE_PIXELS[ndim], halos)
            step = partial(_grow_in_tile, self.normalise, scene.spacing, fill, reach, halos)
            parts = tiling.gather(step, tiles, scene.image, scene.mask, seeds)
            runs, names, scores = zip(*parts, strict=True)
        if not within_halo and (fill or not crowded):
            # An outline may move by a bin on its way to full size.
            margin = math.hypot(*np.multiply(sides, scene.spacing)[np.array(sides) > 1])
            near = None if reach is None else max(reach - 2 * margin, 0)
            labels, found, rivals = self.binned.grow(coarse, fill=fill, reach=near)
            if not fill:
                best = np.full(found.size, -np.inf)
                for own, score in zip(names, scores, strict=True):
                    known = np.isin(own, found)
                    np.maximum.at(best, found.searchsorted(own[known]), score[known])
                large = found[rivals > best]
                labels *= np.isin(labels, large)
            layers.append(self._enlarged(labels))
        if tiled:
            tables = [np.where(np.isin(own, large), 0, own).astype(np.int32) for own in names]
            layers.insert(0, paint_runs(tiling, tiles, runs, tables))
        return tiling.paint(_overlaid, tiling.cut(), seeds, *layers, dtype=np.int32)
