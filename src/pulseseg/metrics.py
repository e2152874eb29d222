"""How well a segmentation agrees with the truth: the scores that the benchmarks use."""

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy import ndimage

__all__ = ["covering", "near_f", "object_f1", "pixel_f"]


def _pair(found: ArrayLike, truth: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    found, truth = np.asarray(found), np.asarray(truth)
    if found.shape != truth.shape:
        raise ValueError(f"the truth's shape {truth.shape} is not the result's, {found.shape}")
    return found, truth


def _overlaps(found: ArrayLike, truth: ArrayLike) -> tuple[np.ndarray, ...]:
    """For each overlapping pair of labels: both labels' ranks, the shared area and both areas.

    Label 0 has rank 0.
    """
    found, truth = (labels.ravel() for labels in _pair(found, truth))
    # Labels come in runs, so each run stands for its pixels.
    changes = (found[1:] != found[:-1]) | (truth[1:] != truth[:-1])
    starts = np.flatnonzero(np.append(found.size > 0, changes))
    lengths = np.diff(starts, append=found.size)
    ranks = []
    for labels in (found[starts], truth[starts]):
        if labels.dtype.kind not in "bu" and ((labels < 0) | (labels % 1 != 0)).any():
            raise ValueError("labels must be whole numbers from 0 up")
        ranks.append(np.unique(labels, return_inverse=True)[1] + labels.all())
    span = ranks[1].max(initial=0) + 1
    pairs, which = np.unique(ranks[0] * span + ranks[1], return_inverse=True)
    ours, theirs = np.divmod(pairs, span)
    shared = np.bincount(which, lengths)
    return (
        ours,
        theirs,
        shared,
        np.bincount(ours, shared)[ours],
        np.bincount(theirs, shared)[theirs],
    )


def pixel_f(found: ArrayLike, truth: ArrayLike) -> float:
    """Dice's coefficient of the nonzero pixels. Two empty images score 1.

    >>> pixel_f([1, 1, 0, 0], [1, 0, 1, 0])
    0.5
    """
    found, truth = _pair(found, truth)
    total = np.count_nonzero(found) + np.count_nonzero(truth)
    return float(2 * np.count_nonzero(np.logical_and(found, truth)) / total) if total else 1.0


def near_f(found: ArrayLike, truth: ArrayLike, reach: float = 2) -> float:
    """F, where a nonzero pixel is right if the other image has one within `reach` pixels."""
    found, truth = (each != 0 for each in _pair(found, truth))
    if not (found.any() and truth.any()):
        return float(found.any() == truth.any())
    offsets = np.indices((2 * int(reach) + 1,) * found.ndim) - int(reach)
    ball = (offsets**2).sum(axis=0) <= reach**2
    precision = ndimage.binary_dilation(truth, ball)[found].mean()
    recall = ndimage.binary_dilation(found, ball)[truth].mean()
    return float(2 * precision * recall / (precision + recall)) if precision else 0.0


def object_f1(found: ArrayLike, truth: ArrayLike) -> float:
    """F1 of the nonzero labels, matched where their intersection over union is above 0.5."""
    ours, theirs, shared, our_area, their_area = _overlaps(found, truth)
    matched = (ours > 0) & (theirs > 0) & (3 * shared > our_area + their_area)
    total = np.count_nonzero(np.unique(ours)) + np.count_nonzero(np.unique(theirs))
    return float(2 * matched.sum() / total) if total else 1.0


def covering(found: ArrayLike, truth: ArrayLike) -> float:
    """The area-weighted mean, over true regions, of the best intersection over union."""
    _, theirs, shared, our_area, their_area = _overlaps(found, truth)
    best = np.zeros(theirs.max() + 1)
    np.maximum.at(best, theirs, their_area * shared / (our_area + their_area - shared))
    return float(best.sum() / shared.sum())
