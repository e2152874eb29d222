"""Pixel sizes as TIFF's dialects state them, in both directions.

ITK reads the resolution tags alone. So that a result lies on its image there too, it has its
calibration in those tags if the image did, which "tiff" in `Geometry.native` records.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

import tifffile
from tifffile import RESUNIT

from pulseseg.io._header import FINEST_PRINT_DPI, METRES, Geometry, Layout, unit_named

_UNITS = {
    RESUNIT.INCH: "inch",
    RESUNIT.CENTIMETER: "cm",
    RESUNIT.MILLIMETER: "mm",
    RESUNIT.MICROMETER: "um",
}
_SCREEN_DPI = (72, 96)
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
    if round(x) in _SCREEN_DPI or (unit == "inch" and x <= FINEST_PRINT_DPI):
        return Geometry(dpi=(x, y))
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
    else:
        # ImageJ leaves out a spacing of 1, and an axis's unit if it is that of X.
        sides = {"X": 1.0, "Y": 1.0, **_sides(page), "Z": abs(float(metadata.get("spacing", 1)))}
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


def of_series(tiff: Any) -> Iterator[tuple[Geometry, tuple[str, ...]]]:
    """The geometry and channel names of each series."""
    images = []
    if tiff.is_ome:
        images = ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image/{*}Pixels")
    for number, series in enumerate(tiff.series):
        geometry = Geometry()
        names: tuple[str, ...] = ()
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
        is_known = geometry.sides or geometry.native
        yield geometry if is_known else of_page(series.keyframe), names if all(names) else ()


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
