"""DICOM files and series, through pydicom."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.pixels import apply_color_lut, apply_modality_lut, pixel_array

from pulseseg.io._formats import dicom_codecs
from pulseseg.io._header import Geometry, Index, SeriesHeader, UnreadableError

_SAME_PLACE_MM = 0.01
# Scanners round positions; a missing slice moves its neighbours by half a step or more.
_EVEN_WITHIN = 0.1
_LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])

dicom_codecs.register()


@dataclass(frozen=True)
class _Slice:
    """A file's only frame, or one of its many."""

    path: Path
    header: Any
    frame: int

    def holder(self, group: str) -> Any:
        """The part of the header with a group's values: enhanced files keep them by frame."""
        own = self.header.get("PerFrameFunctionalGroupsSequence", [])[self.frame :][:1]
        for groups in (*own, *self.header.get("SharedFunctionalGroupsSequence", [])):
            if groups.get(group):
                return groups.get(group)[0]
        return self.header

    def numbers(self, group: str, name: str) -> np.ndarray | None:
        value = self.holder(group).get(name)
        return np.array(value, float) if value else None

    @property
    def position(self) -> Any:
        return self.numbers("PlanePositionSequence", "ImagePositionPatient")

    @property
    def directions(self) -> Any:
        """Along a row, then down a column."""
        cosines = self.numbers("PlaneOrientationSequence", "ImageOrientationPatient")
        return None if cosines is None else cosines.reshape(2, 3)

    @property
    def is_placed(self) -> bool:
        return self.position is not None and self.directions is not None

    def values(self, whole_file: Any) -> np.ndarray:
        stored = pixel_array(whole_file, index=self.frame)
        if self.header.PhotometricInterpretation == "PALETTE COLOR":
            return apply_color_lut(stored, self.header)[..., :3]
        true = apply_modality_lut(stored, self.holder("PixelValueTransformationSequence"))
        if true.dtype != np.float64 or not np.abs(true).max() < 2**15:
            return true
        whole = true.astype(np.int16)  # Hounsfield units, in a quarter of the memory
        return whole if np.array_equal(whole, true) else true


def _header(path: Path) -> Any:
    return pydicom.dcmread(path, stop_before_pixels=True)


def _frames(header: Any) -> int:
    return int(header.get("NumberOfFrames") or 1)


def sort_into_series(files: Sequence[Path]) -> tuple[dict[str, list[Path]], list[Path]]:
    """The files of each image under a title for it, and the files that are no images."""
    groups: dict[Any, list[Path]] = defaultdict(list)
    others = []
    for path in files:
        key: Any = (None, path)
        try:
            header = _header(path)
            kind = header.file_meta.get("MediaStorageSOPClassUID")
            if "Rows" not in header and kind and kind.keyword and "Image" not in kind.keyword:
                others.append(path)  # DICOMDIR, a report, a treatment plan
                continue
            first = _Slice(path, header, 0)
            if first.is_placed and _frames(header) == 1:
                # A localiser can share its series with the slices that it is for.
                plane = (header.Rows, header.Columns, *first.directions.round(2).flat)
                key = (header.get("SeriesNumber"), header.get("SeriesInstanceUID"), plane)
        except Exception:  # on its own, a damaged file is reported when it is opened
            pass
        groups[key].append(path)
    series: dict[str, list[Path]] = {}
    for (number, *_), members in groups.items():
        title = f"series-{number if isinstance(number, int) else 0:d}"
        series[f"{title}-{len(series)}" if title in series else title] = members
    return series, others


