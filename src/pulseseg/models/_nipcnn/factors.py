"""The neighbourhood factors of Cheng et al.: coherence (NCF), dispersion (SDF), inspiring (NIF).

A window's rows are cut into runs of eight cells, and eight runs are a group that fills the lanes.
A set of the window's cells is thus a byte a run and a word a group: for 7×7, one word.

Helpers take the number of runs as an argument, so that a caller can make it a constant.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from pulseseg._core.jit import inline, lean_kernel
from pulseseg._core.simd import (
    LANES,
    RUN,
    SHORT_RUN,
    bit_count,
    load,
    load_run,
    lowest_bit,
    where,
    without_lowest,
)
from pulseseg._core.threads import run_all
from pulseseg.models._engine.linking_sum import patterns
from pulseseg.models._engine.padded_layout import Strip, aligned, unpacked

SEED_NCF, LOW_NCF, HIGH_NCF = 0.5, 0.3, 0.6


class Window(NamedTuple):
    runs: int
    offsets: np.ndarray  # of each lane's cell from the centre
    weights: np.ndarray  # of each lane's cell
    neighbours: np.ndarray  # a set: every cell but the centre
    touching: np.ndarray  # a set: the cells that share a side or a corner with the centre
    size: int  # the number of neighbours
    radii: np.ndarray  # [run, byte]: the sum of those cells' distances to the centre
    pairs: np.ndarray  # [table + 256 byte + other byte]: the sum of distances between two runs
    tables: np.ndarray  # [run * runs + other run]: where their table starts
    spread: float  # the whole window's mean distance between cells, times its mean radius


@lru_cache(maxsize=2)
def _distance_tables(packed_runs: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    places = np.frombuffer(packed_runs).reshape(-1, SHORT_RUN, 3)
    bits = patterns(SHORT_RUN)
    gaps = (places[:, None, 0] - places[:, 0]).reshape(-1, 3)
    # Pairs of runs that lie alike share a table.
    keys = np.column_stack([np.hypot(gaps[:, 0], gaps[:, 1]), gaps[:, 2]]).round(9)
    distinct, which = np.unique(keys, axis=0, return_inverse=True)
    along = places[0, :, 2, None] - places[0, :, 2]
    between = np.hypot(distinct[:, 0, None, None], distinct[:, 1, None, None] + along)
    pairs = bits @ between.astype(np.float32) @ bits.T
    radii = np.linalg.norm(places, axis=-1).astype(np.float32) @ bits.T
    return radii, pairs.ravel(), (which.ravel() * pairs[0].size).astype(np.uint32)


def window_on(strip: Strip, spacing: tuple[float, ...], weights: np.ndarray) -> Window:
    """Prepare a window of the strip's reach, whose cells link with `weights`."""
    planes, rows, columns = weights.shape
    across = math.ceil(columns / SHORT_RUN) * SHORT_RUN
    steps = np.moveaxis(np.indices((planes, rows, across)), 0, -1) - strip.reach
    rings = abs(steps).max(axis=-1)

    def laid_out(values: np.ndarray, dtype: Any) -> np.ndarray:
        out = aligned(math.ceil(rings.size / LANES) * LANES, dtype)
        out[:] = 0
        out[: rings.size].reshape(rings.shape)[..., :columns] = values[..., :columns]
        return out

    def as_set(chosen: np.ndarray) -> np.ndarray:
        return np.packbits(laid_out(chosen, bool), bitorder="little").view(np.uint64)

    runs, size = rings.size // SHORT_RUN, weights.size - 1
    radii, pairs, tables = _distance_tables((steps * np.array(spacing, float)).tobytes())
    whole = as_set(rings >= 0).view(np.uint8)[:runs].astype(int)
    between = pairs[tables + (256 * whole[:, None] + whole).ravel()].sum(dtype=float)
    spread = between / (size * (size + 1)) * radii[range(runs), whole].sum(dtype=float) / size
    offsets, weights = laid_out(strip.offsets(steps), np.int64), laid_out(weights, np.float32)
    sets = as_set(rings > 0), as_set(rings == 1)
    return Window(runs, offsets, weights, *sets, size, radii, pairs, tables, float(spread))


@inline
def groups_in(runs: int) -> int:
    return (runs + SHORT_RUN - 1) >> 3


