"""The neighbourhood factors of Cheng et al.: coherence (NCF), dispersion (SDF), inspiring (NIF).

A window's rows are cut into lines of eight sites, and eight lines are a group that fills the lanes.
A set of the window's sites is thus a byte a line and a word a group: for 7×7, one word.

Helpers take the number of lines as an argument, so that a caller can make it a constant.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from pulseseg._core.jit import inline, lean_kernel
from pulseseg._core.simd import (
    BYTE_LANES,
    LANES,
    NARROW,
    bit_count,
    filled,
    load,
    load_narrow,
    lowest_bit,
    totals,
    where,
    without_lowest,
)
from pulseseg._core.threads import run_all
from pulseseg.models._engine.linking_sum import patterns, table_of
from pulseseg.models._engine.padded_layout import PaddedLayout, aligned, unpacked

SEED_NCF, LOW_NCF, HIGH_NCF = 0.5, 0.3, 0.6
_ROUNDING = 1e-4  # more than float32's error in a sum of distances


class Neighbourhood(NamedTuple):
    lines: int
    offsets: np.ndarray  # of each lane's site from the centre
    weights: np.ndarray  # of each lane's site
    neighbours: np.ndarray  # a set: every site but the centre
    touching: np.ndarray  # a set: the sites that share a side or a corner with the centre
    size: int  # the number of neighbours
    radii: np.ndarray  # [line, byte]: the sum of those sites' distances to the centre
    pairs: np.ndarray  # [table + 256 byte + other byte]: the sum of distances between two lines
    tables: np.ndarray  # [line * lines + other line]: where their table starts
    spread: float  # the whole window's mean distance between sites, times its mean radius
    # The matrix of distances, but for its smaller eigenvalues: see `dispersion_bounds`.
    projections: np.ndarray  # [line, byte, eigenvector], flat
    eigenvalues: np.ndarray  # less the middle of the smaller ones
    rest: tuple[float, float]  # that middle, and half their range


@lru_cache(maxsize=2)
def _distance_tables(packed_lines: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    places = np.frombuffer(packed_lines).reshape(-1, BYTE_LANES, 3)
    bits = patterns(BYTE_LANES)
    gaps = (places[:, None, 0] - places[:, 0]).reshape(-1, 3)
    # Pairs of lines that lie alike share a table.
    keys = np.column_stack([np.hypot(gaps[:, 0], gaps[:, 1]), gaps[:, 2]]).round(9)
    distinct, which = np.unique(keys, axis=0, return_inverse=True)
    along = places[0, :, 2, None] - places[0, :, 2]
    between = np.hypot(distinct[:, 0, None, None], distinct[:, 1, None, None] + along)
    pairs = bits @ between.astype(np.float32) @ bits.T
    radii = np.linalg.norm(places, axis=-1).astype(np.float32) @ bits.T
    return radii, pairs.ravel(), (which.ravel() * pairs[0].size).astype(np.uint32)


@lru_cache(maxsize=2)
def _low_rank(packed_lines: bytes, packed_neighbours: bytes) -> tuple[Any, ...]:
    places = np.frombuffer(packed_lines).reshape(-1, 3)
    used = unpacked(np.frombuffer(packed_neighbours, np.uint64))[: len(places)]
    distances = np.linalg.norm(places[used, None] - places[used], axis=-1)
    values, vectors = np.linalg.eigh(distances)
    order = np.argsort(-abs(values))
    kept, rest = order[:NARROW], values[order[NARROW:]] if len(order) > NARROW else np.zeros(1)
    middle = (rest.max() + rest.min()) / 2
    singles, weights = np.zeros((len(places), NARROW), np.float32), np.zeros(NARROW, np.float32)
    singles[used, : len(kept)], weights[: len(kept)] = vectors[:, kept], values[kept] - middle
    projections = table_of(singles.reshape(-1, BYTE_LANES, NARROW))
    return projections, weights, (float(middle), float(rest.max() - middle))


def neighbourhood_on(
    layout: PaddedLayout, spacing: tuple[float, ...], weights: np.ndarray
) -> Neighbourhood:
    """Prepare a window of the layout's reach, whose sites link with `weights`."""
    planes, rows, columns = weights.shape
    across = math.ceil(columns / BYTE_LANES) * BYTE_LANES
    steps = np.moveaxis(np.indices((planes, rows, across)), 0, -1) - layout.reach
    rings = abs(steps).max(axis=-1)

    def laid_out(values: np.ndarray, dtype: Any) -> np.ndarray:
        out = aligned(math.ceil(rings.size / LANES) * LANES, dtype)
        out[:] = 0
        out[: rings.size].reshape(rings.shape)[..., :columns] = values[..., :columns]
        return out

    def as_set(chosen: np.ndarray) -> np.ndarray:
        return np.packbits(laid_out(chosen, bool), bitorder="little").view(np.uint64)

    lines, size = rings.size // BYTE_LANES, weights.size - 1
    places = (steps * np.array(spacing, float)).tobytes()
    radii, pairs, tables = _distance_tables(places)
    whole = as_set(rings >= 0).view(np.uint8)[:lines].astype(int)
    between = pairs[tables + (256 * whole[:, None] + whole).ravel()].sum(dtype=float)
    spread = between / (size * (size + 1)) * radii[range(lines), whole].sum(dtype=float) / size
    offsets, weights = laid_out(layout.offsets(steps), np.int64), laid_out(weights, np.float32)
    sets = as_set(rings > 0), as_set(rings == 1)
    return Neighbourhood(
        lines,
        offsets,
        weights,
        *sets,
        size,
        radii,
        pairs,
        tables,
        float(spread),
        *_low_rank(places, sets[0].tobytes()),
    )


