"""Couple waves ever more strongly, so that neighbours lock into one, the least resistant first."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pulseseg._core.jit import inline, kernel
from pulseseg._ops.rag import RegionGraph
from pulseseg._ops.union_find import connected_components

# The columns of a border's sums: its length, and four measures summed along it.
LENGTH, STEP, SALIENCE, CONTRAST, ROUGHNESS = range(5)
# The columns of a wave's sums: its cells, its faces on the rim, the length and step of every
# border that its parts ever had, two for its grain, a histogram of texture, and one of firing
# steps (its signature) for each channel.
SIZE, RIM, ALL_LENGTH, ALL_STEP, GRAIN = range(5)
TEXTURE, TEXTURE_STEPS, SIGNATURE_STEPS = GRAIN + 2, 6, 12
SIGNATURE = TEXTURE + TEXTURE_STEPS

# Differences below these mean nothing, and must not bring the whole product to zero.
_LEAST_DISTANCE, _LEAST_GRAIN, _LEAST_STEP = 0.025, 0.1, 0.002
# A step so many times the steps within both waves is beyond doubt, and resists steeply more.
_CLEAR, _CLEAR_POWER = 5.0, 9
# A wave's inside starts as a few faces like the border in question, so that a speck is in doubt.
_PRIOR_FACES = 4.0
# Every so many cells count as a face with no step, so that one large flat wave is not.
_CELLS_A_FACE = 7
_FIRMEST = 1e30  # within float32

# A round locks at most a share of the waves, and the coupling grows at most so many times.
_SHARE_OF_MANY, _SHARE_OF_FEW, _FEW, _GROWTH = 1 / 2, 1 / 8, 600, 3.0


@inline
def _distance(shares: np.ndarray, one: int, other: int, start: int, stop: int) -> np.float32:
    """The chi-squared distance between two waves' histograms, from 0 to 1 for each."""
    total = np.float32(0)
    for column in range(np.uint32(start), np.uint32(stop)):
        a, b = shares[one, column], shares[other, column]
        total += (a - b) * (a - b) / (a + b + np.float32(1e-3))
    return total / np.float32(2)


@inline
def _inner_step(sums: np.ndarray, outer: np.ndarray, wave: int, step: float) -> float:
    """The mean step across the borders that have locked within a wave."""
    steps = max(sums[wave, ALL_STEP] - outer[wave, STEP], 0) + _PRIOR_FACES * step
    length = max(sums[wave, ALL_LENGTH] - outer[wave, LENGTH], 0) + _PRIOR_FACES
    return steps / (length + sums[wave, SIZE] / _CELLS_A_FACE)


@kernel
def _resist(
    sums: np.ndarray,
    shares: np.ndarray,
    widths: np.ndarray,
    outlines: np.ndarray,
    ends: np.ndarray,
    along: np.ndarray,
    min_size: float,
    least: np.ndarray,
    targets: np.ndarray,
) -> None:
    """Find the border that resists least: to a larger wave, or to any for one under `min_size`."""
    outer = np.zeros((len(sums), 2))
    for border in range(len(ends)):
        for side in range(2):
            outer[ends[border, side], LENGTH] += along[border, LENGTH]
            outer[ends[border, side], STEP] += along[border, STEP]
    columns = sums.shape[1]
    channels = (columns - SIGNATURE) // SIGNATURE_STEPS
    for border in range(len(ends)):
        one, other = np.uint32(ends[border, 0]), np.uint32(ends[border, 1])
        large, small = (other, one) if sums[one, SIZE] < sums[other, SIZE] else (one, other)
        per_face = 1 / along[border, LENGTH]
        inertia = widths[small] * np.sqrt(widths[small]) * widths[large]
        inertia *= outlines[small] ** 2 * per_face / (outlines[small] + sums[small, RIM])

        edge = (along[border, SALIENCE] * per_face) ** 4
        edge *= along[border, CONTRAST] * along[border, ROUGHNESS] * per_face**2

        step = along[border, STEP] * per_face
        inner = max(_inner_step(sums, outer, small, step), _inner_step(sums, outer, large, step))
        clarity = max(1.0, step / (_CLEAR * (inner + _LEAST_STEP))) ** _CLEAR_POWER

        upright = shares[small, GRAIN] - shares[large, GRAIN]
        slanted = shares[small, GRAIN + 1] - shares[large, GRAIN + 1]
        grain = np.sqrt(upright**2 + slanted**2) + _LEAST_GRAIN
        texture = _distance(shares, small, large, TEXTURE, SIGNATURE) + _LEAST_DISTANCE
        resistance = inertia * edge * clarity * grain * texture
        either_way = sums[large, SIZE] < min_size
        # The signatures are the dearest to compare, and often cannot change the choice.
        if either_way or resistance * _LEAST_DISTANCE < least[small]:
            signature = _distance(shares, small, large, SIGNATURE, columns) / channels
            whole = np.float32(min(resistance * (signature + _LEAST_DISTANCE), _FIRMEST))
            if whole < least[small]:
                least[small], targets[small] = whole, large
            if either_way and whole < least[large]:
                least[large], targets[large] = whole, small


