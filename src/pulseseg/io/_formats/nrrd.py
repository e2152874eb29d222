"""NRRD, through pynrrd. Its header lists the fastest axis first, and is read in reverse."""

import gzip
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from pulseseg.io._header import (
    DEFLATE_RATIO,
    LPS_TO_RAS,
    Contents,
    Geometry,
    Layout,
    SeriesHeader,
    UnreadableError,
    axes_of_array,
    check_length,
    unit_named,
)

_KINDS = {"domain": "", "space": "", "time": "T", "???": "Q", "none": "Q"}
_KINDS |= dict.fromkeys(["rgb-color", "rgba-color", "3-color"], "S")
# What turns each space into RAS. ITK takes any other to be LPS.
_SIGNS = {"right-anterior-superior": (1, 1, 1), "left-anterior-superior": (-1, 1, 1)}
_SIGNS |= {"ras": (1, 1, 1), "las": (-1, 1, 1)}
_RATIOS = {"gzip": DEFLATE_RATIO, "gz": DEFLATE_RATIO, "bzip2": math.inf, "bz2": math.inf}


def _directions(header: Any) -> list[Any]:
    """A vector for each axis, or None for one that is not in space."""
    vectors = header.get("space directions", [None] * header["dimension"])
    return [None if each is None or np.isnan(each).any() else each for each in vectors]


def _axes(header: Any) -> str:
    """Fastest first."""
    if "kinds" in header:
        letters = [_KINDS.get(kind.lower(), "C") for kind in header["kinds"]]
        if header["kinds"][-1] == "list":  # as 3D Slicer saves a sequence
            letters[-1] = "T"
    elif "space directions" in header:
        letters = ["Q" if vector is None else "" for vector in _directions(header)]
    else:
        letters = ["Q"] * header["dimension"]
    if letters.count("") not in (2, 3):
        return axes_of_array(tuple(header["sizes"][::-1]))[::-1]
    spatial = iter("XYZ")
    return "".join(letter or next(spatial) for letter in letters)


def _geometry(header: Any, axes: str) -> Geometry:
    units = header.get("space units") or header.get("units") or []
    unit = next(filter(None, map(unit_named, units)), None)
    vectors = [vector for vector in _directions(header) if vector is not None]
    if len(vectors) not in (2, 3) or len(vectors[0]) > 3:
        spacings = zip(axes, header.get("spacings", ()), strict=False)
        return Geometry({a: abs(float(s)) for a, s in spacings if a in "ZYX" and abs(s) > 0}, unit)
    affine, rank = np.eye(4), len(vectors[0])
    affine[:rank, : len(vectors)] = np.transpose(vectors)
    affine[:rank, 3] = np.nan_to_num(header.get("space origin", 0))
    affine[:3] *= np.reshape(_SIGNS.get(header.get("space", "").lower(), (-1, -1, 1)), (3, 1))
    # Where the slices are sheared, a voxel's depth is less than the step.
    lengths = np.abs(np.diag(np.linalg.qr(np.transpose(vectors)).R))
    sides = {axis: float(f"{side:.9g}") for axis, side in zip("XYZ", lengths, strict=False)}
    # As for NIfTI, viewers take a unit that is not stated to be the millimetre.
    return Geometry(sides, unit or "mm", affine=affine, native={"nrrd": len(vectors)})


@contextmanager
def open_series(files: Sequence[Path], axes: str | None) -> Iterator[list[SeriesHeader]]:
    header: Any = nrrd.read_header(str(files[0]))
    stored, shape = _axes(header), tuple(header["sizes"][::-1].tolist())
    name = header.get("data file", header.get("datafile"))
    data = files[0].parent / name if name else files[0]
    if not data.is_file():
        raise UnreadableError(f"its data file, {name}, is missing")

    @cache
    def load() -> np.ndarray:
        check_length(data, math.prod(shape) / _RATIOS.get(header["encoding"], 1))
        return nrrd.read(str(files[0]), index_order="C")[0]

    samples = shape[::-1][stored.index("S")] if "S" in stored else 1
    yield [
        SeriesHeader(
            stored[::-1],
            shape,
            lambda index: load()[index],
            _geometry(header, stored),
            colours=3 if samples > 2 else 1,
            alpha=3 if samples == 4 else None,
            software=header.get("software", ""),
            other_files=(data,) if name else (),
        )
    ]


def _placement(layout: Layout) -> tuple[tuple[int, ...], dict[str, str]]:
    """The sizes in space, fastest first, and the fields that place them."""
    geometry, sizes = layout.geometry, layout.shape[::-1]
    if geometry.affine is not None:
        sizes = (*sizes, 1)[: max(len(sizes), geometry.native.get("nrrd", 3))]
        affine = LPS_TO_RAS @ geometry.affine + 0.0  # its own inverse; no negative zeros
    elif sides := geometry.spacing(len(sizes)):
        affine = np.diag([*sides[::-1], 1, 1][:4])
    else:
        return sizes, {}
    rank = len(sizes)
    fields = {"space": "left-posterior-superior"} if rank == 3 else {"space dimension": "2"}
    directions = nrrd.format_matrix(affine[:rank, :rank].T)
    fields["space directions"] = directions + " none" * (layout.frames > 1)
    fields["space origin"] = nrrd.format_vector(affine[:rank, 3])
    if geometry.unit:
        fields["space units"] = " ".join([f'"{geometry.unit}"'] * rank)
    return sizes, fields


def write(path: Path, contents: Contents) -> None:
    """pynrrd's own writer would need all frames in memory at once."""
    (layout,) = contents.layouts
    sizes, placement = _placement(layout)
    kinds = ["domain"] * len(sizes) + ["list"] * (layout.frames > 1)
    dtype = np.dtype("<f4") if contents.dtype == np.float16 else contents.dtype.newbyteorder("<")
    fields = {
        "type": {"float32": "float", "float64": "double"}.get(dtype.name, dtype.name),
        "dimension": len(kinds),
        "sizes": " ".join(map(str, (*sizes, layout.frames)[: len(kinds)])),
        **placement,
        "kinds": " ".join(kinds),
        "endian": "little",
        "encoding": "gzip",
    }
    lines = ["NRRD0004", *(f"{name}: {value}" for name, value in fields.items())]
    with path.open("wb") as file:
        file.write("\n".join([*lines, f"software:={contents.software}\n\n"]).encode())
        with gzip.GzipFile("", "wb", 1, file, mtime=0) as data:
            for frame in contents.frames:
                data.write(np.ascontiguousarray(frame, dtype).data)
