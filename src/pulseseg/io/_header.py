"""What a format's module says about a file, from its header alone."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

lazy from pulseseg.io._lazy import bands_of

Index = tuple[int | slice, ...]

SOFTWARE = "pulseseg"  # how the writer's note in each of our files begins
# Ends the writer's note in a mask saved black on white, so that it is read back as its ink.
INK_NOTE = "; black on white"
CUT_SHORT = "the file is cut short: part of the image is missing"
LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
FINEST_PRINT_DPI = 4800
_COARSEST_PRINT_DPI = 10
DEFLATE_RATIO = 1032  # the most that zlib can shrink anything by

METRES = {"pm": 1e-12, "A": 1e-10, "nm": 1e-9, "um": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0}
METRES["inch"] = 0.0254
_SPELLINGS = {
    "um": ("µm", "μm", "\\u00b5m", "micron", "microns", "micrometer", "micrometre"),
    "A": ("a", "å", "\\u00c5", "\\u212b", "angstrom"),
    "m": ("meter", "metre"),
    "inch": ("in", "inches"),
}


class UnreadableError(ValueError):
    """A reason, in the user's terms, why a file cannot be read."""


def check_length(path: Path, least_bytes: float) -> None:
    """Refuse a file too short for what its header declares, before memory is taken for that."""
    if path.stat().st_size < least_bytes:
        raise UnreadableError(CUT_SHORT)


def unit_named(spelling: object) -> str | None:
    """The key of `METRES` for a unit as files spell it, or None if it is no length."""
    word = str(spelling).strip().lower()
    known = (unit for unit in METRES if word == unit or word in _SPELLINGS.get(unit, ()))
    return next(known, None)


def axes_of_array(shape: Sequence[int]) -> str:
    """For a bare array, those of the library: ([plane,] row, column)."""
    if len(shape) < 2:
        raise UnreadableError(f"an image has at least 2 axes, but its shape is {shape}")
    if len(shape) == 3 and shape[-1] == 1:
        return "YXC"
    # A last axis this short may as well be colour.
    is_clear = len(shape) == 2 or (len(shape) == 3 and shape[-1] > 4)
    return "ZYX"[-len(shape) :] if is_clear else "Q" * len(shape)


def read_grid(grid: np.ndarray, decode: Callable[[Any, Index], Any], index: Index) -> np.ndarray:
    """Index an array whose leading axes are a grid of planes, decoding only those asked for."""
    chosen, within = grid[(*index[: grid.ndim], ...)], index[grid.ndim :]
    first = decode(chosen.flat[0], within)
    if chosen.ndim == 0:
        return first
    values = np.empty((chosen.size, *first.shape), first.dtype)
    values[0] = first
    for place in range(1, chosen.size):
        values[place] = decode(chosen.flat[place], within)
    return values.reshape(chosen.shape + first.shape)


def strips_of(frame: Any, rows: int) -> Iterator[np.ndarray]:
    """Each plane of a picture in turn, so many rows at a time. A lazy one is never held whole."""
    if isinstance(frame, np.ndarray):
        bands = iter(frame.reshape(-1, *frame.shape[-2:]))
    else:
        bands = bands_of(frame, rows)
    return (band[start : start + rows] for band in bands for start in range(0, len(band), rows))


