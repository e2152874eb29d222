"""Bring a block to float32, without the pixels that say nothing: wild ones and masked ones."""

import numpy as np

from pulseseg._core.jit import inline, lean_kernel
from pulseseg._ops.stencils import median3


@inline
def _among_neighbours(rows: tuple, left: int, x: int, right: int) -> float:
    above, row, below = rows
    a, b, c, d = above[left], above[x], above[right], row[left]
    e, f, g, h = row[right], below[left], below[x], below[right]
    low = min(min(min(a, b), min(c, d)), min(min(e, f), min(g, h)))
    high = max(max(max(a, b), max(c, d)), max(max(e, f), max(g, h)))
    return min(max(row[x], low), high)


@lean_kernel
def _despeckle(block: np.ndarray, out: np.ndarray) -> None:
    planes, rows, columns = block.shape
    last_row, last = rows - 1, columns - 1
    for z in range(out.shape[0]):
        plane = block[min(z, planes - 1)]
        for padded_y in range(out.shape[1]):
            y, line = min(padded_y, last_row), out[z, padded_y]
            # Mirrored, since a pixel that is its own neighbour is never an outlier.
            above, below = min(abs(y - 1), last_row), max(last_row - abs(last_row - y - 1), 0)
            near = plane[above], plane[y], plane[below]
            for x in range(columns - 2):
                line[x + 1] = _among_neighbours(near, x, x + 1, x + 2)
            for end in range(2):
                inward = max(last - 1, 0) if end else min(1, last)
                line[end * last] = _among_neighbours(near, inward, end * last, inward)
            for x in range(columns, line.size):
                line[x] = line[last]


def despeckled(block: np.ndarray, multiple: tuple[int, ...] = (1, 1, 1)) -> np.ndarray:
    """Each pixel held within the range of its eight neighbours, which spares thin lines.

    The result is padded with its last pixels to a multiple of the given sides.
    """
    shape = [length + -length % side for length, side in zip(block.shape, multiple, strict=True)]
    out = np.empty(shape, np.float32)
    _despeckle(block, out)
    return out


@lean_kernel
def _fill(values: np.ndarray, distances: np.ndarray, shape: tuple) -> None:
    planes, rows, columns = shape
    strides = (rows * columns, columns, 1)
    # The backward sweep is the forward one with every index and stride negated.
    for direction in (1, -1):
        at = 0 if direction == 1 else values.size - 1
        for z in range(planes):
            for y in range(rows):
                for x in range(columns):
                    if distances[at]:
                        for axis in range(3):
                            source = at - direction * strides[axis]
                            if (z, y, x)[axis] and distances[source] + 1 < distances[at]:
                                distances[at], values[at] = distances[source] + 1, values[source]
                    at += direction


def fill_outside(block: np.ndarray, mask: np.ndarray) -> None:
    """Give each pixel outside the mask the value of the nearest one inside, in city blocks."""
    distances = np.where(mask, np.int32(0), np.int32(sum(block.shape)))
    block[~mask] = 0
    _fill(block.reshape(-1), distances.ravel(), block.shape)


def standardised(
    image: np.ndarray, mask: np.ndarray | None, zero: float, unit: float
) -> np.ndarray:
    """(gray − zero) / unit as float32, carried on from the mask's edge to the pixels outside."""
    wide_enough = np.result_type(image, np.float32)
    with np.errstate(invalid="ignore", over="ignore"):  # anything may lie outside the mask
        if image.ndim == 4:
            image = np.einsum("...c->...", image, dtype=wide_enough) / image.shape[3]
        block = image.astype(wide_enough, order="C")
        block -= zero
        block *= 1 / unit
        block = block.astype(np.float32, copy=False)
    if mask is not None:
        fill_outside(block, mask)
    return block


def repaired(block: np.ndarray, peppered: bool, cell: tuple[int, ...] = (1, 1, 1)) -> np.ndarray:
    """The block without wild pixels, padded to whole cells."""
    return despeckled(median3(block) if peppered else block, cell)
