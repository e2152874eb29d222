"""Settle a series' axes, channel and spacing from its header and the user's options."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from pulseseg.io._header import METRES, Geometry, Layout, SeriesHeader, unit_named
from pulseseg.io._pixels import is_sideways

_RGB = ("red", "green", "blue")


@dataclass(frozen=True)
class ReadOptions:
    """The user's say in how files are read."""

    channel: str | None = None  # a number from 0, or a name
    axes: str | None = None
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    mask: Path | None = None

    def __post_init__(self) -> None:
        if self.axes is not None:
            axes = self.axes.upper()
            if len(set(axes)) != len(axes) or not set("YX") <= set(axes) <= set("TZCYXS"):
                raise ValueError(
                    f"`axes` takes Y, X and any of T, Z, C and S, once each, not {axes!r}"
                )
            object.__setattr__(self, "axes", axes)
        if self.spacing and not all(0 < side < math.inf for side in self.spacing):
            raise ValueError(f"`spacing` must be above 0, not {self.spacing}")
        if self.unit is not None:
            if not (self.spacing and unit_named(self.unit)):
                raise ValueError(f"`unit` goes with `spacing`, and is one of {', '.join(METRES)}")
            object.__setattr__(self, "unit", unit_named(self.unit))


def _renamed(header: SeriesHeader, axes: str) -> SeriesHeader:
    """A pixel's side stays with its stored axis, whatever that is now called."""
    geometry = header.geometry
    moves = {new: old for new, old in zip(axes, header.axes, strict=True) if new in "ZYX"}
    sides = dict(geometry.sides)
    for new, old in moves.items():
        if old != new and old in "TZYX":
            sides.pop(new, None)
            sides |= {new: geometry.sides[old]} if old in geometry.sides else {}
    if any(old != new and old in "ZYX" for new, old in moves.items()):
        geometry = replace(geometry, affine=None, native={})
    return replace(header, axes=axes, geometry=replace(geometry, sides=sides))


def with_axes(header: SeriesHeader, given: str | None) -> SeriesHeader:
    """Name the axes as the user does. A plain picture among stacks is left as it is."""
    stored = header.axes
    if given and len(given) == len(stored):
        if ("S" in given) == ("S" in stored):
            return _renamed(header, given)
        count = header.shape[given.index("S")] if "S" in given else 1
        if count > 4:
            raise ValueError(f'`axes="{given}"` gives a pixel {count} colours; 4 is the most')
        if "S" in given or given[stored.index("S")] not in "YX":
            alpha = count - 1 if count in (2, 4) else None
            return replace(_renamed(header, given), colours=3 if count > 2 else 1, alpha=alpha)
    if given and "S" not in given and len(given) == len(stored.replace("S", "")):
        letters = iter(given)
        return _renamed(header, "".join(a if a == "S" else next(letters) for a in stored))
    if given and stored.replace("S", "") != "YX":
        raise ValueError(f'`axes="{given}"` does not fit its shape, {header.shape}')
    if any(axis == "Q" and size > 1 for axis, size in zip(stored, header.shape, strict=True)):
        choices = {
            "QYX": '`axes="ZYX"` for a volume, TYX for pages or time points, or CYX for channels',
            "QQQ": '`axes="YXS"` for a colour picture, YXC for channels, or ZYX for a volume',
        }
        advice = "`axes`, a letter each from T (time), Z, C (channel), Y, X and S (RGB)"
        advice = choices.get(stored.replace("S", ""), advice)
        raise ValueError(f"{header.doubt}: for its shape {header.shape}, give {advice}")
    return header


def _has_colour_alone(header: SeriesHeader) -> bool:
    return header.size("C") == 1 and (header.colours > 1 or header.palette is not None)


def names_of_channels(header: SeriesHeader) -> tuple[str, ...]:
    """A distinct name for each channel or colour, or none for a single gray channel."""
    if _has_colour_alone(header):
        return _RGB
    if (count := header.size("C")) == 1:
        return ()
    given = header.channel_names if len(header.channel_names) == count else ("",) * count
    folded = [name.casefold() for name in given]
    return tuple(
        name if name and folded.count(name.casefold()) == 1 else f"{name} {place}".strip()
        for place, name in enumerate(given)
    )


def chosen_channel(header: SeriesHeader, wanted: str | None) -> int | None:
    """Its place among `names_of_channels`; None for the only channel, or for all colours."""
    names = names_of_channels(header)
    if wanted is None and (not names or _has_colour_alone(header)):
        return None
    known = names or header.channel_names[:1] or ("0",)
    folded = [name.casefold() for name in known]
    if wanted is not None and wanted.isdecimal() and int(wanted) < len(known):
        return int(wanted) if names else None
    if wanted is not None and wanted.casefold() in folded:
        return folded.index(wanted.casefold()) if names else None
    if all(name == str(place) for place, name in enumerate(known)):
        choices = f"0 to {len(known) - 1}" if names else "0"
    else:
        choices = ", ".join(f"{place} ({name})" for place, name in enumerate(known))
    problem = f"it has {len(known)} channels" if wanted is None else f"it has no channel {wanted!r}"
    raise ValueError(f"{problem}: choose one with `channel` {choices}")


def _upright(geometry: Geometry) -> Geometry:
    turned = {{"Y": "X", "X": "Y"}.get(a, a): side for a, side in geometry.sides.items()}
    return replace(geometry, sides=turned, dpi=geometry.dpi and geometry.dpi[::-1])


def layout_of(header: SeriesHeader, options: ReadOptions) -> Layout:
    shape = [header.size(axis) for axis in header.spatial_axes]
    if 0 in header.shape:
        raise ValueError(f"the image is empty: its shape is {header.shape}")
    geometry = header.geometry
    if is_sideways(header.orientation):
        shape[-2:] = shape[-1], shape[-2]
        geometry = _upright(geometry)
    if options.spacing:
        sides = options.spacing * (len(shape) if len(options.spacing) == 1 else 1)
        if len(sides) != len(shape):
            raise ValueError(f"it has {len(shape)} axes, but `spacing` has {len(sides)} values")
        named = dict(zip(header.spatial_axes, sides, strict=True))
        geometry = geometry.with_sides(named, options.unit)
    return Layout(tuple(shape), header.size("T"), geometry)
