"""A wave from a nucleus stops on the inner side of a bright membrane, which is the cell's too."""

from collections.abc import Sequence

import numpy as np
lazy from scipy import ndimage

from pulseseg._grow.pyramid import COLOUR, Level

# Seeds are nuclei, not clicks, if there are so many and the median one has so many pixels.
_LEAST_NUCLEI, _LEAST_NUCLEUS = 5, 20
_WIDEST = 0.2  # of the root of a typical cell's size
_SAMPLES = 20_000


def are_nuclei(sizes: np.ndarray) -> bool:
    return sizes.size >= _LEAST_NUCLEI and bool(np.median(sizes) >= _LEAST_NUCLEUS)


def add_membranes(labels: np.ndarray, level: Level, spacing: Sequence[float]) -> None:
    """Label the pixels close to a cell that are over half way from the background to the cells."""
    colours = level.features[level.inner][..., COLOUR:]
    free = (labels == 0) & ~np.isnan(colours[..., 0])
    if not free.any():
        return
    samples = (np.flatnonzero(part)[:: labels.size // _SAMPLES | 1] for part in (free, labels > 0))
    ground, cell = (
        np.median(colours[np.unravel_index(at, labels.shape)], axis=0) for at in samples
    )
    sizes = np.bincount(labels.ravel())[1:] * np.prod(spacing, where=np.array(labels.shape) > 1)
    widest = _WIDEST * np.median(sizes[sizes > 0]) ** (1 / level.ndim)
    depths, nearest = ndimage.distance_transform_edt(labels == 0, spacing, return_indices=True)
    near = np.nonzero(free & (depths <= widest))
    stained = ((colours[near] - (ground + cell) / 2) * (cell - ground)).sum(axis=1) > 0
    labels[near] = labels[*nearest[:, *near]] * stained
