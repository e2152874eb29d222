"""Bring the waves' pixels from their levels to full size, and tidy them."""

from collections.abc import Sequence

import numpy as np

from pulseseg._core.jit import lean_kernel
from pulseseg._core.tiling import Tiling
from pulseseg._grow.marching import March
from pulseseg._grow.pyramid import COLOUR, SLOPE, Level
from pulseseg._ops.label import find_components

_FAINT = np.float32(2e-3**2)  # a squared difference in colour that means nothing
_LARGEST_HOLE = 0.25  # of its object's area; a ring keeps a larger one


@lean_kernel
def _stamp(
    fired: np.ndarray,
    waves: np.ndarray,
    stops: np.ndarray,
    taken: np.ndarray,
    lateness: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Label each wave's pixels up to its stop. Of two, the one further from its stop wins."""
    for at in range(fired.size):
        pixel, wave = fired[at], waves[at]
        if taken[wave] < stops[wave]:
            taken[wave] += 1
            late = taken[wave] / stops[wave]
            if lateness[pixel] == 0 or late < lateness[pixel]:
                lateness[pixel], labels[pixel] = late, wave


@lean_kernel
def _upsample(
    labels: np.ndarray,
    coarse: np.ndarray,
    fine: np.ndarray,
    halved: tuple,
    depth: int,
    votes: np.ndarray,
    out: np.ndarray,
) -> None:
    """Joint bilateral upsampling: the coarse pixels around vote, by nearness and by likeness."""
    planes, rows, columns = out.shape
    rivals = votes[0]
    for z in range(depth, planes - depth):
        cz = ((z - depth) >> halved[0]) + depth
        for y in range(1, rows - 1):
            cy = ((y - 1) >> halved[1]) + 1
            for x in range(1, columns - 1):
                cx = ((x - 1) >> halved[2]) + 1
                own = out[z, y, x] = labels[cz, cy, cx]
                differ = (labels[cz, cy, cx - 1] ^ own) | (labels[cz, cy, cx + 1] ^ own)
                differ |= (labels[cz, cy - 1, cx] ^ own) | (labels[cz, cy + 1, cx] ^ own)
                differ |= (labels[cz - depth, cy, cx] ^ own) | (labels[cz + depth, cy, cx] ^ own)
                if not differ or np.isnan(fine[z, y, x, SLOPE]):
                    continue
                count, best = 0, 0
                for k in range(-depth, depth + 1):
                    far = (k - halved[0] * (((z - depth) & 1) - 0.5) / 2) ** 2
                    for j in range(-1, 2):
                        farther = far + (j - halved[1] * (((y - 1) & 1) - 0.5) / 2) ** 2
                        for i in range(-1, 2):
                            unlike = _FAINT
                            for c in range(COLOUR, fine.shape[3]):
                                unlike += (
                                    fine[z, y, x, c] - coarse[cz + k, cy + j, cx + i, c]
                                ) ** 2
                            if np.isnan(unlike):
                                continue
                            distance = farther + (i - halved[2] * (((x - 1) & 1) - 0.5) / 2) ** 2
                            label, slot = labels[cz + k, cy + j, cx + i], 0
                            while slot < count and rivals[slot] != label:
                                slot += 1
                            if slot == count:
                                rivals[slot], votes[1, slot] = label, 0
                                count += 1
                            votes[1, slot] += 1 / ((1 + distance) * unlike)
                            best = slot if votes[1, slot] > votes[1, best] else best
                out[z, y, x] = rivals[best]


def upsampled(labels: np.ndarray, coarse: Level, fine: Level) -> np.ndarray:
    """Labels in the coarse level's frame, in that of the next finer one."""
    out = np.zeros(fine.features.shape[:3], np.int32)
    halved, depth = tuple((coarse.binning // fine.binning - 1).tolist()), int(fine.frame[0])
    _upsample(labels, coarse.features, fine.features, halved, depth, np.empty((2, 27)), out)
    return out


def paint_waves(
    pyramid: Sequence[Level], runs: Sequence[March], stops: Sequence[np.ndarray]
) -> np.ndarray:
    """The image of the waves' numbers. One chosen on a finer level covers one from a coarser."""
    labels, coarser = np.zeros(0, np.int32), pyramid[-1]
    for level in reversed(pyramid):
        if labels.any():
            labels = upsampled(labels, coarser, level)
        else:
            labels = np.zeros(level.features.shape[:3], np.int32)
        lateness, coarser = np.zeros(labels.size, np.float32), level
        for run, areas in zip(runs, stops, strict=True):
            if run.level is level and areas.any():
                _stamp(run.fired, run.waves, areas, np.zeros_like(areas), lateness, labels.ravel())
    return labels[pyramid[0].inner]


def tidied(
    labels: np.ndarray, places: np.ndarray, *, fill: bool, largest_hole: float = _LARGEST_HOLE
) -> np.ndarray:
    """The labels without parts that hold no seed, and without small holes. -1 is off the mask.

    With `fill`, such a part goes to the neighbour with which it has the longest border.
    """
    parts = find_components(Tiling(labels.shape), labels)
    kinds, count = parts.classes, parts.classes.size
    settled = np.zeros(count, bool)
    settled[parts.at(places)] = True
    values = kinds * settled
    ends = np.vstack([parts.graph.ends, parts.graph.ends[:, ::-1]])
    lengths = np.tile(parts.graph.sums[:, 0], 2)
    if fill:
        ends = ends[np.argsort(lengths, kind="stable")]
        while (reached := ends[~settled[ends[:, 0]] & settled[ends[:, 1]]]).size:
            values[reached[:, 0]], settled[reached[:, 0]] = values[reached[:, 1]], True
        return parts.paint(values)
    holes, hosts = ends[np.bincount(ends[:, 0], minlength=count)[ends[:, 0]] == 1].T
    enclosed = np.ones(count, bool)
    for axis in np.flatnonzero(np.array(labels.shape) > 1):
        sides = [[0, n - 1] if along == axis else range(n) for along, n in enumerate(labels.shape)]
        enclosed[parts.at(np.reshape(np.meshgrid(*sides), (3, -1)))] = False
    small = (
        ~settled[holes] & enclosed[holes] & (parts.sizes[holes] < largest_hole * parts.sizes[hosts])
    )
    values[holes[small]] = values[hosts[small]]
    return parts.paint(values)
