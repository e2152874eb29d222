"""From a caller's pixels to float32 blocks on a standard scale, along chosen colour axes."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.jit import inline, lean_kernel
from pulseseg._core.tiling import Tile

# Values beyond so many spans, such as a no-data marker, say nothing more and would overflow.
_FARTHEST = np.float32(1e5)


@lean_kernel
def _project(raw: np.ndarray, zero: np.ndarray, axes: np.ndarray, out: np.ndarray) -> None:
    channels = zero.size
    for axis in range(len(axes)):
        line, weights = out[axis], axes[axis]
        if channels == 1:  # constant strides are vectorised
            a, origin = weights[0], zero[0]
            for at in range(line.size):
                line[at] = a * (raw[at] - origin)
        elif channels == 3:
            a, b, c, red, green, blue = (
                weights[0],
                weights[1],
                weights[2],
                zero[0],
                zero[1],
                zero[2],
            )
            for at in range(line.size):
                rest = b * (raw[3 * at + 1] - green) + c * (raw[3 * at + 2] - blue)
                line[at] = a * (raw[3 * at] - red) + rest
        else:
            for at in range(line.size):
                line[at] = 0
                for channel in range(channels):
                    line[at] += weights[channel] * (raw[channels * at + channel] - zero[channel])
        for at in range(line.size):
            value = line[at] if line[at] == line[at] else np.float32(0)
            line[at] = min(max(value, -_FARTHEST), _FARTHEST)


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


def _fill_outside(block: np.ndarray, mask: np.ndarray) -> None:
    """Give each pixel outside the mask the value of the nearest one inside, in city blocks."""
    distances = np.where(mask, np.int32(0), np.int32(sum(block.shape)))
    block[~mask] = 0
    _fill(block.reshape(-1), distances.ravel(), block.shape)


@dataclass(frozen=True)
class GrayScale:
    """Standard values are (pixel − zero) / span."""

    zero: np.ndarray  # each channel's median
    span: float  # the range of all but the outermost pixels
    ends: np.ndarray  # each channel's low and high end, as standard values

    def read(self, image: np.ndarray, mask: np.ndarray | None, axes: np.ndarray) -> np.ndarray:
        """(axis, plane, row, column): standard values along each row of channel weights.

        Outside the mask, values are carried on from its edge.
        """
        zero, span = self.zero, self.span
        if np.result_type(image, np.float32) != np.float32 or not 1e-30 < span < 1e30:
            with np.errstate(invalid="ignore", over="ignore"):  # anything may lie outside the mask
                image, zero, span = ((image - zero) / span).astype(np.float32), 0 * zero, 1.0
        raw = np.require(image, np.float32, ["C", "W"]).reshape(-1)
        out = np.empty((len(axes), *image.shape[:3]), np.float32)
        weights = (axes / span).astype(np.float32, order="C")
        _project(raw, zero.astype(np.float32), weights, out.reshape(len(axes), -1))
        if mask is not None and not mask.all():
            for block in out:
                _fill_outside(block, mask)
        return out


def _farthest(zero: np.ndarray, tile: Tile, image: np.ndarray, mask: np.ndarray | None) -> float:
    return float(abs((image if mask is None else image[mask]) - zero).max(initial=0))


def gray_scale_of(scene: Scene, pixels: np.ndarray) -> GrayScale | None:
    """From a sample of pixels as (pixel, channel). None if the image is constant."""
    ranked = np.sort(pixels.T).astype(np.float64)
    count = ranked.shape[1]
    zero = ranked[:, count // 2]
    span = float(np.max(ranked[:, ~(count // 100)] - ranked[:, count // 100]))
    if span == 0:  # a few things on an exactly flat ground
        off = abs(ranked - zero[:, None]).max(axis=0)
        tiling = scene.tiling
        span = float(np.median(off[off > 0])) if off.any() else 0.0
        span = span or max(
            tiling.gather(partial(_farthest, zero), tiling.cut(), scene.image, scene.mask)
        )
    ends = ranked[:, [count // 500, ~(count // 500)]].T - zero
    return GrayScale(zero, span, ends / span) if span else None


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
    for z in range(planes):
        for y in range(rows):
            plane, line = block[z], out[z, y]
            # Mirrored, since a pixel that is its own neighbour is never an outlier.
            above, below = min(abs(y - 1), last_row), max(last_row - abs(last_row - y - 1), 0)
            near = plane[above], plane[y], plane[below]
            for x in range(columns - 2):
                line[x + 1] = _among_neighbours(near, x, x + 1, x + 2)
            for end in range(2):
                inward = max(last - 1, 0) if end else min(1, last)
                line[end * last] = _among_neighbours(near, inward, end * last, inward)


def despeckled(block: np.ndarray) -> np.ndarray:
    """Each pixel held within the range of its eight neighbours, which spares thin lines."""
    out = np.empty_like(block)
    _despeckle(block, out)
    return out
