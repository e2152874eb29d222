"""Competing waves from seeds, by the fast marching method.

Each pixel fires once, for the wave that reaches it first. A wave is slow where the image differs
from what it has taken so far. It keeps sums over its pixels and along its outline, and notes them
as it grows: each note is a place where it might stop.
"""

import math
from dataclasses import dataclass

import numpy as np

from pulseseg._core.jit import inline, lean_kernel
from pulseseg._grow.pyramid import COLOUR, DETAIL, LOG_SLOPE, SLOPE, Level

# The columns of a note. Sums over the wave's pixels come first, then those along its outline.
WAVE, TIME, AREA, INNER_LOG_SLOPE, INNER_SQUARES = range(5)
OUTLINE, FRAME, EDGE_SLOPE, EDGE_LOG_SLOPE, OUTER_SQUARES = range(5, 10)
INNER_COLOUR, OUTER_COLOUR, PLACE, SQUARES, PRODUCTS, COLUMNS = range(10, 26, 3)
# The columns of a wave's state.
_MEAN, _AXIS = 0, 3
_UNIT, _SEEDS, _DUE, _LAST_TIME, _TYPICAL, _STATE = range(6, 12)

_NOTE_GROWTH = 1.1  # in area, from one note to the next
_STALL = 1.5  # a wait of this many times a wave's age is noted too
_LEAST_AREA = 9
# The queue has 256 buckets for each doubling of time; within one, pixels fire as they came.
_BUCKETS, _TIME_SHIFT, _ONE = 1 << 14, 15, 0x3F800000
_SURROUND = 9  # pixels, to each side of a seed
_FAINT = 2e-3  # of the range


@lean_kernel
def _survey(
    features: np.ndarray, centres: np.ndarray, steps: np.ndarray, states: np.ndarray
) -> None:
    """From a lattice of pixels around each seed: which way it stands out, and by how much."""
    planes, rows, columns, count = features.shape
    for wave in range(1, len(states)):
        state, samples = states[wave], 0
        for k in range(-4 * (planes > 1), 4 * (planes > 1) + 1):
            z = int(centres[wave, 0] + k * steps[0] + 0.5)
            for j in range(-4, 5):
                y = int(centres[wave, 1] + j * steps[1] + 0.5)
                for i in range(-4, 5):
                    x = int(centres[wave, 2] + i * steps[2] + 0.5)
                    if not (0 <= z < planes and 0 <= y < rows and 0 <= x < columns):
                        continue
                    if np.isnan(features[z, y, x, SLOPE]):
                        continue
                    squares = 0.0
                    for c in range(count - COLOUR):
                        difference = state[_MEAN + c] - features[z, y, x, COLOUR + c]
                        state[_AXIS + c] += difference
                        squares += difference * difference
                    state[_UNIT] += np.log(np.sqrt(squares) + _FAINT)
                    state[_TYPICAL] += features[z, y, x, LOG_SLOPE]
                    samples += 1
        state[_UNIT] = np.exp(state[_UNIT] / max(samples, 1))
        state[_TYPICAL] /= max(samples, 1)
        length = np.sqrt(state[_AXIS] ** 2 + state[_AXIS + 1] ** 2 + state[_AXIS + 2] ** 2)
        for c in range(3):
            state[_AXIS + c] /= length + 1e-9


@inline
def _colour(features: np.ndarray, pixel: int) -> tuple:
    """Gray and two hues, which are 0 where the image has none."""
    hue = features[pixel, COLOUR + 1] if features.shape[1] > COLOUR + 1 else np.float32(0)
    other = features[pixel, COLOUR + 2] if features.shape[1] > COLOUR + 2 else np.float32(0)
    return features[pixel, COLOUR], hue, other


@inline
def _three(state: np.ndarray, first: int) -> tuple:
    return np.float32(state[first]), np.float32(state[first + 1]), np.float32(state[first + 2])


@inline
def _minus(a: tuple, b: tuple) -> tuple:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def _dot(a: tuple, b: tuple) -> np.float32:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def _arrival(
    times: np.ndarray,
    owners: np.ndarray,
    strides: np.ndarray,
    weights: np.ndarray,
    source: int,
    pixel: int,
    axis: int,
    slowness: np.float32,
) -> float:
    """Solve the eikonal equation at a pixel from its wave's neighbours, for round fronts."""
    zero, now, wave = np.float32(0), times[source], owners[source]
    a, b, c = weights[axis] * weights[axis], zero, -slowness * slowness
    for other in range(strides.size):
        before, after = np.uint64(pixel - strides[other]), np.uint64(pixel + strides[other])
        known_before, known_after = owners[before] == wave, owners[after] == wave
        lead = (
            min(times[before] if known_before else now, times[after] if known_after else now) - now
        )
        weight = (
            weights[other]
            * weights[other]
            * np.float32((other != axis) & (known_before | known_after))
        )
        a, b, c = a + weight, b + lead * weight, c + lead * lead * weight
    return now + max((b + np.sqrt(max(b * b - a * c, zero))) / a, zero)


