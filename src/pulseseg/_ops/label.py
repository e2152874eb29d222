"""Connected components, found on tiles and joined across them. Pixels connect through faces."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pulseseg._core.jit import lean_kernel
from pulseseg._core.tiling import Tile, Tiling, tiling_of
from pulseseg._ops.rag import RegionGraph
from pulseseg._ops.rle import Runs, runs_of
from pulseseg._ops.stitch import Stitching, tile_pieces
from pulseseg._ops.union_find import connected_components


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


def _contacts(pieces: Runs, count: int) -> RegionGraph:
    room = 5 * pieces.values.size  # along a row, and at most twice as many along each other axis
    ends, lengths = np.empty((room, 2), np.int32), np.empty((room, 1))
    listed = _list_contacts(pieces.starts, pieces.values, pieces.shape, ends, lengths)
    return RegionGraph(ends[:listed], lengths[:listed]).contract(np.arange(count), count)


def _label_tile(shape: tuple[int, ...], with_graph: bool, tile: Tile, block: np.ndarray) -> tuple:
    """The tile's pieces, their runs and their values; and if wanted, their sizes and contacts."""
    runs = runs_of(block)
    pieces, count = runs.connected()
    values = np.empty(count, np.int32)
    values[pieces.values] = runs.values
    more = (pieces.areas(count), _contacts(pieces, count)) if with_graph else ()
    return tile_pieces(shape, tile, pieces, count), pieces, values, *more


def _join(
    stitching: Stitching, graph: RegionGraph, values: np.ndarray, kept: np.ndarray
) -> np.ndarray:
    """Each piece's component, from 0 in scan order; -1 if it is not kept."""
    ones, others = values[graph.ends.T]
    sets, count = connected_components(values.size, *graph.ends[ones == others].T)
    return stitching.in_scan_order(sets, np.bincount(sets, kept, count) > 0)


def label(image: Any, tiling: Tiling | None = None) -> Any:
    """Number the connected parts of a 2-D or 3-D mask or label image from 1, in scan order.

    Zero stays 0, and neighbours of different values stay apart. A lazy image gives a lazy result.
    """
    volume = image if image.ndim == 3 else image[np.newaxis]
    tiling = tiling or tiling_of(image, volume.shape)
    tiles = tiling.cut()
    with tiling.lightly():
        parts = tiling.gather(partial(_label_tile, tiling.shape, False), tiles, volume)
    pieces, runs, each = zip(*parts, strict=True)
    stitching, values = Stitching(tiling, tiles, pieces, runs), np.concatenate(each)
    labels = stitching.paint(_join(stitching, stitching.graph(), values, values != 0) + 1)
    return labels if image.ndim == 3 else labels[0]


@dataclass(frozen=True)
class Components:
    """Connected sets of pixels of one class, numbered from 0 in scan order."""

    classes: np.ndarray
    sizes: np.ndarray
    graph: RegionGraph
    _stitching: Stitching
    _of_pieces: np.ndarray  # -1 outside the mask

    def at(self, places: np.ndarray) -> np.ndarray:
        """The components at these (axis, pixel) coordinates of an image in memory."""
        return self._of_pieces[self._stitching.at(places)]

    def paint(self, values: np.ndarray) -> Any:
        """The int32 image with each component's value, and 0 outside the mask."""
        return self._stitching.paint(np.append(values, 0).astype(np.int32)[self._of_pieces])


def find_components(tiling: Tiling, classes: Any) -> Components:
    """The components of a (plane, row, column) class image. Negative classes are masked out."""
    tiles = tiling.cut()
    parts = tiling.gather(partial(_label_tile, tiling.shape, True), tiles, classes)
    pieces, runs, each, areas, contacts = zip(*parts, strict=True)
    stitching, values = Stitching(tiling, tiles, pieces, runs), np.concatenate(each)
    graph, inside = stitching.graph(contacts), values >= 0
    numbers = _join(stitching, graph, values, inside)
    count = int(numbers.max()) + 1
    kinds = np.empty(count, np.int32)
    kinds[numbers[inside]] = values[inside]
    sizes = np.bincount(numbers[inside], np.concatenate(areas)[inside], count).astype(np.int64)
    if not inside.all():
        kept = inside[graph.ends].all(axis=1)
        graph = RegionGraph(graph.ends[kept], graph.sums[kept])
    return Components(kinds, sizes, graph.contract(numbers, count), stitching, numbers)
