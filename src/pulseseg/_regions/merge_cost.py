"""What it costs to merge two neighbouring regions. docs/regions.md gives each factor a reason."""

from dataclasses import dataclass

import numpy as np

from pulseseg._core.jit import inline, lean_kernel
from pulseseg._ops.rag import RegionGraph
from pulseseg._ops.union_find import connected_components

# The columns of a border's sums: its length, and five measures summed along it.
LENGTH, STEP, SALIENCE, CONTRAST, ROUGHNESS, JUMP = range(6)
# The columns of a region's sums: its pixels, its faces on the rim, the length and step of every
# border that its parts ever had, two for its direction, a histogram of texture, and one of levels
# for each channel.
SIZE, RIM, ALL_LENGTH, ALL_STEP, DIRECTION = range(5)
TEXTURE, TEXTURE_STEPS, LEVEL_STEPS = DIRECTION + 2, 6, 12
LEVELS = TEXTURE + TEXTURE_STEPS

# Differences below these mean nothing, and must not bring the whole product to zero.
_LEAST_DISTANCE, _LEAST_DIRECTION, _LEAST_STEP = 0.025, 0.1, 0.002
# A step so many times the steps within both regions is beyond doubt, and costs steeply more.
_CLEAR, _CLEAR_POWER = 5.0, 9
# A region's inside starts as a few faces like the border in question, so that a speck is in doubt.
_PRIOR_FACES = 4.0
# Every so many pixels count as a face with no step, so that one large flat region is not.
_PIXELS_A_FACE = 7
_DEAREST = 1e30  # within float32


@inline
def _distance(means: np.ndarray, one: int, other: int, start: int, stop: int) -> np.float32:
    """The chi-squared distance between two regions' histograms, from 0 to 1 for each."""
    total = np.float32(0)
    for pair in range((stop - start) // 2):  # two fractions share a division
        column = np.uint32(start + 2 * pair)
        a, b = means[one, column], means[other, column]
        c, d = means[one, column + np.uint32(1)], means[other, column + np.uint32(1)]
        first, second = a + b + np.float32(1e-3), c + d + np.float32(1e-3)
        total += ((a - b) * (a - b) * second + (c - d) * (c - d) * first) / (first * second)
    return total / np.float32(2)


@inline
def _inner_step(sums: np.ndarray, outer: np.ndarray, region: int, step: float) -> float:
    """The mean step across the borders that have been merged within a region."""
    steps = max(sums[region, ALL_STEP] - outer[region, STEP], 0) + _PRIOR_FACES * step
    length = max(sums[region, ALL_LENGTH] - outer[region, LENGTH], 0) + _PRIOR_FACES
    return steps / (length + sums[region, SIZE] / _PIXELS_A_FACE)


@lean_kernel
def _cheapest(
    sums: np.ndarray,
    means: np.ndarray,
    widths: np.ndarray,
    outlines: np.ndarray,
    ends: np.ndarray,
    along: np.ndarray,
    min_size: float,
    outer: np.ndarray,
    least: np.ndarray,
    targets: np.ndarray,
) -> None:
    """Find the cheapest border: to a larger region, or to any for one under `min_size`."""
    for border in range(len(ends)):
        for side in range(2):
            outer[ends[border, side], LENGTH] += along[border, LENGTH]
            outer[ends[border, side], STEP] += along[border, STEP]
    columns = means.shape[1]
    channels = (columns - LEVELS) // LEVEL_STEPS
    for border in range(len(ends)):
        one, other = np.uint32(ends[border, 0]), np.uint32(ends[border, 1])
        large, small = (other, one) if sums[one, SIZE] < sums[other, SIZE] else (one, other)
        per_face = 1 / along[border, LENGTH]
        bulk = widths[small] * np.sqrt(widths[small]) * widths[large]
        bulk *= outlines[small] ** 2 * per_face / (outlines[small] + sums[small, RIM])

        salience = along[border, SALIENCE] * per_face
        edge = salience * salience * salience * salience
        edge *= along[border, CONTRAST] * along[border, ROUGHNESS] * per_face**2

        step = along[border, STEP] * per_face
        inner = max(_inner_step(sums, outer, small, step), _inner_step(sums, outer, large, step))
        clear = _CLEAR * (inner + _LEAST_STEP)
        jump = along[border, JUMP] * per_face
        clarity = (jump / clear) ** _CLEAR_POWER if jump > clear else 1.0

        upright = means[small, DIRECTION] - means[large, DIRECTION]
        slanted = means[small, DIRECTION + 1] - means[large, DIRECTION + 1]
        direction = np.sqrt(upright**2 + slanted**2) + _LEAST_DIRECTION
        texture = _distance(means, small, large, TEXTURE, LEVELS) + _LEAST_DISTANCE
        cost = bulk * edge * clarity * direction * texture
        either_way = sums[large, SIZE] < min_size
        # The histograms of level are the dearest to compare, and often cannot change the choice.
        if either_way or cost * _LEAST_DISTANCE < least[small]:
            levels = _distance(means, small, large, LEVELS, columns) / channels
            whole = np.float32(min(cost * (levels + _LEAST_DISTANCE), _DEAREST))
            if whole < least[small]:
                least[small], targets[small] = whole, large
            if either_way and whole < least[large]:
                least[large], targets[large] = whole, small


@lean_kernel
def _pool(sums: np.ndarray, sets: np.ndarray, pooled: np.ndarray) -> None:
    for region in range(len(sums)):
        own, shared = sums[region], pooled[sets[region]]
        for column in range(own.size):
            shared[column] += own[column]


@dataclass(frozen=True)
class Regions:
    """Regions, with all that their merging depends on."""

    sums: np.ndarray  # (region, column) of float32
    graph: RegionGraph
    depth: float  # the grid's least extent in pixels; 1 in a picture
    field: float  # the number of pixels that makes a width of 1

    def merged(self, sources: np.ndarray, targets: np.ndarray) -> tuple[Regions, np.ndarray]:
        """The regions once each source has joined its target, and each old region's new number."""
        sets, count = connected_components(len(self.sums), sources, targets)
        sums = np.zeros((count, self.sums.shape[1]), np.float32)
        _pool(self.sums, sets, sums)
        return Regions(sums, self.graph.contract(sets, count), self.depth, self.field), sets

    def _width(self, size: float | np.ndarray) -> np.ndarray:
        """The side of a cube of this size, or of a square slab once it fills the depth."""
        return (
            np.sqrt(size)
            if self.depth == 1
            else np.maximum(np.cbrt(size), np.sqrt(size / self.depth))
        )

    def cheapest(self, min_size: float) -> tuple[np.ndarray, np.ndarray]:
        """Each region's least cost (infinite if it can join none), and the region beyond it."""
        sizes = self.sums[:, SIZE].astype(np.float64)
        widths = self._width(sizes)
        widths, outlines = widths / self._width(self.field), sizes / widths
        means = self.sums * (1 / self.sums[:, SIZE, None])
        least, targets = np.full(sizes.size, np.inf, np.float32), np.full(sizes.size, -1, np.int32)
        outer = np.zeros((sizes.size, 2))
        ends, along = self.graph.ends, self.graph.sums
        _cheapest(
            self.sums, means, widths, outlines, ends, along, float(min_size), outer, least, targets
        )
        return least, targets
