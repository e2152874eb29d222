"""The waves of the neighbourhood-inspiring network: seeds fire, then capture ring after ring.

A pixel that the wave turns down is parked until the wave grows inside its window, since nothing
else can change the answer. That keeps the work linear in the number of pixels.
"""

from typing import NamedTuple

import numpy as np

from pulseseg.kernels.inspiring import (
    SEED_NCF,
    Window,
    around,
    find_similar,
    inspiring_factor,
)
from pulseseg.kernels.jit import inline, kernel
from pulseseg.kernels.lanes import LANES, load, lowest_bit, store, total, where
from pulseseg.kernels.strip import Strip
from pulseseg.kernels.threads import run_all

# A cell's status. The spent have fired at an earlier step, or hold no neuron.
_SPENT, _OPEN, _QUEUED, _PARKED, _WAVE = range(5)


class Rule(NamedTuple):
    epsilon: np.float32
    gain: float  # β V_L
    most_substeps: int


@kernel
def _rank_seeds(
    window: Window,
    stimulus: np.ndarray,
    inside: np.ndarray,
    epsilon: float,
    status: np.ndarray,
    coherent: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Open the neurons, and mark those that are coherent enough to be seeds."""
    for word in range(first, last):
        own, count = load(stimulus, word * LANES), where(0, 0, 0)
        for group in range(len(window.runs)):
            left = window.neighbours[group]
            while left:
                offset = window.offsets[np.uint64(group * LANES + lowest_bit(left))]
                close = abs(load(stimulus, word * LANES + offset) - own) <= epsilon
                count = where(close, count + 1, count)
                left &= left - np.uint64(1)
        coherent[word] = (count >= SEED_NCF * window.size) & inside[word]
        store(status, word * LANES, _SPENT)
        store(status, word * LANES, where(inside[word], _OPEN, load(status, word * LANES)))


@inline
def _wake(window: Window, status: np.ndarray, cell: int, queue: np.ndarray, length: int) -> int:
    """Queue the cells for which a new pulse matters; return the queue's length."""
    for group in range(len(window.runs)):
        near = around(status, window.runs, group, cell)
        woken = (near == _OPEN) & window.touching[group]
        woken |= (near == _PARKED) & window.neighbours[group]
        while woken:
            other = cell + window.offsets[np.uint64(group * LANES + lowest_bit(woken))]
            status[np.uint64(other)] = _QUEUED
            queue[np.uint64(length)] = other
            length += 1
            woken &= woken - np.uint64(1)
    return length


@inline
def _activity(
    window: Window,
    stimulus: np.ndarray,
    status: np.ndarray,
    rule: Rule,
    cell: int,
    members: np.ndarray,
) -> float:
    """A candidate's internal activity, or -1 if it is unlike the wave or not inspired."""
    own = stimulus[np.uint64(cell)]
    links = pull = where(0, 0, 0)
    for group in range(len(window.runs)):
        wave = around(status, window.runs, group, cell) == _WAVE
        weights = load(window.weights, group * LANES)
        links += where(wave, weights, 0)
        pull += where(wave, weights * (around(stimulus, window.runs, group, cell) - own), 0)
    linking = total(links)
    difference = total(pull) / linking
    if abs(difference) > rule.epsilon:
        return -1.0
    count = find_similar(window, stimulus, cell, own + difference, rule.epsilon, members)
    factor = inspiring_factor(window, members, count)
    return own * (1 + rule.gain * factor * linking) if factor >= 1 else -1.0


@kernel
def _step(
    window: Window,
    stimulus: np.ndarray,
    status: np.ndarray,
    coherent: np.ndarray,
    rule: Rule,
    threshold: float,
    frame: np.ndarray,
    queue: np.ndarray,
    joined: np.ndarray,
    members: np.ndarray,
) -> None:
    joining = 0
    for word in range(len(coherent)):
        if coherent[word]:
            seeds = coherent[word] & (load(stimulus, word * LANES) >= threshold)
            while seeds:
                joined[joining] = word * LANES + lowest_bit(seeds)
                joining += 1
                seeds &= seeds - np.uint64(1)
    if joining == 0:
        return
    waiting = substep = 0
    while joining:
        for cell in joined[:joining]:
            status[np.uint64(cell)] = _WAVE
        if substep == rule.most_substeps:
            break
        for cell in joined[:joining]:
            waiting = _wake(window, status, cell, queue, waiting)
        candidates, joining, waiting = queue[:waiting], 0, 0
        for cell in candidates:
            activity = _activity(window, stimulus, status, rule, cell, members)
            if activity < 0:
                status[np.uint64(cell)] = _PARKED
            elif activity >= threshold - substep * rule.epsilon:
                joined[joining] = cell
                joining += 1
            else:
                queue[waiting] = cell
                waiting += 1
        substep += 1
    for word in range(len(coherent)):
        now = load(status, word * LANES)
        frame[word] = now == _WAVE
        coherent[word] &= ~frame[word]
        store(status, word * LANES, where(frame[word], _SPENT, where(now > _OPEN, _OPEN, now)))


def capture(
    strip: Strip,
    window: Window,
    stimulus: np.ndarray,
    inside: np.ndarray,
    rule: Rule,
    thresholds: np.ndarray,
) -> np.ndarray:
    """The packed frame of each threshold's step."""
    status, coherent = strip.cells(np.uint8, _SPENT), np.zeros(strip.words, np.uint64)
    run_all(
        lambda band: _rank_seeds(window, stimulus, inside, rule.epsilon, status, coherent, *band),
        strip.bands(),
    )
    frames = np.zeros((len(thresholds), strip.words), np.uint64)
    # Only the part of a list that is used takes up memory.
    queue, joined = strip.cells(np.int64), strip.cells(np.int64)
    members = np.empty(len(window.runs), np.uint64)
    for threshold, frame in zip(thresholds, frames, strict=True):
        _step(window, stimulus, status, coherent, rule, threshold, frame, queue, joined, members)
    return frames
