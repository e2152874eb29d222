"""Pixel sizes as TIFF's dialects state them, in both directions.

ITK reads the resolution tags alone. So that a result lies on its image there too, it has its
calibration in those tags if the image did, which "tiff" in `Geometry.native` records.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

import tifffile
from tifffile import RESUNIT

from pulseseg.io._formats.planes import in_micrometres
from pulseseg.io._header import FINEST_PRINT_DPI, METRES, Geometry, Layout, unit_named

_UNITS = {
    RESUNIT.INCH: "inch",
    RESUNIT.CENTIMETER: "cm",
    RESUNIT.MILLIMETER: "mm",
    RESUNIT.MICROMETER: "um",
}
_SCREEN_DPI = (72, 96)
_PRINT_DPI = (72, 96, 100, 150, 200, 240, 300, 400, 600, 1200)  # also when given per centimetre
_COARSEST_DPI = 2.54  # a pixel of a centimetre or more is a writer's default, or its mistake
# Not Fiji's own labels for planes, such as "c:1/3 - file.lif", which differ from file to file.
_CHANNEL_NAME = re.compile(r"[\w +-]+")
_IMAGEJ_KEPT = ("xorigin", "yorigin", "zorigin", "finterval", "tunit")
_OME_UNITS = {"um": "µm", "A": "Å", "inch": "in"}


def _sides(page: Any) -> dict[str, float]:
    ratios = {axis: page.tags.valueof(f"{axis}Resolution", (0, 0)) for axis in "XY"}
    return {axis: ratio[1] / ratio[0] for axis, ratio in ratios.items() if all(ratio)}


def of_page(page: Any) -> Geometry:
    """The resolution tags hold a calibration, or only a size to print at."""
    sides, unit = _sides(page), _UNITS.get(page.resolutionunit)
    if len(sides) < 2 or unit is None:
        return Geometry()
    x, y = (METRES["inch"] / METRES[unit] / sides[axis] for axis in "XY")
    is_usual = any(math.isclose(x, dpi, abs_tol=0.5) for dpi in _PRINT_DPI)
    if is_usual or (unit == "inch" and x <= FINEST_PRINT_DPI):
        return Geometry(dpi=(x, y))
    if round(min(x, y), 6) <= _COARSEST_DPI:
        return Geometry()
    if unit == "inch":
        sides, unit = {axis: side * 25400 for axis, side in sides.items()}, "um"
    return Geometry(sides, unit, native={"tiff": {}})


def _in_one_unit(lengths: dict[str, tuple[float, str | None]]) -> Geometry:
    unit = lengths["X"][1] if "X" in lengths else None
    sides = {
        axis: side * METRES[own] / METRES[unit] if own and unit and own != unit else side
        for axis, (side, own) in lengths.items()
    }
    return Geometry(sides, unit)


def _of_imagej(page: Any, metadata: dict[str, Any]) -> Geometry:
    if "unit" not in metadata and "spacing" not in metadata:
        geometry = of_page(page)
    elif metadata.get("unit") == "inch" and round(dpi := page.resolution[0]) in _SCREEN_DPI:
        geometry = Geometry(dpi=(dpi, dpi))  # ImageJ took a screen's resolution for a calibration
    else:
        # ImageJ leaves out a spacing of 1, and an axis's unit if it is that of X.
        sides = {"X": 1.0, "Y": 1.0, **_sides(page)}
        if "spacing" in metadata or metadata.get("slices", 1) > 1:
            sides["Z"] = abs(float(metadata.get("spacing", 1)))
        unit = metadata.get("unit")
        geometry = _in_one_unit(
            {
                axis: (side, unit_named(metadata.get(f"{axis.lower()}unit", unit)))
                for axis, side in sides.items()
            }
        )
    kept = {key: metadata[key] for key in _IMAGEJ_KEPT if key in metadata}
    return replace(geometry, native={**geometry.native, "imagej": kept})


def _of_ome(pixels: ElementTree.Element) -> Geometry:
    return _in_one_unit(
        {
            axis: (float(side), unit_named(pixels.get(f"PhysicalSize{axis}Unit", "um")))
            for axis in "XYZ"
            if (side := pixels.get(f"PhysicalSize{axis}"))
        }
    )


def _of_maker(series: Any) -> Geometry:
    """What tifffile finds in the metadata of Aperio, MetaMorph, Olympus and others."""
    known = [axis for axis in "ZYX" if series.coord_units.get(axis) == "micrometer"]
    return in_micrometres({axis: series.coord_scales.get(axis, 0) for axis in known})


def of_series(tiff: Any) -> Iterator[tuple[Geometry, tuple[str, ...]]]:
    """The geometry and channel names of each series."""
    images = []
    if tiff.is_ome:
        images = ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image/{*}Pixels")
    for number, series in enumerate(tiff.series):
        names = tuple(series.coords.get("C", ())) if "C" in series.axes else ()
        if not all(isinstance(name, str) and _CHANNEL_NAME.fullmatch(name) for name in names):
            names = ()
        if number < len(images):
            geometry = _of_ome(images[number])
            if geometry.sides and of_page(series.keyframe).sides:
                geometry = replace(geometry, native={"tiff": {}})
            names = tuple(each.get("Name", "") for each in images[number].iterfind("{*}Channel"))
        elif series.kind == "lsm":
            sizes = {axis: tiff.lsm_metadata[f"VoxelSize{axis}"] * 1e6 for axis in "XYZ"}
            geometry = Geometry(sizes, "um")
        elif tiff.is_imagej:
            geometry = _of_imagej(series.keyframe, tiff.imagej_metadata)
        else:
            geometry = _of_maker(series)
        is_known = geometry.sides or geometry.native
        yield geometry if is_known else of_page(series.keyframe), tuple(map(str, names))


def resolution_tags(geometry: Geometry) -> dict[str, Any]:
    """Options of `TiffWriter.write` that any reader understands."""
    if geometry.unit and (sides := geometry.spacing(2)):
        per_cm = [METRES["cm"] / METRES[geometry.unit] / side for side in sides[::-1]]
        if max(per_cm) < 2**32:
            return {"resolution": tuple(per_cm), "resolutionunit": RESUNIT.CENTIMETER}
    return {"resolution": geometry.dpi, "resolutionunit": RESUNIT.INCH} if geometry.dpi else {}


def imagej_tags(layout: Layout) -> dict[str, Any]:
    """Written by hand, because tifffile's ImageJ mode refuses 32-bit integers. ImageJ does not."""
    geometry = layout.geometry
    tags = resolution_tags(geometry)
    metadata = dict(geometry.native.get("imagej", {}))
    # ImageJ has no way to leave the depth unknown: a unit would make it 1.
    sides = geometry.spacing(len(layout.shape))
    if sides and not (len(sides) == 2 and geometry.unit and "tiff" in geometry.native):
        metadata["unit"] = geometry.unit or "pixel"
        if len(sides) == 3:
            metadata["spacing"] = sides[0]
        tags = {"resolution": (1 / sides[-1], 1 / sides[-2]), "resolutionunit": RESUNIT.NONE}
    if not metadata and layout.axes == "YX":
        return tags
    description = tifffile.imagej_description(layout.whole_shape, layout.axes, **metadata)
    return {**tags, "description": description}


def ome_tags(layout: Layout) -> dict[str, Any]:
    metadata: dict[str, Any] = {"axes": layout.axes}
    unit = layout.geometry.unit or "pixel"
    for axis, side in layout.geometry.sides.items():
        if side > 0:
            metadata[f"PhysicalSize{axis}"] = side
            metadata[f"PhysicalSize{axis}Unit"] = _OME_UNITS.get(unit, unit)
    is_tagged = "tiff" in layout.geometry.native or layout.geometry.dpi
    return {"metadata": metadata} | (resolution_tags(layout.geometry) if is_tagged else {})
