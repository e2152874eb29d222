"""DICOM files and series, through pydicom."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.pixels import apply_color_lut, apply_modality_lut

from pulseseg.io._formats.dicom_codecs import stored_values
from pulseseg.io._header import LPS_TO_RAS, Geometry, Index, SeriesHeader, UnreadableError

_SAME_PLACE_MM = 0.01
# Scanners round positions; a missing slice moves its neighbours by half a step or more.
_EVEN_WITHIN = 0.1
_CENTIMETRES = 3  # among an ultrasound region's units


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
        position = self.numbers("PlanePositionSequence", "ImagePositionPatient")
        if (
            position is None
            or not self.frame
            or self.holder("PlanePositionSequence") is not self.header
        ):
            return position
        # That is the first frame's. Only a dose grid says where the others lie.
        offsets = self.header.get("GridFrameOffsetVector")
        if not offsets or self.directions is None:
            return None
        return position + (offsets[self.frame] - offsets[0]) * np.cross(*self.directions)

    @property
    def directions(self) -> Any:
        """Along a row, then down a column."""
        cosines = self.numbers("PlaneOrientationSequence", "ImageOrientationPatient")
        return None if cosines is None else cosines.reshape(2, 3)

    @property
    def is_placed(self) -> bool:
        return self.position is not None and self.directions is not None

    @cached_property
    def padding(self) -> np.ndarray | None:
        """The ends of the range of stored values that fill out the frame, and are no image."""
        for kind in ("", "Float", "DoubleFloat"):
            if (value := self.header.get(f"{kind}PixelPaddingValue")) is not None:
                limit = self.header.get(f"{kind}PixelPaddingRangeLimit")
                ends = np.array([value, value if limit is None else limit])
                if not kind:  # files often give it the wrong sign
                    ends = ends.astype(np.int16 if self.header.PixelRepresentation else np.uint16)
                return np.sort(ends)
        return None

    def rescaled(self, stored: np.ndarray) -> np.ndarray:
        if scaling := self.header.get("DoseGridScaling"):
            return stored * float(scaling)
        return apply_modality_lut(stored, self.holder("PixelValueTransformationSequence"))

    def values(self, whole_file: Any, no_data: float | None) -> np.ndarray:
        stored = stored_values(whole_file, self.frame)
        if self.header.PhotometricInterpretation == "PALETTE COLOR":
            return apply_color_lut(stored, self.header)[..., :3]
        true = self.rescaled(stored)
        if no_data is not None and self.padding is not None:
            is_padding = (stored >= self.padding[0]) & (stored <= self.padding[1])
            true = np.where(is_padding, no_data, true)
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
                sides = tuple(np.round(_pixel_sides(first) or (), 3))
                plane = (header.Rows, header.Columns, sides, *first.directions.round(2).flat)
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
        return axis, [slices], None, "its frames have neither positions nor times" * (axis == "Q")
    normal = np.cross(*first.directions)
    slices = sorted(slices, key=lambda each: int(each.header.get("InstanceNumber") or 0))
    depths = np.array([each.position @ normal for each in slices])
    order = np.argsort(depths, kind="stable")
    places = np.split(order, np.flatnonzero(np.diff(depths[order]) > _SAME_PLACE_MM) + 1)
    if len(places) == 1:
        return "T", [slices], None, ""
    in_order = [[slices[number] for number in order]]
    steps = np.diff([slices[place[0]].position for place in places], axis=0)
    step, usual = steps.mean(0), steps[np.argsort(steps @ normal)[(len(steps) - 1) // 2]]
    if len({len(place) for place in places}) > 1:
        return "Q", in_order, usual, "some of its slices are repeated, or missing"
    if np.abs(steps - step).max() > _EVEN_WITHIN * np.linalg.norm(step):
        return "Q", in_order, usual, "its slices are unevenly spaced, so one may be missing"
    times = [[slices[number] for number in time] for time in np.sort(places, axis=1).T]
    return "TZ" if len(times) > 1 else "Z", times, step, ""


def _pixel_sides(first: _Slice) -> tuple[float, float] | None:
    """In millimetres, down a column and then along a row."""
    for name in ("PixelSpacing", "ImagerPixelSpacing", "ImagePlanePixelSpacing"):
        if (sides := first.numbers("PixelMeasuresSequence", name)) is not None:
            return float(sides[0]), float(sides[1])
    # Other regions of an ultrasound screen have time or speed along an axis.
    scales = {
        (10 * abs(region.PhysicalDeltaY), 10 * abs(region.PhysicalDeltaX))
        for region in first.header.get("SequenceOfUltrasoundRegions", [])
        if all(region.get(f"PhysicalUnits{axis}Direction") == _CENTIMETRES for axis in "XY")
    }
    return min(scales) if scales and np.allclose(min(scales), max(scales), 1e-3, 0) else None


def _display(first: _Slice) -> dict[str, Any]:
    """How a radiologist's viewer would show it."""
    centre, width = (
        first.holder("FrameVOILUTSequence").get(f"Window{n}") for n in ("Center", "Width")
    )
    window = None
    with suppress(TypeError, ValueError):
        centre, width = (float(np.ravel(each)[0]) for each in (centre, width))
        window = (centre - width / 2, centre + width / 2) if width > 0 else None
    return {"modality": str(first.header.get("Modality", "")), "window": window}