@inline
def around(cells: np.ndarray, window: Window, group: int, cell: int) -> Any:
    """A group of the window about a cell."""
    offsets, first = window.offsets, np.uint64(group * LANES)
    return load(
        cells,
        (
            cell + offsets[first],
            cell + offsets[first + np.uint64(8)],
            cell + offsets[first + np.uint64(16)],
            cell + offsets[first + np.uint64(24)],
            cell + offsets[first + np.uint64(32)],
            cell + offsets[first + np.uint64(40)],
            cell + offsets[first + np.uint64(48)],
            cell + offsets[first + np.uint64(56)],
        ),
    )


@inline
def find_similar(
    window: Window,
    runs: int,
    stimulus: np.ndarray,
    cell: int,
    level: float,
    epsilon: float,
    members: np.ndarray,
) -> int:
    """Write the set of the neighbours within `epsilon` of `level`, and return its size.

    The stimulus's sign, with which a wave marks its cells, is ignored.
    """
    count = 0
    for group in range(groups_in(runs)):
        close = abs(abs(around(stimulus, window, group, cell)) - level) <= epsilon
        close &= window.neighbours[group]
        members[group] = close
        count += bit_count(close)
    return count


@inline
def _byte_of(members: np.ndarray, run: int) -> Any:
    return np.int64(members[run >> 3]) >> (8 * (run & 7)) & 255


@inline
def dispersion_factor(window: Window, runs: int, members: np.ndarray, count: int) -> Any:
    """The SDF of a set of two or more cells."""
    pairs = radii = np.float32(0)
    for run in range(runs):
        byte = _byte_of(members, run)
        radii += window.radii[run, byte]
        reached = window.pairs[window.tables[0] + 257 * byte] * np.float32(0.5)
        for other in range(run):
            table = window.tables[np.uint64(run * runs + other)]
            reached += window.pairs[table + 256 * byte + _byte_of(members, other)]
        pairs += reached
    return window.spread * (count * count * (count - 1)) / (2 * pairs * radii)


@lean_kernel
def map_factors(
    window: Window,
    stimulus: np.ndarray,
    inside: np.ndarray,
    epsilon: float,
    members: np.ndarray,
    maps: tuple[np.ndarray, np.ndarray, np.ndarray],
    first: int,
    last: int,
) -> None:
    """Write each neuron's NCF, SDF and NIF about its own level."""
    for word in range(first, last):
        left = inside[word]
        while left:
            cell = word * LANES + lowest_bit(left)
            left = without_lowest(left)
            level = stimulus[cell]
            count = find_similar(window, window.runs, stimulus, cell, level, epsilon, members)
            ncf = count / window.size
            sdf = dispersion_factor(window, window.runs, members, count) if count > 1 else 0.0
            maps[0][cell], maps[1][cell] = ncf, sdf
            maps[2][cell] = ncf / LOW_NCF if ncf >= HIGH_NCF else sdf if ncf > LOW_NCF else 0.0


@lean_kernel
def _survey(
    offsets: np.ndarray,
    stimulus: np.ndarray,
    epsilon: float,
    sets: np.ndarray,
    first: int,
    last: int,
) -> None:
    for word in range(first, last):
        for lane in range(0, LANES, RUN):
            at = word * LANES + lane
            lowest = highest = own = load_run(stimulus, at)
            count = where(0, 0, 0)
            for offset in offsets:
                other = load_run(stimulus, at + offset)
                count += where(abs(other - own) <= epsilon, 1, 0)
                lowest = where(lowest < other, lowest, other)
                highest = where(highest > other, highest, other)
            sets[0, word] |= (count >= SEED_NCF * len(offsets)) << np.uint64(lane)
            sets[1, word] |= (highest - lowest <= epsilon) << np.uint64(lane)


def coherent_and_flat(
    strip: Strip, window: Window, stimulus: np.ndarray, epsilon: np.float32
) -> np.ndarray:
    """Two packed sets: the cells that may be seeds, and those whose window spans ε at most."""
    sets = strip.sets(2)
    offsets = window.offsets[unpacked(window.neighbours)]
    run_all(lambda band: _survey(offsets, stimulus, epsilon, sets, *band), strip.bands(strip.lag))
    return sets
