"""Link the pixels above threshold into waves, across tiles, and fire those with a real outline."""

from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from pulseseg.kernels import shores
from pulseseg.kernels.filters import dilate
from pulseseg.kernels.forest import linked_sets
from pulseseg.kernels.runs import Runs, neighbouring_tiles, paint_runs, runs_of
from pulseseg.kernels.shores import AREA, FIRED, FRAME, OUTSIDE, SHORE, SILENT, STRENGTH
from pulseseg.kernels.tiles import Tile, Tiling
from pulseseg.models._scene import Scene
from pulseseg.tasks.field import EdgeStrength, Network

_LEAST_MEAN_STRENGTH = 0.85  # of the firing strength
_STRONG = 0.8
_WEAK_SHARE = 0.3
_LEAST_AREA = 0.26  # in square scales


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
    above, near_rims = network.fire(field, strength)
    states = above.view(np.uint8)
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
    sums[:, AREA] = numbered.areas(count)
    corner = tuple(span.start for span in tile.inner)
    touching = shores.measure_shores(
        states,
        pieces,
        corner,
        network.cell,
        field.strengths,
        _STRONG * strength.firing,
        near_rims,
        sums,
    )
    if mask is not None:
        beside_outside = dilate((~mask).astype(np.float32, order="C"), (1, 1, 1)) > 0
        sums[:, FRAME] += np.bincount(pieces[beside_outside[tile.inner]], minlength=count)
    faces = {(axis, end): pieces.take(end, axis).ravel() for axis, end in tile.seams(shape)}
    for axis, end in product(range(3), (0, -1)):
        if shape[axis] > 1 and (axis, end) not in faces:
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
        tables = np.split(chosen, self._offsets[1:-1])
        return paint_runs(self._tiling, self._tiles, self._runs, tables)


def find_waves(scene: Scene, network: Network, strength: EdgeStrength) -> Waves:
    tiling = scene.tiling
    tiles = tiling.cut(network.halo(firing=True, masked=scene.mask is not None))
    step = partial(_find_pieces, network, strength, tiling.shape)
    parts, runs = zip(*tiling.gather(step, tiles, scene.image, scene.mask), strict=True)
    offsets = np.cumsum([0, *(part.states.size for part in parts)], dtype=np.int32)
    piece_states = np.concatenate([part.states for part in parts])
    ones, others = _meetings(tiles, list(parts), offsets)
    alike = piece_states[ones] == piece_states[others]
    waves, count = linked_sets(piece_states.size, ones[alike], others[alike])
    sums = _totals(waves, count, np.vstack([part.sums for part in parts]))
    states = np.empty(count, np.uint8)
    states[waves] = piece_states

    # The inside of a wide or hollow object stays silent, but has no outline of its own. The rim
    # captures it, and the shore between them is then no part of the body's outline.
    axes = max(sum(length > 1 for length in tiling.shape), 1)
    outline = np.minimum(sums[:, AREA] ** (1 - 1 / axes), _WEAK_SHARE * sums[:, SHORE])
    within = (sums[:, FRAME] == 0) | (sums[:, shores.INSIDE_RIM] > sums[:, SHORE] / 2)
    plateaus = (states == SILENT) & (sums[:, shores.STRONG] < outline) & within
    sums[plateaus, SHORE : STRENGTH + 1] *= -1
    solid = plateaus | (states == FIRED)
    ones, others = waves[ones], waves[others]
    captured = solid[ones] & solid[others]
    bodies, count = linked_sets(count, ones[captured], others[captured])
    plateau_areas = np.bincount(bodies, sums[:, AREA] * plateaus, count)
    sums = _totals(bodies, count, sums * solid[:, None])

    outlined = sums[:, STRENGTH] > _LEAST_MEAN_STRENGTH * strength.firing * sums[:, SHORE]
    large = sums[:, AREA] > network.pixels_in(_LEAST_AREA, network.survey.scale)
    fired = outlined & large & (sums[:, SHORE] > 0)
    margins = fired & _are_margins(sums, plateau_areas, tiling.shape) & (tiling.shape[0] == 1)
    of_pieces = bodies[waves]
    return Waves((fired & ~margins)[of_pieces], margins[of_pieces], tiling, tiles, runs, offsets)
