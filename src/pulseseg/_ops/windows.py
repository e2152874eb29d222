"""Tiles for methods that see only a window of the image, and so depend on where tiles begin."""

from collections.abc import Sequence

from pulseseg._core.tiling import Tile, Tiling


class _FixedTiles(Tiling):
    def __init__(self, shape: Sequence[int], side: int) -> None:
        super().__init__(shape)
        self._side = side

    def edges(self, axis: int, halo: int) -> list[int]:
        length = self.shape[axis]
        return [*range(0, max(length - self._side // 4, 1), self._side), length]


def windows_of(shape: Sequence[int], pixels: int, halo: int | Sequence[int] = 0) -> list[Tile]:
    """Cores of about so many pixels, the same in memory and under Dask, in scan order."""
    # Short axes leave more of the pixels to the others.
    room = side = float(pixels)
    for left, length in zip((3, 2, 1), sorted(shape), strict=True):
        side = room ** (1 / left)
        room /= min(length, side)
    return _FixedTiles(shape, 32 * max(1, round(side / 32))).cut(halo)
