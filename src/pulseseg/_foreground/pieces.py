"""One tile's share of the foreground's waves: its connected pieces, fired and silent."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from pulseseg._core.tiling import Box, Tile, within
from pulseseg._foreground.boundary_stats import (
    AREA,
    COLUMNS,
    FRAME,
    OFF_PAGE,
    OUTSIDE,
    measure_shores,
)
from pulseseg._foreground.threshold_surface import EdgeStrength, Field, Network
from pulseseg._foreground.thresholds import STRENGTH
from pulseseg._ops.filters import dilate
from pulseseg._ops.rle import Runs, runs_of

_STRONG_SHORE = 0.8  # of the firing strength


@dataclass(frozen=True)
class Pieces:
    """Arrays are by piece."""

    states: np.ndarray
    sums: np.ndarray  # in the columns that `kernels.shores` names
    touching: np.ndarray  # pairs, enough to link every piece that may be captured
    faces: dict[tuple[int, int], np.ndarray]  # the pieces on each of `Tile.seams`


def _areas_on_page(pieces: np.ndarray, count: int, tile: Tile, page: Box) -> np.ndarray:
    on_page = pieces[within(page, tile.core)]
    return runs_of(on_page).areas(count) if on_page.size else np.zeros(count)


def find_pieces(
    network: Network,
    edges: EdgeStrength,
    shape: tuple[int, ...],
    page: Box | None,
    tile: Tile,
    image: np.ndarray,
    mask: np.ndarray | None,
    kept: Field | None = None,
) -> tuple[Pieces, Runs]:
    field = kept or network.field(image, mask, fading=edges.fading)
    if kept and not edges.fading:
        network.stop_fading(kept)
    above, inside_rims = network.fire(field, edges)
    states = above.view(np.uint8)
    block = tuple(slice(length) for length in image.shape[:3])
    if mask is not None:
        states[block][~mask] = OUTSIDE
    states = np.ascontiguousarray(states[block])
    runs = runs_of(states[tile.inner])
    numbered, count = runs.connected()
    pieces = numbered.paint()
    piece_states = np.empty(count, np.uint8)
    piece_states[numbered.values] = runs.values

    sums = np.zeros((count, COLUMNS))
    sums[:, AREA] = numbered.areas(count)
    if page:
        sums[:, OFF_PAGE] = sums[:, AREA] - _areas_on_page(pieces, count, tile, page)
    corner = tuple(span.start for span in tile.inner)
    by_cell = field.surfaces[STRENGTH], np.float32(_STRONG_SHORE * edges.firing), inside_rims
    touching = measure_shores(states, pieces, corner, network.feeding.cell, by_cell, sums)

    faces = {(axis, end): pieces.take(end, axis).ravel() for axis, end in tile.seams(shape)}
    on_frame = [
        pieces.take(end, axis).ravel()
        for axis, end in product(range(3), (0, -1))
        if shape[axis] > 1 and (axis, end) not in faces
    ]
    if mask is not None:
        beside_outside = dilate((~mask).astype(np.float32, order="C"), (1, 1, 1)) > 0
        on_frame.append(pieces[beside_outside[tile.inner]])
    if on_frame:
        sums[:, FRAME] = np.bincount(np.concatenate(on_frame), minlength=count)
    touching = np.vstack([touching, numbered.first_neighbours()])
    return Pieces(piece_states, sums, touching, faces), numbered
