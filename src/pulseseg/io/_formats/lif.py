"""Leica LIF, through liffile. Each image, and each tile of a mosaic, is a series."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import liffile

from pulseseg.io._formats.planes import in_micrometres, series_of
from pulseseg.io._header import CUT_SHORT, SeriesHeader, UnreadableError


def _series(image: Any) -> Iterator[SeriesHeader]:
    if image.memory_block.size < image.nbytes:
        raise UnreadableError(CUT_SHORT)
    places = {axis: image.coords[axis] for axis in "ZYX" if axis in image.coords}
    return series_of(
        image.sizes,
        2 + ("S" in image.sizes),
        image.frame,
        geometry=in_micrometres({axis: at[1] - at[0] for axis, at in places.items()}, 1e6),
        channel_names=tuple(map(str, image.coords.get("C", ()))),
    )


@contextmanager
def open_series(files: Sequence[Path], axes: str | None) -> Iterator[list[SeriesHeader]]:
    with liffile.LifFile(files[0]) as file:
        # The others are raw photon counts, and scans along a line.
        images = [each for each in file.images if not each.is_flim and {"Y", "X"} <= {*each.dims}]
        yield [series for image in images for series in _series(image)]
