"""Which chunks lie under a box."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, product

import dask.array as da

from pulseseg._core.tiling import Box


def around(boxes: Sequence[Box]) -> Box:
    """The box around a grid of boxes in scan order."""
    return tuple(slice(a.start, b.stop) for a, b in zip(boxes[0], boxes[-1], strict=True))


class Chunks:
    """An array's chunks. Boxes leave out a fourth axis, of channels, which is never cut."""

    def __init__(self, array: da.Array) -> None:
        self.array = array.rechunk({3: -1}, method="tasks") if array.ndim > 3 else array
        self._edges = [list(accumulate(sizes, initial=0)) for sizes in array.chunks[:3]]

    def _places(self, box: Box) -> list[range]:
        return [
            range(bisect_right(edges, span.start) - 1, bisect_left(edges, span.stop))
            for edges, span in zip(self._edges, box, strict=True)
        ]

    def keys_under(self, box: Box) -> list[tuple]:
        return list(product([self.array.name], *self._places(box), *[[0]] * (self.array.ndim - 3)))

    def boxes_under(self, box: Box) -> list[Box]:
        axes = zip(self._edges, self._places(box), strict=True)
        return list(product(*([slice(*edges[at : at + 2]) for at in run] for edges, run in axes)))

    def bytes_under(self, box: Box) -> int:
        axes = zip(self._edges, self._places(box), strict=True)
        pixels = math.prod(edges[run.stop] - edges[run.start] for edges, run in axes)
        return pixels * math.prod(self.array.shape[3:]) * self.array.itemsize
