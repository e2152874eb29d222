"""How well a segmentation agrees with the truth."""

import numpy as np


def _overlaps(found: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each overlapping pair of labels: both labels, the shared area and both areas."""
    if found.shape != truth.shape:
        raise ValueError(f"the truth's shape {truth.shape} is not the result's, {found.shape}")
    found, truth = (labels.ravel().astype(np.int64) for labels in (found, truth))
    span = int(truth.max()) + 1
    pairs, shared = np.unique(found * span + truth, return_counts=True)
    ours, theirs = np.divmod(pairs, span)
    return ours, theirs, shared, np.bincount(found)[ours], np.bincount(truth)[theirs]


def pixel_f(found: np.ndarray, truth: np.ndarray) -> float:
    """Dice's coefficient of the nonzero pixels."""
    total = np.count_nonzero(found) + np.count_nonzero(truth)
    return float(2 * np.count_nonzero(np.logical_and(found, truth)) / total) if total else 1.0


def object_f1(found: np.ndarray, truth: np.ndarray) -> float:
    """F1 of the nonzero labels, matched where their intersection over union is above 0.5."""
    ours, theirs, shared, our_area, their_area = _overlaps(found, truth)
    matched = (ours > 0) & (theirs > 0) & (3 * shared > our_area + their_area)
    total = np.count_nonzero(np.unique(ours)) + np.count_nonzero(np.unique(theirs))
    return float(2 * matched.sum() / total) if total else 1.0


def covering(found: np.ndarray, truth: np.ndarray) -> float:
    """The area-weighted mean, over true regions, of the best intersection over union."""
    _, theirs, shared, our_area, their_area = _overlaps(found, truth)
    best = np.zeros(theirs.max() + 1)
    np.maximum.at(best, theirs, their_area * shared / (our_area + their_area - shared))
    return float(best.sum() / truth.size)
