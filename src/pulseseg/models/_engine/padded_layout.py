"""An image padded and flattened, so that a neighbour is a fixed offset away.

A site is an element of the flat array: a pixel, or part of a margin. Margins separate the rows
and planes, and guard both ends. A set of sites is packed into uint64 words, one bit for each site,
and the 64 sites of a word fill one vector.
"""

import math
import operator
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from pulseseg._core.simd import LANES
from pulseseg._core.threads import thread_count

_CACHE_LINE, _HUGE_PAGE = 64, 2**21
# A kernel may read this many words beyond the sites that it needs.
_OVERREAD = 2
# Rows are longer than a window by this much, so vectors on two rows never overlap.
_LEAST_ROW = 24
# Rows a whole number of pages apart would compete for a few lines of the cache.
_PAGE, _STAGGER = 1024, 24
# Below this many words a band, waking a thread costs more than it saves: for a network's work, and
# for a light pass.
_LEAST_BAND, _LEAST_LIGHT_BAND = 1024, 8192


def unpacked(words: np.ndarray) -> np.ndarray:
    """A packed set, as a truth for each lane."""
    return np.unpackbits(words.view(np.uint8), bitorder="little").view(bool)


def aligned(count: int, dtype: DTypeLike) -> np.ndarray:
    """An uninitialised array that starts on a cache line, so that no load straddles two.

    A large one lies on whole huge pages, which Linux then supplies at a fraction of the cost.
    """
    size = count * np.dtype(dtype).itemsize
    unit = _HUGE_PAGE if size > _HUGE_PAGE else _CACHE_LINE
    memory = np.empty(size + -size % unit + unit, np.uint8)
    skipped = -memory.ctypes.data % unit
    return memory[skipped : skipped + size].view(dtype)


class PaddedLayout:
    """The layout of a (plane, row, column) image whose pixels look `reach` sites along each axis.

    With `mirrored`, each row and plane has margins of its own; otherwise neighbours share one.
    Each end has room for `overhang` more rows.
    """

    def __init__(
        self,
        shape: Sequence[int],
        reach: Sequence[int],
        *,
        mirrored: bool = False,
        overhang: int = 0,
    ) -> None:
        self.shape = tuple(shape)
        self.reach = tuple(reach)
        margins = 2 if mirrored else 1
        row = max(shape[2] + margins * reach[2], 2 * reach[2] + _LEAST_ROW)
        row += -row % 8  # so that packed rows begin on whole bytes
        if (past := (row + _STAGGER) % _PAGE) < 2 * _STAGGER:
            row += 2 * _STAGGER - past
        self.strides = (row * (shape[1] + margins * reach[1]), row, 1)
        # No word depends on one further off than this.
        self._farthest = sum(map(operator.mul, reach, self.strides, strict=True))
        self.lag = math.ceil(self._farthest / LANES) + _OVERREAD
        span = sum(map(operator.mul, shape, self.strides, strict=True)) - sum(self.strides) + 1
        self.first = self.lag + math.ceil(overhang * row / LANES)
        self.last = self.first + math.ceil(span / LANES)
        self.words = self.last + self.first + LANES  # room to read a word a lane

    def offsets(self, steps: Sequence[int] | np.ndarray) -> np.ndarray:
        """How many sites on a (plane, row, column) step leads; steps lie along the last axis."""
        return np.asarray(steps, np.int64) @ self.strides

    def view(self, sites: np.ndarray, *, margins: bool = False) -> np.ndarray:
        """The image inside an array of sites."""
        reach = self.reach if margins else (0, 0, 0)
        return np.ndarray(
            [length + 2 * extra for length, extra in zip(self.shape, reach, strict=True)],
            sites.dtype,
            sites,
            offset=(self.first * LANES - margins * self._farthest) * sites.itemsize,
            strides=[stride * sites.itemsize for stride in self.strides],
        )

    def sites(self, dtype: DTypeLike, fill: float | None = None) -> np.ndarray:
        sites = aligned(self.words * LANES, dtype)
        if fill is not None:
            sites.fill(fill)
        return sites

    def sets(self, count: int) -> np.ndarray:
        """Empty sets of sites.

        They are written at once, unlike `np.zeros`: a fresh page that is first read and then
        written faults twice, and the second fault interrupts every other thread.
        """
        sets = aligned(count * self.words, np.uint64).reshape(count, self.words)
        sets.fill(0)
        return sets

    def mirror(self, sites: np.ndarray) -> None:
        """Fill the margins with the image's reflection."""
        padded = self.view(sites, margins=True)
        for axis, (length, reach) in enumerate(zip(self.shape, self.reach, strict=True)):
            lines, period = padded.swapaxes(0, axis), max(1, 2 * (length - 1))
            for line in *range(-reach, 0), *range(length, length + reach):
                lines[reach + line] = lines[reach + min(line % period, -line % period)]

    def pack(self, chosen: np.ndarray | bool) -> np.ndarray:
        sites = self.sites(bool, False)
        self.view(sites)[...] = chosen
        return np.packbits(sites, bitorder="little").view(np.uint64)

    def unpack(self, words: np.ndarray) -> np.ndarray:
        return self.view(unpacked(words))

    def bands(self, least: int = _LEAST_LIGHT_BAND) -> list[tuple[int, int]]:
        """A range of words for each thread, none shorter than `least` unless it is alone."""
        words = self.last - self.first
        count = max(1, min(thread_count(), words // max(least, _LEAST_BAND)))
        return list(pairwise(self.first + words * band // count for band in range(count + 1)))
