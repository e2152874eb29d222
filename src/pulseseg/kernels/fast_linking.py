"""The lattice with fast linking: N comes from this step's own pulses, which spread until they stop.

A neuron is a function `(constants, state, S, N, Y) -> (need, state)`. Given how the last step
ended, it says what N it must exceed to fire in this one. Each new pulse is then taken off its
neighbours' needs, once, and those that fall below 0 fire. The arithmetic is exact, so any order
reaches the same least fixed point.
"""

import math
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numba import uint64

from pulseseg.kernels.jit import inline, lean_kernel
from pulseseg.kernels.lanes import (
    LANES,
    flip_bits,
    load,
    load_like,
    lowest_bit,
    store,
    where,
    without_lowest,
    word_at,
)
from pulseseg.kernels.lattice import NEURON, Network, Neuron, State, specialised, state_for, tidy
from pulseseg.kernels.strip import Strip
from pulseseg.kernels.synapses import (
    RUN,
    received,
    sort_words,
    table_of,
)
from pulseseg.kernels.threads import run_all

_RUNS_A_GROUP, _RUN_BITS = LANES // RUN, 2**RUN - 1
_BATCH = 128
# Words that are opened and spread together, while their needs are in the cache.
_STRETCH = 4096


class _Front(NamedTuple):
    needs: np.ndarray
    pending: np.ndarray  # packed: the pulses that their neighbours have yet to feel
    runs: np.ndarray  # where each run of the cells that eight pulses reach begins, from the first
    effects: np.ndarray  # [byte, run, cell]: what those pulses take off the needs


class _Band(NamedTuple):
    """A thread's words, and its work in hand."""

    first: int  # it works out the needs from this word
    last: int
    low: int  # and passes on the pulses from this one
    high: int
    lag: int
    queue: np.ndarray  # where runs with pending pulses begin
    bursts: np.ndarray  # rows of a cell and the eight pulses from it on
    hits: np.ndarray  # rows of a burst's cell and the lanes that it fired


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


@inline
def _take_bursts(
    front: _Front, frame: np.ndarray, places: np.ndarray, low: int, high: int, bursts: np.ndarray
) -> int:
    """Move the pulses of the runs at `places` into the frame, and list them eight at a time."""
    count = 0
    for cell in places:
        pulses = word_at(front.pending, cell >> 3) >> (cell & 7) & _RUN_BITS
        pulses *= (cell >= low) & (cell < high)
        flip_bits(front.pending, cell, pulses)
        flip_bits(frame, cell, pulses)
        skipped = lowest_bit(pulses) % LANES
        for shift in skipped, skipped + 8:
            byte = pulses >> shift & 255
            bursts[uint64(count), 0], bursts[uint64(count), 1] = cell + shift, byte
            count += byte != 0
    return count


@inline
def _lower_needs(front: _Front, run: int, bursts: np.ndarray, hits: np.ndarray) -> int:
    """Take the bursts off one group of runs, and list who fires."""
    needs, _, runs, effects = front
    a, b, c, d = runs[run], runs[run + 1], runs[run + 2], runs[run + 3]
    count = 0
    # Every fourth in turn: a burst's neighbour would stall on the needs just written.
    for phase in range(4):
        for index in range(phase, len(bursts), 4):
            cell, byte = bursts[uint64(index), 0], bursts[uint64(index), 1]
            starts = cell + a, cell + b, cell + c, cell + d
            left = load(needs, starts) - load(effects, (byte * len(runs) + run) * RUN)
            fired = left < 0
            store(needs, starts, where(fired, np.inf, left))
            hits[uint64(count), 0], hits[uint64(count), 1] = cell, fired
            count += fired != 0
    return count


