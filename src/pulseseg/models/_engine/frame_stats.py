"""Sums over the packed frames of a run, and over its stimulus."""

import math

import numpy as np

from pulseseg._core.jit import lean_kernel
from pulseseg._core.simd import (
    LANES,
    bit_count,
    filled,
    load,
    store,
    subtotals,
    total,
    totals,
    where,
)
from pulseseg._core.threads import run_all
from pulseseg.models._engine.padded_layout import PaddedLayout

LEVELS = 256


@lean_kernel
def summarise_steps(
    frames: np.ndarray, out: np.ndarray, counting: bool, first: int, last: int
) -> None:
    """Write each site's number of pulses or, unless `counting`, the step of its first."""
    for word in range(first, last):
        store(out, word * LANES, 0)
    # A few cache lines of each frame at a time, and a summary that stays in the nearest cache.
    for begin in range(first, last, 128):
        for step in range(len(frames), 0, -1):
            for word in range(begin, min(begin + 128, last)):
                summary, pulses = load(out, word * LANES), frames[step - 1, np.uint64(word)]
                if counting:
                    store(out, word * LANES, where(pulses, summary + 1, summary))
                else:
                    store(out, word * LANES, where(pulses, step, summary))


@lean_kernel
def count_pulses(frames: np.ndarray, counts: np.ndarray) -> None:
    """Write each frame's number of pulses."""
    for step in range(len(frames)):
        count = 0
        for word in range(frames.shape[1]):
            count += bit_count(frames[step, word])
        counts[step] = count


@lean_kernel
def sum_under(frames: np.ndarray, stimulus: np.ndarray, sums: np.ndarray) -> None:
    """Add to `sums` the stimulus under each frame."""
    for word in range(frames.shape[1]):
        values = load(stimulus, word * LANES)
        for step in range(len(frames)):
            if frames[step, word]:
                sums[step] += total(where(frames[step, word], values, 0))


@lean_kernel
def _measure(
    stimulus: np.ndarray,
    inside: np.ndarray,
    counts: np.ndarray,
    sums: np.ndarray,
    levels: np.ndarray,
    first: int,
    last: int,
) -> None:
    # Every site is counted, and sites without a neuron hold 0. Eight histograms in turn keep a run
    # of one level from waiting on one counter.
    for word in range(first, last):
        values = load(stimulus, word * LANES)
        sums[0, word], sums[1, word] = totals(subtotals(values, values * values))
        for lane in range(LANES):
            value = stimulus[np.uint64(word * LANES + lane)]
            levels[lane] = np.int32(value * np.float32(LEVELS - 1) + np.float32(0.5))
        for lane in range(LANES):
            counts[lane & 7, np.uint32(levels[lane])] += 1
        counts[0, 0] -= bit_count(~inside[word])


@lean_kernel
def _raise_peaks(stimulus: np.ndarray, limit: float, out: np.ndarray) -> None:
    peaks = filled(0)
    for at in range(0, len(stimulus), LANES):
        values = load(stimulus, at)
        peaks = where((values > peaks) & (values < limit), values, peaks)
    store(out, 0, peaks)


def brightest_below(stimulus: np.ndarray, limit: float) -> float:
    peaks = np.empty(LANES, np.float32)
    _raise_peaks(stimulus, limit, peaks)
    return float(peaks.max())


def measure_stimulus(
    layout: PaddedLayout, stimulus: np.ndarray, inside: np.ndarray
) -> tuple[np.ndarray, float]:
    """The histogram of the neurons' stimulus over `LEVELS` levels, and its deviation."""
    sums = np.zeros((2, layout.words))

    def measure(band: tuple[int, int]) -> np.ndarray:
        counts = np.zeros((8, LEVELS), np.int64)
        _measure(stimulus, inside, counts, sums, np.empty(LANES, np.int32), *band)
        return counts.sum(axis=0)

    counts = np.sum(run_all(measure, layout.bands()), axis=0)
    mean, mean_square = sums.sum(axis=1) / max(1, counts.sum())
    return counts, math.sqrt(max(0.0, mean_square - mean * mean))
