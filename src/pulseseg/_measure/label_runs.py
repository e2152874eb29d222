"""A tile's labels as runs along rows, which is the form that every measurement starts from."""

from typing import NamedTuple

import numpy as np

from pulseseg._ops.rle import runs_of


class LabelRuns(NamedTuple):
    labels: np.ndarray  # those that occur, in order, without 0
    starts: np.ndarray  # flat indices, and last the tile's size
    slots: np.ndarray  # each run's place in `labels`; -1 for the background

    def by_label(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The slot, start and length of each run of an object, by label and then in scan order."""
        order = np.flatnonzero(self.slots >= 0)
        order = order[np.argsort(self.slots[order], kind="stable")]
        return self.slots[order], self.starts[order], self.starts[order + 1] - self.starts[order]


def label_runs(core: np.ndarray) -> LabelRuns:
    starts = runs_of(core).starts.astype(np.int64)
    labels, slots = np.unique(core.ravel()[starts[:-1]], return_inverse=True)
    if labels[0] < 0:
        raise ValueError(f"labels must be 0 (background) or above, not {labels[0]}")
    if labels[0] == 0:
        labels, slots = labels[1:], slots - 1
    return LabelRuns(labels, starts, slots)


def group_starts(*keys: np.ndarray) -> np.ndarray:
    """Where each stretch of equal keys begins."""
    is_first = np.zeros(len(keys[0]), bool)
    is_first[:1] = True
    for key in keys:
        is_first[1:] |= key[1:] != key[:-1]
    return np.flatnonzero(is_first)


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`range(start, start + length)` for each pair, joined."""
    return np.repeat(starts + lengths - lengths.cumsum(), lengths) + np.arange(lengths.sum())
