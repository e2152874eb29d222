"""Regions by the network of Cheng et al.: each wave is one, and so is each patch of texture.

No wave reaches the pixels on an edge. A watershed shares them out between the regions beside it.
"""

from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._ops.filters import erode
from pulseseg._ops.label import label
from pulseseg._ops.watershed import watershed
from pulseseg.models._nipcnn.waves import find_waves, local_range

# By default a region has this fraction of the pixels, and no fewer than so many.
_LEAST_FRACTION, _LEAST_PIXELS = 0.002, 16
_DETAIL_RANGE = 9  # the ratio of ε at the coarsest detail to that at the finest


def _large(labels: np.ndarray, min_size: float) -> np.ndarray:
    return labels * (np.bincount(labels.ravel()) >= min_size)[labels]


def nipcnn_regions(
    scene: Scene,
    *,
    detail: float = 0.5,
    in_range: tuple[float, float] | None = None,
    min_size: int | None = None,
    noise: float | None = None,
    epsilon: float | None = None,
) -> tuple[Any, dict[str, Any]]:
    """The (plane, row, column) labels, and what was estimated. The options are already checked."""
    tolerance = _DETAIL_RANGE ** (0.5 - detail)
    waves = find_waves(scene, noise=noise, epsilon=epsilon, tolerance=tolerance, in_range=in_range)
    if min_size is None:
        min_size = max(_LEAST_PIXELS, int(_LEAST_FRACTION * np.count_nonzero(waves.inside)))
    markers = _large(waves.labels, min_size)
    # What is left, and is thicker than an edge, is texture.
    left = ((markers == 0) & waves.inside).astype(np.float32)
    patches = _large(label(erode(left, waves.edge_reach.tolist()) > 0), min_size)
    markers = np.where(patches > 0, patches + waves.areas.size, markers)
    steepness = local_range(waves.image, waves.inside, np.ones(3))
    basins = watershed(np.where(waves.inside, steepness, np.float32(np.nan)), markers)
    # A part of the mask with no marker is a region too.
    labels = label((basins + 1) * waves.inside)
    return scene.tiling.adopt(labels), {**waves.estimates, "min_size": min_size}
