"""A tiling with other edges than the usual ones, as Dask's chunks have."""

from pulseseg._core.tiling import GRAIN, Tiling, tiling_of


class SmallTiles(Tiling):
    def __init__(self, shape, sides=(GRAIN, GRAIN, 2 * GRAIN)):
        super().__init__(shape)
        self.sides = sides

    def edges(self, axis, halo):
        return [*range(0, self.shape[axis], self.sides[axis]), self.shape[axis]]


class InSmallTiles:
    """Wraps an image so that the tasks cut it into `SmallTiles`."""

    def __init__(self, image):
        self.image = image

    def __array__(self, dtype=None, copy=None):
        return self.image


tiling_of.register(InSmallTiles, lambda image, shape: SmallTiles(shape))
