"""The waves of the neighbourhood-inspiring network: seeds fire, then capture ring after ring.

A pixel that the wave turns down is parked until the wave grows inside its window, since nothing
else can change the answer. That keeps the work linear in the number of pixels.

A branch on a candidate's fate would be mispredicted half the time. So each test writes every
candidate at the end of the next list, and lengthens the list only for those that pass. Indices are
cast to unsigned where that spares Numba's check for negative ones.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import uint64

from pulseseg.kernels.inspiring import (
    HIGH_NCF,
    LOW_NCF,
    SEED_NCF,
    Window,
    around,
    dispersion_factor,
    find_similar,
    groups_in,
)
from pulseseg.kernels.jit import inline, lean_kernel
from pulseseg.kernels.lanes import (
    LANES,
    load,
    lowest_bit,
    store,
    totals,
    where,
    without_lowest,
)
from pulseseg.kernels.strip import Strip
from pulseseg.kernels.threads import run_all

# A cell's status. The spent have fired at an earlier step, or hold no neuron.
_SPENT, _OPEN, _QUEUED, _PARKED, _WAVE = range(5)
_BATCH = 256
# The 7×7 window gets code of its own, with its loops unrolled.
_USUAL_RUNS = 7


class Rule(NamedTuple):
    epsilon: np.float32
    gain: float  # β V_L
    most_substeps: int  # or -1


class _Field(NamedTuple):
    window: Window
    rule: Rule
    stimulus: np.ndarray
    status: np.ndarray
    coherent: np.ndarray  # packed: the unfired cells that may be seeds
    queue: np.ndarray  # the candidates
    joined: np.ndarray  # the cells that have just fired


class _Batch(NamedTuple):
    """What is known of some candidates that resemble the wave."""

    cells: np.ndarray
    links: np.ndarray  # N
    levels: np.ndarray  # the wave's mean level nearby
    members: np.ndarray  # the neighbours that are similar to that level
    counts: np.ndarray  # and their number
    doubtful: np.ndarray  # the places in the batch of those whose SDF decides
    factors: np.ndarray  # NIF


@lean_kernel
def _open_cells(field: _Field, inside: np.ndarray, first: int, last: int) -> None:
    window, stimulus, status = field.window, field.stimulus, field.status
    for word in range(first, last):
        at = word * LANES
        own, count = load(stimulus, at), where(0, 0, 0)
        for group in range(len(window.neighbours)):
            left = window.neighbours[group]
            while left:
                other = load(stimulus, at + window.offsets[group * LANES + lowest_bit(left)])
                count = where(abs(other - own) <= field.rule.epsilon, count + 1, count)
                left = without_lowest(left)
        field.coherent[word] = (count >= SEED_NCF * window.size) & inside[word]
        store(status, at, where(inside[word], _OPEN, load(status, at)))


@inline
def _enqueue(field: _Field, cell: int, group: int, lanes: int, length: int) -> int:
    """Queue the cell of the lowest of these lanes. If there is none, touch only a guard cell."""
    other = cell + field.window.offsets[uint64(group * LANES + lowest_bit(lanes) % LANES)]
    field.status[uint64(other * (lanes != 0))] = _QUEUED
    field.queue[uint64(length)] = other
    return length + (lanes != 0)


@inline
def _wake(field: _Field, runs: int, cell: int, length: int) -> int:
    """Queue the cells to which a new pulse matters, and return the queue's length."""
    window = field.window
    for group in range(groups_in(runs)):
        near = around(field.status, window, group, cell)
        woken = (near == _OPEN) & window.touching[group]
        woken |= (near == _PARKED) & window.neighbours[group]
        # There are seldom more than two, so the loop's end is easy to predict.
        length, woken = _enqueue(field, cell, group, woken, length), without_lowest(woken)
        while True:
            length, woken = _enqueue(field, cell, group, woken, length), without_lowest(woken)
            if not woken:
                break
    return length


@inline
def _keep_alike(field: _Field, runs: int, first: int, last: int, batch: _Batch) -> int:
    """Fill the batch with the candidates that are within ε of the wave; return their number."""
    window, kept = field.window, 0
    for index in range(first, last):
        cell = field.queue[uint64(index)]
        own = field.stimulus[uint64(cell)]
        links = pulls = where(0, 0, 0)
        for group in range(groups_in(runs)):
            wave = around(field.status, window, group, cell) == _WAVE
            weights = load(window.weights, group * LANES)
            pull = where(wave, weights * (around(field.stimulus, window, group, cell) - own), 0)
            link = where(wave, weights, 0)
            links, pulls = (links + link, pulls + pull) if group else (link, pull)
        linking, pulling = totals(links, pulls)
        batch.cells[uint64(kept)], batch.links[uint64(kept)] = cell, linking
        batch.levels[uint64(kept)] = own + pulling / linking
        kept += abs(pulling) <= field.rule.epsilon * linking
    return kept