@kernel
def _pool(sums: np.ndarray, sets: np.ndarray, pooled: np.ndarray) -> None:
    for wave in range(len(sums)):
        own, shared = sums[wave], pooled[sets[wave]]
        for column in range(own.size):
            shared[column] += own[column]


@dataclass(frozen=True)
class Waves:
    """Waves, with all that their coupling depends on."""

    sums: np.ndarray  # (wave, column) of float32
    borders: RegionGraph
    depth: float  # the grid's least extent in cells; 1 in a picture
    field: float  # the number of cells that makes a width of 1

    def locked(self, sources: np.ndarray, targets: np.ndarray) -> tuple[Waves, np.ndarray]:
        """The waves once each source has joined its target, and each old wave's new number."""
        sets, count = connected_components(len(self.sums), sources, targets)
        sums = np.zeros((count, self.sums.shape[1]), np.float32)
        _pool(self.sums, sets, sums)
        return Waves(sums, self.borders.contract(sets, count), self.depth, self.field), sets

    def _width(self, size: float | np.ndarray) -> np.ndarray:
        """The side of a cube of this size, or of a square slab once it fills the depth."""
        return np.maximum(np.cbrt(size), np.sqrt(size / self.depth))

    def weakest(self, min_size: float) -> tuple[np.ndarray, np.ndarray]:
        """Each wave's least resistance (infinite if it can join none), and the wave beyond it."""
        sizes = self.sums[:, SIZE].astype(np.float64)
        widths = self._width(sizes)
        widths, outlines = widths / self._width(self.field), sizes / widths
        shares = self.sums / self.sums[:, SIZE, None]
        least, targets = np.full(sizes.size, np.inf, np.float32), np.full(sizes.size, -1, np.int32)
        ends, along = self.borders.ends, self.borders.sums
        _resist(self.sums, shares, widths, outlines, ends, along, float(min_size), least, targets)
        return least, targets


def _lowest(values: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
    """The indices of the lowest positive float32s, in order; equals by index."""
    keys = values[among].view(np.int32).astype(np.int64) << 32 | among
    return np.sort(keys)[:count] & 0xFFFFFFFF


def merge_regions(
    waves: Waves, min_size: float, weakest: float
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield rounds of (couplings, sources, targets), until no two waves touch.

    Sources and targets are numbers of the waves given. Each pair leaves one wave fewer, and the
    couplings never fall, so stopping at any pair gives one of a nested series of divisions.
    Waves under `min_size` lock at a coupling of 0, and the others from `weakest` upward.
    """
    names, coupling = np.arange(len(waves.sums), dtype=np.int32), 0.0
    while len(waves.borders.ends):
        least, targets = waves.weakest(min_size)
        sources = np.flatnonzero(targets >= 0)
        small = sources[waves.sums[sources, SIZE] < min_size]
        most = max(1, int(names.size * (_SHARE_OF_MANY if names.size > _FEW else _SHARE_OF_FEW)))
        if small.size:
            # Of two that chose each other, one is enough.
            small = small[(targets[targets[small]] != small) | (targets[small] < small)]
            sources = _lowest(least, small, most)
            couplings = np.zeros(sources.size)
        else:
            sources = _lowest(least, sources, most)
            couplings = np.maximum(least[sources], max(coupling, weakest))
            couplings = couplings[couplings <= _GROWTH * couplings[0]]
            sources, coupling = sources[: couplings.size], couplings[-1]
        yield couplings, names[sources], names[targets[sources]]
        waves, sets = waves.locked(sources, targets[sources])
        names, before = np.empty(len(waves.sums), np.int32), names
        names[sets] = before
