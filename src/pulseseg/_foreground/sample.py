"""A bounded sample of an image at every scale: small windows, placed where there is detail."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.jit import lean_kernel
from pulseseg._core.tiling import GRAIN, Tile
from pulseseg._foreground.gray import GrayScale, despeckled
from pulseseg._foreground.grid import Bin, bin_within, shrunk
from pulseseg._foreground.stimulus import slopes_of
from pulseseg._ops.intensity import deviation

SIDE = 64  # of a window, with its frame of one pixel
WINDOWS_A_LEVEL = 4
_LEVELS = 7
_LEAST_SIDE = 10  # a smaller level cannot hold an object
_DRAWING_VALUES = 4
_DETAIL_SIDE = 16  # pixels; finer than a window needs
_MOST_THUMBNAIL = 2**20  # bins


@dataclass(frozen=True)
class Sample:
    """Arrays are by window. At level k a pixel stands for 2^k by 2^k of the image's."""

    values: np.ndarray  # (channel, window, row, column), on the standard scale
    inside: np.ndarray  # (window, row, column): False on the frame and outside the mask
    levels: np.ndarray
    weights: np.ndarray  # how many windows of its level each one stands for
    noise: float = math.inf  # of the image's pixels

    def at(self, level: int) -> Sample:
        own = slice(*self.levels.searchsorted([level, level + 1]))
        return Sample(
            self.values[:, own], self.inside[own], self.levels[own], self.weights[own], self.noise
        )

    def pixel_noise(self, level: int) -> float:
        """Its standard deviation, from the checkerboard pattern of 2×2 squares."""
        own = self.at(level)
        values, inside = own.values[..., 1:-1, 1:-1].mean(axis=0), own.inside[:, 2:-1:4, 2:-1:2]
        upper, lower = values[:, ::4], values[:, 1::4]
        squares = upper[..., ::2] - upper[..., 1::2] - lower[..., ::2] + lower[..., 1::2]
        return deviation(squares[inside] / 2)

    @cached_property
    def gray_steps(self) -> np.ndarray:
        """The gaps between the values that one channel takes at the finest level."""
        own = self.at(0)
        steps = np.diff(np.unique(own.values[0, :, ::2][own.inside[:, ::2]]))
        return steps[steps > 1e-6]

    @property
    def rounding(self) -> float:
        """The noise that rounding to whole values leaves. A drawing's few values have none."""
        steps = self.gray_steps
        return float(steps.min()) / math.sqrt(12) if steps.size > _DRAWING_VALUES else 0.0

    def along(self, axes: np.ndarray) -> np.ndarray:
        """The windows' greatest value along any of some colour axes."""
        weights = axes.astype(np.float32)
        if weights.size == 1:
            return self.values[0] * weights[0, 0]
        return np.einsum("ac,c...->a...", weights, self.values).max(axis=0)


def pixel_side(scene: Scene) -> float:
    """In a plane, in units of the shortest side."""
    return math.sqrt(scene.spacing[1] * scene.spacing[2])


def _bin_at(scene: Scene, level: int) -> Bin:
    depth = min(2**level * pixel_side(scene) / scene.spacing[0], scene.tiling.shape[0])
    return bin_within([depth])[0], 2**level, 2**level


def _shrunk_channels(
    scale: GrayScale, sides: Bin, image: np.ndarray, mask: np.ndarray | None, *, clean: bool
) -> list[np.ndarray]:
    """Each channel, and with a mask the fraction that is in it."""
    channels = scale.read(image, mask, np.eye(scale.zero.size))
    layers = [despeckled(each) if clean else each for each in channels]
    layers += [] if mask is None else [mask.astype(np.float32, order="C")]
    return [shrunk(layer, sides) for layer in layers]


def _thumbnail_tile(
    scale: GrayScale, sides: Bin, tile: Tile, image: np.ndarray, mask: np.ndarray | None
) -> list[np.ndarray]:
    return _shrunk_channels(scale, sides, image, mask, clean=False)


