"""Couple waves ever more strongly, so that neighbours lock into one, the least resistant first."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pulseseg.kernels.forest import linked_sets
from pulseseg.kernels.graph import Borders
from pulseseg.kernels.jit import inline, kernel

# The columns of a border's sums, each taken along its length.
LENGTH, STEP, SALIENCE, CONTRAST, ROUGHNESS = range(5)
# The columns of a wave's sums: its cells, its part of the rim, the first two sums of all borders
# that its parts ever had, two for the direction of its grain, and then its histograms.
SIZE, RIM, ALL_LENGTH, ALL_STEP, GRAIN = range(5)
TEXTURE, TEXTURE_STEPS = GRAIN + 2, 6
SIGNATURE = TEXTURE + TEXTURE_STEPS

# Differences below these mean nothing, and must not bring the product of all to zero.
_LEAST_TEXTURE, _LEAST_SIGNATURE, _LEAST_GRAIN, _LEAST_STEP = 0.03, 0.05, 0.1, 0.002
# A step this many times the steps within both waves is beyond doubt.
_CLEAR, _CLEAR_POWER = 5.0, 9
# A wave's inside starts as this many faces like the border in question, so that it is never empty.
_PRIOR_FACES = 4.0
_FLAT = 0.05
_SIZE_POWER, _BIG, _LEN, _SIG, _CON, _ROU, _GRA, _TEX = 0.75, 0.5, 1.0, 1.5, 1.0, 1.0, 1.0, 1.0
_SALIENCE_POWER = 3
_RIM = 1.0

# A round locks at most this share of the waves, and the coupling grows at most so many times.
_SHARE_OF_MANY, _SHARE_OF_FEW, _FEW, _GROWTH = 1 / 3, 1 / 8, 1000, 3.0


@inline
def _distance(sums: np.ndarray, one: int, other: int, start: int, stop: int) -> float:
    """The chi-squared distance between two waves' histograms, from 0 to 1 for each."""
    a, b = sums[one, start:stop], sums[other, start:stop]
    a_share, b_share = np.float32(1) / sums[one, SIZE], np.float32(1) / sums[other, SIZE]
    total = np.float32(0)
    for step in range(a.size):
        x, y = a[step] * a_share, b[step] * b_share
        total += (x - y) ** 2 / (x + y + np.float32(1e-3))
    return total / 2


@inline
def _inner_step(sums: np.ndarray, outer: np.ndarray, wave: int, step: float) -> float:
    steps = max(sums[wave, ALL_STEP] - outer[wave, STEP], 0) + _PRIOR_FACES * step
    length = max(sums[wave, ALL_LENGTH] - outer[wave, LENGTH], 0) + _PRIOR_FACES
    return steps / (length + _FLAT * sums[wave, SIZE])


@kernel
def _resist(
    sums: np.ndarray,
    areas: np.ndarray,
    outlines: np.ndarray,
    ends: np.ndarray,
    along: np.ndarray,
    least: np.ndarray,
    hosts: np.ndarray,
) -> None:
    """Find for each wave the larger neighbour whose border resists least."""
    outer = np.zeros((len(sums), 2))
    for border in range(len(ends)):
        for side in range(2):
            outer[ends[border, side], LENGTH] += along[border, LENGTH]
            outer[ends[border, side], STEP] += along[border, STEP]
    for border in range(len(ends)):
        large, small = ends[border, 0], ends[border, 1]
        if sums[large, SIZE] < sums[small, SIZE]:
            large, small = small, large
        length = along[border, LENGTH]
        inertia = (
            areas[small] ** _SIZE_POWER * areas[large] ** _BIG * (outlines[small] / length) ** _LEN
        )
        inertia /= 1 + _RIM * sums[small, RIM] / outlines[small]

        edge = (along[border, SALIENCE] / length) ** _SALIENCE_POWER
        edge *= (along[border, CONTRAST] / length) ** _CON * (
            along[border, ROUGHNESS] / length
        ) ** _ROU

        grain = 0.0
        for column in range(GRAIN, TEXTURE):
            grain += (
                sums[small, column] / sums[small, SIZE] - sums[large, column] / sums[large, SIZE]
            ) ** 2
        unlikeness = (np.sqrt(grain) + _LEAST_GRAIN) ** _GRA
        unlikeness *= (_distance(sums, small, large, TEXTURE, SIGNATURE) + _LEAST_TEXTURE) ** _TEX
        unlikeness *= (
            _distance(sums, small, large, SIGNATURE, sums.shape[1]) + _LEAST_SIGNATURE
        ) ** _SIG

        step = along[border, STEP] / length
        inner = max(_inner_step(sums, outer, small, step), _inner_step(sums, outer, large, step))
        clarity = max(1.0, step / (_CLEAR * (inner + _LEAST_STEP))) ** _CLEAR_POWER

        resistance = inertia * edge * unlikeness * clarity
        if resistance < least[small]:
            least[small], hosts[small] = resistance, large


