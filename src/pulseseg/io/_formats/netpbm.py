"""PBM, PGM and PPM of any depth, through netpbmfile."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from netpbmfile import NetpbmFile

from pulseseg.io._header import Contents, Index, SeriesHeader, check_length


@contextmanager
def open_series(files: Sequence[Path], axes: str | None) -> Iterator[list[SeriesHeader]]:
    with NetpbmFile(files[0]) as file:
        is_bilevel = file.magicnumber in ("P1", "P4")

        def read(index: Index) -> np.ndarray:
            check_length(files[0], math.prod(file.shape) / 8)
            values = file.asarray(copy=False)
            return (~values if is_bilevel else values)[index]  # in a PBM, 1 is black

        comments = [line[1:].strip() for line in file.header.splitlines() if line[:1] == "#"]
        yield [
            SeriesHeader(
                file.axes.replace("I", "Q"),
                file.shape,
                read,
                colours=3 if file.depth > 2 else 1,
                alpha=-1 if file.depth in (2, 4) else None,
                software=comments[0] if comments else "",
            )
        ]


def write(path: Path, contents: Contents) -> None:
    ink = next(contents.frames)
    header = f"P4\n# {contents.software}\n{ink.shape[1]} {ink.shape[0]}\n"
    path.write_bytes(header.encode() + np.packbits(ink, axis=1).tobytes())
