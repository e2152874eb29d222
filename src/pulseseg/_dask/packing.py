"""Runs wait on the client between two passes, so they travel and wait compressed."""

from typing import Any

import numpy as np
from imagecodecs import zstd_decode, zstd_encode

from pulseseg._ops.rle import Runs


class PackedRuns:
    """Stands in for `Runs` that will only be painted, at about a tenth of their size."""

    def __init__(self, runs: Runs) -> None:
        self._shape = runs.shape
        rows = np.stack([np.diff(runs.starts), runs.values])
        self._types = rows.dtype, runs.starts.dtype, runs.values.dtype
        # Low bytes first, then high ones, which are nearly all zero.
        self._packed = zstd_encode(rows.view(np.uint8).reshape(rows.size, -1).T.tobytes(), level=1)

    def paint(self, table: np.ndarray | None = None) -> np.ndarray:
        stored, index, value = self._types
        planes = np.frombuffer(zstd_decode(self._packed), np.uint8).reshape(stored.itemsize, -1)
        lengths, values = planes.T.copy().view(stored).reshape(2, -1)
        starts = np.zeros(lengths.size + 1, index)
        np.cumsum(lengths, out=starts[1:])
        return Runs(self._shape, starts, values.astype(value)).paint(table)


def packed(result: Any) -> Any:
    """A step's result, with any runs among its items packed."""
    if type(result) is not tuple:
        return result
    return tuple(PackedRuns(item) if isinstance(item, Runs) else item for item in result)
