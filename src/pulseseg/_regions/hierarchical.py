"""Regions by hierarchical merging: bin the image, merge its superpixels, paint the pixels."""

import math
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.tiling import Tiling
from pulseseg._ops.absorb import absorb_small
from pulseseg._ops.intensity import estimate_levels
from pulseseg._ops.label import find_components, label
from pulseseg._ops.normalise import normaliser_of
from pulseseg._ops.resample import box_of, finest_binning
from pulseseg._ops.sums import label_sums
from pulseseg._ops.union_find import connected_components
from pulseseg._regions.merge import merge_regions
from pulseseg._regions.merge_cost import Regions
from pulseseg._regions.superpixels import find_superpixels

# The usual limits on bins, for a picture and a volume, and the most that `min_size` can ask for.
_BINS_2D, _BINS_3D, _MOST_BINS = 640**2, 128**3, 2**23
_LEAST_BINS = 16  # in a region
# A region's size counts as a fraction of the image, but a small image's noise is not large.
_LEAST_FIELD = 256**2
# Epsilon is so many noise deviations, and on a clean image at least a fraction of the range.
_DEVIATIONS, _LEAST_EPSILON = 1.5, 0.04
# The natural logarithm of the highest cost that is paid, at detail 0 and at detail 1.
_COARSEST, _FINEST = -5.0, -21.0


def _cut(regions: Regions, least: float, detail: float, n_regions: int | None) -> np.ndarray:
    """Each superpixel's region, when the merging stops at this detail or count."""
    count = len(regions.sums)
    costs, pairs = merge_regions(regions, least, math.exp(_FINEST - 1))
    if n_regions is None:
        taken = int(
            costs.searchsorted(math.exp(_COARSEST + detail * (_FINEST - _COARSEST)), "right")
        )
    else:
        taken = max(count - n_regions, int(np.count_nonzero(costs == 0)))
    return connected_components(count, *pairs[:, :taken])[0]


def _gray_steps(values: np.ndarray, least: float, detail: float) -> np.ndarray:
    """The connected areas, from 0, that lie in one step of gray."""
    steps, gray = round(2 ** (4 * detail)), values.mean(axis=0)
    classes = np.where(np.isnan(gray), -1, np.clip(gray * steps, 0, steps - 1)).astype(np.int32)
    components = find_components(Tiling(gray.shape), classes)
    return components.paint(absorb_small(components, least, np.arange(steps))[0] + 1) - 1


def merged_regions(
    scene: Scene,
    *,
    detail: float,
    n_regions: int | None,
    in_range: tuple[float, float] | None,
    min_size: int | None,
    noise: float | None,
    epsilon: float | None,
    linking: bool,
) -> tuple[Any, dict[str, Any]]:
    """The (plane, row, column) labels, and the values used."""
    tiling, image, mask = scene.tiling, scene.image, scene.mask
    if not all(box := box_of(tiling, mask)):
        return tiling.paint(lambda tile, nothing: nothing, tiling.cut(), mask, dtype=np.int32), {}
    field = _BINS_3D if min(map(len, box)) > 1 else _BINS_2D
    wanted = _LEAST_BINS * math.prod(map(len, box)) / min_size if min_size else 0
    binning = finest_binning(tiling, box, scene.spacing, min(max(field, wanted), _MOST_BINS))
    means = binning.means(image, mask)
    normalise = normaliser_of(means, in_range)
    values, inside = normalise(means), None if mask is None else ~np.isnan(means[0])

    pixels, span = math.prod(binning.sides), normalise.span
    calming = math.sqrt(pixels)  # how much less noise a bin has than a pixel
    if noise is None:
        levels = [estimate_levels(Tiling(binning.shape), each, inside) for each in values]
        noise = span * calming * float(np.mean([each.noise for each in levels]))
    if epsilon is None:
        epsilon = max(_DEVIATIONS * noise / calming, _LEAST_EPSILON * span)
    least = _LEAST_BINS if min_size is None else min_size / pixels

    if linking:
        spacing = np.multiply(binning.sides, scene.spacing)
        field = min(
            field, max(values[0].size if inside is None else int(inside.sum()), _LEAST_FIELD)
        )
        labels, regions = find_superpixels(values, epsilon / span, tuple(spacing.tolist()), field)
        classes = _cut(regions, least, detail, n_regions)
    else:
        labels = _gray_steps(values, least, detail)
        classes = np.arange(labels.max() + 1)

    colours = np.zeros((0, 0))
    if pixels > 1:
        sums = label_sums(labels, classes.size, *values)
        colours = np.transpose(sums[1:] / sums[0])
    painted = binning.enlarged(labels, colours, classes, image, mask, normalise, _LEAST_EPSILON**2)
    estimates = {"noise": noise, "epsilon": epsilon, "bin": pixels}
    if min_size is None and mask is None:
        return label(painted + np.int32(1), tiling), estimates
    # Only here are sizes exact, and a mask may have cut slivers off the bins along its edge.
    components = find_components(tiling, painted)
    numbers, _ = absorb_small(components, min_size or pixels, np.zeros(classes.size))
    return components.paint(numbers + 1), estimates
