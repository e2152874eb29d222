"""NumPy's NPY, whose axes are those of the library: ([plane,] row, column)."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from pulseseg.io._header import SOFTWARE, Contents, SeriesHeader, axes_of_array, strips_of

_ROWS_AT_ONCE = 512
_LONGEST_NOTE = 2**16


@contextmanager
def open_series(files: Sequence[Path], axes: str | None) -> Iterator[list[SeriesHeader]]:
    array = np.load(files[0], mmap_mode="r", allow_pickle=False)
    stored, chunks = axes_of_array(array.shape), (1,) * array.ndim
    with files[0].open("rb") as file:
        file.seek(array.offset + array.nbytes)
        software = file.read(_LONGEST_NOTE).decode("latin-1")
    yield [
        SeriesHeader(
            stored,
            array.shape,
            lambda index: np.array(array[index]),
            software=software,
            chunks=chunks,
        )
    ]


def write(path: Path, contents: Contents) -> None:
    (layout,) = contents.layouts
    header = {"descr": contents.dtype.str, "fortran_order": False, "shape": layout.whole_shape}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for frame in contents.frames:
            for strip in strips_of(frame, _ROWS_AT_ONCE):
                file.write(np.ascontiguousarray(strip).data)
        # The format has no place for a note, but its readers stop at the array's end.
        if contents.software != SOFTWARE:
            file.write(contents.software.encode())