def _thumbnail(scene: Scene, scale: GrayScale, sides: Bin) -> np.ndarray:
    tiling = scene.tiling
    tiles, step = tiling.cut(), partial(_thumbnail_tile, scale, sides)
    with tiling.lightly():
        parts = tiling.gather(step, tiles, scene.image, scene.mask)
    shape = [-(-length // side) for length, side in zip(tiling.shape, sides, strict=True)]
    thumbnail = np.empty((len(parts[0]), *shape), np.float32)
    for tile, layers in zip(tiles, parts, strict=True):
        z, y, x = (span.start // side for span, side in zip(tile.core, sides, strict=True))
        for whole, layer in zip(thumbnail, layers, strict=True):
            planes, rows, columns = layer.shape
            whole[z : z + planes, y : y + rows, x : x + columns] = layer
    return thumbnail


def _detail(channels: np.ndarray, inside: np.ndarray | None) -> np.ndarray:
    """How far each bin's slope exceeds the usual one. Its root keeps outliers from ruling."""
    slopes = sum(
        (slopes_of(each, (0, 1, 1)) for each in channels[1:]), slopes_of(channels[0], (0, 1, 1))
    )
    some = slopes.ravel() if inside is None else slopes[inside > 0.5]
    some = np.sort(some[:: some.size // 1024 | 1])
    slopes -= 3 * some[some.size // 2] if some.size else 0
    detail = np.sqrt(np.maximum(slopes, 0, out=slopes), out=slopes)
    detail += 1e-3
    return detail if inside is None else detail * (inside > 0.5)


def _drawn(priorities: np.ndarray) -> np.ndarray:
    """A systematic sample, with chances that follow the priorities."""
    chances = priorities.astype(np.float64)
    certain = np.zeros(chances.size, bool)
    if np.count_nonzero(chances) <= WINDOWS_A_LEVEL:
        return np.flatnonzero(chances)
    while True:
        chances[~certain] *= (WINDOWS_A_LEVEL - certain.sum()) / chances[~certain].sum()
        if chances.max() <= 1:
            break
        certain |= chances >= 1
        chances[certain] = 1
    return chances.cumsum().searchsorted(np.arange(WINDOWS_A_LEVEL) + 0.5)


def _edges(shape: tuple[int, ...], sides: Bin) -> list[list[int]]:
    """Where windows of equal size that cover a level begin and end, in the image's pixels."""
    edges = []
    for length, side, most in zip(shape, sides, (1, SIDE - 2, SIDE - 2), strict=True):
        bins = -(-length // side)
        count = -(-bins // most)
        edges.append([index * bins // count * side for index in range(count + 1)])
    return edges


@lean_kernel
def _place(layer: np.ndarray, out: np.ndarray) -> None:
    """Put a window inside its frame, and repeat its edges."""
    rows, columns = layer.shape
    for y in range(SIDE):
        row, line = layer[min(max(y - 1, 0), rows - 1)], out[y]
        for x in range(SIDE):
            line[x] = row[min(max(x - 1, 0), columns - 1)]


def sample_of(scene: Scene, scale: GrayScale) -> Sample:
    shape, channels = scene.tiling.shape, scale.zero.size
    coarse = next(
        level
        for level in range(2, _LEVELS)
        if math.prod(shape) <= _MOST_THUMBNAIL * math.prod(_bin_at(scene, level))
        or 2**level == GRAIN
    )
    own_bin = _bin_at(scene, coarse)
    thumbnail = _thumbnail(scene, scale, own_bin)
    detail = _detail(thumbnail[:channels], None if scene.mask is None else thumbnail[-1])
    pooling = (1, *[max(_DETAIL_SIDE // own_bin[1], 1)] * 2)
    detail, detail_bin = shrunk(detail, pooling), np.multiply(own_bin, pooling).tolist()
    values = np.empty((channels, _LEVELS * WINDOWS_A_LEVEL, SIDE, SIDE), np.float32)
    inside, weights = np.zeros(values.shape[1:], bool), []
    levels: list[int] = []
    for level in range(_LEVELS):
        sides = _bin_at(scene, level)
        if level and min(shape[1:]) < _LEAST_SIDE * sides[1]:
            break
        edges, priorities = _edges(shape, sides), detail
        for axis in (2, 1, 0) if shape[0] > 1 else (2, 1):
            starts = [edge // detail_bin[axis] for edge in edges[axis][:-1]]
            priorities = np.add.reduceat(priorities, starts, axis)
        drawn = _drawn(priorities.ravel())
        for place in zip(*np.unravel_index(drawn, priorities.shape), strict=True):
            box = tuple(slice(*own[at : at + 2]) for own, at in zip(edges, place, strict=True))
            if level < coarse:
                mask = None if scene.mask is None else np.asarray(scene.mask[box])
                layers = _shrunk_channels(
                    scale, sides, np.asarray(scene.image[box]), mask, clean=True
                )
            else:
                pairs = zip(box, own_bin, strict=True)
                part = thumbnail[:, *(slice(at.start // own, at.stop // own) for at, own in pairs)]
                further = tuple(side // own for side, own in zip(sides, own_bin, strict=True))
                layers = [shrunk(each.copy(), further) for each in part]
            index, (_, rows, columns) = len(levels), layers[0].shape
            for layer, out in zip(layers, values[:, index], strict=False):
                _place(layer[0], out)
            inside[index, 1 : rows + 1, 1 : columns + 1] = scene.mask is None or layers[-1][0] > 0.5
            levels.append(level)
        if drawn.size:
            weights += [priorities.sum() / priorities.take(drawn).sum()] * drawn.size
    count = len(levels)
    sample = Sample(values[:, :count], inside[:count], np.array(levels, int), np.array(weights))
    return replace(sample, noise=sample.pixel_noise(0))
