"""The neighbourhood factors of Cheng et al.: coherence (NCF), dispersion (SDF), inspiring (NIF).

A window's rows are cut into runs of eight cells, and eight runs are a group that fills the lanes.
The 7×7 window is one group, so a set of its cells is one word.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from pulseseg.kernels.jit import inline, kernel
from pulseseg.kernels.lanes import LANES, bit_count, load, lowest_bit, total, where
from pulseseg.kernels.strip import Strip, aligned

SEED_NCF, LOW_NCF, HIGH_NCF = 0.5, 0.3, 0.6
_RUN = 8


class Window(NamedTuple):
    """Flat arrays have an item a lane, and spare lanes have no bit in the sets."""

    runs: np.ndarray  # (group, 8): where each run begins, from the centre
    offsets: np.ndarray
    neighbours: np.ndarray  # a set: every cell but the centre
    touching: np.ndarray  # a set: the cells that share a side or a corner with the centre
    weights: np.ndarray
    radii: np.ndarray  # the distance to the centre
    distances: np.ndarray  # a row of distances for each lane
    size: int  # the number of neighbours
    spread: float  # the whole window's mean distance between cells, times its mean radius


def window_on(strip: Strip, places: np.ndarray, weights: np.ndarray) -> Window:
    """Prepare a window whose cells lie at `places` from its centre and link with `weights`."""
    *rows, columns = weights.shape
    across = math.ceil(columns / _RUN) * _RUN
    lanes = math.ceil(math.prod(rows) * across / LANES) * LANES
    used = (np.arange(math.prod(rows))[:, None] * across + np.arange(columns)).ravel()

    def laid_out(values: np.ndarray, dtype: Any) -> np.ndarray:
        out = aligned(lanes, dtype)
        out[:] = 0
        out[used] = values.ravel()
        return out

    def as_set(chosen: np.ndarray) -> np.ndarray:
        return np.packbits(laid_out(chosen, bool), bitorder="little").view(np.uint64)

    steps = np.indices(weights.shape).reshape(3, -1).T - strip.reach
    offsets = laid_out(strip.offsets(steps), np.int64)
    places = places.reshape(-1, 3)
    radii = np.sqrt((places**2).sum(axis=1))
    between = np.sqrt(sum((axis[:, None] - axis) ** 2 for axis in places.T))
    distances = aligned(lanes * lanes, np.float32)
    distances[:] = 0
    distances.reshape(lanes, lanes)[np.ix_(used, used)] = between
    size = len(places) - 1
    return Window(
        offsets[::_RUN].reshape(-1, LANES // _RUN).copy(),
        offsets,
        as_set(radii > 0),
        as_set(abs(steps).max(axis=1) == 1),
        laid_out(weights, np.float32),
        laid_out(radii, np.float32),
        distances,
        size,
        float(between.sum() / (size * (size + 1)) * radii.sum() / size),
    )


@inline
def around(cells: np.ndarray, runs: np.ndarray, group: int, cell: int) -> Any:
    """A group of the window about a cell."""
    return load(
        cells,
        (
            cell + runs[group, 0],
            cell + runs[group, 1],
            cell + runs[group, 2],
            cell + runs[group, 3],
            cell + runs[group, 4],
            cell + runs[group, 5],
            cell + runs[group, 6],
            cell + runs[group, 7],
        ),
    )


@inline
def find_similar(
    window: Window, stimulus: np.ndarray, cell: int, level: float, epsilon: float, out: np.ndarray
) -> int:
    """Write the set of the neighbours within `epsilon` of `level`, and return its size."""
    count = 0
    for group in range(len(window.runs)):
        close = abs(around(stimulus, window.runs, group, cell) - level) <= epsilon
        out[group] = close & window.neighbours[group]
        count += bit_count(out[group])
    return count


@inline
def dispersion_factor(window: Window, members: np.ndarray, count: int) -> float:
    """The SDF of a set of two or more cells."""
    pairs = radii = where(0, 0, 0)
    for group in range(len(members)):
        radii += where(members[group], load(window.radii, group * LANES), 0)
        reached = where(0, 0, 0)
        for other in range(group + 1):
            if other == group:
                reached += reached  # pairs across groups are met once, and count twice
            left = members[other]
            while left:
                lane = other * LANES + lowest_bit(left)
                reached += load(window.distances, lane * len(window.radii) + group * LANES)
                left &= left - np.uint64(1)
        pairs += where(members[group], reached, 0)
    return window.spread * (count * count * (count - 1)) / (total(pairs) * total(radii))


@inline
def inspiring_factor(window: Window, members: np.ndarray, count: int) -> float:
    coherence = count / window.size
    if coherence >= HIGH_NCF:
        return coherence / LOW_NCF
    return dispersion_factor(window, members, count) if coherence > LOW_NCF else 0.0


@kernel
def map_factors(
    window: Window,
    stimulus: np.ndarray,
    inside: np.ndarray,
    epsilon: float,
    maps: tuple[np.ndarray, np.ndarray, np.ndarray],
    first: int,
    last: int,
) -> None:
    """Write each neuron's NCF, SDF and NIF about its own level."""
    members = np.empty(len(window.runs), np.uint64)
    for word in range(first, last):
        left = inside[word]
        while left:
            cell = word * LANES + lowest_bit(left)
            left &= left - np.uint64(1)
            count = find_similar(window, stimulus, cell, stimulus[cell], epsilon, members)
            maps[0][cell] = count / window.size
            maps[1][cell] = dispersion_factor(window, members, count) if count > 1 else 0.0
            maps[2][cell] = inspiring_factor(window, members, count)
