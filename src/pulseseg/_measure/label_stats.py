"""Each label's size, place, spread and intensity in a tile, in a form that merges across tiles."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pulseseg._core.jit import kernel
from pulseseg._core.tiling import Tile
from pulseseg._measure.label_runs import label_runs

# A pixel's share of the perimeter depends on its neighbours' neighbours.
OUTLINE_HALO = (0, 2, 2)
# The length that an outline pixel adds, by how many outline pixels touch its sides (row) and its
# corners (column). These are the weights of Benkrid and Crookes, which scikit-image uses too.
_OUTLINE_LENGTH = np.zeros((5, 5))
_OUTLINE_LENGTH[2:4, :3] = 1
_OUTLINE_LENGTH[0, 2] = _OUTLINE_LENGTH[1, 3] = math.sqrt(2)
_OUTLINE_LENGTH[1, 1:3] = (1 + math.sqrt(2)) / 2


class Moments(NamedTuple):
    """A row a label. The columns are plane, row and column, then the image's channels."""

    labels: np.ndarray
    counts: np.ndarray
    means: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    squares: np.ndarray  # summed squares of the distance from the mean
    products: np.ndarray  # the same across axes: row × column, plane × column, plane × row
    perimeters: np.ndarray


@kernel
def _add_runs(
    starts: np.ndarray,
    slots: np.ndarray,
    values: np.ndarray,
    height: int,
    width: int,
    counts: np.ndarray,
    means: np.ndarray,
    lowest: np.ndarray,
    highest: np.ndarray,
    squares: np.ndarray,
    products: np.ndarray,
) -> None:
    """Sum runs of one label along rows; a second pass finds the spread about each mean."""
    for spread in range(2):
        plane = row = row_start = 0
        for run in range(len(slots)):
            start, stop, slot = starts[run], starts[run + 1], slots[run]
            if start == row_start + width:
                row_start, row = start, row + 1
                if row == height:
                    plane, row = plane + 1, 0
            if slot < 0:
                continue
            length, first = stop - start, start - row_start
            middle = first + (length - 1) / 2
            if spread:
                z = plane - means[slot, 0]
                y = row - means[slot, 1]
                x = middle - means[slot, 2]
                squares[slot, 0] += length * z * z
                squares[slot, 1] += length * y * y
                squares[slot, 2] += length * (x * x + (length * length - 1) / 12)
                products[slot, 0] += length * y * x
                products[slot, 1] += length * z * x
                products[slot, 2] += length * z * y
            else:
                counts[slot] += length
                for axis in range(3):
                    low = plane if axis == 0 else row if axis == 1 else first
                    means[slot, axis] += length * (middle if axis == 2 else low)
                    lowest[slot, axis] = min(lowest[slot, axis], low)
                    highest[slot, axis] = max(highest[slot, axis], low + (axis == 2) * (length - 1))
            for channel in range(len(values)):
                column, total = 3 + channel, 0.0
                if spread:
                    mean = means[slot, column]
                    for pixel in range(np.uint64(start), np.uint64(stop)):
                        offset = values[channel, pixel] - mean
                        total += offset * offset
                    squares[slot, column] += total
                else:
                    least, most = lowest[slot, column], highest[slot, column]
                    for pixel in range(np.uint64(start), np.uint64(stop)):
                        value = values[channel, pixel]
                        total += value
                        least, most = min(least, value), max(most, value)
                    means[slot, column] += total
                    lowest[slot, column], highest[slot, column] = least, most
        if not spread:
            for slot in range(len(counts)):
                for column in range(means.shape[1]):
                    means[slot, column] /= counts[slot]


def _perimeters(tile: Tile, block: np.ndarray, labels: np.ndarray) -> np.ndarray:
    padded = np.zeros((block.shape[1] + 2, block.shape[2] + 2), block.dtype)
    padded[1:-1, 1:-1] = block[0]
    width, flat = padded.shape[1], padded.ravel()
    sides, corners = (-width, -1, 1, width), (-width - 1, -width + 1, width - 1, width + 1)
    outline = np.zeros(flat.size, bool)
    for step in (1, width):
        differs = flat[step:] != flat[:-step]
        outline[step:] |= differs
        outline[:-step] |= differs
    outline &= flat != 0
    core = tuple(slice(span.start + 1, span.stop + 1) for span in tile.inner[1:])
    counted = np.zeros(padded.shape, bool)
    counted[core] = outline.reshape(padded.shape)[core]
    places = np.flatnonzero(counted)
    own = flat[places]
    touching = np.zeros((2, len(places)), np.uint8)
    for count, steps in zip(touching, (sides, corners), strict=True):
        for step in steps:
            count += outline[places + step] & (flat[places + step] == own)
    return np.bincount(labels.searchsorted(own), _OUTLINE_LENGTH[*touching], len(labels))


def moments_in(
    tile: Tile, block: np.ndarray, image: np.ndarray | None, *, outline: bool
) -> Moments:
    """A tile's moments. With `outline` it is one plane, and has `OUTLINE_HALO`."""
    core = np.ascontiguousarray(block[tile.inner])
    labels, starts, slots = label_runs(core)

    values = np.empty((0, core.size))
    if image is not None:
        channels = np.moveaxis(image[tile.inner].reshape(*core.shape, -1), -1, 0)
        values = np.array(channels, np.float64, order="C").reshape(-1, core.size)
    shape = (len(labels), 3 + len(values))
    moments = Moments(
        labels,
        counts=np.zeros(len(labels), np.int64),
        means=np.zeros(shape),
        lowest=np.full(shape, np.inf),
        highest=np.full(shape, -np.inf),
        squares=np.zeros(shape),
        products=np.zeros((len(labels), 3)),
        perimeters=_perimeters(tile, block, labels) if outline else np.full(len(labels), np.nan),
    )
    _add_runs(starts, slots, values, *core.shape[1:], *moments[1:-1])
    for places in (moments.means, moments.lowest, moments.highest):
        places[:, :3] += [span.start for span in tile.core]
    return moments


def merged(parts: Sequence[Moments]) -> Moments:
    """The moments of the tiles' union, in order of label."""
    if len(parts) == 1:
        return parts[0]
    order = np.argsort(np.concatenate([part.labels for part in parts]), kind="stable")
    rows = Moments(*(np.concatenate(column)[order] for column in zip(*parts, strict=True)))
    labels, firsts, repeats = np.unique(rows.labels, return_index=True, return_counts=True)
    counts, weights = np.add.reduceat(rows.counts, firsts), rows.counts[:, np.newaxis]
    means = np.add.reduceat(rows.means * weights, firsts) / counts[:, np.newaxis]
    # The parallel axis theorem: a part's spread, plus that of its mean about the whole's.
    offsets = rows.means - np.repeat(means, repeats, axis=0)
    across = offsets[:, [1, 0, 0]] * offsets[:, [2, 2, 1]]
    return Moments(
        labels,
        counts,
        means,
        np.minimum.reduceat(rows.lowest, firsts),
        np.maximum.reduceat(rows.highest, firsts),
        np.add.reduceat(rows.squares + weights * offsets**2, firsts),
        np.add.reduceat(rows.products + weights * across, firsts),
        np.add.reduceat(rows.perimeters, firsts),
    )
