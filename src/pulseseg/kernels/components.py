"""The connected patches of a class image, found run by run on tiles and joined across them.

Classes are whole numbers; a negative one is outside the mask. Pixels connect through faces.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pulseseg.kernels.forest import linked_sets, number_sets, unite
from pulseseg.kernels.graph import Borders
from pulseseg.kernels.jit import inline, kernel
from pulseseg.kernels.runs import Runs, neighbouring_tiles, runs_of
from pulseseg.kernels.tiles import Tile, Tiling


@inline
def _meet(
    kinds: np.ndarray, sets: np.ndarray, contacts: np.ndarray, count: int, meeting: tuple
) -> int:
    one, other, length = meeting
    if kinds[one] == kinds[other]:
        unite(sets, one, other)
    elif length > 0 and min(kinds[one], kinds[other]) >= 0:
        contacts[count, 0], contacts[count, 1], contacts[count, 2] = one, other, length
        count += 1
    return count


@kernel
def _join_runs(
    runs: np.ndarray,
    row_starts: np.ndarray,
    kinds: np.ndarray,
    shape: tuple,
    halo: tuple,
    sets: np.ndarray,
    contacts: np.ndarray,
) -> tuple[int, int]:
    """Number the runs' patches, and list where core pixels meet other classes before them."""
    _, rows, columns = shape
    count = 0
    for row in range(row_starts.size - 1):
        in_core = np.int64(row // rows >= halo[0] and row % rows >= halo[1])
        for run in range(row_starts[row] + 1, row_starts[row + 1]):
            count = _meet(kinds, sets, contacts, count, (run - 1, run, in_core))
        for axis in range(2):
            if (row % rows if axis else row // rows) == 0:
                continue
            back = 1 if axis else rows
            run, other = int(row_starts[row]), int(row_starts[row - back])
            at = row * columns + halo[2]
            while run < row_starts[row + 1]:
                end, other_end = runs[run + 1], runs[other + 1] + back * columns
                stop = min(end, other_end)
                count = _meet(kinds, sets, contacts, count, (other, run, in_core * (stop - at)))
                at = stop
                run += end == stop
                other += other_end == stop
    return number_sets(sets), count


@dataclass(frozen=True)
class _Piecework:
    """One tile's patches. Its block keeps one layer of the tile before it along each axis."""

    runs: np.ndarray
    kinds: np.ndarray
    pieces: np.ndarray
    count: int
    contacts: np.ndarray
    block: np.ndarray
    halo: tuple[int, ...]


def _piecework(tile: Tile, classes: np.ndarray) -> _Piecework:
    block = np.ascontiguousarray(classes[tuple(slice(inner.stop) for inner in tile.inner)])
    halo = tuple(inner.start for inner in tile.inner)
    found = runs_of(block)
    runs, kinds = found.starts, found.values
    row_starts = np.searchsorted(runs, np.arange(0, block.size + 1, block.shape[2], dtype="i4"))
    pieces = np.arange(kinds.size, dtype=np.int32)
    contacts = np.empty((5 * kinds.size, 3), np.int32)
    count, met = _join_runs(runs, row_starts, kinds, block.shape, halo, pieces, contacts)
    return _Piecework(runs, kinds, pieces, count, contacts[:met], block, halo)


def _seam(work: _Piecework, axis: int, layer: int) -> np.ndarray:
    """The pieces on one layer of the block, leaving out pixels that repeat the one before."""
    spans = [range(*ends) for ends in zip(work.halo, work.block.shape, strict=True)]
    spans[axis] = range(layer, layer + 1)
    at = np.ravel_multi_index(np.ix_(*spans), work.block.shape).squeeze(axis)
    kinds = work.block.ravel()[at]
    new = (np.diff(kinds, prepend=-1) != 0) & (kinds >= 0)
    return work.pieces[np.searchsorted(work.runs, at[new], side="right") - 1]


def _describe(shape: tuple[int, ...], tile: Tile, classes: np.ndarray) -> tuple:
    work = _piecework(tile, classes)
    starts, lengths = work.runs[:-1], np.diff(work.runs)
    _, rows, columns = work.block.shape
    in_core = starts >= work.halo[0] * rows * columns
    if work.halo[1]:
        in_core &= starts % (rows * columns) >= columns
    if work.halo[2]:
        lengths -= starts % columns == 0
    sizes = np.bincount(work.pieces, lengths * (in_core & (work.kinds >= 0)), work.count)
    first_runs = np.empty(work.count, np.int64)
    first_runs[work.pieces[::-1]] = np.arange(starts.size)[::-1]
    places = np.unravel_index(starts[first_runs], work.block.shape)
    firsts = np.ravel_multi_index(
        [place + outer.start for place, outer in zip(places, tile.outer, strict=True)], shape
    )
    borders = Borders(work.contacts[:, :2].copy(), work.contacts[:, 2:].astype(np.float64))
    before = {axis: _seam(work, axis, 0) for axis in range(3) if work.halo[axis]}
    after = {
        axis: _seam(work, axis, work.block.shape[axis] - 1)
        for axis in range(3)
        if tile.core[axis].stop < shape[axis]
    }
    borders = borders.between(work.pieces, work.count)
    return sizes, work.kinds[first_runs], firsts, borders, before, after


def _paint(tile: Tile, classes: np.ndarray, values: np.ndarray) -> np.ndarray:
    work = _piecework(tile, classes)
    return Runs(work.block.shape, work.runs, work.pieces).paint(values)[tile.inner]


@dataclass(frozen=True)
class Patches:
    """Connected sets of pixels of one class, numbered from 0 in scan order."""

    classes: np.ndarray
    sizes: np.ndarray
    borders: Borders
    _tiling: Tiling
    _image: Any
    _of_pieces: list[np.ndarray]  # for each tile, its pieces' patches; -1 outside the mask

    def paint(self, values: np.ndarray) -> Any:
        """The int32 image with each patch's value, and 0 outside the mask."""
        table = np.append(values, 0).astype(np.int32)
        each = [table[patches] for patches in self._of_pieces]
        return self._tiling.paint(_paint, self._tiling.cut(1), self._image, dtype="i4", each=each)


def find_patches(tiling: Tiling, classes: Any) -> Patches:
    """The patches of a (plane, row, column) class image. They do not depend on the tiles."""
    tiles = tiling.cut(1)
    parts = tiling.gather(partial(_describe, tiling.shape), tiles, classes)
    sizes, kinds, firsts, borders, before, after = zip(*parts, strict=True)
    offsets = np.cumsum([0, *map(len, sizes)], dtype=np.int32)
    links = [np.empty((2, 0), np.int32)]
    for one, other, axis in neighbouring_tiles(tiles):
        links.append(
            np.stack([after[one][axis] + offsets[one], before[other][axis] + offsets[other]])
        )
    sets, count = linked_sets(int(offsets[-1]), *np.hstack(links))

    set_sizes = np.bincount(sets, np.concatenate(sizes), count).astype(np.int64)
    set_kinds, set_firsts = np.empty(count, np.int32), np.full(count, np.iinfo(np.int64).max)
    set_kinds[sets] = np.concatenate(kinds)
    np.minimum.at(set_firsts, sets, np.concatenate(firsts))
    # Sets without a size lie outside the mask, or in the corner of a halo.
    order = np.flatnonzero(set_sizes)
    order = order[np.argsort(set_firsts[order])]
    numbers = np.full(count, -1, np.int32)
    numbers[order] = np.arange(order.size)
    patches = numbers[sets]
    joined = Borders(
        np.vstack([part.ends + offset for part, offset in zip(borders, offsets, strict=False)]),
        np.vstack([part.sums for part in borders]),
    ).between(patches, order.size)
    of_pieces = np.split(patches, offsets[1:-1])
    return Patches(set_kinds[order], set_sizes[order], joined, tiling, classes, of_pieces)
