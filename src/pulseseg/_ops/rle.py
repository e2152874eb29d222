"""Label images as runs of equal pixels: small to keep, and quick to connect and to paint."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pulseseg._core.jit import lean_kernel
from pulseseg._core.simd import LANES, load, lowest_bit, without_lowest
from pulseseg._core.tiling import Tile, Tiling
from pulseseg._ops.union_find import number_sets, unite


@lean_kernel
def _paint(starts: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    for run in range(values.size):
        value = values[run]
        if value:
            for at in range(np.uint64(starts[run]), np.uint64(starts[run + 1])):
                out[at] = value


@lean_kernel
def _connect(starts: np.ndarray, values: np.ndarray, shape: tuple, sets: np.ndarray) -> int:
    planes, rows, columns = shape
    for back, period in ((columns, rows * columns), (rows * columns, planes * rows * columns)):
        # Walk the runs beside those one row, then one plane, before them.
        run = 0
        for first in range(0, planes * rows * columns, period):
            other = run
            while starts[run] < first + back:
                run += 1
            while starts[run] < first + period:
                if values[run] == values[other] and sets[run] != sets[other]:
                    unite(sets, other, run)
                end, other_end = starts[run + 1], starts[other + 1] + back
                run += end <= other_end
                other += other_end <= end
    return number_sets(sets)


@lean_kernel
def _pair_firsts(starts: np.ndarray, pieces: np.ndarray, columns: int, pairs: np.ndarray) -> int:
    count = newest = 0
    for run in range(pieces.size):
        if pieces[run] > newest:
            newest = pairs[count, 0] = pieces[run]
            pairs[count, 1] = pieces[run - 1]
            count += starts[run] % columns > 0
    return count


@dataclass(frozen=True)
class Runs:
    """A (plane, row, column) block, cut into runs that each lie within a row."""

    shape: tuple[int, ...]
    starts: np.ndarray  # flat indices, and last the block's size
    values: np.ndarray

    def connected(self) -> tuple[Runs, int]:
        """The runs, numbered from 0 in scan order by face-connected piece; and the count."""
        pieces = np.arange(self.values.size, dtype=np.int32)
        count = _connect(self.starts, self.values, self.shape, pieces)
        return Runs(self.shape, self.starts, pieces), count

    def first_neighbours(self) -> np.ndarray:
        """For pieces numbered in scan order: each one and the piece left of its first pixel."""
        pairs = np.empty((self.values.size, 2), np.int32)
        return pairs[: _pair_firsts(self.starts, self.values, self.shape[2], pairs)]

    def at(self, places: np.ndarray) -> np.ndarray:
        """The values at these (axis, pixel) coordinates."""
        flat = np.ravel_multi_index(tuple(places), self.shape)
        return self.values[self.starts.searchsorted(flat.astype(self.starts.dtype), "right") - 1]

    def face(self, axis: int, layer: int) -> Runs:
        """The first (0) or last (-1) layer across an axis, as one row."""
        size, columns = self.starts[-1], self.shape[2]
        if axis == 2:
            firsts = self.starts.searchsorted(np.arange(0, size + 1, columns))
            row = self.values[firsts[1:] - 1 if layer else firsts[:-1]]
            return runs_of(row[None, None])
        rows = np.arange(size // columns).reshape(self.shape[:2]).take(layer, axis)
        firsts, stops = self.starts.searchsorted([rows * columns, (rows + 1) * columns])
        counts = stops - firsts
        chosen = np.arange(counts.sum()) + np.repeat(stops - counts.cumsum(), counts)
        starts = self.starts[chosen] - np.repeat((rows - np.arange(rows.size)) * columns, counts)
        length = rows.size * columns
        return Runs((1, 1, length), np.append(starts, length), self.values[chosen])

    def areas(self, count: int) -> np.ndarray:
        """The pixels that hold each value below `count`."""
        return np.bincount(self.values, self.starts[1:] - self.starts[:-1], count)

    def paint(self, table: np.ndarray | None = None) -> np.ndarray:
        """The block, with its values looked up in `table`."""
        values = self.values if table is None else table.take(self.values)
        out = np.zeros(self.shape, values.dtype)
        _paint(self.starts, values, out.reshape(-1))
        return out


def blank_marks(count: int) -> np.ndarray:
    """Bytes for `marked`: the first `count` are to be written, and the rest are 0."""
    marks = np.empty(count + -count % LANES, np.uint8)
    marks[count:] = 0
    return marks


@lean_kernel
def _list_marked(marks: np.ndarray, places: np.ndarray) -> None:
    count = 0
    for first in range(0, marks.size, LANES):
        left = load(marks, first) > 0
        while left:
            places[np.uint64(count)] = first + lowest_bit(left)
            count, left = count + 1, without_lowest(left)


def marked(marks: np.ndarray) -> np.ndarray:
    """As `np.flatnonzero`, but quicker, and in 32 bits if they will do."""
    places = np.empty(np.count_nonzero(marks), np.min_scalar_type(-(2**30) - marks.size))
    _list_marked(marks, places)
    return places


def runs_of(block: np.ndarray) -> Runs:
    flat = block.ravel()
    begins = blank_marks(flat.size + 1)
    np.not_equal(flat[1:], flat[:-1], out=begins[1 : flat.size].view(bool))
    begins[: flat.size + 1 : block.shape[2]] = True
    starts = marked(begins)
    return Runs(block.shape, starts, flat.take(starts[:-1]).astype(np.int32))


def _paint_tile(tile: Tile, own: tuple[Runs, np.ndarray]) -> np.ndarray:
    runs, table = own
    return runs.paint(table)


def paint_runs(
    tiling: Tiling, tiles: Sequence[Tile], runs: Sequence[Runs], tables: Sequence[np.ndarray]
) -> Any:
    """The image in which each tile's runs are looked up in its table."""
    each = list(zip(runs, tables, strict=True))
    with tiling.lightly():
        return tiling.paint(_paint_tile, tiles, dtype=tables[0].dtype, each=each)


def neighbouring_tiles(tiles: Sequence[Tile]) -> Iterator[tuple[int, int, int]]:
    """Each seam: the index of the tile before it, that of the tile after it, and the axis."""
    index_at = {tile.place: index for index, tile in enumerate(tiles)}
    for index, tile in enumerate(tiles):
        for axis, at in enumerate(tile.place):
            if at:
                yield index_at[(*tile.place[:axis], at - 1, *tile.place[axis + 1 :])], index, axis
