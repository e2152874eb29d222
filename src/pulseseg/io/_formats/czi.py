"""Zeiss CZI, through czifile. Each scene is a series, with its tiles joined."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import czifile
import numpy as np

from pulseseg._core.threads import thread_count
from pulseseg.io._formats.planes import in_micrometres, series_of
from pulseseg.io._header import SeriesHeader


def _series(scene: czifile.CziImage) -> Iterator[SeriesHeader]:
    starts = dict(zip(scene.dims, scene.start, strict=True))

    def read_plane(**place: int) -> np.ndarray:
        plane = scene(**{name: starts[name] + at for name, at in place.items()})  # type: ignore[arg-type]
        return plane.asarray(maxworkers=thread_count())

    sides = {axis: side for axis, side in scene.coord_scales.items() if axis in "ZYX"}
    return series_of(
        scene.sizes,
        2 + ("S" in scene.sizes),
        read_plane,
        geometry=in_micrometres(sides, 1e6),
        channel_names=tuple(scene.channels)[starts.get("C", 0) :][: scene.sizes.get("C", 1)],
    )


@contextmanager
def open_series(files: Sequence[Path], axes: str | None) -> Iterator[list[SeriesHeader]]:
    with czifile.CziFile(files[0]) as file:
        yield [series for scene in file.scenes.values() for series in _series(scene)]
