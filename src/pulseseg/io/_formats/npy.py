"""NumPy's NPY, whose axes are those of the library: ([plane,] row, column)."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from pulseseg.io._header import Contents, Stack, axes_of_array, strips_of

_ROWS_AT_ONCE = 512


@contextmanager
def open_stacks(files: Sequence[Path], axes: str | None) -> Iterator[list[Stack]]:
    array = np.load(files[0], mmap_mode="r", allow_pickle=False)
    stored, chunks = axes_of_array(array.shape), (1,) * array.ndim
    yield [Stack(stored, array.shape, lambda index: np.array(array[index]), chunks=chunks)]


def write(path: Path, contents: Contents) -> None:
    (layout,) = contents.layouts
    header = {"descr": contents.dtype.str, "fortran_order": False, "shape": layout.whole_shape}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for frame in contents.frames:
            for strip in strips_of(frame, _ROWS_AT_ONCE):
                file.write(np.ascontiguousarray(strip).data)
