"""GeoJSON as QuPath imports it: in pixels, from the image's top left corner."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from pulseseg.io._outlines.trace import Polygon


def _feature(label: int, polygons: list[Polygon], plane: int | None, frame: int | None) -> Any:
    closed = [[[*ring.tolist(), ring[0].tolist()] for ring in polygon] for polygon in polygons]
    geometry: dict[str, Any] = {"type": "MultiPolygon", "coordinates": closed}
    if len(closed) == 1:
        geometry = {"type": "Polygon", "coordinates": closed[0]}
    if plane is not None or frame is not None:
        geometry["plane"] = {"c": -1, "z": plane or 0, "t": frame or 0}
    properties = {"objectType": "detection", "name": str(label), "measurements": {"label": label}}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


@contextmanager
def writer(path: Path) -> Iterator[Callable[..., Any]]:
    separators = chain(["\n"], repeat(",\n"))
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write('{"type":"FeatureCollection","features":[')
        yield lambda *outline: file.write(
            next(separators) + json.dumps(_feature(*outline), separators=(",", ":"))
        )
        file.write("\n]}\n")