@lean_kernel
def _march(
    features: np.ndarray,
    strides: np.ndarray,
    weights: np.ndarray,
    gains: tuple,
    budget: int,
    states: np.ndarray,
    sums: np.ndarray,
    pixels: tuple,
    queue: tuple,
    fired: np.ndarray,
    notes: np.ndarray,
) -> tuple[int, int]:
    """Run the waves whose seeds are in the first bucket. Return the counts of pixels and notes."""
    owners, claims, times, time_bits = pixels
    heads, tails, items, links = queue
    axes, zero = strides.size, np.float32(0)
    on_difference, on_step, on_fading, on_gap, tolerance = gains
    queued, count, noted = tails[0] + 1, 0, 0
    for bucket in range(_BUCKETS):
        entry = heads[bucket]
        while entry:
            pixel = np.int64(np.uint32(items[entry]))
            wave = np.uint32(claims[pixel])
            total, state = sums[wave], states[wave]
            if owners[pixel] or total[AREA] >= budget + state[_SEEDS]:
                entry = links[entry]
                continue
            stalled = times[pixel] > _STALL * state[_LAST_TIME]
            ready = total[AREA] >= max(state[_SEEDS], _LEAST_AREA)
            if ready and (stalled or total[AREA] >= state[_DUE]) and noted < len(notes):
                total[TIME], state[_DUE] = times[pixel], _NOTE_GROWTH * total[AREA]
                for column in range(COLUMNS):
                    notes[noted, column] = total[column]
                noted += 1
            owners[pixel], fired[count], state[_LAST_TIME] = wave, pixel, times[pixel]
            count += 1

            total[AREA] += 1
            total[TIME] = times[pixel]
            total[INNER_LOG_SLOPE] += features[pixel, LOG_SLOPE]
            row = np.uint32(pixel) // np.uint32(strides[axes - 2])
            x, y, z = float(pixel - row * strides[axes - 2]), float(row), 0.0
            if axes == 3:
                z = float(np.uint32(pixel) // np.uint32(strides[0]))
                y -= z * (strides[0] / strides[1])
            for at, (one, other) in enumerate(((z, y), (y, x), (x, z))):
                total[PLACE + at] += one
                total[SQUARES + at] += one * one
                total[PRODUCTS + at] += one * other
            slope, log_slope = features[pixel, SLOPE], features[pixel, LOG_SLOPE]
            own, rate = _colour(features, pixel), (total[AREA] > state[_SEEDS]) / total[AREA]
            total[INNER_SQUARES] += _dot(own, own)
            for c in range(3):
                total[INNER_COLOUR + c] += own[c]
                state[_MEAN + c] += (own[c] - state[_MEAN + c]) * rate
            mean, way = _three(state, _MEAN), _three(state, _AXIS)
            per_unit = np.float32(1 / state[_UNIT])

            faces = slopes = log_slopes = squares = gray = hue = other_hue = zero
            for side in range(2 * axes):
                axis = side >> 1
                near = np.int64(np.uint32(pixel + strides[axis] * (1 - 2 * (side & 1))))
                face = weights[axis]
                if np.isnan(features[near, SLOPE]):
                    total[FRAME] += face
                    continue
                # A face toward the wave's own pixel was outline until now.
                owner, theirs = owners[near], _colour(features, near)
                outer, face = (own, -face) if owner == wave else (theirs, face)
                faces, squares = faces + face, squares + face * _dot(outer, outer)
                slopes += face * (slope + features[near, SLOPE])
                log_slopes += face * (log_slope + features[near, LOG_SLOPE])
                gray, hue = gray + face * outer[0], hue + face * outer[1]
                other_hue += face * outer[2]
                if owner:
                    continue

                difference, step = _minus(mean, theirs), _minus(own, theirs)
                resistance = on_difference * np.sqrt(_dot(difference, difference))
                resistance += on_step * np.sqrt(_dot(step, step)) * face
                resistance += on_fading * max(_dot(difference, way), zero)
                resistance += on_gap * max(-features[near, DETAIL] * way[0], zero)
                resistance = max(resistance * per_unit - tolerance, zero)
                slowness = np.float32(1) + resistance * resistance
                time = _arrival(times, owners, strides, weights, pixel, near, axis, slowness)
                rival = claims[near]
                spent = sums[rival, AREA] >= budget + states[rival, _SEEDS]
                if rival == 0 or spent or time < times[near]:
                    times[near], claims[near] = time, wave
                    due = min(max((time_bits[near] - _ONE) >> _TIME_SHIFT, bucket, 1), _BUCKETS - 1)
                    items[queued], links[queued] = near, 0
                    if heads[due]:
                        links[tails[due]] = queued
                    else:
                        heads[due] = queued
                    tails[due] = queued
                    queued += 1
            total[OUTLINE] += faces
            total[EDGE_SLOPE] += slopes / 2
            total[EDGE_LOG_SLOPE] += log_slopes / 2
            total[OUTER_SQUARES] += squares
            for c, value in enumerate((gray, hue, other_hue)):
                total[OUTER_COLOUR + c] += value
            entry = links[entry]
    return count, noted


@dataclass(frozen=True)
class Starts:
    """The seeds on one level. Arrays are by wave, from 1, but for the first two."""

    pixels: np.ndarray  # flat, in the level's frame
    waves: np.ndarray  # of those pixels
    centres: np.ndarray
    states: np.ndarray

    @property
    def areas(self) -> np.ndarray:
        return self.states[:, _SEEDS]

    @property
    def typical_log_slopes(self) -> np.ndarray:
        return self.states[:, _TYPICAL]


def starts_on(
    level: Level, places: np.ndarray, waves: np.ndarray, count: int, unit: float | None = None
) -> Starts:
    """`places` are the seeds' (axis, pixel) coordinates in the image, and `waves` their numbers.

    `unit` is the difference that slows a wave; by default, each one's usual from its surroundings.
    """
    framed = level.features.shape[:3]
    binned = places // level.binning[:, None] + level.frame[:, None]
    holders = np.zeros(math.prod(framed), np.int32)
    flat, order = np.ravel_multi_index(binned, framed), np.arange(waves.size, dtype=np.int32)
    holders[flat] = order
    kept = np.flatnonzero(holders[flat] == order)
    pixels, own = flat[kept], waves[kept]

    states = np.zeros((count + 1, _STATE))
    states[:, _SEEDS] = areas = np.bincount(own, minlength=count + 1)
    colours = level.features.reshape(holders.size, -1)[pixels, COLOUR:]
    for c, values in enumerate(colours.T):
        states[:, _MEAN + c] = np.bincount(own, values, count + 1) / np.maximum(areas, 1)
    centres = np.column_stack([np.bincount(own, along[kept], count + 1) for along in binned])
    centres /= np.maximum(areas, 1)[:, None]
    _survey(level.features, centres, _SURROUND / 4 / level.spacing, states)
    if unit:
        states[:, _UNIT] = unit
    return Starts(pixels, own, centres, states)


@dataclass(frozen=True)
class March:
    """One run of all the waves on one level."""

    level: Level
    starts: Starts
    fired: np.ndarray  # flat pixels, in the order of firing
    waves: np.ndarray  # of those pixels
    notes: np.ndarray  # (note, column), by wave and then by area


def march(level: Level, starts: Starts, gains: tuple[float, ...], budget: int) -> March:
    """Run the waves until each has `budget` pixels more than its seed, or has no way on."""
    framed = level.features.shape[:3]
    size, count, seeds = math.prod(framed), len(starts.states), starts.pixels.size
    owners, claims = np.zeros((2, size), np.int32)
    times = np.zeros(size, np.float32)
    claims[starts.pixels], times[starts.pixels] = starts.waves, 1

    most = min(size, (count - 1) * budget + seeds)
    heads, tails = np.zeros((2, _BUCKETS), np.int32)
    items, links = np.empty((2, 1 + seeds + 2 * level.ndim * most), np.int32)
    items[1 : seeds + 1], links[1:seeds] = starts.pixels, np.arange(2, seeds + 1)
    heads[0], tails[0], links[seeds] = 1, seeds, 0

    sums = np.zeros((count, COLUMNS))
    sums[:, WAVE] = np.arange(count)
    # A wave's area can grow by a tenth, and its age by half, only so many times.
    fired, notes = np.empty(most, np.int32), np.empty((min(most, 256 * count), COLUMNS))
    taken, noted = _march(
        level.features.reshape(size, -1),
        level.strides,
        (1 / level.spacing[-level.ndim :]).astype(np.float32),
        tuple(map(np.float32, gains)),
        budget,
        starts.states.copy(),
        sums,
        (owners, claims, times, times.view(np.int32)),
        (heads, tails, items, links),
        fired,
        notes,
    )
    ended = (sums[:, AREA] > 0) & (sums[:, AREA] < budget + starts.areas)
    notes = np.vstack([notes[:noted], sums[ended]])
    order = np.argsort(notes[:, WAVE].astype(np.int32), kind="stable")
    return March(level, starts, fired[:taken], owners[fired[:taken]], notes[order])
