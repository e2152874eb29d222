"""NumPy's NPY, whose axes are those of the library: ([plane,] row, column)."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from pulseseg.io.stack import Contents, Stack, UnreadableError


@contextmanager
def open_stacks(files: Sequence[Path], axes: str | None) -> Iterator[list[Stack]]:
    array = np.load(files[0], mmap_mode="r", allow_pickle=False)
    if array.ndim < 2:
        raise UnreadableError(f"an image has at least 2 axes, but its shape is {array.shape}")
    # A last axis this short may as well be colour.
    is_clear = array.ndim == 2 or (array.ndim == 3 and array.shape[-1] > 4)
    stored = "ZYX"[-array.ndim :] if is_clear else "Q" * array.ndim
    if array.ndim == 3 and array.shape[-1] == 1:
        stored = "YXC"
    yield [Stack(stored, array.shape, lambda index: np.array(array[index]))]


def write(path: Path, contents: Contents) -> None:
    (layout,) = contents.layouts
    header = {"descr": contents.dtype.str, "fortran_order": False, "shape": layout.whole_shape}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for frame in contents.frames:
            file.write(np.ascontiguousarray(frame).data)
