"""Link the pixels above threshold into waves, across tiles, and fire those with a real outline."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pulseseg.kernels import shores
from pulseseg.kernels.forest import linked_sets
from pulseseg.kernels.runs import Runs, neighbouring_tiles, runs_of
from pulseseg.kernels.shores import AREA, FIRED, FRAME, OUTSIDE, SHORE, SILENT, STRENGTH
from pulseseg.kernels.tiles import Tile, Tiling
from pulseseg.models._scene import Scene
from pulseseg.tasks.edge_strength import EdgeStrength
from pulseseg.tasks.field import Network

_LEAST_MEAN_STRENGTH = 0.85  # of the firing strength
_LEAST_AREA = 0.32  # in square scales


@dataclass(frozen=True)
class _Pieces:
    """The parts of waves that lie in one tile."""

    states: np.ndarray
    sums: np.ndarray
    touching: np.ndarray
    faces: dict[tuple[int, int], np.ndarray]  # the pieces on the first (0) or last (-1) layer


def _find_pieces(
    network: Network,
    strength: EdgeStrength,
    shape: tuple[int, ...],
    tile: Tile,
    image: np.ndarray,
    mask: np.ndarray | None,
) -> tuple[_Pieces, Runs]:
    field = network.field(image, mask)
    states, parts = network.fire(field, strength.typical, strength.firing)
    if mask is not None:
        padding = [
            (0, padded - length) for padded, length in zip(states.shape, mask.shape, strict=True)
        ]
        states[~np.pad(mask, padding)] = OUTSIDE
    runs = runs_of(states[tile.inner])
    numbered, count = runs.connected()
    pieces = numbered.paint()
    piece_states = np.empty(count, np.uint8)
    piece_states[numbered.values] = runs.values

    sums = np.zeros((count, shores.COLUMNS))
    sums[:, AREA] = np.bincount(numbered.values, np.diff(runs.starts), count)
    corner = tuple(span.start for span in tile.inner)
    touching = shores.measure_shores(
        states, pieces, corner, network.cell, field.strengths, parts, sums
    )
    faces = {}
    for axis, (span, length) in enumerate(zip(tile.core, shape, strict=True)):
        for end, on_frame in ((0, span.start == 0), (-1, span.stop == length)):
            if not on_frame:
                faces[axis, end] = pieces.take(end, axis).ravel()
            elif shape[0] == 1 and axis:
                sums[:, FRAME] += np.bincount(pieces.take(end, axis).ravel(), minlength=count)
    return _Pieces(piece_states, sums, touching, faces), numbered


def _totals(sets: np.ndarray, count: int, sums: np.ndarray) -> np.ndarray:
    return np.stack([np.bincount(sets, column, count) for column in sums.T], axis=1)


def _meetings(tiles: list[Tile], parts: list[_Pieces], offsets: np.ndarray) -> np.ndarray:
    """Pairs of pieces that touch across a seam, or on a step of the lighting."""
    pairs = [part.touching.T + offset for part, offset in zip(parts, offsets, strict=False)]
    for before, after, axis in neighbouring_tiles(tiles):
        ones, others = parts[before].faces[axis, -1], parts[after].faces[axis, 0]
        new = np.ones(ones.size, bool)
        new[1:] = (ones[1:] != ones[:-1]) | (others[1:] != others[:-1])
        pairs.append(np.stack([ones[new] + offsets[before], others[new] + offsets[after]]))
    return np.hstack(pairs)


def _are_margins(sums: np.ndarray, plateau_areas: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A scanner's margin is a thin strip along the frame, or a plateau that runs along it."""
    area, shore, frame, side = sums[:, AREA], sums[:, SHORE], sums[:, FRAME], min(shape[1:])
    strip = (frame >= 0.4 * side) & (frame >= 0.6 * shore) & (area <= shore * shore / 6)
    return strip | ((frame >= 0.75 * side) & (plateau_areas > area / 2))


def _paint(tile: Tile, own: tuple[Runs, np.ndarray]) -> np.ndarray:
    runs, table = own
    return runs.paint(table)


@dataclass(frozen=True)
class Waves:
    """Every wave in the image; `fired` and `margins` are by piece."""

    fired: np.ndarray
    margins: np.ndarray
    _tiling: Tiling
    _tiles: list[Tile]
    _runs: tuple[Runs, ...]
    _offsets: np.ndarray

    def paint(self, chosen: np.ndarray) -> Any:
        each = list(zip(self._runs, np.split(chosen, self._offsets[1:-1]), strict=True))
        return self._tiling.paint(_paint, self._tiles, dtype=bool, each=each)


def find_waves(scene: Scene, network: Network, strength: EdgeStrength, *, linking: bool) -> Waves:
    tiling = scene.tiling
    tiles = tiling.cut(network.halo(firing=True, masked=scene.mask is not None))
    step = partial(_find_pieces, network, strength, tiling.shape)
    parts, runs = zip(*tiling.gather(step, tiles, scene.image, scene.mask), strict=True)
    offsets = np.cumsum([0, *(part.states.size for part in parts)], dtype=np.int32)
    piece_states = np.concatenate([part.states for part in parts])
    if not linking:
        fired = piece_states == FIRED
        return Waves(fired, np.zeros_like(fired), tiling, tiles, runs, offsets)

    ones, others = _meetings(tiles, list(parts), offsets)
    alike = piece_states[ones] == piece_states[others]
    waves, count = linked_sets(piece_states.size, ones[alike], others[alike])
    sums = _totals(waves, count, np.vstack([part.sums for part in parts]))
    states = np.empty(count, np.uint8)
    states[waves] = piece_states

    # The lighting hides the inside of an object wider than its window. That silent wave is
    # captured by the rim around it, and the shore between them is no outline.
    plateaus = (states == SILENT) & (sums[:, shores.ON_PLATEAU] > 2 * sums[:, shores.ON_CLIFF])
    sums[plateaus, SHORE : STRENGTH + 1] *= -1
    solid = plateaus | (states == FIRED)
    ones, others = waves[ones], waves[others]
    captured = solid[ones] & solid[others]
    bodies, count = linked_sets(count, ones[captured], others[captured])
    plateau_areas = np.bincount(bodies, sums[:, AREA] * plateaus, count)
    sums = _totals(bodies, count, sums * solid[:, None])

    outlined = sums[:, STRENGTH] > _LEAST_MEAN_STRENGTH * strength.firing * abs(sums[:, SHORE])
    fired = outlined & (
        sums[:, AREA] * np.prod(scene.spacing) > _LEAST_AREA * network.survey.scale**2
    )
    margins = fired & _are_margins(sums, plateau_areas, tiling.shape)
    of_pieces = bodies[waves]
    return Waves((fired & ~margins)[of_pieces], margins[of_pieces], tiling, tiles, runs, offsets)
