"""A ZIP file of ROIs, as ImageJ's ROI Manager opens it, through roifile."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile, ZipInfo

import numpy as np
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

from pulseseg.io._outlines.trace import Polygon

_MOVE, _LINE, _CLOSE = 0, 1, 4  # the steps of a Java path


def _path_around(ring: np.ndarray) -> np.ndarray:
    steps = np.column_stack([[_MOVE] + [_LINE] * (len(ring) - 1), ring])
    return np.append(steps, _CLOSE)


def _roi(name: str, rings: list[np.ndarray], plane: int | None, frame: int | None) -> ImagejRoi:
    roi = ImagejRoi.frompoints(np.concatenate(rings), name=name, z=plane, t=frame)
    roi.right, roi.bottom = roi.right - 1, roi.bottom - 1  # the points are corners, not pixels
    roi.options &= ROI_OPTIONS.SUB_PIXEL_RESOLUTION
    roi.roitype = ROI_TYPE.TRACED
    if len(rings) > 1:  # holes and separate parts need a composite, which is typed as a rectangle
        roi.multi_coordinates = np.concatenate(list(map(_path_around, rings)), dtype=np.float32)
        roi.roitype, roi.shape_roi_size = ROI_TYPE.RECT, roi.multi_coordinates.size
        roi.options, roi.n_coordinates = ROI_OPTIONS.NONE, 0
    return roi


@contextmanager
def writer(path: Path) -> Iterator[Callable[..., None]]:
    def save(label: int, polygons: list[Polygon], plane: int | None, frame: int | None) -> None:
        places = (f"_{axis}{at + 1}" for axis, at in (("z", plane), ("t", frame)) if at is not None)
        name = f"{label}{''.join(places)}"
        roi = _roi(name, [ring for polygon in polygons for ring in polygon], plane, frame)
        archive.writestr(ZipInfo(f"{name}.roi"), roi.tobytes())  # undated, so that runs agree

    with ZipFile(path, "w") as archive:
        yield save
