"""Which of the sites that touch a wave it may capture, a batch at a time.

The wave's sites are those whose stimulus has a minus sign, so one look at a window finds both them
and their levels. A branch on a candidate's fate would be mispredicted half the time. So each test
writes every candidate at the end of a list, and lengthens the list only for those that pass.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import uint64

from pulseseg._core.jit import inline
from pulseseg._core.simd import (
    LANES,
    NARROW,
    filled,
    load,
    load_narrow,
    signs,
    store,
    subtotals,
    totals,
    where,
)
from pulseseg.models._engine.padded_layout import aligned
from pulseseg.models._nipcnn.factors import (
    HIGH_NCF,
    LOW_NCF,
    Neighbourhood,
    dispersion_bounds,
    dispersion_factor,
    find_similar,
    groups_in,
    window_values,
)


class Batch(NamedTuple):
    # By candidate.
    names: np.ndarray  # what the caller knows it by
    sites: np.ndarray
    subtotals: np.ndarray  # a narrow vector, whose halves add up to the next two
    links: np.ndarray  # N
    pulls: np.ndarray  # N times the way from its own level to the wave's mean level nearby
    # By candidate that is within ε of that level.
    alike: np.ndarray  # which one it is
    members: np.ndarray  # the neighbours that are similar to that level
    counts: np.ndarray  # and their number
    factors: np.ndarray  # NIF
    doubtful: np.ndarray  # a list of those whose SDF decides


def batch_for(window: Neighbourhood, size: int) -> Batch:
    names, sites, alike, counts, doubtful = np.empty((5, size), np.uint64)
    links, pulls = np.empty((2, size), np.float32)
    members = np.empty((size, len(window.neighbours)), np.uint64)
    return Batch(
        names,
        sites,
        aligned(size * NARROW, np.float32),
        links,
        pulls,
        alike,
        members,
        counts.view(np.int64),
        np.empty(size),
        doubtful,
    )


@inline
def keep_alike(
    window: Neighbourhood,
    lines: int,
    stimulus: np.ndarray,
    epsilons: np.ndarray,
    varies: int,
    batch: Batch,
    listed: int,
) -> int:
    """List the candidates that are within ε of the wave, and return their number."""
    for index in range(listed):
        site, own = np.int64(batch.sites[index]), stimulus[batch.sites[index]]
        links = pulls = filled(0)
        for group in range(groups_in(lines)):
            levels = window_values(stimulus, window, group, site)
            link = where(signs(levels), load(window.weights, group * LANES), 0)
            pull = link * (-own - levels)
            links, pulls = (links + link, pulls + pull) if group else (link, pull)
        store(batch.subtotals, index * NARROW, subtotals(links, pulls))
    # Short chains of sums overlap better than one long one.
    for index in range(listed):
        batch.links[index], batch.pulls[index] = totals(
            load_narrow(batch.subtotals, index * NARROW)
        )
    # In the loops above, a store to a place not yet known would hold up the next candidate's loads.
    kept = 0
    for index in range(listed):
        batch.alike[uint64(kept)] = index
        epsilon = epsilons[batch.sites[index] & uint64(varies)]
        kept += abs(batch.pulls[index]) <= epsilon * batch.links[index]
    return kept


@inline
def find_factors(
    window: Neighbourhood,
    lines: int,
    stimulus: np.ndarray,
    epsilons: np.ndarray,
    varies: int,
    batch: Batch,
    kept: int,
    ample: float,
) -> None:
    """Work out the NIF of those that were kept.

    From a stimulus of `ample` up, any NIF from 1 captures, and only its side of 1 is sure.
    """
    for place in range(kept):
        index = batch.alike[place]
        level = stimulus[batch.sites[index]] + batch.pulls[index] / batch.links[index]
        site, members = np.int64(batch.sites[index]), batch.members[place]
        epsilon = epsilons[uint64(site & varies)]
        batch.counts[place] = find_similar(window, lines, stimulus, site, level, epsilon, members)
    low, high = math.floor(LOW_NCF * window.size), math.ceil(HIGH_NCF * window.size)
    scale, doubts = 1 / (LOW_NCF * window.size), 0
    for place in range(kept):
        count = batch.counts[place]
        batch.factors[place], batch.doubtful[uint64(doubts)] = (
            (count >= high) * count * scale,
            place,
        )
        doubts += (count > low) & (count < high)
    close_calls = 0
    for doubt in range(doubts):
        place = batch.doubtful[doubt]
        least, most = dispersion_bounds(window, lines, batch.members[place], batch.counts[place])
        dim = stimulus[batch.sites[batch.alike[place]]] < ample
        batch.factors[place], batch.doubtful[uint64(close_calls)] = least, place
        close_calls += (most >= 1) & ((least < 1) | dim)
    for doubt in range(close_calls):
        place = batch.doubtful[doubt]
        members, count = batch.members[place], batch.counts[place]
        batch.factors[place] = dispersion_factor(window, lines, members, count)
