"""The engine under the pulse networks: it runs a neuron's program on every pixel, step by step.

N comes from the pulses of the step before. The work is cut into time-skewed tiles, so that a part
of the image goes through many steps while it is in the cache.
"""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pulseseg._core.jit import inline
from pulseseg._core.simd import (
    LANES,
    load,
    lowest_bit,
    store,
    where,
    without_lowest,
)
from pulseseg._core.threads import run_all
from pulseseg.models._engine.linking_sum import LinkTables, received, sort_words
from pulseseg.models._engine.padded_layout import PaddedLayout, aligned
from pulseseg.models._engine.program import Inputs, Program, specialised

End = tuple[int, int]  # a word, and how far it moves with each step

BEGIN: Any = None  # see `specialised`
ADVANCE: Any = None
# Decaying values are zeroed long before they turn denormal, which is slow on many processors.
_NEGLIGIBLE, _FLUSH_PERIOD = 1e-25, 16
# Words taken through a step together: few enough to be in the nearest cache for the next step,
# and whole narrow vectors for `sort_words`.
_STRETCH = 48


class Network(NamedTuple):
    """What a network's kernels work on. Sites and words are those of one layout."""

    inputs: Inputs
    inside: np.ndarray  # the sites that hold a neuron
    linking: LinkTables
    frames: np.ndarray  # the pulses of each step, from step 0


class State(NamedTuple):
    values: np.ndarray  # for each slot, the lanes of each variable in turn
    places: np.ndarray  # where each word's slot begins
    size: int  # of a slot


def state_for(slots: np.ndarray, size: int) -> State:
    return State(aligned((int(slots.max()) + 1) * size, np.float32), slots * size, size)


@inline
def flush(state: State, step: int, first: int, last: int) -> None:
    if step % _FLUSH_PERIOD == 0:
        for place in state.places[first:last]:
            for at in range(place, place + state.size, LANES):
                values = load(state.values, at)
                store(state.values, at, where(abs(values) < _NEGLIGIBLE, 0, values))


def _sweep(
    network: Network, state: State, lag: int, steps: tuple[int, int], low: End, high: End
) -> None:
    """Take the words between two ends through a range of steps.

    A step follows `lag` words behind the one before, while their state is still in the cache.
    """
    inputs, inside, linking, frames = network
    count = steps[1] - steps[0]
    for front in range(low[0], high[0] + count * (lag + high[1]), _STRETCH):
        for done in range(count):
            step = steps[0] + done
            first = max(front - done * lag, low[0] + done * low[1])
            last = min(front - done * lag + _STRETCH, high[0] + done * high[1])
            if first >= last:
                continue
            if step == 1:
                for word in range(first, last):
                    BEGIN(inputs, state.values, state.places[word], word)
            flush(state, step, first, last)
            before = frames[step - 1]
            for kind, words in enumerate(sort_words(linking, before, first, last)):
                while words:
                    word, words = first + lowest_bit(words), without_lowest(words)
                    at, earlier = state.places[np.uint64(word)], before[np.uint64(word)]
                    links = received(linking, before, word, kind)
                    pulses = ADVANCE(inputs, state.values, at, word, step, links, earlier)
                    frames[step, np.uint64(word)] = pulses & inside[np.uint64(word)]


def _recycled_slots(layout: PaddedLayout, bands: list[tuple[int, int]], steps: int) -> np.ndarray:
    """Slots for one pass through all steps, in which finished words make room for new ones."""
    slots, used = np.zeros(layout.words, np.int64), 0
    wedge = steps * layout.lag
    ring = wedge + LANES
    for first, last in bands:
        # The words of the wedges between bands wait for their turn. Those at a band's start need
        # slots of their own; those at its end are the last to enter the ring, and stay there.
        for begin, end in pairwise((first, first + wedge * (first > layout.first), last)):
            slots[begin:end] = used + np.arange(end - begin) % ring
            used += min(end - begin, ring)
    return slots


def run(program: Program, network: Network, layout: PaddedLayout, state_size: int) -> None:
    """Fill the network's frames.

    Each thread takes a band through many steps, drawing back from its neighbours by `lag`
    words a step. That leaves a wedge about each seam, for the second of the two to get there.
    """
    lag, steps = layout.lag, len(network.frames) - 1
    bands = layout.bands(2 * lag)
    shortest = min(last - first for first, last in bands)
    stride = steps if len(bands) == 1 else min(steps, shortest // (2 * lag))
    # A wedge mostly falls to the band before it, which is shortened to make up for that.
    seams = [first - stride * lag // 2 for first, _ in bands[1:]]
    bands = list(pairwise((layout.first, *seams, layout.last)))
    slots = _recycled_slots(layout, bands, steps) if stride == steps else np.arange(layout.words)
    state = state_for(slots, state_size)
    kernel = specialised(_sweep, program)

    def run_band(step: int, arrivals: dict[int, Iterator[int]], band: tuple[int, int]) -> None:
        sweep = partial(kernel, network, state, lag, (step, min(step + stride, steps + 1)))

        def arrive(seam: int) -> None:
            if next(arrivals[seam]):
                sweep((seam, -lag), (seam, lag))

        first, last = band
        low = first, 0
        if first in arrivals:
            # What the wedge depends on comes first.
            low = first + 2 * stride * lag, -lag
            sweep((first, lag), low)
            arrive(first)
        sweep(low, (last, -lag * (last in arrivals)))
        if last in arrivals:
            arrive(last)

    for step in range(1, steps + 1, stride):
        run_all(partial(run_band, step, {seam: iter((0, 1)) for seam in seams}), bands)
