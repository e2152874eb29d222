"""Each object's median. One that crosses tiles is finished from its tiles' histograms."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from pulseseg._measure.label_runs import LabelRuns, group_starts, ranges

# An object's row in the table, a value, and how many of its pixels have that value.
Histogram = tuple[np.ndarray, np.ndarray, np.ndarray]


def medians_in(
    runs: LabelRuns, image: np.ndarray, rows: np.ndarray, is_whole: np.ndarray
) -> tuple[np.ndarray, list[Histogram]]:
    """The (object, channel) medians within a tile, and each channel's histogram of cut objects."""
    slots, starts, lengths = runs.by_label()
    counts = np.bincount(slots, lengths, len(rows)).astype(np.int64)
    pixels = image.reshape(runs.starts[-1], -1)[ranges(starts, lengths)]
    # NumPy has vector instructions for sorting 32 bits and more.
    values = np.array(pixels.T, np.promote_types(pixels.dtype, np.float32), order="C")
    ends = counts.cumsum()
    for start, end in pairwise([0, *ends.tolist()]):
        values[:, start:end].sort()
    middles = values[:, [ends - 1 - counts // 2, ends - 1 - (counts - 1) // 2]]

    is_cut = ~is_whole
    owners = np.repeat(rows[is_cut], counts[is_cut])
    histograms = []
    for channel in values[:, ranges((ends - counts)[is_cut], counts[is_cut])]:
        firsts = group_starts(owners, channel)
        sizes = np.diff(firsts, append=len(channel))
        histograms.append((owners[firsts], channel[firsts], sizes.astype(np.int32)))
    return middles.mean(axis=1, dtype=np.float64).T, histograms


def medians_of(parts: Sequence[Histogram]) -> tuple[np.ndarray, np.ndarray]:
    """The rows that occur in the histograms, and their medians."""
    rows, values, sizes = map(np.concatenate, zip(*parts, strict=True))
    order = np.lexsort((values, rows))
    firsts = group_starts(rows[order])
    ends = np.append(0, sizes[order].cumsum())
    before, counts = ends[firsts], np.diff(ends[firsts], append=ends[-1])
    places = ends.searchsorted([before + (counts - 1) // 2, before + counts // 2], "right") - 1
    return rows[order[firsts]], values[order[places]].mean(axis=0, dtype=np.float64)
