"""JPEG 2000, its high-throughput kind too, at its own depth, through imagecodecs."""

import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import imagecodecs

from pulseseg._core.threads import thread_count
from pulseseg.io._header import METRES, Geometry, SeriesHeader

_CMYK = 5  # among OpenJPEG's colour spaces


def _dpi(data: bytes) -> tuple[float, float] | None:
    """From the box for the capture's resolution, or the display's, which are in pixels a metre."""
    box = re.search(rb"\0\0\0\x12res[cd](.{10})", data[: data.find(b"jp2c") + 1], re.DOTALL)
    if box is None or not all((values := struct.unpack(">4H2b", box[1]))[:4]):
        return None
    down, across = (values[2 * i] / values[2 * i + 1] * 10.0 ** values[4 + i] for i in (0, 1))
    return across * METRES["inch"], down * METRES["inch"]


@contextmanager
def open_series(files: Sequence[Path], axes: str | None) -> Iterator[list[SeriesHeader]]:
    data = files[0].read_bytes()
    facts = imagecodecs.jpeg2k_info(data)
    shape = facts["shape"]
    samples = shape[2] if len(shape) > 2 else 1
    colours = 4 if facts["colorspace"] == _CMYK else 3 if samples in (3, 4) else 1
    yield [
        SeriesHeader(
            ("YXS" if samples <= 4 else "YXC")[: len(shape)],
            shape,
            lambda index: imagecodecs.jpeg2k_decode(data, numthreads=thread_count())[index],
            Geometry(dpi=_dpi(data)),
            colours=colours,
            alpha=-1 if samples == colours + 1 else None,
        )
    ]
