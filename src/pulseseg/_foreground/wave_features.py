"""What is measured of each wave, in one pass from the tree's leaves to its root.

Sums along an outline add up like areas: a pixel adds each side that faces a lower neighbour, and
subtracts each that faces a higher one.
"""

import numpy as np

from pulseseg._core.jit import inline, lean_kernel
from pulseseg._foreground.moments import AREA, MOMENTS, Y, add_pixel, ellipse_of
from pulseseg._ops.component_tree import ComponentTree

_OUTLINE, _FRAME, _EDGE, _SLOPE, _HEIGHT, _SUMS = range(MOMENTS, MOMENTS + 6)

# Logarithms: the radius of the disc of equal area, and of the disc of equal area over outline;
# the area over that of the moments' ellipse; the slope along the outline, and the slope within.
RADIUS, WIDTH, FIT, EDGE, TEXTURE = range(5)
# The mean stimulus, the fraction of the outline that is the block's frame, and the mean row.
HEIGHT, CUT, ROW, FEATURES = range(5, 9)

_ROOT_HALF = np.float32(0.5**0.5).view(np.int32)


@inline
def quick_log(value: np.float32) -> np.float32:
    """The natural logarithm to four decimals, in a form that is vectorised."""
    bits = np.float32(value).view(np.int32)
    exponent = np.int32(bits - _ROOT_HALF) >> np.int32(23)
    rest = np.int32(bits - np.int32(exponent << np.int32(23))).view(np.float32)
    s = (rest - np.float32(1)) / (rest + np.float32(1))
    return np.float32(exponent) * np.float32(0.693147) + s * (
        np.float32(2) + s * s * np.float32(0.68)
    )


@lean_kernel
def _add_pixels(
    nodes: np.ndarray,
    levels: np.ndarray,
    inside: np.ndarray,
    images: tuple,
    lines: np.ndarray,
    sums: np.ndarray,
) -> None:
    planes, rows, columns = nodes.shape
    stimulus, slopes, logs = images
    flat, counted = levels.reshape(-1), inside.reshape(-1)
    outlines, frames, edges = lines[0], lines[1], lines[2]
    is_volume = planes > 1
    for z in range(int(is_volume), planes - int(is_volume)):
        for y in range(1, rows - 1):
            start, own = (z * rows + y) * columns + 1, nodes[z, y, 1:]
            highest = np.uint32(0)
            for x in range(columns - 2):
                highest = max(highest, own[x])
            if highest == 0:
                continue
            for x in range(columns):
                outlines[x] = frames[x] = edges[x] = 0
            for side in range(6 if is_volume else 4):
                near = start + (1, columns, rows * columns)[side // 2] * (1 - 2 * (side & 1))
                ours, theirs, is_in = flat[start:], flat[near:], counted[near:]
                our_logs, their_logs = logs[start:], logs[near:]
                for x in range(columns - 2):
                    sign = np.float32(ours[x] > theirs[x]) - np.float32(ours[x] < theirs[x])
                    sign *= np.float32(is_in[x])
                    outlines[x] += sign
                    frames[x] += np.float32(1) - np.float32(is_in[x])
                    edges[x] += sign * (our_logs[x] + their_logs[x])
            heights, steepness = stimulus[start:], slopes[start:]
            for x in range(columns - 2):
                node = own[x]
                if node:
                    add_pixel(sums, node, z, y, x)
                    sums[node, _OUTLINE] += outlines[x]
                    sums[node, _FRAME] += frames[x]
                    sums[node, _EDGE] += edges[x]
                    sums[node, _SLOPE] += steepness[x]
                    sums[node, _HEIGHT] += heights[x]


@lean_kernel
def _describe(
    parents: np.ndarray, sums: np.ndarray, is_volume: bool, least: float, features: np.ndarray
) -> None:
    for node in range(1, parents.size):
        parent = parents[node]
        for column in range(_SUMS):
            sums[parent, column] += sums[node, column]
        area, outline = sums[node, AREA], sums[node, _OUTLINE]
        share, around = 1 / area, 1 / (outline + sums[node, _FRAME])
        # Outlines are counted in pixel faces: a disc has 8r of them, and a ball 6πr².
        features[RADIUS, node] = area * (3 / (4 * np.pi) if is_volume else 1 / np.pi)
        features[WIDTH, node] = area * around * (4.5 if is_volume else 8 / np.pi)
        features[FIT, node] = min(area / ellipse_of(sums, node, is_volume)[0], 1)
        features[EDGE, node] = sums[node, _EDGE] / (2 * max(outline, 1))
        features[TEXTURE, node] = sums[node, _SLOPE] * share + least
        features[HEIGHT, node] = sums[node, _HEIGHT] * share
        features[CUT, node] = sums[node, _FRAME] * around
        features[ROW, node] = sums[node, Y] * share
    for feature in (RADIUS, WIDTH, FIT, TEXTURE):
        line = features[feature]
        power = np.float32(1 if feature != RADIUS else 1 / 3 if is_volume else 1 / 2)
        for node in range(line.size):
            line[node] = power * quick_log(line[node])


def features_of(
    tree: ComponentTree, levels: np.ndarray, inside: np.ndarray, images: tuple, least_slope: float
) -> np.ndarray:
    """(feature, node). `images` holds the stimulus, its slope and the slope's logarithm."""
    count = tree.parents.size
    sums, features = np.zeros((count, _SUMS)), np.ones((FEATURES, count), np.float32)
    lines = np.empty((3, levels.shape[2]), np.float32)
    flat = tuple(image.reshape(-1) for image in images)
    _add_pixels(tree.nodes, levels, inside.view(np.uint8), flat, lines, sums)
    _describe(tree.parents, sums, len(levels) > 1, least_slope, features)
    return features