@dataclass(frozen=True)
class Geometry:
    """Where the pixels lie. It passes from an input to its output."""

    sides: Mapping[str, float] = field(default_factory=dict)  # of a pixel, by axis: Z, Y, X
    unit: str | None = None
    dpi: tuple[float, float] | None = None  # (x, y) for printing, which is no calibration
    affine: np.ndarray | None = None  # (column, row, plane) to RAS in `unit`, as NIfTI has it
    native: Mapping[str, Any] = field(default_factory=dict)  # by format, what only it can hold
    stored_affine: np.ndarray | None = None  # the file's own, where the user changed the sides

    def spacing(self, ndim: int) -> tuple[float, ...] | None:
        """The sides of a pixel or voxel, if all are known."""
        sides = tuple(float(self.sides.get(axis, 0)) for axis in "ZYX"[-ndim:])
        return sides if all(0 < side < math.inf for side in sides) else None

    def print_dpi(self) -> tuple[float, float] | None:
        """The stated dots per inch, or else the calibration's, if a page could have them."""
        across, down = self.dpi or (0, 0)
        if not self.dpi and self.unit and (sides := self.spacing(2)):
            down, across = (METRES["inch"] / METRES[self.unit] / side for side in sides)
        return (across, down) if _COARSEST_PRINT_DPI <= across <= FINEST_PRINT_DPI else None

    def with_sides(self, sides: Mapping[str, float], unit: str | None) -> Self:
        """With other sides, and an affine that agrees with them. Directions and origin stay."""
        if self.affine is None:
            native = {name: facts for name, facts in self.native.items() if name != "tiff"}
            return replace(self, sides=sides, unit=unit, native=native)
        affine = self.affine.copy()
        affine[:3] *= METRES[self.unit] / METRES[unit] if unit and self.unit else 1
        # Under a tilted gantry, a voxel's depth is less than the step from slice to slice.
        lengths = np.abs(np.diag(np.linalg.qr(affine[:3, :3]).R))
        for column, axis in enumerate("XYZ"):
            if axis in sides and lengths[column]:
                affine[:3, column] *= sides[axis] / lengths[column]
        return replace(self, sides=sides, unit=unit, affine=affine, stored_affine=self.affine)

    def lies_on(self, image: Self) -> bool:
        """False if both have a place in space, and the places differ."""
        if self.affine is None or image.affine is None:
            return True
        affines = (each for each in (image.affine, image.stored_affine) if each is not None)
        return any(np.allclose(self.affine, each, atol=0.01) for each in affines)


@dataclass(frozen=True)
class SeriesHeader:
    """An array in a file, and how its values are meant to be seen.

    Axes are T (time), Z, C (channel), Y, X, S (a pixel's colour samples) and Q (not stated).
    """

    axes: str
    shape: tuple[int, ...]
    read: Callable[[Index], np.ndarray]  # takes an item an axis; nothing else decodes pixels
    geometry: Geometry = field(default_factory=Geometry)
    colours: int = 1  # leading samples along S: 1 gray, 3 RGB, 4 CMYK
    alpha: int | None = None  # the sample that holds it
    premultiplied: bool = False
    palette: np.ndarray | None = None  # (entry, RGB or RGBA)
    no_data: float | None = None  # the value of pixels that are no part of the image
    white_is_zero: bool = False
    orientation: int = 1  # as TIFF and EXIF number them
    channel_names: tuple[str, ...] = ()
    doubt: str = "the file does not say what its axes are"  # why an axis is Q
    software: str = ""  # the writer's note about itself
    chunks: tuple[int, ...] | None = None  # the least that `read` decodes; None if whole pictures
    other_files: tuple[Path, ...] = ()  # those beside the header's that hold the pixels

    def size(self, axis: str) -> int:
        return self.shape[self.axes.index(axis)] if axis in self.axes else 1

    @property
    def spatial_axes(self) -> str:
        return "ZYX" if self.size("Z") > 1 else "YX"


@dataclass(frozen=True)
class Layout:
    """A run of pictures of one shape, such as a time series: what a writer needs to know."""

    shape: tuple[int, ...]
    frames: int = 1
    geometry: Geometry = field(default_factory=Geometry)

    @property
    def axes(self) -> str:
        return "T" * (self.frames > 1) + "ZYX"[-len(self.shape) :]

    @property
    def whole_shape(self) -> tuple[int, ...]:
        return (self.frames, *self.shape) if self.frames > 1 else self.shape


@dataclass(frozen=True)
class Contents:
    """What a format's module is asked to write."""

    layouts: Sequence[Layout]
    frames: Iterator[np.ndarray]  # each frame of each layout
    dtype: np.dtype
    software: str
    is_lazy: bool = False  # the frames are Dask arrays

    @property
    def is_bilevel(self) -> bool:
        """The frames are masks, to be saved black on white at one bit a pixel."""
        return self.dtype == bool
