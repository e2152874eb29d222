"""The waves of the neighbourhood-inspiring network: seeds fire, then capture ring after ring.

A site that the wave turns down is woken again only when the wave grows inside its window, since
nothing else can change the answer. That keeps the work linear in the number of pixels. In a flat
window every test passes, so its site joins at a touch, with the others of its square.

The rounds run on one thread. They are microseconds long, and two threads that shared each took up
to twice as long as one on cores that share no cache.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import uint64

from pulseseg._core.jit import inline, lean_kernel
from pulseseg._core.simd import (
    LANES,
    bit_count,
    greatest,
    load,
    lowest_bit,
    store,
    where,
    without_lowest,
)
from pulseseg.models._engine.bitboard import (
    SIDE,
    flip_square,
    heightened,
    rows_of,
    square_in,
    squares_over,
    widened,
)
from pulseseg.models._engine.padded_layout import PaddedLayout, aligned, unpacked
from pulseseg.models._nipcnn.candidates import Batch, batch_for, find_factors, keep_alike
from pulseseg.models._nipcnn.factors import LOW_NCF, Neighbourhood, classify_sites

# A square's record, which fills a cache line: seven sets of its sites, and its corner.
_UNFIRED, _COHERENT, _FLAT, _WAVE, _TOUCHED, _WOKEN, _JOINING, _CORNER, _COLUMNS = range(9)
_BATCH = 256
# The 7×7 window gets code of its own, with its loops unrolled.
_USUAL_REACH, _USUAL_LINES = (0, 3, 3), 7
# A flat site that comes this near to the threshold is judged like any other.
_ROUNDING = 1e-5


class Rule(NamedTuple):
    """Arrays are float32, and indexed by `site & varies`."""

    varies: int  # -1 if each site has its own values and record, and 0 if all share the first
    epsilons: np.ndarray
    gains: np.ndarray  # β V_L
    thresholds: np.ndarray  # of the present step
    most_substeps: int  # or -1
    # If it varies: NIF N and the lowered threshold, when each site was last judged.
    links: np.ndarray
    lowered: np.ndarray


class _Field(NamedTuple):
    window: Neighbourhood
    reach: tuple[int, ...]
    rule: Rule
    # Activity over stimulus at the slightest touch: with an NIF of 1, and in a flat window.
    boosts: tuple[np.float32, ...]
    stimulus: np.ndarray  # negated in the wave
    stride: int
    squares: np.ndarray
    peaks: np.ndarray  # no seed left in each square is brighter
    steps: tuple[int, int]  # from a square to the one behind it, and to the one below it
    woken: np.ndarray  # a list of the squares that have candidates
    joining: np.ndarray  # and one of those with new pulses


@inline
def _rows(field: _Field, square: np.ndarray) -> tuple[int, ...]:
    return rows_of(np.int64(square[_CORNER]), field.stride)


@inline
def _fire(field: _Field, reach: tuple[int, ...], index: int, woken: int) -> int:
    """Wake the sites to which a square's new pulses matter, and return the list's length."""
    squares, square = field.squares, field.squares[uint64(index)]
    pulses, square[_JOINING] = square[_JOINING], 0
    levels = load(field.stimulus, _rows(field, square))
    store(field.stimulus, _rows(field, square), where(pulses, levels * -1, levels))
    rows, columns = (reach[1] + SIDE - 1) // SIDE, (reach[2] + SIDE - 1) // SIDE
    for across in range(-columns, columns + 1):
        beside, wide = widened(pulses, 1, across), widened(pulses, reach[2], across)
        for down in range(-rows, rows + 1):
            touched, near = heightened(beside, 1, down), heightened(wide, reach[1], down)
            for deep in range(-reach[0], reach[0] + 1):
                at = uint64(index + deep * field.steps[0] + down * field.steps[1] + across)
                other = squares[at]
                if abs(deep) <= 1:
                    other[_TOUCHED] |= touched
                before, now = other[_WOKEN], near & other[_TOUCHED] & other[_UNFIRED]
                other[_WOKEN], field.woken[uint64(woken)] = before | now, at
                woken += (before == 0) & (now != 0)
    return woken


@inline
def _list_unsure(field: _Field, index: int, threshold: float, batch: Batch, listed: int) -> int:
    """Let a square's flat candidates join, add the rest to the batch, and return its length."""
    square = field.squares[uint64(index)]
    sure = square[_WOKEN] & square[_FLAT]
    if sure:
        sure &= load(field.stimulus, _rows(field, square)) * field.boosts[1] >= threshold
    unsure = square[_WOKEN] & ~sure
    square[_JOINING], square[_WOKEN] = sure, 0
    length = listed + bit_count(unsure)
    # There are seldom more than eight, so the loop's end is easy to predict.
    while True:
        for _ in range(SIDE):
            batch.names[uint64(listed)] = index * LANES + lowest_bit(unsure)
            listed, unsure = listed + 1, without_lowest(unsure)
        if not unsure:
            return length


