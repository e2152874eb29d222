"""OME-Zarr's metadata (OME-NGFF): read in versions 0.1 to 0.6, and written in 0.5."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pulseseg.io._header import METRES, Geometry, Layout, UnreadableError, unit_named

_UNITS = {
    "pm": "picometer",
    "A": "angstrom",
    "nm": "nanometer",
    "um": "micrometer",
    "mm": "millimeter",
    "cm": "centimeter",
    "m": "meter",
    "inch": "inch",
}
_KEYS = {name: key for key, name in _UNITS.items()}
_LETTERS = {"time": "T", "channel": "C"}


def own_part(attributes: Mapping[str, Any]) -> Mapping[str, Any]:
    """Before 0.5, OME's keys lay among all the others."""
    return attributes.get("ome", attributes)


def letter_of(name: str | None, kind: str | None = None) -> str:
    letter = _LETTERS.get(str(kind), str(name).upper())
    return letter if letter in tuple("TCZYX") else "Q"


def _axes(multiscale: Mapping[str, Any]) -> list[dict[str, Any]]:
    # Version 0.3 has names alone, and those before it always have five axes.
    axes = multiscale.get("axes", "tczyx")
    return [{"name": axis} if isinstance(axis, str) else axis for axis in axes]


def _steps(transform: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    inner = transform.get("transformations", ()) if transform["type"] == "sequence" else None
    return [transform] if inner is None else [step for each in inner for step in _steps(each)]


def _without_systems(multiscale: Mapping[str, Any]) -> dict[str, Any]:
    """Version 0.6 in the form of 0.5. Its levels lead to the coordinate system for processing."""
    (transform,) = multiscale["datasets"][0]["coordinateTransformations"]
    steps = _steps(transform)
    if kinds := {step["type"] for step in steps} - {"scale", "translation", "identity"}:
        raise UnreadableError(f"its pixels are placed by a transform of type {min(kinds)}")
    output = transform["output"]  # drafts of 0.6 give the name alone
    name = output if isinstance(output, str) else output["name"]
    systems = {system["name"]: system for system in multiscale["coordinateSystems"]}
    return {"axes": systems[name]["axes"], "datasets": [{"coordinateTransformations": steps}]}


def _transform(multiscale: Mapping[str, Any], ndim: int) -> tuple[list[float], list[float]]:
    """The finest level's scale and translation, with those of the whole pyramid applied."""
    scale, offset = np.ones(ndim), np.zeros(ndim)
    for owner in (multiscale["datasets"][0], multiscale):
        for step in owner.get("coordinateTransformations") or ():
            scale = scale * step.get("scale", 1)
            offset = offset * step.get("scale", 1) + step.get("translation", 0)
    return scale.tolist(), offset.tolist()


def described(multiscale: Mapping[str, Any], ndim: int) -> tuple[str, Geometry]:
    """An image's axes and geometry."""
    if "coordinateSystems" in multiscale:
        multiscale = _without_systems(multiscale)
    axes = _axes(multiscale)
    if len(axes) != ndim:
        raise UnreadableError(f"its metadata names {len(axes)} axes, but its array has {ndim}")
    letters = "".join(letter_of(axis["name"], axis.get("type")) for axis in axes)
    steps, offsets = (dict(zip(letters, row, strict=True)) for row in _transform(multiscale, ndim))
    names = {letter: axis.get("unit") for letter, axis in zip(letters, axes, strict=True)}
    units = {a: _KEYS.get(names[a] or "") or unit_named(names[a]) for a in letters if a in "ZYX"}
    if unit := units.get("X"):
        sides = {a: steps[a] * (METRES[own] / METRES[unit]) for a, own in units.items() if own}
    else:
        # A scale of 1 with no unit is the format's way to say that none is known.
        sides = {a: steps[a] for a in units} if any(steps[a] != 1 for a in units) else {}
    native = {
        # In pixels, which stays true in any unit.
        "origin": {a: offsets[a] / steps[a] for a in letters if steps[a]},
        "time": (steps.get("T", 1.0), names.get("T")),
    }
    return letters, Geometry(sides, unit, native={"zarr": native})


def channel_names(ome: Mapping[str, Any]) -> tuple[str, ...]:
    channels = (ome.get("omero") or {}).get("channels", ())
    return tuple(str(each.get("label") or "") for each in channels)


def label_image(layout: Layout, levels: int) -> dict[str, Any]:
    """The attributes of a pyramid whose levels take every second row and column in turn."""
    geometry, native = layout.geometry, layout.geometry.native.get("zarr", {})
    interval, time_unit = native.get("time", (1.0, None))
    axes, steps = [], []
    for letter in layout.axes:
        if letter == "T":
            kind, step, unit = "time", interval, time_unit
        elif geometry.sides.get(letter, 0) > 0:
            kind, step, unit = "space", geometry.sides[letter], _UNITS.get(geometry.unit or "")
        else:
            kind, step, unit = "space", 1.0, None
        axes.append({"name": letter.lower(), "type": kind} | ({"unit": unit} if unit else {}))
        steps.append(float(step))
    origin = np.multiply([native.get("origin", {}).get(a, 0.0) for a in layout.axes], steps)
    datasets = [
        {
            "path": str(level),
            "coordinateTransformations": [
                {"type": "scale", "scale": [*steps[:-2], *(s * 2**level for s in steps[-2:])]},
                {"type": "translation", "translation": origin.tolist()},
            ],
        }
        for level in range(levels)
    ]
    multiscale = {"name": "labels", "type": "nearest", "axes": axes, "datasets": datasets}
    return {"ome": {"version": "0.5", "multiscales": [multiscale], "image-label": {}}}
