"""Describe an image that a microscope maker's library reads a plane at a time."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from pulseseg.io._header import Geometry, Index, SeriesHeader, read_grid

_POSITIONS = "PM"  # of the stage, and in a mosaic


def in_micrometres(sides: Mapping[str, float], micrometres_a_unit: float = 1) -> Geometry:
    """Without the noise that a change of unit leaves in the last digits."""
    known = {a: float(f"{abs(s) * micrometres_a_unit:.9g}") for a, s in sides.items() if s}
    return Geometry(known, "um" if known else None)


def series_of(
    sizes: Mapping[str, int], inner: int, read_plane: Callable[..., np.ndarray], **facts: Any
) -> Iterator[SeriesHeader]:
    """A series for each position. `read_plane(T=0, Z=3)` returns the last `inner` axes."""
    outer = list(sizes)[:-inner]
    positions = [name for name in outer if name in _POSITIONS]
    kept = [name for name in sizes if name not in positions]
    shape = tuple(sizes[name] for name in kept)

    def read(position: Mapping[str, int], index: Index) -> np.ndarray:
        def decode(number: int, within: Index) -> np.ndarray:
            place = dict(zip(kept, map(int, np.unravel_index(number, grid.shape)), strict=False))
            return read_plane(**position, **place).reshape(shape[-inner:])[within]

        grid = np.arange(np.prod(shape[:-inner], dtype=int)).reshape(shape[:-inner])
        return read_grid(grid, decode, index)

    samples = sizes.get("S", 1)
    for position in np.ndindex(*(sizes[name] for name in positions)):
        yield SeriesHeader(
            "".join(name if name in tuple("TZCYXS") else "Q" for name in kept),
            shape,
            partial(read, dict(zip(positions, position, strict=True))),
            colours=3 if samples > 2 else 1,
            doubt=f"its axes are {', '.join(kept)}, and some have no meaning here",
            **facts,
        )