@inline
def groups_in(lines: int) -> int:
    return (lines + BYTE_LANES - 1) >> 3


@inline
def window_values(sites: np.ndarray, window: Neighbourhood, group: int, site: int) -> Any:
    """A group of the window about a site."""
    offsets, first = window.offsets, np.uint64(group * LANES)
    return load(
        sites,
        (
            site + offsets[first],
            site + offsets[first + np.uint64(8)],
            site + offsets[first + np.uint64(16)],
            site + offsets[first + np.uint64(24)],
            site + offsets[first + np.uint64(32)],
            site + offsets[first + np.uint64(40)],
            site + offsets[first + np.uint64(48)],
            site + offsets[first + np.uint64(56)],
        ),
    )


@inline
def find_similar(
    window: Neighbourhood,
    lines: int,
    stimulus: np.ndarray,
    site: int,
    level: float,
    epsilon: float,
    members: np.ndarray,
) -> int:
    """Write the set of the neighbours within `epsilon` of `level`, and return its size.

    The stimulus's sign, with which a wave marks its sites, is ignored.
    """
    count = 0
    for group in range(groups_in(lines)):
        close = abs(abs(window_values(stimulus, window, group, site)) - level) <= epsilon
        close &= window.neighbours[group]
        members[group] = close
        count += bit_count(close)
    return count


@inline
def _byte_of(members: np.ndarray, line: int) -> Any:
    return np.int64(members[line >> 3]) >> (8 * (line & 7)) & 255


@inline
def dispersion_factor(window: Neighbourhood, lines: int, members: np.ndarray, count: int) -> Any:
    """The SDF of a set of two or more sites."""
    pairs = radii = np.float32(0)
    for line in range(lines):
        byte = _byte_of(members, line)
        radii += window.radii[line, byte]
        reached = window.pairs[window.tables[0] + 257 * byte] * np.float32(0.5)
        for other in range(line):
            table = window.tables[np.uint64(line * lines + other)]
            reached += window.pairs[table + 256 * byte + _byte_of(members, other)]
        pairs += reached
    return window.spread * (count * count * (count - 1)) / (2 * pairs * radii)


@inline
def dispersion_bounds(window: Neighbourhood, lines: int, members: np.ndarray, count: int) -> Any:
    """The least and the most that a set's SDF can be, about 1% apart, at a fraction of its cost.

    The sum of distances within a set is a quadratic form. Its 16 largest terms are added up, and
    the others are bounded by the range of their eigenvalues.
    """
    along, radii = where(0, 0, 0), np.float32(0)
    for line in range(lines):
        byte = _byte_of(members, line)
        along += load_narrow(window.projections, (256 * line + byte) * NARROW)
        radii += window.radii[line, byte]
    one, other = totals(along * along * load_narrow(window.eigenvalues, 0))
    pairs = one + other + window.rest[0] * count
    error = window.rest[1] * count + _ROUNDING * pairs
    scale = window.spread * (count * count * (count - 1)) / radii
    return scale / (pairs + error), scale / (pairs - error)


@lean_kernel
def map_factors(
    window: Neighbourhood,
    stimulus: np.ndarray,
    inside: np.ndarray,
    epsilons: np.ndarray,
    varies: int,
    members: np.ndarray,
    maps: tuple[np.ndarray, np.ndarray, np.ndarray],
    first: int,
    last: int,
) -> None:
    """Write each neuron's NCF, SDF and NIF about its own level."""
    for word in range(first, last):
        left = inside[word]
        while left:
            site = word * LANES + lowest_bit(left)
            left = without_lowest(left)
            level, epsilon = stimulus[site], epsilons[site & varies]
            count = find_similar(window, window.lines, stimulus, site, level, epsilon, members)
            ncf = count / window.size
            sdf = dispersion_factor(window, window.lines, members, count) if count > 1 else 0.0
            maps[0][site], maps[1][site] = ncf, sdf
            maps[2][site] = ncf / LOW_NCF if ncf >= HIGH_NCF else sdf if ncf > LOW_NCF else 0.0


@lean_kernel
def _classify(
    offsets: np.ndarray,
    stimulus: np.ndarray,
    epsilons: np.ndarray,
    varies: int,
    sets: np.ndarray,
    first: int,
    last: int,
) -> None:
    for word in range(first, last):
        at = word * LANES
        lowest = highest = own = load(stimulus, at)
        count, epsilon = filled(0), load(epsilons, at & varies)
        for offset in offsets:
            other = load(stimulus, at + offset)
            count = where(abs(other - own) <= epsilon, count + 1, count)
            lowest = where(lowest < other, lowest, other)
            highest = where(highest > other, highest, other)
        sets[0, word] = count >= SEED_NCF * len(offsets)
        sets[1, word] = highest - lowest <= epsilon


def classify_sites(
    layout: PaddedLayout,
    window: Neighbourhood,
    stimulus: np.ndarray,
    epsilons: np.ndarray,
    varies: int,
) -> np.ndarray:
    """Two packed sets: the sites that may be seeds, and those whose window spans ε at most."""
    sets = layout.sets(2)
    offsets = window.offsets[unpacked(window.neighbours)]
    run_all(
        lambda band: _classify(offsets, stimulus, epsilons, varies, sets, *band),
        layout.bands(layout.lag),
    )
    return sets