@inline
def _find_factors(field: _Field, runs: int, kept: int, batch: _Batch) -> None:
    window, epsilon, doubts = field.window, field.rule.epsilon, 0
    low, high = math.floor(LOW_NCF * window.size), math.ceil(HIGH_NCF * window.size)
    scale = 1 / (LOW_NCF * window.size)
    for index in range(kept):
        cell, level, members = batch.cells[index], batch.levels[index], batch.members[index]
        count = find_similar(window, runs, field.stimulus, cell, level, epsilon, members)
        batch.counts[index], batch.factors[index] = count, (count >= high) * count * scale
        batch.doubtful[uint64(doubts)] = index
        doubts += (count > low) & (count < high)
    for doubt in range(doubts):
        place = batch.doubtful[doubt]
        members, count = batch.members[place], batch.counts[place]
        batch.factors[place] = dispersion_factor(window, runs, members, count)


@inline
def _spread(field: _Field, runs: int, threshold: float, joining: int, batch: _Batch) -> None:
    """Grow a wave from the seeds, which are the first `joining` cells of `field.joined`."""
    _, rule, stimulus, status, _, queue, joined = field
    waiting = substep = 0
    while joining:
        for index in range(joining):
            status[uint64(joined[index])] = _WAVE
        if substep == rule.most_substeps:
            break
        # Every eighth cell in turn: one's neighbour would stall on the status just written.
        for first in range(0, joining, _BATCH):
            for phase in range(8):
                for index in range(first + phase, min(first + _BATCH, joining), 8):
                    waiting = _wake(field, runs, joined[uint64(index)], waiting)
        candidates, joining, waiting = waiting, 0, 0
        for index in range(candidates):
            status[uint64(queue[index])] = _PARKED
        for first in range(0, candidates, _BATCH):
            kept = _keep_alike(field, runs, first, min(first + _BATCH, candidates), batch)
            _find_factors(field, runs, kept, batch)
            for index in range(kept):
                cell, factor = batch.cells[index], batch.factors[index]
                activity = stimulus[uint64(cell)] * (1 + rule.gain * factor * batch.links[index])
                strong = activity >= threshold - substep * rule.epsilon
                joined[uint64(joining)] = cell
                joining += strong & (factor >= 1)
                if not strong and factor >= 1:  # a lower threshold may yet do
                    status[cell], queue[waiting] = _QUEUED, cell
                    waiting += 1
        substep += 1


@lean_kernel
def _step(field: _Field, threshold: float, frame: np.ndarray, batch: _Batch) -> None:
    window, _, stimulus, status, coherent, _, joined = field
    joining = 0
    for word in range(len(coherent)):
        if coherent[word]:
            seeds = coherent[word] & (load(stimulus, word * LANES) >= threshold)
            while seeds:
                joined[uint64(joining)] = word * LANES + lowest_bit(seeds)
                joining, seeds = joining + 1, without_lowest(seeds)
    if joining == 0:
        return
    if window.runs == _USUAL_RUNS:
        _spread(field, _USUAL_RUNS, threshold, joining, batch)
    else:
        _spread(field, window.runs, threshold, joining, batch)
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
    # Only the part of a list that is used takes up memory.
    queue, joined = strip.cells(np.int64), strip.cells(np.int64)
    field = _Field(window, rule, stimulus, status, coherent, queue, joined)
    batch = _Batch(
        cells=np.empty(_BATCH, np.int64),
        links=np.empty(_BATCH, np.float32),
        levels=np.empty(_BATCH, np.float32),
        members=np.empty((_BATCH, len(window.neighbours)), np.uint64),
        counts=np.empty(_BATCH, np.int64),
        doubtful=np.empty(_BATCH, np.uint64),
        factors=np.empty(_BATCH),
    )
    run_all(lambda band: _open_cells(field, inside, *band), strip.bands(strip.lag))
    frames = np.zeros((len(thresholds), strip.words), np.uint64)
    # No cell is bright enough for a threshold above 1, as the first few are.
    for step in np.flatnonzero(thresholds <= 1):
        _step(field, thresholds[step], frames[step], batch)
    return frames
