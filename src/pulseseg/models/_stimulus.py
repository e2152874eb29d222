"""How gray values become the stimulus S, which lies between 0 and 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene, check_range, scene_of
from pulseseg._core.tiling import Tile
from pulseseg.models._engine.padded_layout import PaddedLayout

# A stimulus that no neuron's is similar to, as tolerances are at most about 1.
NO_NEURON = 4.0
_OVERSHOOT = 0.1  # of the image's own range


@dataclass(frozen=True)
class Stimulus:
    scene: Scene
    layout: PaddedLayout
    sites: np.ndarray  # float32 with no minus sign; 0 or NO_NEURON where there is no neuron
    inside: np.ndarray  # the sites that hold a neuron, packed
    in_range: tuple[float, float]  # the gray values that became 0 and 1


def scene_in_memory(image: Any, mask: Any, spacing: Sequence[float] | float | None) -> Scene:
    """Waves cross the whole image, so a lazy array is read at once."""
    return scene_of(np.asanyarray(image), mask=mask, spacing=spacing)


def _extremes(tile: Tile, image: np.ndarray, mask: np.ndarray | None) -> tuple[float, float]:
    values = image if mask is None else image[mask]
    return (float(values.min()), float(values.max())) if values.size else (np.inf, -np.inf)


def _paired_extremes(tile: Tile, image: np.ndarray, mask: np.ndarray | None) -> tuple[float, float]:
    """The lowest and highest level that two pixels side by side both reach."""
    left, right = image[..., :-1], image[..., 1:]
    if mask is not None:
        both = mask[..., :-1] & mask[..., 1:]
        left, right = left[both], right[both]
    if left.size == 0:
        return np.inf, -np.inf
    return float(np.maximum(left, right).min()), float(np.minimum(left, right).max())


def extremes_of(scene: Scene, *, paired: bool = False) -> tuple[float, float]:
    """The lowest and highest value inside the mask; infinite and reversed if there is none."""
    step, tiles = _paired_extremes if paired else _extremes, scene.tiling.cut((0, 0, int(paired)))
    with scene.tiling.lightly():
        lows, highs = zip(*scene.tiling.gather(step, tiles, scene.image, scene.mask), strict=True)
    return min(lows), max(highs)


def _is_unit_range(low: float, high: float) -> bool:
    """Whether values lie from 0 to 1, but for the overshoot that rounding or resampling leaves."""
    return max(-low, high - 1) <= _OVERSHOOT * min(1.0, high - low)


def _own_range(scene: Scene) -> tuple[float, float]:
    dtype = scene.image.dtype
    if dtype == np.uint8:
        return 0.0, 255.0
    low, high = extremes_of(scene)
    if low > high or (dtype.kind in "bf" and _is_unit_range(low, high)):
        return 0.0, 1.0
    if low == high:
        return (0.0, high) if high > 0 else (low, low + max(1.0, -low))
    # A lone hot or dead pixel far outside the others' range would squeeze them into one level.
    dark, bright = extremes_of(scene, paired=True)
    if (span := bright - dark) > 0:
        if dtype.kind == "f" and _is_unit_range(dark, bright):
            return 0.0, 1.0
        return (dark if dark - low > span else low), (bright if high - bright > span else high)
    return low, high


def gray_range(scene: Scene, in_range: Any) -> tuple[float, float]:
    """The gray values that become 0 and 1: the caller's, or else those that suit the image."""
    return _own_range(scene) if in_range is None else check_range(in_range)


def stimulus_of(scene: Scene, reach: Sequence[int], in_range: Any, **margins: Any) -> Stimulus:
    """Lay the scene out for neurons that look `reach` pixels along each axis."""
    low, high = gray_range(scene, in_range)
    layout = PaddedLayout(scene.image.shape, reach, **margins)
    sites = layout.sites(np.float32, 0)
    # Float32 would lose a narrow range that lies far from 0, and overflow on a huge one.
    single = np.can_cast(scene.image.dtype, np.float32) and max(-low, high) < 1e30
    dtype = np.float32 if single and float(np.float32(low)) == low else np.float64
    needs_clipping = scene.image.dtype != np.uint8 or (low, high) != (0, 255)

    def fill(tile: Tile, image: np.ndarray, mask: np.ndarray | None, out: np.ndarray) -> None:
        values: np.ndarray = image.astype(dtype)
        if mask is not None:
            values[~mask] = low
        if needs_clipping:
            np.clip(values, low, high, out=values)
            values += 0 - low  # subtracting would leave -0.0 its sign
        np.divide(values, high - low, out=out)

    with scene.tiling.lightly():
        scene.tiling.gather(fill, scene.tiling.cut(), scene.image, scene.mask, layout.view(sites))
    inside = layout.pack(True if scene.mask is None else scene.mask)
    return Stimulus(scene, layout, sites, inside, (low, high))
