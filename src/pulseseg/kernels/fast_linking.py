"""The lattice with fast linking: N comes from this step's own pulses, which spread until they stop.

A neuron is a function `(constants, state, S, N, Y) -> (need, state)`. Given how the last step
ended, it says what N it must exceed to fire in this one. Each new pulse is then taken off its
neighbours' needs, once, and those that fall below 0 fire. The arithmetic is exact, so any order
reaches the same least fixed point.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from pulseseg.kernels.jit import inline
from pulseseg.kernels.lanes import LANES, lane_kernel, load, load_like, lowest_bit, store, where
from pulseseg.kernels.lattice import Network, Neuron, specialised, tidy
from pulseseg.kernels.strip import Strip
from pulseseg.kernels.synapses import (
    BYTE_VALUES,
    RUN,
    delivered,
    inbox_for,
    receive_all,
    table_of,
)
from pulseseg.kernels.threads import run_all

_RUNS_A_GROUP = LANES // RUN


class _Front(NamedTuple):
    needs: np.ndarray
    pending: np.ndarray  # packed: the pulses that their neighbours have yet to feel
    runs: np.ndarray  # where each run of the cells that eight pulses reach begins, from the first
    effects: np.ndarray  # [byte, run, cell]: what those pulses take off the needs


@lru_cache(maxsize=2)
def _effects(packed_rows: bytes, columns: int, across: int) -> np.ndarray:
    rows = np.frombuffer(packed_rows, np.float32).reshape(-1, columns)
    singles = np.zeros((8, len(rows), across), np.float32)
    for bit in range(8):
        singles[bit, :, bit : bit + columns] = rows
    return table_of(np.pad(singles.reshape(8, -1), ((0, 0), (0, -singles[0].size % LANES))))


def _front_for(weights: np.ndarray, strip: Strip) -> _Front:
    planes, rows, columns = weights.shape
    count = math.ceil((columns + 7) / RUN)
    corners = np.indices((planes, rows, count)).reshape(3, -1).T * (1, 1, RUN) - strip.reach
    runs = strip.offsets(corners)
    spare = runs[-1] + RUN * np.arange(1, 1 + -len(runs) % _RUNS_A_GROUP)
    effects = _effects(weights.tobytes(), columns, count * RUN)
    pending = np.zeros(strip.words, np.uint64)
    return _Front(strip.cells(np.float32, np.inf), pending, np.append(runs, spare), effects)


def _opener(neuron: Neuron, equations: bytes) -> Any:
    def open_step(
        network: Network,
        front: _Front,
        inbox: np.ndarray,
        step: int,
        first: int,
        last: int,
    ) -> None:
        equations  # noqa: B018
        constants, start, state, stimulus, inside, synapses, frames = network
        before, ceiling = frames[step - 1], synapses.ceiling
        for begin in range(first, last, LANES):
            end = min(begin + LANES, last)
            tidy(network, step, begin, end)
            receipt = receive_all(synapses, before, begin, end - begin, inbox)
            for word in range(begin, end):
                at = word * len(start) * LANES
                need, after = neuron(
                    constants,
                    load_like(state, at, start),
                    load(stimulus, word * LANES),
                    delivered(inbox, receipt, word - begin),
                    before[uint64(word)],
                )
                store(state, at, after)
                alone = (need < 0) & inside[uint64(word)]
                hopeful = (need < synapses.strongest) & inside[uint64(word)] & ~alone
                # Adding the ceiling rounds a need to the weights' own grid.
                store(front.needs, word * LANES, where(hopeful, need + ceiling - ceiling, np.inf))
                front.pending[uint64(word)] = alone

    return open_step


@inline
def _add_pending(
    front: _Front, word: int, pulses: int, queue: np.ndarray, tail: int, first: int, last: int
) -> int:
    """Queue a word unless it is queued or out of range; return the queue's new tail."""
    known = front.pending[uint64(word)]
    front.pending[uint64(word)] = known | pulses
    queue[uint64(tail & len(queue) - 1)] = word
    return tail + ((known == 0) & (pulses != 0) & (word >= first) & (word < last))


@lane_kernel
def _spread(front: _Front, frame: np.ndarray, queue: np.ndarray, first: int, last: int) -> None:
    """Pass on the pending pulses of these words until there are none. The queue is a ring."""
    needs, pending, runs, effects = front
    head = tail = 0
    for word in range(first, last):
        queue[uint64(tail)] = word
        tail += pending[uint64(word)] != 0
    while head < tail:
        word = queue[uint64(head & len(queue) - 1)]
        pulses = pending[uint64(word)]
        pending[uint64(word)] = 0
        frame[uint64(word)] |= pulses
        head += 1
        while pulses:
            lane = lowest_bit(pulses)
            byte = pulses >> uint64(lane) & uint64(BYTE_VALUES - 1)
            pulses ^= byte << uint64(lane)
            cell = word * LANES + lane
            for run in range(0, len(runs), _RUNS_A_GROUP):
                starts = (
                    cell + runs[uint64(run)],
                    cell + runs[uint64(run + 1)],
                    cell + runs[uint64(run + 2)],
                    cell + runs[uint64(run + 3)],
                )
                left = load(needs, starts) - load(effects, (np.int64(byte) * len(runs) + run) * RUN)
                fired = left < 0
                store(needs, starts, where(fired, np.inf, left))
                while fired:
                    lane = lowest_bit(fired)
                    other = cell + runs[uint64(run + (lane >> 4))] + (lane & 15)
                    place = uint64(other & LANES - 1)
                    # The rest of this run, as far as it lies in one word.
                    found = (fired & uint64(0xFFFF) << uint64(lane & 48)) >> uint64(lane) << place
                    fired ^= found >> place << uint64(lane)
                    tail = _add_pending(front, other >> 6, found, queue, tail, first, last)


class FastLattice:
    """Decorates a neuron's equations. N comes from the pulses of the same step."""

    def __init__(self, neuron: Neuron) -> None:
        self._open = specialised(_opener, neuron)

    def run(self, network: Network, strip: Strip) -> None:
        """Fill the network's frames.

        Each thread spreads pulses in a band, keeping clear of its ends. One thread then finishes.
        """
        front = _front_for(network.synapses.weights, strip)
        bands = strip.bands(4 * strip.lag)
        inboxes = [inbox_for(network.synapses) for _ in bands]
        queues = [np.empty(1 << strip.words.bit_length(), np.int64) for _ in bands]

        def run_band(index: int) -> None:
            first, last = bands[index]
            self._open(network, front, inboxes[index], step, first, last)
            first += strip.lag * (first > strip.first)
            last -= strip.lag * (last < strip.last)
            _spread(front, network.frames[step], queues[index], first, last)

        for step in range(1, len(network.frames)):
            run_all(run_band, range(len(bands)))
            _spread(front, network.frames[step], queues[0], strip.first, strip.last)
