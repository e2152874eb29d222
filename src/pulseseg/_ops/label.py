"""The connected patches of a class image and their borders, found on tiles and joined across them.

Classes are whole numbers; a negative one is outside the mask. Pixels connect through faces.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pulseseg._core.jit import lean_kernel
from pulseseg._core.tiling import Tile, Tiling
from pulseseg._ops.rag import Borders
from pulseseg._ops.rle import Runs, neighbouring_tiles, paint_runs, runs_of
from pulseseg._ops.union_find import linked_sets


@lean_kernel
def _list_contacts(
    starts: np.ndarray, pieces: np.ndarray, shape: tuple, ends: np.ndarray, lengths: np.ndarray
) -> int:
    """List the runs of two pieces that touch. Each pair is written, and kept only if it counts."""
    planes, rows, columns = shape
    count = row_end = 0
    for run in range(pieces.size):
        ends[count, 0], ends[count, 1], lengths[count, 0] = pieces[run - 1], pieces[run], 1
        count += starts[run] != row_end
        row_end += columns * (starts[run] == row_end)
    for back, period in ((columns, rows * columns), (rows * columns, planes * rows * columns)):
        run = 0
        for first in range(0, planes * rows * columns, period):
            other, at = run, first + back
            while starts[run] < at:
                run += 1
            while at < first + period:
                end, other_end = starts[run + 1], starts[other + 1] + back
                ends[count, 0], ends[count, 1] = pieces[other], pieces[run]
                lengths[count, 0], at = min(end, other_end) - at, min(end, other_end)
                count += pieces[other] != pieces[run]
                run += end == at
                other += other_end == at
    return count


@dataclass(frozen=True)
class _Part:
    """One tile's pieces of patches, and of what lies outside the mask."""

    classes: np.ndarray
    sizes: np.ndarray
    firsts: np.ndarray  # flat indices in the whole image
    borders: Borders
    faces: dict[tuple[int, int], Runs]  # the pieces on each of `Tile.seams`


def _describe(shape: tuple[int, ...], tile: Tile, classes: np.ndarray) -> tuple[_Part, Runs]:
    runs = runs_of(classes)
    pieces, count = runs.connected()
    first_runs = np.empty(count, np.intp)
    first_runs[pieces.values[::-1]] = np.arange(runs.values.size)[::-1]
    places = np.unravel_index(runs.starts[first_runs], classes.shape)
    places = tuple(place + span.start for place, span in zip(places, tile.core, strict=True))

    room = 5 * runs.values.size  # along a row, and at most twice as many along each other axis
    ends, lengths = np.empty((room, 2), np.int32), np.empty((room, 1))
    listed = _list_contacts(pieces.starts, pieces.values, classes.shape, ends, lengths)
    borders = Borders(ends[:listed], lengths[:listed]).between(np.arange(count), count)
    faces = {}
    if seams := tile.seams(shape):
        painted = pieces.paint()
        faces = {(axis, end): runs_of(painted.take(end, axis)[None]) for axis, end in seams}
    firsts = np.ravel_multi_index(places, shape)
    return _Part(runs.values[first_runs], pieces.areas(count), firsts, borders, faces), pieces


def _all_borders(tiles: list[Tile], parts: tuple[_Part, ...], offsets: np.ndarray) -> Borders:
    """Where any two pieces touch, within tiles and across their seams."""
    ends = [part.borders.ends + offset for part, offset in zip(parts, offsets, strict=False)]
    lengths = [part.borders.sums for part in parts]
    for before, after, axis in neighbouring_tiles(tiles):
        faces = parts[before].faces[axis, -1], parts[after].faces[axis, 0]
        cuts = np.union1d(faces[0].starts, faces[1].starts)
        pairs = [face.values[face.starts.searchsorted(cuts[:-1], "right") - 1] for face in faces]
        ends.append(np.column_stack(pairs) + offsets[[before, after]])
        lengths.append(np.diff(cuts)[:, None])
    return Borders(np.vstack(ends), np.vstack(lengths))


@dataclass(frozen=True)
class Patches:
    """Connected sets of pixels of one class, numbered from 0 in scan order."""

    classes: np.ndarray
    sizes: np.ndarray
    borders: Borders
    _tiling: Tiling
    _runs: tuple[Runs, ...]
    _of_pieces: list[np.ndarray]  # for each tile, its pieces' patches; -1 outside the mask

    def paint(self, values: np.ndarray) -> Any:
        """The int32 image with each patch's value, and 0 outside the mask."""
        table = np.append(values, 0).astype(np.int32)
        tables = [table[patches] for patches in self._of_pieces]
        return paint_runs(self._tiling, self._tiling.cut(), self._runs, tables)


def find_patches(tiling: Tiling, classes: Any) -> Patches:
    """The patches of a (plane, row, column) class image. They do not depend on the tiles."""
    tiles = tiling.cut()
    parts, runs = zip(*tiling.gather(partial(_describe, tiling.shape), tiles, classes), strict=True)
    offsets = np.cumsum([0, *(part.sizes.size for part in parts)], dtype=np.int32)
    kinds, sizes, firsts = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("classes", "sizes", "firsts")
    )
    borders = _all_borders(tiles, parts, offsets)
    ones, others = kinds[borders.ends.T]
    sets, count = linked_sets(kinds.size, *borders.ends[ones == others].T)

    set_kinds, set_firsts = np.empty(count, np.int32), np.full(count, np.iinfo(np.int64).max)
    set_kinds[sets] = kinds
    np.minimum.at(set_firsts, sets, firsts)
    order = np.flatnonzero(set_kinds >= 0)
    order = order[np.argsort(set_firsts[order])]
    numbers = np.full(count, -1, np.int32)
    numbers[order] = np.arange(order.size)
    patches = numbers[sets]
    if order.size < count:
        inside = np.minimum(ones, others) >= 0
        borders = Borders(borders.ends[inside], borders.sums[inside])
    return Patches(
        set_kinds[order],
        np.bincount(sets, sizes, count)[order].astype(np.int64),
        borders.between(patches, order.size),
        tiling,
        runs,
        np.split(patches, offsets[1:-1]),
    )
