"""NIfTI, through nibabel. Its axes (i, j, k, time) are read in reverse, as (T, Z, Y, X)."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.openers import ImageOpener
from numpy.lib.recfunctions import structured_to_unstructured

from pulseseg.io._header import (
    METRES,
    Contents,
    Geometry,
    Index,
    Stack,
    UnreadableError,
    unit_named,
)

_UNITS = {"m": "meter", "mm": "mm", "um": "micron"}
_LONGEST_NIFTI_1_AXIS = 2**15 - 1
# All that places the voxels. The rest of a header describes the intensities, or the patient.
_PLACEMENT = (
    *("pixdim", "xyzt_units", "toffset", "qform_code", "sform_code", "srow_x", "srow_y", "srow_z"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)


@contextmanager
def open_stacks(files: Sequence[Path], axes: str | None) -> Iterator[list[Stack]]:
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
            Stack(
                "QQCTZYX"[-len(shape) :] + "S" * bool(samples),
                (*shape, samples) if samples else shape,
                read,
                geometry,
                colours=3 if samples else 1,
                alpha=3 if samples == 4 else None,
                software=header["descrip"].item().decode("latin-1"),
            )
        ]


def _as_written(side: np.floating) -> float:
    """0.7, not the 0.699999988 that single precision widens to."""
    return float(str(side))


def _place(header: Any, geometry: Geometry) -> None:
    if (original := geometry.native.get("nifti")) is not None:
        for name in _PLACEMENT:
            header[name] = original[name]
        return
    affine, unit = geometry.affine, "mm"
    if affine is None:
        sides = np.array([geometry.sides.get(axis, 1.0) for axis in "XYZ"])
        unit = _UNITS.get(geometry.unit or "", "micron" if geometry.unit else "unknown")
        if geometry.unit and geometry.unit not in _UNITS:
            sides *= METRES[geometry.unit] / METRES["um"]
        # ITK lays a picture that has no orientation along left, posterior and superior.
        affine = np.diag([*(sides * [-1, -1, 1]), 1])
    header.set_qform(affine, code="scanner")
    header.set_sform(affine, code="scanner")
    header.set_xyzt_units(unit)


def write(path: Path, contents: Contents) -> None:
    (layout,) = contents.layouts
    shape = (*layout.shape[::-1], 1)[:3] + layout.whole_shape[: layout.frames > 1]
    original = layout.geometry.native.get("nifti")
    if original is not None and np.prod(original.get_data_shape()) == np.prod(shape):
        shape = original.get_data_shape()
    is_long = max(shape) > _LONGEST_NIFTI_1_AXIS or isinstance(original, nibabel.Nifti2Header)
    header = nibabel.Nifti2Header() if is_long else nibabel.Nifti1Header()
    header.set_data_dtype(contents.dtype)
    header["descrip"] = contents.software
    header.set_data_shape(shape)
    _place(header, layout.geometry)
    with ImageOpener(str(path), "wb") as file:
        header.write_to(file)
        for frame in contents.frames:
            file.write(frame.tobytes())
