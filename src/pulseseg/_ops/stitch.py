"""Join labels that were found tile by tile.

A step labels its tile from 0 and returns `(tile_pieces(...), runs, ...)`. A tile's label is a
piece. `Stitching` numbers the pieces of all tiles in one series and says which meet on a seam.
The caller decides which belong together, and `paint` draws a value for each piece.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pulseseg._core.tiling import Tile, Tiling
from pulseseg._ops.rag import RegionGraph
from pulseseg._ops.rle import Runs, neighbouring_tiles, paint_runs

_NOWHERE = np.iinfo(np.int64).max


@dataclass(frozen=True)
class TilePieces:
    """What `Stitching` needs to know of one tile."""

    firsts: np.ndarray  # each piece's first pixel, as a flat index in the whole image
    faces: dict[tuple[int, int], Runs]  # the pieces on each of `Tile.seams`


def tile_pieces(shape: Sequence[int], tile: Tile, runs: Runs, count: int) -> TilePieces:
    """Describe the runs of a tile's core, whose values are below `count`."""
    places = np.unravel_index(runs.starts[:-1][::-1], runs.shape)
    firsts = np.full(count, _NOWHERE)
    # Of repeated indices the last is kept, which in reverse is the first in scan order.
    firsts[runs.values[::-1]] = np.ravel_multi_index(
        [place + span.start for place, span in zip(places, tile.core, strict=True)], shape
    )
    return TilePieces(firsts, {seam: runs.face(*seam) for seam in tile.seams(shape)})


@dataclass(frozen=True)
class Stitching:
    """The pieces of all tiles, numbered from 0, tile after tile."""

    tiling: Tiling
    tiles: Sequence[Tile]
    pieces: Sequence[TilePieces]
    runs: Sequence[Runs]

    @cached_property
    def offsets(self) -> np.ndarray:
        """The number of each tile's first piece, and last the count of all."""
        return np.cumsum([0, *(own.firsts.size for own in self.pieces)], dtype=np.int32)

    @property
    def count(self) -> int:
        return int(self.offsets[-1])

    def graph(self, within: Sequence[RegionGraph] = ()) -> RegionGraph:
        """The pieces that touch across seams, and over how many faces. A pair may be repeated.

        `within` adds the contacts that each tile has listed among its own pieces.
        """
        ends = [own.ends + offset for own, offset in zip(within, self.offsets, strict=False)]
        lengths = [own.sums for own in within]
        for before, after, axis in neighbouring_tiles(self.tiles):
            faces = self.pieces[before].faces[axis, -1], self.pieces[after].faces[axis, 0]
            cuts = np.union1d(faces[0].starts, faces[1].starts)
            pairs = [
                each.values[each.starts.searchsorted(cuts[:-1], "right") - 1] for each in faces
            ]
            ends.append(np.column_stack(pairs) + self.offsets[[before, after]])
            lengths.append(np.diff(cuts)[:, None])
        return RegionGraph(
            np.vstack([np.empty((0, 2), np.int32), *ends]), np.vstack([np.empty((0, 1)), *lengths])
        )

    def in_scan_order(self, sets: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """Each piece's set, renumbered from 0 by first pixel; -1 if it is not `kept` (by set)."""
        firsts = np.full(kept.size, _NOWHERE)
        np.minimum.at(firsts, sets, np.concatenate([own.firsts for own in self.pieces]))
        order = np.flatnonzero(kept & (firsts < _NOWHERE))
        numbers = np.full(kept.size, -1, np.int32)
        numbers[order[np.argsort(firsts[order])]] = np.arange(order.size)
        return numbers[sets]

    def at(self, places: np.ndarray) -> np.ndarray:
        """The pieces at these (axis, pixel) coordinates of an image in memory."""
        pieces = np.empty(places.shape[1], np.int32)
        for tile, runs, offset in zip(self.tiles, self.runs, self.offsets, strict=False):
            starts, stops = np.array([[span.start, span.stop] for span in tile.core]).T[..., None]
            own = ((places >= starts) & (places < stops)).all(axis=0)
            pieces[own] = runs.at(places[:, own] - starts) + offset
        return pieces

    def paint(self, values: np.ndarray) -> Any:
        """The image with each piece's value, in the values' type."""
        tables = np.split(values, self.offsets[1:-1])
        return paint_runs(self.tiling, self.tiles, self.runs, tables)
