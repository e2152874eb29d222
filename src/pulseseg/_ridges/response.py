"""The height of a gray image's ridges, at full size for the thin and shrunk for the wide."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.tiling import Box, Tile
from pulseseg._ops.filters import blur, dilate, erode, gaussian_reach
from pulseseg._ridges.params import Params
from pulseseg._ridges.top_hat import reaches, top_hat

_CREST_REACH = 2
# Outside the mask and the image lies a high plateau, beside which nothing is a ridge.
_PLATEAU, _KNOWN = 1e15, 1e9


def enlarged(grid: np.ndarray, sides: Sequence[int], box: Box) -> np.ndarray:
    """A box of the image whose blocks of `sides` pixels have the grid's values at their centres."""
    for axis in (2, 1, 0):
        at = (np.arange(box[axis].start, box[axis].stop) + 0.5) / sides[axis] - 0.5
        at = at.clip(0, grid.shape[axis] - 1)
        below, fraction = at.astype(np.intp), (at % 1).astype(np.float32)
        lower = grid.take(below, axis)
        if fraction.any():
            rise = grid.take(below + 1, axis, mode="clip")
            rise -= lower
            rise *= fraction.reshape(-1, *[1] * (2 - axis))
            lower += rise
        grid = lower
    return grid


@dataclass(frozen=True)
class Level:
    """The image shrunk by `shrink`, or by less along an axis whose pixels are longer."""

    image_spacing: tuple[float, ...]
    is_volume: bool
    is_masked: bool
    shrink: int
    params: Params

    @cached_property
    def _per_length(self) -> np.ndarray:
        """The image's pixels to a unit of length; none across a picture."""
        return np.divide([self.is_volume, 1, 1], self.image_spacing)

    @cached_property
    def factors(self) -> np.ndarray:
        """Powers of two, so that tiles begin on whole blocks."""
        return 2 ** np.rint(np.log2(np.maximum(self.shrink * self._per_length, 1))).astype(int)

    @cached_property
    def _spacing(self) -> tuple[float, ...]:
        return tuple((self.factors * self.image_spacing / self.shrink).tolist())

    def _pixels(self, length: float) -> np.ndarray:
        """A length in the shrunk image, as its pixels along each axis."""
        return length * self.shrink * self._per_length / self.factors

    @cached_property
    def _reaches(self) -> tuple[np.ndarray, np.ndarray]:
        """In pixels of the shrunk image: that of the smoothing, and that of all steps."""
        smoothing, rest = reaches(self._spacing, self.is_volume, self.params)
        smoothing += list(map(gaussian_reach, self._pixels(self.params.blur)))
        return smoothing, smoothing + rest + (self.factors > 1)

    @cached_property
    def _opening(self) -> tuple[list[float], list[int]]:
        """The blur and the radii that take out thin ridges before the image is shrunk."""
        lengths = (self.shrink > 1) * self._per_length
        return lengths.tolist(), ((self.shrink + 1) * lengths).astype(int).tolist()

    @cached_property
    def halo(self) -> list[int]:
        (smoothing, whole), (sigmas, radii) = self._reaches, self._opening
        opening = np.multiply(radii, 2) + list(map(gaussian_reach, sigmas))
        blocks = whole + self.is_masked * smoothing + -(-opening // self.factors)
        return (blocks * self.factors).tolist()

    def _shrunk(self, block: np.ndarray) -> np.ndarray:
        sigmas, radii = self._opening
        block = dilate(erode(blur(block, sigmas), radii), radii)
        for axis, factor in enumerate(self.factors.tolist()):
            # Little detail is left, so the two middle layers of a block stand for it.
            starts = np.arange(0, block.shape[axis], factor)
            middles = starts + (factor - 1) // 2, starts + factor // 2
            block = np.add(*(block.take(at, axis, mode="clip") for at in middles)) / 2
        return block

    def _framed(self, block: np.ndarray, firsts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """A box of the block, which may reach past its sides, with a plateau where it is unknown.

        What is known spreads first, as far as the smoothing will look.
        """
        smoothing = self._reaches[0].tolist()
        if self.is_masked:
            np.copyto(block, dilate(block, smoothing), where=block < -_KNOWN)
            block[block < -_KNOWN] = _PLATEAU
        for axis, (length, reach) in enumerate(zip(block.shape, smoothing, strict=True)):
            if axis or self.is_volume:
                span = np.arange(firsts[axis], stops[axis])
                block = block.take(span, axis, mode="clip")
                block.swapaxes(0, axis)[(span < -reach) | (span >= length + reach)] = _PLATEAU
        return block

    def heights(self, sign: int, tile: Tile, gray: np.ndarray) -> np.ndarray:
        """The height of the tile's ridges: bright ones for a sign of 1, and dark ones for -1.

        It is negated on flanks and rims, which count as clutter but cannot be captured.
        """
        block = np.multiply(gray, sign, order="C")
        if self.is_masked:
            outside = np.isnan(block)
            block[outside] = -_PLATEAU
        if self.shrink > 1:
            block = self._shrunk(block)
        starts, stops = np.array([(span.start, span.stop) for span in tile.inner]).T
        firsts = starts // self.factors - self._reaches[1]
        block = self._framed(block, firsts, -(-stops // self.factors) + self._reaches[1])
        block = blur(block, self._pixels(self.params.blur).tolist())
        height, margin = top_hat(block, self._spacing, self.params)
        above_flank = block - dilate(block, self._pixels(_CREST_REACH).astype(int).tolist())
        above_flank *= self.params.flank
        above_flank += height
        np.minimum(margin, above_flank, out=margin)
        corner = firsts * self.factors
        box = tuple(map(slice, starts - corner, stops - corner, strict=True))
        np.copysign(height, margin, out=height)
        height = enlarged(height, self.factors.tolist(), box) if self.shrink > 1 else height[box]
        if self.is_masked:
            height[outside[tile.inner]] = np.nan
        return height

    def respond(self, scene: Scene, gray: Any, sign: int) -> Any:
        """The whole image of `heights`, with NaN outside the mask."""
        step, tiles = partial(self.heights, sign), scene.tiling.cut(self.halo)
        return scene.tiling.paint(step, tiles, gray, dtype=np.float32)
