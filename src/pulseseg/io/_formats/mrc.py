"""MRC, the format of electron microscopy, through mrcfile."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import mrcfile
import numpy as np

from pulseseg.io._header import CUT_SHORT, Geometry, SeriesHeader, UnreadableError

_IMOD_STAMP = 1146047817
_IMOD_WORDS = slice(38, 40)  # of the header: the stamp, and flags whose first says "signed bytes"


def _geometry(file: Any) -> Geometry:
    header = file.header
    if not (header.mx and header.my and header.mz):
        return Geometry()
    along = [float(str(file.voxel_size[axis])) for axis in "xyz"]
    order = [int(header.mapc), int(header.mapr), int(header.maps)]
    order = order if sorted(order) == [1, 2, 3] else [1, 2, 3]
    sides = {axis: along[place - 1] for axis, place in zip("XYZ", order, strict=True)}
    # Writers put 0 or 1 for a size that they do not know.
    return Geometry() if {sides["X"], sides["Y"]} <= {0, 1} else Geometry(sides, "A")


@contextmanager
def open_series(files: Sequence[Path], axes: str | None) -> Iterator[list[SeriesHeader]]:
    # Many instruments leave out the format's own marks.
    with mrcfile.mmap(files[0], permissive=True) as file:
        if (array := file.data) is None:
            raise UnreadableError(CUT_SHORT)
        stamp, flags = np.frombuffer(file.header.tobytes(), file.header.mode.dtype)[_IMOD_WORDS]
        if array.dtype == np.int8 and stamp == _IMOD_STAMP and not flags & 1:
            array = array.view(np.uint8)
        stored = "TZYX"[-array.ndim :]
        if file.is_image_stack():  # as older programs also mark their volumes
            stored = "TYX" if files[0].suffix.lower() == ".mrcs" else "QYX"
        yield [
            SeriesHeader(
                stored,
                array.shape,
                lambda index: np.array(array[index]),
                _geometry(file),
                doubt="it may be a volume or a stack of separate images",
                chunks=(1,) * array.ndim,
            )
        ]
