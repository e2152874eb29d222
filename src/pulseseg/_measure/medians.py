"""Each object's exact median, in bounded memory.

An object that crosses tiles is finished from its pieces' histograms. Where those would be too
large, their bins are widened. They then only bracket the median, and a further pass looks within.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pulseseg._measure.label_runs import LabelRuns, group_starts, ranges


class Histogram(NamedTuple):
    """An item a bin."""

    rows: np.ndarray  # the object's row in the table
    lowest: np.ndarray
    highest: np.ndarray
    sizes: np.ndarray


class SortedValues(NamedTuple):
    values: np.ndarray  # (channel, pixel): an object after another, and each in order
    counts: np.ndarray

    @classmethod
    def of(cls, runs: LabelRuns, image: np.ndarray, is_wanted: np.ndarray) -> SortedValues:
        slots, starts, lengths = runs.by_label()
        counts = np.bincount(slots, lengths, len(is_wanted)).astype(np.int64)[is_wanted]
        places = ranges(starts[is_wanted[slots]], lengths[is_wanted[slots]])
        pixels = image.reshape(runs.starts[-1], -1)[places]
        # NumPy has vector instructions for sorting 32 bits and more.
        values = np.array(pixels.T, np.promote_types(pixels.dtype, np.float32), order="C")
        for start, end in pairwise([0, *counts.cumsum().tolist()]):
            values[:, start:end].sort()
        return cls(values, counts)

    def medians(self) -> np.ndarray:
        """As (object, channel)."""
        lasts = self.counts.cumsum() - 1
        middles = self.values[:, [lasts - self.counts // 2, lasts - (self.counts - 1) // 2]]
        return middles.mean(axis=1, dtype=np.float64).T

    def histograms(self, rows: np.ndarray, brackets: np.ndarray, most_bins: int) -> list[Histogram]:
        """For each channel. Values beyond an (object, channel, end) bracket count as its end."""
        owners = np.repeat(rows, self.counts)
        found = []
        for channel, values in enumerate(self.values):
            ends = brackets[:, channel].T.astype(values.dtype)
            values = values.clip(*np.repeat(ends, self.counts, axis=1))
            firsts = group_starts(owners, values)
            distinct = np.diff(group_starts(owners[firsts]), append=len(firsts))
            place, count = ranges(0 * distinct, distinct), np.repeat(distinct, distinct)
            # The two ends keep bins of their own, so that each pass narrows the bracket.
            firsts = firsts[
                (place % -(-count // most_bins) == 0) | (place == 1) | (place == count - 1)
            ]
            sizes = np.diff(firsts, append=len(values))
            found.append(
                Histogram(owners[firsts], values[firsts], values[firsts + sizes - 1], sizes)
            )
        return found


def _middles(rows: np.ndarray, values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    order = np.lexsort((values, rows))
    ends = np.append(0, sizes[order].cumsum())
    before = ends[group_starts(rows[order])]
    counts = np.diff(before, append=ends[-1])
    places = ends.searchsorted([before + (counts - 1) // 2, before + counts // 2], "right") - 1
    return values[order[places]].T


def bracketed(parts: Sequence[Histogram]) -> tuple[np.ndarray, np.ndarray]:
    """In order of row: bounds on the two middle values, and whether they are those values."""
    rows, lowest, highest, sizes = map(np.concatenate, zip(*parts, strict=True))
    least = _middles(rows, lowest, sizes)
    most = least if np.array_equal(lowest, highest) else _middles(rows, highest, sizes)
    return np.column_stack([least[:, 0], most[:, 1]]), (least == most).all(axis=1)