@kernel
def _pool(sums: np.ndarray, sets: np.ndarray, pooled: np.ndarray) -> None:
    for wave in range(len(sums)):
        own, shared = sums[wave], pooled[sets[wave]]
        for column in range(own.size):
            shared[column] += own[column]


@dataclass(frozen=True)
class Waves:
    """Waves, numbered in scan order, with all that their coupling depends on."""

    sums: np.ndarray  # (wave, column) of float32
    borders: Borders
    axes: int  # 2 or 3
    field: float  # the number of cells that counts as an area of 1

    def locked(self, guests: np.ndarray, hosts: np.ndarray) -> tuple["Waves", np.ndarray]:
        """The waves once each guest has joined its host, and each old wave's new number."""
        sets, count = linked_sets(len(self.sums), guests, hosts)
        sums = np.zeros((count, self.sums.shape[1]), np.float32)
        _pool(self.sums, sets, sums)
        return Waves(sums, self.borders.between(sets, count), self.axes, self.field), sets

    def weakest(self) -> tuple[np.ndarray, np.ndarray]:
        """Each wave's least resistance to a larger neighbour (or infinity), and that neighbour."""
        sizes = self.sums[:, SIZE].astype(np.float64)
        # Powers that give a ball in a volume the inertia of a disc as wide.
        areas, outlines = (sizes / self.field) ** (2 / self.axes), sizes ** (1 - 1 / self.axes)
        least, hosts = np.full(sizes.size, np.inf), np.empty(sizes.size, np.int32)
        _resist(self.sums, areas, outlines, self.borders.ends, self.borders.sums, least, hosts)
        return least, hosts


def lock_waves(
    waves: Waves, min_size: float, weakest: float
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield rounds of (couplings, guests, hosts), until no two waves touch.

    Guests and hosts are numbers of the waves given. Each pair leaves one wave fewer, and the
    couplings never fall, so stopping at any pair gives one of a nested series of divisions.
    Waves under `min_size` lock at a coupling of 0, and the others from `weakest` upward.
    """
    names, coupling = np.arange(len(waves.sums), dtype=np.int32), 0.0
    while len(waves.borders.ends):
        least, hosts = waves.weakest()
        guests = np.flatnonzero(least < np.inf)
        small = guests[waves.sums[guests, SIZE] < min_size]
        share = _SHARE_OF_MANY if names.size > _FEW else _SHARE_OF_FEW
        if small.size:
            guests = small
        guests = guests[np.argsort(least[guests], kind="stable")][: max(1, int(share * names.size))]
        if small.size:
            couplings = np.zeros(guests.size)
        else:
            couplings = np.maximum(least[guests], max(coupling, weakest))
            couplings = couplings[couplings <= _GROWTH * couplings[0]]
            guests, coupling = guests[: couplings.size], couplings[-1]
        yield couplings, names[guests], names[hosts[guests]]
        waves, sets = waves.locked(guests, hosts[guests])
        names, before = np.empty(len(waves.sums), np.int32), names
        names[sets] = before
