"""The waves of a fast-linking network on the ridge heights, and the choice of the long ones.

A neuron fires when its height passes `fire`, and a wave then captures every connected neuron
that passes `capture`. In classical terms that is thresholding with hysteresis.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.tiling import GRAIN, Tile
from pulseseg._ops.rle import runs_of
from pulseseg._ops.stitch import Stitching, tile_pieces
from pulseseg._ops.union_find import connected_components
from pulseseg._ridges.response import Level, enlarged

# The columns of a table of pieces. All but the last are joined by their greatest.
_FIRST, _LAST, _PEAK, _WEIGHT = slice(0, 3), slice(3, 6), 6, 7


def _joined(table: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    joined = np.full((count, table.shape[1]), -np.inf)
    for column in range(_WEIGHT):
        np.maximum.at(joined[:, column], groups, table[:, column])
    joined[:, _WEIGHT] = np.bincount(groups, table[:, _WEIGHT], count)
    return joined


def _capture(
    shape: tuple[int, ...], unit: np.ndarray, least: float, tile: Tile, heights: np.ndarray
) -> tuple:
    """The tile's pieces and their runs; and a row for each piece, of -inf for the background."""
    strength = heights / enlarged(unit, (GRAIN,) * 3, tile.core)
    captured = strength > least
    runs = runs_of(captured)
    pieces, count = runs.connected()
    own = np.flatnonzero(runs.values)
    lengths, values = runs.starts[own + 1] - runs.starts[own], strength[captured]
    firsts = np.column_stack(np.unravel_index(runs.starts[own], runs.shape))
    firsts += [span.start for span in tile.core]
    table, breaks = np.empty((own.size, _WEIGHT + 1)), lengths.cumsum() - lengths
    table[:, _FIRST], table[:, _LAST] = -firsts, firsts + np.outer(lengths - 1, (0, 0, 1))
    table[:, _PEAK] = np.maximum.reduceat(values, breaks)
    table[:, _WEIGHT] = np.add.reduceat(np.log(values / least), breaks, dtype=np.float64)
    return (
        tile_pieces(shape, tile, pieces, count),
        pieces,
        _joined(table, pieces.values[own], count),
    )


@dataclass(frozen=True)
class Waves:
    """The ridges of one polarity at one level."""

    evidence: float  # their pixels' sum of log(height / threshold), over the level's shrinking
    _stitching: Stitching
    _kept: np.ndarray

    def paint(self) -> Any:
        return self._stitching.paint(self._kept)


def find_waves(scene: Scene, level: Level, heights: Any, unit: np.ndarray) -> Waves:
    """`unit` has, for each block of GRAIN pixels a side, the height that the thresholds are in."""
    tiling, params = scene.tiling, level.params
    tiles = tiling.cut()
    step = partial(_capture, tiling.shape, unit, params.capture)
    pieces, runs, tables = zip(*tiling.gather(step, tiles, heights), strict=True)
    stitching, table = Stitching(tiling, tiles, pieces, runs), np.concatenate(tables)
    ends = stitching.graph().ends
    ends = ends[np.isfinite(table[ends, _PEAK]).all(axis=1)]
    waves, count = connected_components(stitching.count, *ends.T)
    table = _joined(table, waves, count)
    spans = np.linalg.norm((table[:, _FIRST] + table[:, _LAST]) * scene.spacing, axis=1)
    length = params.length * (level.shrink * params.wide_length if level.shrink > 1 else 1)
    kept = (table[:, _PEAK] > params.fire) & (spans >= length)
    kept &= table[kept, _WEIGHT].max(initial=0) > params.weight * level.factors.prod()
    return Waves(table[kept, _WEIGHT].sum() / level.shrink, stitching, kept[waves])
