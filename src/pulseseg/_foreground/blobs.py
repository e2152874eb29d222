"""Blobs: the chosen waves of each tile, on a grid where a typical object is 10 to 20 bins wide."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.tiling import Tile
from pulseseg._foreground.firing import fire
from pulseseg._foreground.grid import Bin, bin_within, repeat_into_frame, shrunk
from pulseseg._foreground.outline import feet_of, fill_holes, outlined, widened
from pulseseg._foreground.setting import Setting
from pulseseg._foreground.stimulus import stimulus_of
from pulseseg._ops.filters import blur, erode
from pulseseg._ops.rle import runs_of
from pulseseg._ops.stitch import Stitching, tile_pieces
from pulseseg._ops.union_find import connected_components

_HALO = 4  # radii
_OUTLINE_REACH = 2  # bins beyond its wave; further, and it would run into a neighbour's glow

# Takes framed labels, the stimulus, its mean by label, and a typical radius in bins along each
# axis. Returns new labels, and for each the label that it is part of.
Splitter = Callable[
    [np.ndarray, np.ndarray, np.ndarray, list[float]], tuple[np.ndarray, np.ndarray]
]


def _framed(block: np.ndarray, repeat: bool) -> np.ndarray:
    """The block within a frame of one pixel; as `np.pad`, which is slow on small blocks."""
    depth = int(len(block) > 1)
    out = np.zeros(np.add(block.shape, (2 * depth, 2, 2)), block.dtype)
    out[depth : len(out) - depth, 1:-1, 1:-1] = block
    if repeat:
        repeat_into_frame(out)
    return out


def _at_border(tile: Tile, shape: tuple[int, ...], mask: np.ndarray | None) -> np.ndarray:
    """The pixels of a tile's core that lie on the image's edge or beside the mask's."""
    sides = [span.stop - span.start for span in tile.outer]
    inside = _framed(np.ones(sides, bool) if mask is None else mask, False)
    depth = int(shape[0] > 1)
    near = erode(inside.astype(np.float32), (depth, 1, 1))
    return near[depth : len(near) - depth, 1:-1, 1:-1][tile.inner] == 0


@dataclass(frozen=True)
class _Finder:
    setting: Setting
    shape: tuple[int, ...]
    sides: Bin
    radii: list[float]  # in bins
    split: Splitter | None
    clears_border: bool

    def labels(self, image: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        setting, tuned, sides, radii = self.setting, self.setting.tuned, self.sides, self.radii
        gray = reduce(np.maximum, setting.read(image, mask))
        block = shrunk(gray, sides)
        inside = np.ones(block.shape, bool)
        if mask is not None:
            inside = shrunk(mask.astype(np.float32, order="C"), sides) > 0.5
        inside = _framed(inside, repeat=False)
        block = _framed(block, repeat=True)
        stimulus = stimulus_of(block, radii, setting.smoothing, setting.contrast, tuned)
        fired = fire(stimulus, inside, radii, setting)
        labels, outlines = fired.labels, fired.outline_heights
        if outlines.size == 1:
            return np.zeros(gray.shape, np.int32)
        feet = feet_of(stimulus.smooth)
        if setting.linking:
            fill_holes(labels, stimulus.smooth, fired.mean_heights * setting.roughness)
            if self.split:  # waists are plainest before the outlines are widened
                labels, parts_of = self.split(labels, stimulus.heights, fired.mean_heights, radii)
                outlines = outlines[parts_of]
            above_foot = inside & (stimulus.smooth > feet)
            for _ in range(_OUTLINE_REACH):
                labels = widened(labels, stimulus.heights, outlines, above_foot)
        within = (slice(1, -1) if len(block) > 1 else slice(None), slice(1, -1), slice(1, -1))
        smoothing = min(setting.roughness / setting.edge, setting.smoothing)
        fine = blur(gray, (np.multiply(radii, sides) * smoothing).tolist())
        # A height is twice the smooth gray, less the base.
        ground = stimulus.base[within] / 2, feet[within]
        labels = outlined(labels[within], *ground, outlines * setting.roughness / 2, sides, fine)
        return labels if mask is None else labels * mask

    def pieces(self, tile: Tile, image: np.ndarray, mask: np.ndarray | None) -> tuple:
        labels = self.labels(image, mask)
        runs = runs_of(labels[tile.inner])
        pieces, count = runs.connected()
        described = tile_pieces(self.shape, tile, pieces, count + 1)
        # Two objects that touch on a seam stay apart: there the face shows a piece of no pixels.
        for (axis, layer), face in described.faces.items():
            if layer:
                last = tile.inner[axis].stop - 1
                near, far = (
                    labels[*tile.inner[:axis], at, *tile.inner[axis + 1 :]].ravel()
                    for at in (last, last + 1)
                )
                described.faces[axis, layer] = runs_of(np.where(near == far, face.paint(), count))
        areas = np.bincount(pieces.values, np.diff(runs.starts) * (runs.values > 0), count + 1)
        if self.clears_border:
            areas[pieces.paint()[_at_border(tile, self.shape, mask) & (labels[tile.inner] > 0)]] = (
                np.inf
            )
        return described, pieces, areas


@dataclass(frozen=True)
class Blobs:
    """The objects of a whole image. Arrays are by object, of which some have no pixels."""

    areas: np.ndarray  # in pixels
    stitching: Stitching
    of_pieces: np.ndarray

    def paint_mask(self) -> Any:
        return self.stitching.paint((self.areas > 0)[self.of_pieces])

    def paint_labels(self, kept: np.ndarray) -> Any:
        numbers = self.stitching.in_scan_order(self.of_pieces, kept)
        return self.stitching.paint(numbers + 1)


def find_blobs(
    scene: Scene, setting: Setting, split: Splitter | None = None, clear_border: bool = False
) -> Blobs:
    tiling = scene.tiling
    radii = [
        min(setting.scale / side, length) * (length > 1)
        for side, length in zip(scene.spacing, tiling.shape, strict=True)
    ]
    sides = bin_within([radius / setting.tuned.working_radius for radius in radii])
    in_bins = [radius / side for radius, side in zip(radii, sides, strict=True)]
    halos = [
        side * (2 + math.ceil(_HALO * each)) for each, side in zip(in_bins, sides, strict=True)
    ]
    tiles = tiling.cut(halos)
    finder = _Finder(
        setting,
        tiling.shape,
        sides,
        [in_bins[0], *(max(r, 1) for r in in_bins[1:])],
        split,
        clear_border,
    )
    pieces, runs, each = zip(
        *tiling.gather(finder.pieces, tiles, scene.image, scene.mask), strict=True
    )
    stitching, areas = Stitching(tiling, tiles, pieces, runs), np.concatenate(each)
    ends = stitching.graph().ends
    sets, count = connected_components(areas.size, *ends[(areas[ends] > 0).all(axis=1)].T)
    areas = np.bincount(sets, areas, count)
    # What is smaller than a few bins is a crumb of some outline, not a wave.
    kept = (areas >= 3 * math.prod(sides)) & (areas < np.inf)  # infinite on a cleared border
    return Blobs(np.where(kept, areas, 0), stitching, sets)