@inline
def _judge(field: _Field, lines: int, substep: int, batch: Batch, listed: int) -> None:
    """Mark the candidates that join. Those that lack only a lower threshold stay awake."""
    window, _, rule, _, stimulus, stride, squares, _, _, _, _ = field
    for index in range(listed):
        name = np.int64(batch.names[index])
        corner = np.int64(squares[uint64(name // LANES), _CORNER])
        batch.sites[index] = corner + name % LANES // SIDE * stride + name % SIDE
    kept = keep_alike(window, lines, stimulus, rule.epsilons, rule.varies, batch, listed)
    lowered = rule.thresholds[0] - substep * rule.epsilons[0]
    ample = np.inf if rule.varies else lowered / field.boosts[0]
    find_factors(window, lines, stimulus, rule.epsilons, rule.varies, batch, kept, ample)
    for place in range(kept):
        index, factor = batch.alike[place], batch.factors[place]
        site, links = batch.sites[index], factor * batch.links[index]
        own = site & uint64(rule.varies)
        activity = stimulus[site] * (1 + rule.gains[own] * links)
        threshold = rule.thresholds[own] - substep * rule.epsilons[own]
        if rule.varies:
            rule.links[site], rule.lowered[site] = links, threshold
        name, column = np.int64(batch.names[index]), _JOINING if activity >= threshold else _WOKEN
        squares[uint64(name // LANES), column] |= uint64(factor >= 1) << uint64(name % LANES)


@inline
def _spread(field: _Field, reach: tuple[int, ...], lines: int, woken: int, batch: Batch) -> None:
    """Grow a wave from the seeds, which are joining in the first `woken` squares of that list."""
    substep = 0
    while True:
        judged, joining, woken = woken, 0, 0
        for place in range(judged):
            index = field.joining[uint64(joining)] = field.woken[uint64(woken)] = field.woken[place]
            square = field.squares[uint64(index)]
            square[_WAVE] |= square[_JOINING]
            square[_UNFIRED] &= ~square[_JOINING]
            joining += square[_JOINING] != 0
            woken += square[_WOKEN] != 0
        for place in range(joining):
            woken = _fire(field, reach, field.joining[place], woken)
        if joining == 0 or substep == field.rule.most_substeps:
            return
        lowered, listed = field.rule.thresholds[0] - substep * field.rule.epsilons[0], 0
        for place in range(woken):
            listed = _list_unsure(field, field.woken[place], lowered, batch, listed)
            if listed >= _BATCH or place == woken - 1:
                _judge(field, lines, substep, batch, listed)
                listed = 0
        substep += 1


@inline
def _step(
    field: _Field, reach: tuple[int, ...], lines: int, frame: np.ndarray, batch: Batch
) -> None:
    squares, stimulus, varies, seeded = field.squares, field.stimulus, field.rule.varies, 0
    threshold = -np.inf if varies else field.rule.thresholds[0]
    for index in range(len(squares)):
        if field.peaks[index] >= threshold:
            square, field.peaks[index] = squares[index], -np.inf
            seeds = square[_COHERENT] & square[_UNFIRED]
            if seeds:
                levels = load(stimulus, _rows(field, square))
                field.peaks[index] = greatest(where(seeds, levels, 0))
                own = rows_of(np.int64(square[_CORNER]) & varies, field.stride & varies)
                seeds &= levels >= load(field.rule.thresholds, own)
                if seeds:
                    square[_JOINING], field.woken[uint64(seeded)] = seeds, index
                    seeded += 1
    if seeded == 0:
        return
    _spread(field, reach, lines, seeded, batch)
    for index in range(len(squares)):
        square = squares[index]
        if square[_WAVE]:
            flip_square(frame, np.int64(square[_CORNER]), field.stride, square[_WAVE])
            store(stimulus, _rows(field, square), abs(load(stimulus, _rows(field, square))))
        square[_WAVE] = square[_TOUCHED] = square[_WOKEN] = 0


@lean_kernel
def _usual_step(field: _Field, frame: np.ndarray, batch: Batch) -> None:
    _step(field, _USUAL_REACH, _USUAL_LINES, frame, batch)


@lean_kernel
def _any_step(field: _Field, frame: np.ndarray, batch: Batch) -> None:
    _step(field, field.reach, field.window.lines, frame, batch)


@lean_kernel
def _narrow(squares: np.ndarray, stride: int, sets: tuple[np.ndarray, ...]) -> None:
    """Fill each square's first columns from packed sets, within the sites that the first has."""
    for index in range(len(squares)):
        square = squares[index]
        if square[_UNFIRED]:
            for column in range(len(sets)):
                part = square_in(sets[column], np.int64(square[_CORNER]), stride)
                square[column] = square[_UNFIRED] & part


def _field_of(
    layout: PaddedLayout,
    window: Neighbourhood,
    stimulus: np.ndarray,
    inside: np.ndarray,
    rule: Rule,
) -> _Field:
    corners, sites = squares_over(layout)
    # Empty squares surround the image, as far as a window reaches.
    spare = layout.reach[0], *(math.ceil(reach / SIDE) for reach in layout.reach[1:])
    shape = [count + 2 * extra for count, extra in zip(corners.shape, spare, strict=True)]
    squares = aligned(math.prod(shape) * _COLUMNS, np.uint64).reshape(-1, _COLUMNS)
    squares.fill(0)
    box = (slice(extra, count - extra) for count, extra in zip(shape, spare, strict=True))
    used = squares.reshape(*shape, -1)[tuple(box)]
    used[..., _CORNER], used[..., _UNFIRED] = corners, sites
    stride, steps = layout.strides[1], (shape[1] * shape[2], shape[2])
    coherent, flat = classify_sites(layout, window, stimulus, rule.epsilons, rule.varies)
    if rule.varies:
        flat.fill(0)
    _narrow(squares, stride, (inside, coherent, flat))

    least_link = float(window.weights[unpacked(window.touching)].min())
    boosts = (1 + float(rule.gains[0]) * least_link / np.array([1, LOW_NCF])) * (1 - _ROUNDING)
    peaks = np.full(len(squares), np.inf, np.float32)
    lists = np.empty((2, len(squares) + 1), np.int64)
    return _Field(
        window,
        layout.reach,
        rule,
        tuple(boosts.astype(np.float32)),
        stimulus,
        stride,
        squares,
        peaks,
        steps,
        *lists,
    )


def stepper(
    layout: PaddedLayout,
    window: Neighbourhood,
    stimulus: np.ndarray,
    unfired: np.ndarray,
    rule: Rule,
) -> Callable[[np.ndarray], None]:
    """A function that takes a step at `rule.thresholds`, and packs its wave into an empty frame.

    The layout must let a square overhang.
    """
    field = _field_of(layout, window, stimulus, unfired, rule)
    batch = batch_for(window, _BATCH + LANES + SIDE)
    step = _usual_step if layout.reach == _USUAL_REACH else _any_step
    return lambda frame: step(field, frame, batch)
