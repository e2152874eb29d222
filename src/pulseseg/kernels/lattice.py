"""The engine under the pulse networks: it runs a neuron's equations on every pixel, step by step.

A neuron is a function `(constants, state, S, N) -> (Y, state)`. S, N and the items of `state` are
lanes, and Y is the result of comparing lanes.
"""

import marshal
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from pulseseg.kernels.jit import inline
from pulseseg.kernels.lanes import LANES, lane_kernel, load, load_like, store, where
from pulseseg.kernels.strip import Strip, aligned
from pulseseg.kernels.synapses import Synapses, delivered, inbox_for, receive_all, synapses_of
from pulseseg.kernels.threads import run_all

Neuron = Callable[..., Any]

# Words taken through a step before the next step follows behind them.
_CHUNK = LANES
# Decaying values are zeroed long before they turn denormal, which is slow on many processors.
_NEGLIGIBLE, _FLUSH_PERIOD = 1e-25, 16


class Network(NamedTuple):
    """What a network's kernels work on. Cells and words are those of one strip."""

    constants: tuple[np.float32, ...]
    start: tuple[np.float32, ...]
    state: np.ndarray  # for each word, the lanes of each variable in turn
    stimulus: np.ndarray
    inside: np.ndarray  # the cells that hold a neuron
    synapses: Synapses
    frames: np.ndarray  # the pulses of each step, after the empty step 0


@inline
def tidy(network: Network, step: int, first: int, last: int) -> None:
    """Make the state of some words ready for a step."""
    state, stride = network.state, len(network.start) * LANES
    if step == 1:
        for word in range(first, last):
            store(state, word * stride, network.start)
    elif step % _FLUSH_PERIOD == 0:
        for at in range(first * stride, last * stride, LANES):
            values = load(state, at)
            store(state, at, where(abs(values) < _NEGLIGIBLE, 0, values))


def specialised(build: Callable[[Neuron, bytes], Any], neuron: Neuron) -> Any:
    """A kernel of its own for a neuron. `build` returns it, closed over both its arguments.

    Numba files compiled code under the kernel's name and what it closes over, so with the neuron's
    code among that, changed equations are compiled afresh.
    """
    code = neuron.__code__
    equations = marshal.dumps((code.co_code, code.co_consts, code.co_names), 2)
    function = build(register_jitable(forceinline=True)(neuron), equations)
    function.__qualname__ = f"{function.__name__}.{neuron.__module__}.{neuron.__name__}"
    return lane_kernel(function)


def _sweeper(neuron: Neuron, equations: bytes) -> Any:
    def sweep(
        network: Network,
        inbox: np.ndarray,
        lag: int,
        steps: tuple[int, int],
        low: tuple[int, int],
        high: Any,
    ) -> None:
        """Take words through some steps. Each end is a word, and how far it moves each step.

        A step follows `lag` words behind the one before, while their state is still in the cache.
        """
        equations  # noqa: B018
        constants, start, state, stimulus, inside, synapses, frames = network
        count = steps[1] - steps[0]
        for front in range(low[0], high[0] + 2 * count * lag, _CHUNK):
            for done in range(count):
                step = steps[0] + done
                first = max(front - done * lag, low[0] + done * low[1])
                last = min(front - done * lag + _CHUNK, high[0] + done * high[1])
                if first >= last:
                    continue
                tidy(network, step, first, last)
                before, now = frames[step - 1], frames[step]
                receipt = receive_all(synapses, before, first, last - first, inbox)
                for word in range(first, last):
                    at = word * len(start) * LANES
                    pulses, after = neuron(
                        constants,
                        load_like(state, at, start),
                        load(stimulus, word * LANES),
                        delivered(inbox, receipt, word - first),
                    )
                    store(state, at, after)
                    now[np.uint64(word)] = pulses & inside[np.uint64(word)]

    return sweep


class Lattice:
    """Decorates a neuron's equations. N comes from the pulses of the step before."""

    def __init__(self, neuron: Neuron) -> None:
        self._sweep = specialised(_sweeper, neuron)

    def run(self, network: Network, strip: Strip) -> None:
        """Fill the network's frames.

        Each thread takes a band through many steps, drawing back from its neighbours by `lag`
        words a step. The wedges left between the bands are filled afterwards.
        """
        lag, steps = strip.lag, len(network.frames) - 1
        bands = strip.bands(2 * lag)
        shortest = min(last - first for first, last in bands)
        stride = steps if len(bands) == 1 else shortest // (2 * lag)
        narrowing = [
            ((first, lag * (first > strip.first)), (last, -lag * (last < strip.last)))
            for first, last in bands
        ]
        widening = [((seam, -lag), (seam, lag)) for seam, _ in bands[1:]]

        def sweep(ends: tuple[tuple[int, int], tuple[int, int]]) -> None:
            span = step, min(step + stride, steps + 1)
            self._sweep(network, inbox_for(network.synapses), lag, span, *ends)

        for step in range(1, steps + 1, stride):  # noqa: B007
            run_all(sweep, narrowing)
            run_all(sweep, widening)


def network_of(
    strip: Strip,
    stimulus: np.ndarray,
    inside: np.ndarray,
    weights: np.ndarray,
    constants: tuple[float, ...],
    start: tuple[float, ...],
    steps: int,
) -> Network:
    return Network(
        tuple(map(np.float32, constants)),
        tuple(map(np.float32, start)),
        aligned(strip.words * len(start) * LANES, np.float32),
        stimulus,
        inside,
        synapses_of(weights, strip),
        np.zeros((steps + 1, strip.words), np.uint64),
    )
