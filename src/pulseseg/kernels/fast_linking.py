"""The lattice with fast linking: N comes from this step's own pulses, which spread until they stop.

More N must never silence a neuron. The pulses then reach the same least fixed point in any order,
so words are simply looked at again whenever a pulse has appeared within their reach.
"""

from typing import Any

import numpy as np

from pulseseg.kernels.lanes import LANES, load, load_like, store, where
from pulseseg.kernels.lattice import Network, Neuron, specialised, tidy
from pulseseg.kernels.strip import Strip
from pulseseg.kernels.synapses import received


def _opener(neuron: Neuron, equations: bytes) -> Any:
    def open_step(network: Network, step: int, hopeful: np.ndarray, first: int, last: int) -> None:
        """Close the step before. Find who fires unaided, and who could with every neighbour."""
        equations  # noqa: B018
        constants, start, state, stimulus, inside, synapses, frames = network
        before, now = frames[step - 1], frames[step]
        tidy(network, step, first, last)
        for word in range(first, last):
            at, drive = word * len(start) * LANES, load(stimulus, word * LANES)
            values = load_like(state, at, start)
            if step > 1:
                _, values = neuron(constants, values, drive, received(synapses, before, word))
                store(state, at, values)
            alone, _ = neuron(constants, values, drive, where(0, 0, 0))
            helped, _ = neuron(constants, values, drive, where(0, 0, synapses.strongest))
            now[word] = alone & inside[word]
            hopeful[word] = helped & ~alone & inside[word]

    return open_step


def _spreader(neuron: Neuron, equations: bytes) -> Any:
    def spread(
        network: Network,
        step: int,
        hopeful: np.ndarray,
        stale: np.ndarray,
        rows: np.ndarray,
        reach: int,
        first: int,
        last: int,
    ) -> None:
        """Sweep to and fro over the stale words of a band, until it has none."""
        equations  # noqa: B018
        constants, start, state, stimulus, _, synapses, frames = network
        now = frames[step]
        low, high, forward = first, last - 1, True
        while low <= high:
            word, next_low, next_high = low if forward else high, last, first - 1
            while low <= word <= high:
                if stale[word] and hopeful[word]:
                    values = load_like(state, word * len(start) * LANES, start)
                    drive = load(stimulus, word * LANES)
                    pulses, _ = neuron(constants, values, drive, received(synapses, now, word))
                    pulses &= hopeful[word]
                    stale[word] = False
                    if pulses:
                        now[word] |= pulses
                        hopeful[word] ^= pulses
                        for row in rows:
                            cell = word * LANES + row
                            for near in range((cell - reach) >> 6, (cell + 63 + reach >> 6) + 1):
                                stale[near] = True
                        near_low = max(first, (word * LANES + rows[0] - reach) >> 6)
                        near_high = min(last - 1, (word * LANES + rows[-1] + 63 + reach) >> 6)
                        next_low, next_high = min(next_low, near_low), max(next_high, near_high)
                        low, high = min(low, near_low), max(high, near_high)
                word += 1 if forward else -1
            low, high, forward = next_low, next_high, not forward

    return spread


class FastLattice:
    """Decorates a neuron's equations. N comes from the pulses of the same step."""

    def __init__(self, neuron: Neuron) -> None:
        self._open = specialised(_opener, neuron)
        self._spread = specialised(_spreader, neuron)

    def run(self, network: Network, strip: Strip) -> None:
        hopeful = np.zeros(strip.words, np.uint64)
        planes, rows, reach = strip.reach
        places = np.mgrid[-planes : planes + 1, -rows : rows + 1, :1].reshape(3, -1).T
        offsets = strip.offsets(places)
        for step in range(1, len(network.frames)):
            self._open(network, step, hopeful, strip.first, strip.last)
            stale = np.ones(strip.words, bool)
            self._spread(network, step, hopeful, stale, offsets, reach, strip.first, strip.last)
