"""Nikon ND2, through nd2. Each stage position is a series."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import nd2
import numpy as np

from pulseseg.io._formats.planes import in_micrometres, series_of
from pulseseg.io._header import SeriesHeader, UnreadableError


@contextmanager
def open_series(files: Sequence[Path], axes: str | None) -> Iterator[list[SeriesHeader]]:
    with nd2.ND2File(files[0]) as file:
        loops = {name: size for name, size in file.sizes.items() if name not in "CYXS"}
        # The library would fill in the rest with zeros.
        if file.attributes.sequenceCount < math.prod(loops.values()):
            raise UnreadableError(
                f"its acquisition stopped after {file.attributes.sequenceCount} of "
                f"{math.prod(loops.values())} planes: crop it to those in NIS-Elements"
            )

        def read_plane(**place: int) -> np.ndarray:
            number = np.ravel_multi_index([place[name] for name in loops], [*loops.values()])
            plane = file.read_frame(number)
            # Colour is stored blue first. The copy outlives the file's memory map.
            return np.array(plane[..., ::-1] if "S" in file.sizes else plane)

        channels = file.metadata.channels or []
        is_known = channels[0].volume.axesCalibrated if channels else [False] * 3
        sides = dict(zip("XYZ", np.multiply(file.voxel_size(), is_known), strict=True))
        yield list(
            series_of(
                file.sizes,
                len(file.sizes) - len(loops),
                read_plane,
                geometry=in_micrometres(sides),
                channel_names=tuple(each.channel.name for each in channels),
            )
        )
