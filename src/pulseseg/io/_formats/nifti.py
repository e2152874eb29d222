"""NIfTI, through nibabel. Its axes (i, j, k, time) are read in reverse, as (T, Z, Y, X)."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.openers import ImageOpener
from numpy.lib.recfunctions import structured_to_unstructured

from pulseseg.io._header import (
    DEFLATE_RATIO,
    METRES,
    Contents,
    Geometry,
    Index,
    SeriesHeader,
    UnreadableError,
    check_length,
    unit_named,
)

_UNITS = {"m": "meter", "mm": "mm", "um": "micron"}
_COMMENT = 6  # among the codes of extensions
_SQUARE_WITHIN = 1e-3
_LONGEST_NIFTI_1_AXIS = 2**15 - 1
# All that places the voxels. The rest of a header describes the intensities, or the patient.
_PLACEMENT = (
    *("pixdim", "xyzt_units", "toffset", "qform_code", "sform_code", "srow_x", "srow_y", "srow_z"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)


@contextmanager
def open_series(files: Sequence[Path], axes: str | None) -> Iterator[list[SeriesHeader]]:
    # One open stream, so that each time point of a .nii.gz does not unpack all before it.
    with ImageOpener(str(files[0])) as opener:
        is_second = nibabel.Nifti2Header.may_contain_header(opener.read(540))
        kind: Any = nibabel.Nifti2Image if is_second else nibabel.Nifti1Image
        image = kind.from_file_map(kind.make_file_map({"image": opener}), mmap=False)
        header, shape = image.header, image.shape[::-1]
        if len(shape) < 2:
            raise UnreadableError(f"an image has at least 2 axes, but its shape is {shape}")
        samples = len(header.get_data_dtype().names or ())

        def read(index: Index) -> np.ndarray:
            ratio = DEFLATE_RATIO if files[0].name.lower().endswith(".gz") else 1
            check_length(files[0], math.prod(shape) * header.get_data_dtype().itemsize / ratio)
            values = image.dataobj[index[: len(shape)][::-1]].T
            return structured_to_unstructured(values) if samples else values

        geometry = Geometry(
            sides=dict(zip("XYZ", map(_as_written, header.get_zooms()), strict=False)),
            # Every viewer takes a unit that is not stated to be the millimetre.
            unit=unit_named(header.get_xyzt_units()[0]) or "mm",
            affine=image.affine,
            native={"nifti": header},
        )
        yield [
            SeriesHeader(
                "QQCTZYX"[-len(shape) :] + "S" * bool(samples),
                (*shape, samples) if samples else shape,
                read,
                geometry,
                colours=3 if samples else 1,
                alpha=3 if samples == 4 else None,
                software=_software(header),
            )
        ]


def _software(header: Any) -> str:
    """Our note is in a comment if it is too long for the description."""
    start = header["descrip"].item()
    comments = (each.content for each in header.extensions if each.get_code() == _COMMENT)
    return next((text for text in comments if text.startswith(start)), start).decode("latin-1")


def _as_written(side: np.floating) -> float:
    """0.7, not the 0.699999988 that single precision widens to."""
    return float(str(side))


def _place(header: Any, geometry: Geometry) -> None:
    if (original := geometry.native.get("nifti")) is not None:
        for name in _PLACEMENT:
            header[name] = original[name]
        if geometry.stored_affine is None:
            return
    if geometry.affine is None:
        # ITK lays a picture that has no orientation along left, posterior and superior.
        affine = np.diag([*(geometry.sides.get(axis, 1.0) for axis in "XYZ"), 1]) * [-1, -1, 1, 1]
    else:
        affine = geometry.affine.copy()
    if geometry.unit and geometry.unit not in _UNITS:
        affine[:3] *= METRES[geometry.unit] / METRES["um"]
    space = int(header["sform_code"] or header["qform_code"]) or "scanner"
    directions = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
    # A qform cannot hold the shear of a tilted gantry, and ITK would trust it over the sform.
    is_square = np.allclose(directions.T @ directions, np.eye(3), atol=_SQUARE_WITHIN)
    header.set_qform(affine, code=space if is_square else "unknown")
    header.set_sform(affine, code=space)
    unit, time_unit = header.get_xyzt_units()
    if geometry.unit:
        unit = _UNITS.get(geometry.unit, "micron")
    elif "dicom" in geometry.native:
        unit = "mm"
    header.set_xyzt_units(unit, time_unit)


def write(path: Path, contents: Contents) -> None:
    (layout,) = contents.layouts
    shape = (*layout.shape[::-1], 1)[:3] + layout.whole_shape[: layout.frames > 1]
    original = layout.geometry.native.get("nifti")
    if original is not None and np.prod(original.get_data_shape()) == np.prod(shape):
        shape = original.get_data_shape()
    is_long = max(shape) > _LONGEST_NIFTI_1_AXIS or isinstance(original, nibabel.Nifti2Header)
    header = nibabel.Nifti2Header() if is_long else nibabel.Nifti1Header()
    header.set_data_dtype(contents.dtype)
    note = contents.software.encode()
    header["descrip"] = note[: header["descrip"].itemsize - 1]
    if header["descrip"] != note:
        header.extensions.append(nibabel.nifti1.Nifti1Extension(_COMMENT, note))
    header.set_data_shape(shape)
    _place(header, layout.geometry)
    with ImageOpener(str(path), "wb") as file:
        header.write_to(file)
        for frame in contents.frames:
            file.write(frame.tobytes())
