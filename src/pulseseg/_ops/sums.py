"""Sums over the pixels of each label. Labels count from 0, with -1 outside the mask."""

import numpy as np

from pulseseg._core.jit import kernel


@kernel
def _add_up(labels: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    # Four far-apart streams, so that an addition need not wait for the one before it.
    quarter = labels.size // 4
    for start in range(quarter):
        for stream in range(4):
            at = np.uint64(start + stream * quarter)
            sums[np.uint32(labels[at] + 1)] += values[at]
    for rest in range(4 * quarter, labels.size):
        sums[labels[rest] + 1] += values[rest]


def label_sums(labels: np.ndarray, count: int, *blocks: np.ndarray) -> np.ndarray:
    """Each label's size in the first row, and then its sum of each block."""
    sums = np.zeros((1 + len(blocks), count + 1))
    for block, row in zip([np.ones(labels.size, np.float32), *blocks], sums, strict=True):
        _add_up(labels.ravel(), block.ravel(), row)
    return sums[:, 1:]


@kernel
def _tally(labels: np.ndarray, values: np.ndarray, counts: np.ndarray) -> None:
    top = np.float32(counts.shape[1] - 1)
    for at in range(labels.size):
        if labels[at] >= 0:
            place = min(max(values[at] * top, np.float32(0)), top - np.float32(1e-3))
            label, step = np.uint32(labels[at]), np.uint32(place)
            late = place - np.float32(step)
            counts[label, step] += np.float32(1) - late
            counts[label, step + np.uint32(1)] += late


def label_histograms(labels: np.ndarray, count: int, values: np.ndarray, steps: int) -> np.ndarray:
    """Each label's counts at even steps from 0 to 1. A value is split between the nearest two."""
    counts = np.zeros((count, steps), np.float32)
    _tally(labels.ravel(), values.ravel(), counts)
    return counts
