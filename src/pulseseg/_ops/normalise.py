"""Bring an image of any type, scale and offset to float32 from about 0 to 1."""

from dataclasses import dataclass

import numpy as np

from pulseseg._core.tiling import Tiling
from pulseseg._ops.intensity import estimate_levels
from pulseseg._ops.resample import channels_first

# Values are rounded to this fraction of the range, so that a float's last bits break no tie.
_QUANTUM = 2.0**-14
_HOTTEST = 10  # ranges; a hot pixel counts for no more


@dataclass(frozen=True)
class Normaliser:
    """Maps `low` to 0 and `high` to 1, in the channels that matter."""

    low: float
    high: float
    channels: list[int]
    clip: bool = False

    @property
    def span(self) -> float:
        return self.high - self.low

    def __call__(self, block: np.ndarray) -> np.ndarray:
        """A float32 copy of a (channel, ...) block."""
        if len(self.channels) < len(block):
            block = block[self.channels]
        wide = np.result_type(block, np.float32) if 1e-30 < self.span < 1e30 else np.float64
        with np.errstate(invalid="ignore", over="ignore"):  # anything may lie outside the mask
            values = np.subtract(block, self.low, dtype=wide, order="C")
            values /= self.span * _QUANTUM
            np.rint(values, out=values)
            values *= _QUANTUM
        np.clip(values, *((0, 1) if self.clip else (-_HOTTEST, _HOTTEST)), out=values)
        return values.astype(np.float32, copy=False)

    def block(self, image: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        """The same of a tile's block, with channels first and NaN outside the mask."""
        values = self(channels_first(image))
        if mask is not None:
            values[:, ~mask] = np.nan
        return values


def _informative_channels(image: np.ndarray, inside: np.ndarray) -> list[int]:
    """Those that are neither constant, as opacity often is, nor copies of the first."""
    if len(image) == 1:
        return [0]
    sample = np.unravel_index(inside.argmax(), inside.shape)
    varying = [n for n, each in enumerate(image) if ((each != each[sample]) & inside).any()]
    first, *others = varying or [0]
    return [first, *(n for n in others if ((image[n] != image[first]) & inside).any())]


def normaliser_of(image: np.ndarray, in_range: tuple[float, float] | None = None) -> Normaliser:
    """For a (channel, plane, row, column) image in memory, with NaN outside the mask."""
    inside = image[0] == image[0]
    channels = _informative_channels(image, inside)
    if in_range:
        return Normaliser(*in_range, channels, clip=True)
    tiling, mask = Tiling(inside.shape), None if inside.all() else inside
    levels = [estimate_levels(tiling, image[n], mask) for n in channels]
    low, high = min(each.low for each in levels), max(each.high for each in levels)
    # Means of equal floats differ in their last bits, which is no contrast.
    rounding = 1e-10 * abs(low) or 1e-30
    if high - low < rounding and inside.any():
        values = image[channels][:, inside].astype(np.float64)
        values = values[abs(values) < max(1e30, 1e6 * abs(low))]  # all but "no data"
        low, high = float(values.min()), float(values.max())
    return Normaliser(low, max(high, low + rounding), channels)


def gray_and_hues(channels: np.ndarray | list[np.ndarray], weight: float) -> list[np.ndarray]:
    """The channels' mean, then their Helmert contrasts times `weight`."""
    total, hues = channels[0], []
    for n, channel in enumerate(channels[1:], 1):
        hues.append((total - n * channel) * (weight / (n * n + n) ** 0.5))
        total = total + channel
    return [total / len(channels), *hues]