@lean_kernel
def _spread(front: _Front, frame: np.ndarray, band: _Band, fresh: int, last: int) -> None:
    """Pass on a band's pending pulses up to the word `last`; they lie from `fresh` on.

    To spare mispredicted branches, items are always written, and a list grows only if they count.
    """
    queue, bursts, hits = band.queue, band.bursts, band.hits
    head = tail = 0
    for word in range(fresh, last):
        if front.pending[uint64(word)]:
            for cell in range(word * LANES, (word + 1) * LANES, RUN):
                queue[uint64(tail)] = cell
                tail += 1
    while head < tail:
        places = queue[head : min(tail, head + _BATCH)]
        head += len(places)
        count = _take_bursts(front, frame, places, band.low * LANES, last * LANES, bursts)
        for group in range(0, len(front.runs), _RUNS_A_GROUP):
            for hit in range(_lower_needs(front, group, bursts[:count], hits)):
                cell, fired = hits[hit, 0], hits[hit, 1]
                for run in range(_RUNS_A_GROUP):
                    place = cell + front.runs[uint64(group + run)]
                    pulses = fired >> RUN * run & _RUN_BITS
                    flip_bits(front.pending, place, pulses)
                    queue[uint64(tail)] = place
                    tail += pulses != 0


def _advance(network: Network, state: State, front: _Front, step: int, band: _Band) -> None:
    """Work out a band's needs for a step, and spread the pulses of those who need nothing."""
    constants, start, stimulus, inside, synapses, frames = network
    before, ceiling = frames[step - 1], synapses.ceiling
    fresh = band.low
    for begin in range(band.first, band.last, LANES):
        end = min(begin + LANES, band.last)
        tidy(network, state, step, begin, end)
        for kind, words in enumerate(sort_words(synapses, before, begin, end)):
            while words:
                word, words = begin + lowest_bit(words), without_lowest(words)
                at, present = state.places[uint64(word)], inside[uint64(word)]
                need, after = NEURON(
                    constants,
                    load_like(state.values, at, start),
                    load(stimulus, word * LANES),
                    received(synapses, before, word, kind),
                    before[uint64(word)],
                )
                store(state.values, at, after)
                alone = (need < 0) & present
                hopeful = (need < synapses.strongest) & present & ~alone
                # Adding the ceiling rounds a need to the weights' own grid.
                store(front.needs, word * LANES, where(hopeful, need + ceiling - ceiling, np.inf))
                front.pending[uint64(word)] = alone
        if end < band.last and end - fresh >= _STRETCH + 4 * band.lag:
            _spread(front, frames[step], band, fresh, end - band.lag)
            fresh = end - band.lag
    _spread(front, frames[step], band, fresh, band.high)


def _band_of(strip: Strip, first: int, last: int) -> _Band:
    low = first + strip.lag if first > strip.first else 0
    high = last - strip.lag if last < strip.last else strip.words
    # Each cell fires once at most. Only the part of the queue that is used takes up memory.
    queue = np.empty((last - first + 1) * (LANES + _RUNS_A_GROUP), np.int64)
    bursts, hits = np.empty((2, 2 * _BATCH + 1, 2), np.int64)
    return _Band(first, last, low, high, strip.lag, queue, bursts, hits)


class FastLattice:
    """Decorates a neuron's equations. N comes from the pulses of the same step."""

    def __init__(self, neuron: Neuron) -> None:
        self._advance = specialised(_advance, neuron)

    def run(self, network: Network, strip: Strip) -> None:
        """Fill the network's frames.

        Each thread spreads pulses in a band, keeping clear of the others. One then finishes.
        """
        front = _front_for(network.synapses.weights, strip)
        state = state_for(network, np.arange(strip.words))
        bands = [_band_of(strip, *band) for band in strip.bands(4 * strip.lag)]
        # The whole strip, with no needs left to work out.
        rest = _band_of(strip, strip.first, strip.last)._replace(last=strip.first)
        for step in range(1, len(network.frames)):
            advance = partial(self._advance, network, state, front, step)
            run_all(advance, bands)
            if len(bands) > 1:
                advance(rest)