def _arranged(slices: list[_Slice]) -> tuple[str, list[list[_Slice]], np.ndarray | None, str]:
    """The leading axes, the slices by time and depth, the step between depths, and any doubt."""
    first = slices[0]
    if not all(each.is_placed for each in slices):
        is_film = "FrameTime" in first.header or "FrameTimeVector" in first.header
        axis = "T" if is_film else "Z" if first.header.get("SpacingBetweenSlices") else "Q"
        return axis, [slices], None, "its frames have neither positions nor times"
    normal = np.cross(*first.directions)
    slices = sorted(slices, key=lambda each: int(each.header.get("InstanceNumber") or 0))
    depths = np.array([each.position @ normal for each in slices])
    order = np.argsort(depths, kind="stable")
    places = np.split(order, np.flatnonzero(np.diff(depths[order]) > _SAME_PLACE_MM) + 1)
    if len(places) == 1:
        return "T", [slices], None, ""
    in_order = [[slices[number] for number in order]]
    if len({len(place) for place in places}) > 1:
        return "Q", in_order, None, "some of its slices are repeated, or missing"
    positions = np.array([slices[place[0]].position for place in places])
    step = (positions[-1] - positions[0]) / (len(places) - 1)
    if np.abs(np.diff(positions, axis=0) - step).max() > _EVEN_WITHIN * np.linalg.norm(step):
        return "Q", in_order, None, "its slices are unevenly spaced, so one may be missing"
    times = [[slices[number] for number in time] for time in np.sort(places, axis=1).T]
    return "TZ" if len(times) > 1 else "Z", times, step, ""


def _geometry(first: _Slice, step: np.ndarray | None) -> Geometry:
    spacing = first.numbers("PixelMeasuresSequence", "PixelSpacing")
    if spacing is None:
        spacing = first.numbers("PixelMeasuresSequence", "ImagerPixelSpacing")
    if spacing is None:
        return Geometry()
    sides = {"Y": float(spacing[0]), "X": float(spacing[1])}
    measures = first.holder("PixelMeasuresSequence")
    if not first.is_placed:
        depth = abs(float(measures.get("SpacingBetweenSlices") or 0))
        return Geometry(sides | ({"Z": depth} if depth else {}), "mm")
    across, down = first.directions
    normal = np.cross(across, down)
    if step is None:
        step = normal * float(measures.get("SliceThickness") or 1)
    else:
        sides["Z"] = round(float(step @ normal), 6)  # under a tilted gantry, less than the step
    affine = np.eye(4)
    affine[:3] = np.column_stack([across * sides["X"], down * sides["Y"], step, first.position])
    return Geometry(sides, "mm", affine=_LPS_TO_RAS @ affine)


@contextmanager
def open_series(files: Sequence[Path], axes: str | None) -> Iterator[list[SeriesHeader]]:
    headers = {path: _header(path) for path in files}
    header = headers[files[0]]
    if "Rows" not in header:
        raise UnreadableError("this DICOM file holds no image, or is cut short")
    if _frames(header) > files[0].stat().st_size:
        raise UnreadableError("the file is cut short: it has fewer bytes than frames")
    slices = [
        _Slice(path, own, frame) for path, own in headers.items() for frame in range(_frames(own))
    ]
    leading, times, step, doubt = _arranged(slices)
    grid = np.array(times, object).squeeze()
    is_palette = header.PhotometricInterpretation == "PALETTE COLOR"
    colours = 3 if is_palette else header.SamplesPerPixel

    load = lru_cache(maxsize=1)(pydicom.dcmread)

    def read(index: Index) -> np.ndarray:
        chosen = grid[(*index[: grid.ndim], ...)]
        planes = np.stack(
            [each.values(load(each.path))[index[grid.ndim :]] for each in chosen.flat]
        )
        return planes.reshape(chosen.shape + planes.shape[1:])

    yield [
        SeriesHeader(
            leading[: grid.ndim] + "YX" + "S" * (colours > 1),
            (*grid.shape, header.Rows, header.Columns) + (colours,) * (colours > 1),
            read,
            _geometry(times[0][0], step),
            colours=colours,
            white_is_zero=header.PhotometricInterpretation == "MONOCHROME1",
            doubt=doubt,
        )
    ]