def _geometry(first: _Slice, step: np.ndarray | None, *, is_even: bool) -> Geometry:
    if (spacing := _pixel_sides(first)) is None:
        return Geometry()
    sides = dict(zip("YX", spacing, strict=True))
    measures = first.holder("PixelMeasuresSequence")
    depth = abs(float(measures.get("SpacingBetweenSlices") or 0))
    if not first.is_placed:
        return Geometry(sides | ({"Z": depth} if depth else {}), "mm")
    across, down = first.directions
    normal = np.cross(across, down)
    if step is None and depth and _frames(first.header) > 1:
        step = normal * float(measures.SpacingBetweenSlices)
    if step is None:
        step = normal * float(measures.get("SliceThickness") or 1)
    elif is_even:
        sides["Z"] = abs(
            round(float(step @ normal), 6)
        )  # under a tilted gantry, less than the step
    affine = np.eye(4)
    affine[:3] = np.column_stack([across * sides["X"], down * sides["Y"], step, first.position])
    return Geometry(sides, "mm", affine=LPS_TO_RAS @ affine)


@contextmanager
def open_series(files: Sequence[Path], axes: str | None) -> Iterator[list[SeriesHeader]]:
    headers = {path: _header(path) for path in files}
    header = headers[files[0]]
    if "Rows" not in header:
        raise UnreadableError("this DICOM file holds no image, or is cut short")
    if "MOSAIC" in (header.get("ImageType") or ()):
        raise UnreadableError("it is a Siemens mosaic of slices: convert it to NIfTI with dcm2niix")
    if _frames(header) > files[0].stat().st_size:
        raise UnreadableError("the file is cut short: it has fewer bytes than frames")
    slices = [
        _Slice(path, own, frame) for path, own in headers.items() for frame in range(_frames(own))
    ]
    leading, times, step, doubt = _arranged(slices)
    grid = np.array(times, object).squeeze()
    is_palette = header.PhotometricInterpretation == "PALETTE COLOR"
    colours = 3 if is_palette else header.SamplesPerPixel

    # All padding is given one value, though each slice has a slope of its own.
    fills = (each.rescaled(each.padding)[0].item() for each in slices if each.padding is not None)
    no_data = min(fills, default=None) if colours == 1 else None
    first = times[0][0]
    load = lru_cache(maxsize=1)(pydicom.dcmread)

    def read(index: Index) -> np.ndarray:
        chosen = grid[(*index[: grid.ndim], ...)]
        planes = np.stack(
            [each.values(load(each.path), no_data)[index[grid.ndim :]] for each in chosen.flat]
        )
        return planes.reshape(chosen.shape + planes.shape[1:])

    yield [
        SeriesHeader(
            leading[: grid.ndim] + "YX" + "S" * (colours > 1),
            (*grid.shape, header.Rows, header.Columns) + (colours,) * (colours > 1),
            read,
            replace(_geometry(first, step, is_even=not doubt), native={"dicom": _display(first)}),
            colours=colours,
            white_is_zero=header.PhotometricInterpretation == "MONOCHROME1",
            no_data=no_data,
            doubt=doubt,
        )
    ]
