"""Room for the variables that a run is asked to keep, everywhere or at chosen pixels."""

import math
import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pulseseg._core.simd import LANES
from pulseseg.models._constants import check_names
from pulseseg.models._stimulus import Stimulus

Record = bool | str | Sequence[str]
Pixels = Sequence[Sequence[int]] | np.ndarray | None


def _room() -> int:
    """Half of the machine's memory, in bytes; 8 GB where Python cannot tell."""
    if not hasattr(os, "sysconf"):
        return 8 * 10**9
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2


def flat_indices(option: str, pixels: Any, shape: tuple[int, ...]) -> np.ndarray:
    try:
        return np.array([np.ravel_multi_index(tuple(pixel), shape) for pixel in pixels], np.intp)
    except TypeError, ValueError:
        raise ValueError(f"{option} must list pixels within the shape {shape}") from None


class Recording:
    """`history` is [variable, step, spot]. A word's lanes go to the spots from `spots[word]` on."""

    def __init__(
        self, stimulus: Stimulus, steps: int, known: Sequence[str], record: Any, pixels: Pixels
    ) -> None:
        if isinstance(record, str) or not isinstance(record, Iterable):
            record = known if record is True else [record] if record else []
        asked = list(record)
        check_names("record", asked, known)
        self.names = [name for name in known if name in asked]
        if pixels is not None and not self.names:
            raise ValueError("record_at needs record, which names the variables to keep")
        self._stimulus, layout = stimulus, stimulus.layout
        self._shape = layout.shape[-stimulus.scene.ndim :]
        self.pixels: np.ndarray | None = None
        words = np.arange(layout.words if self.names else 0)
        if pixels is not None:
            places = np.unravel_index(flat_indices("record_at", pixels, self._shape), layout.shape)
            self.pixels = np.column_stack(places[-len(self._shape) :])
            self.sites = layout.first * LANES + layout.offsets(np.column_stack(places))
            words = np.unique(self.sites // LANES)
        self.spots = np.full(layout.words if self.names else 0, -1)
        self.spots[words] = np.arange(words.size) * LANES
        shape = len(self.names), steps, words.size * LANES
        if self.names and (size := 4 * math.prod(shape)) > _room():
            raise ValueError(
                f"record would take {size / 1e9:,.1f} GB, over half of the memory: keep fewer "
                "variables or steps, or choose pixels with record_at"
            )
        self.history = np.zeros(shape, np.float32)

    def keep(self, index: int, states: dict[str, np.ndarray]) -> None:
        """Record a step's variables, given by site."""
        for history, name in zip(self.history, self.names, strict=True):
            history[index] = states[name].reshape(-1, LANES)[self.spots >= 0].ravel()

    def _by_pixel(self, history: np.ndarray) -> np.ndarray:
        layout, mask = self._stimulus.layout, self._stimulus.scene.mask
        if self.pixels is not None:
            values = history[:, self.spots[self.sites // LANES] + self.sites % LANES]
            outside = None if mask is None else ~mask.reshape(self._shape)[*self.pixels.T]
        else:
            first = layout.view(history[0]).reshape(self._shape)
            shape, strides = (len(history), *first.shape), (history.strides[0], *first.strides)
            values = np.lib.stride_tricks.as_strided(first, shape, strides)
            outside = None if mask is None else ~mask.reshape(self._shape)
        if outside is not None:
            np.copyto(values, 0, where=outside)
        return values

    def states(self, skipped: int = 0) -> dict[str, np.ndarray]:
        """Each variable by step and pixel, less the first `skipped` steps."""
        kept = (self._by_pixel(history[skipped:]) for history in self.history)
        return dict(zip(self.names, kept, strict=True))
