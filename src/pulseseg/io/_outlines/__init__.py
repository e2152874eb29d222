"""Objects' outlines, for QuPath as GeoJSON and for ImageJ as a set of ROIs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np

from pulseseg.io._atomic import atomic
from pulseseg.io._header import Layout
lazy from pulseseg.io._outlines import geojson, imagej
lazy from pulseseg.io._outlines.trace import polygons_of

OUTLINE_SUFFIXES = (".geojson", ".zip")


def check_outlines(path: Path) -> None:
    if path.suffix.lower() not in OUTLINE_SUFFIXES:
        raise ValueError(f"{path}: outlines are saved as .geojson (QuPath) or .zip (ImageJ)")


@contextmanager
def outline_writer(
    path: Path, layouts: Sequence[Layout], *, overwrite: bool
) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function to call with each frame's labels. A mask's parts are numbered."""
    check_outlines(path)
    module = geojson if path.suffix.lower() == ".geojson" else imagej
    is_series = sum(layout.frames for layout in layouts) > 1
    frames = count()

    def add(labels: np.ndarray) -> None:
        frame = next(frames) if is_series else None
        for label, plane, polygons in polygons_of(labels):
            save(label, polygons, plane, frame)

    with atomic(path, overwrite=overwrite) as draft, module.writer(draft) as save:
        yield add
