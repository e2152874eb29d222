"""Link the pixels above threshold into waves, across tiles, and fire those with a real outline."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.tiling import Box, Tile, Tiling
from pulseseg._foreground.boundary_stats import (
    AREA,
    FIRED,
    FRAME,
    INSIDE_RIM,
    OFF_PAGE,
    SHORE,
    SILENT,
    STRENGTH,
    STRONG,
)
from pulseseg._foreground.pieces import Pieces, find_pieces
from pulseseg._foreground.preprocess import Feeding
from pulseseg._foreground.threshold_surface import EdgeStrength, Field, Network
from pulseseg._ops.rle import Runs, neighbouring_tiles, paint_runs
from pulseseg._ops.union_find import connected_components

_LEAST_MEAN_STRENGTH = 0.87  # of the firing strength
# An outline is judged as if it had this many scales more of no strength: short ones prove less.
_DOUBT = 1.2
# Smaller specks and pinholes, in square scales, go with their surroundings.
_LEAST_AREA = 0.33
# A shore that is strong for less of its length than this is no outline.
_OUTLINE_SHARE = 0.3
# Shore squared over area: 16 for a square, 20 for a disc, and far more for a letter.
_MOST_COMPACT = 36.0


@dataclass(frozen=True)
class Waves:
    """Every wave in the image."""

    fired: np.ndarray  # by piece
    compact: bool  # whether most of what fired is blobs rather than strokes
    _tiling: Tiling
    _tiles: list[Tile]
    _runs: tuple[Runs, ...]
    _offsets: np.ndarray

    def paint(self) -> Any:
        tables = np.split(self.fired, self._offsets[1:-1])
        return paint_runs(self._tiling, self._tiles, self._runs, tables)


def _totals(sets: np.ndarray, count: int, sums: np.ndarray) -> np.ndarray:
    return np.array([np.bincount(sets, column, count) for column in sums])


def _meetings(tiles: list[Tile], parts: Sequence[Pieces], offsets: np.ndarray) -> np.ndarray:
    """Pairs of pieces that touch, within tiles and across their seams."""
    pairs = [part.touching.T + offset for part, offset in zip(parts, offsets, strict=False)]
    for before, after, axis in neighbouring_tiles(tiles):
        ones, others = parts[before].faces[axis, -1], parts[after].faces[axis, 0]
        new = np.ones(ones.size, bool)
        new[1:] = (ones[1:] != ones[:-1]) | (others[1:] != others[:-1])
        pairs.append(np.array([ones[new] + offsets[before], others[new] + offsets[after]]))
    return np.hstack(pairs)


def _lack_outlines(sums: np.ndarray, feeding: Feeding) -> np.ndarray:
    """Which silent waves lie within an object, with no outline that sets them apart from it."""
    across = sums[AREA] ** (1 - 1 / feeding.axes)
    weak = sums[STRONG] < np.minimum(across, _OUTLINE_SHARE * sums[SHORE])
    pinhole = sums[AREA] < feeding.pixels_in(_LEAST_AREA, feeding.survey.scale)
    return (weak | pinhole) & ((sums[FRAME] == 0) | (sums[INSIDE_RIM] > sums[SHORE] / 2))


def _are_margins(sums: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A thin strip along the frame, or anything long that lies off the page."""
    area, shore, frame, side = sums[AREA], sums[SHORE], sums[FRAME], min(shape)
    strip = (frame >= 0.4 * side) & (frame >= 0.6 * shore) & (area <= shore * shore / 6)
    border = (frame > side / 2) & (sums[OFF_PAGE] > area / 4)
    streak = (shore > 1.5 * max(shape)) & (sums[OFF_PAGE] > area / 2)
    return strip | border | streak


def find_waves(
    scene: Scene, network: Network, edges: EdgeStrength, page: Box | None, fields: Sequence[Field]
) -> Waves:
    """`fields` is empty, or holds each tile's own from an earlier pass."""
    tiling, feeding, scale = scene.tiling, network.feeding, network.feeding.survey.scale
    tiles = tiling.cut(network.halo(firing=True))
    step = partial(find_pieces, network, edges, tiling.shape, page)
    found = tiling.gather(step, tiles, scene.image, scene.mask, each=fields or None)
    parts, runs = zip(*found, strict=True)
    offsets = np.cumsum([0, *(part.states.size for part in parts)], dtype=np.int32)
    piece_states = np.concatenate([part.states for part in parts])
    ones, others = _meetings(tiles, parts, offsets)
    alike = piece_states[ones] == piece_states[others]
    waves, count = connected_components(piece_states.size, ones[alike], others[alike])
    sums = _totals(waves, count, np.vstack([part.sums for part in parts]).T)
    states = np.empty(count, np.uint8)
    states[waves] = piece_states

    # The inside of a wide or hollow object stays silent until its rim captures it. The shore
    # between them is then no part of the body's outline, so the two sides cancel.
    captured = (states == SILENT) & _lack_outlines(sums, feeding)
    sums[SHORE : STRENGTH + 1, captured] *= -1
    solid = captured | (states == FIRED)
    ones, others = waves[ones], waves[others]
    both = solid[ones] & solid[others]
    bodies, count = connected_components(count, ones[both], others[both])
    sums = _totals(bodies, count, sums * solid)

    area, shore = sums[AREA], sums[SHORE]
    needed = _LEAST_MEAN_STRENGTH * edges.firing * (shore + _DOUBT * scale)
    fired = (sums[STRENGTH] > needed) & (shore > 0) & (area > feeding.pixels_in(_LEAST_AREA, scale))
    if feeding.axes == 2:
        fired &= ~_are_margins(sums, tiling.shape[1:])
    blobs = (shore + sums[FRAME]) ** 2 < _MOST_COMPACT * area
    compact = bool(shore[fired & blobs].sum() >= shore[fired & ~blobs].sum())
    return Waves(fired[bodies[waves]], compact, tiling, tiles, runs, offsets)
