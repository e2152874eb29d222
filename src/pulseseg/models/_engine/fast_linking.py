"""The engine with fast linking: N comes from this step's own pulses, which spread until they stop.

Given how the last step ended, a neuron returns its need: the N that it must exceed to fire in this
one. Each new pulse is then taken off its
neighbours' needs, once, and those that fall below 0 fire. The arithmetic is exact, so any order
reaches the same least fixed point.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from pulseseg._core.simd import (
    LANES,
    lowest_bit,
    store,
    where,
    without_lowest,
)
from pulseseg.models._engine.fast_spread import Front, front_for, queues_for, spread
from pulseseg.models._engine.linking_sum import received, sort_words
from pulseseg.models._engine.padded_layout import PaddedLayout
from pulseseg.models._engine.phase_barrier import (
    claim,
    finished_last,
    move_on,
    phase_of,
    run_phases,
)
from pulseseg.models._engine.program import Program, specialised
from pulseseg.models._engine.synchronous import (
    Network,
    State,
    flush,
    state_for,
)

BEGIN: Any = None  # see `specialised`
ADVANCE: Any = None
# Words that are opened and spread together, while their needs are in the cache.
_STRETCH = 4096


class _Bands(NamedTuple):
    # A row a band. It works out the needs between the first two words, and passes on the pulses
    # between the other two, which keep clear of other bands.
    limits: np.ndarray
    queues: np.ndarray
    whole_queue: np.ndarray


def _take_part(
    network: Network,
    state: State,
    front: Front,
    bands: _Bands,
    board: np.ndarray,
    member: int,
    turns: int,
) -> None:
    """Take bands through steps. The last to finish a step spreads what was left at the seams."""
    inputs, inside, linking, frames = network
    for _ in range(turns):
        band = claim(board, member)
        if band < 0:
            return
        step, queue, limits = phase_of(board), bands.queues[band], bands.limits[band]
        first, last, low, high = limits[0], limits[1], limits[2], limits[3]
        before, ceiling, fresh = frames[step - 1], linking.ceiling, low
        for begin in range(first, last, LANES):
            end = min(begin + LANES, last)
            if step == 1:
                for word in range(begin, end):
                    BEGIN(inputs, state.values, state.places[word], word)
            flush(state, step, begin, end)
            for kind, words in enumerate(sort_words(linking, before, begin, end)):
                while words:
                    word, words = begin + lowest_bit(words), without_lowest(words)
                    at, earlier = state.places[uint64(word)], before[uint64(word)]
                    links, present = received(linking, before, word, kind), inside[uint64(word)]
                    need = ADVANCE(inputs, state.values, at, word, step, links, earlier)
                    alone, hopeful = (need < 0) & present, (need < linking.strongest) & present
                    # Adding the ceiling rounds a need to the weights' own grid.
                    need = where(hopeful, need + ceiling - ceiling, np.inf)
                    store(front.needs, word * LANES, where(alone, -1, need))
                    front.pending[uint64(word)] = alone
            if end == last or end - fresh >= _STRETCH + front.margin:
                ready = high if end == last else end - front.margin
                spread(front, frames[step], queue, fresh, low, ready)
                fresh = ready
        if finished_last(board):
            none, every = np.int64(0), len(before)
            spread(front, frames[step], bands.whole_queue, none, none, every)
            move_on(board, step + 1 < len(frames))


def _bands_of(layout: PaddedLayout, margin: int) -> _Bands:
    ends = np.array(layout.bands(4 * margin))
    limits = np.hstack([ends, np.add(ends, (margin, -margin))])
    limits[0, 2], limits[-1, 3] = 0, layout.words
    queues = queues_for(len(ends), int(np.diff(ends).max()) + 2 * margin)
    return _Bands(limits, queues, *queues_for(1, layout.words))


def run(program: Program, network: Network, layout: PaddedLayout, state_size: int) -> None:
    """Fill the network's frames. The layout must have the `OVERHANG` that `spread` needs."""
    front = front_for(network.linking.weights, layout)
    state = state_for(np.arange(layout.words), state_size)
    bands = _bands_of(layout, front.margin)
    kernel = partial(specialised(_take_part, program), network, state, front, bands)
    run_phases(kernel, len(bands.limits), layout)
