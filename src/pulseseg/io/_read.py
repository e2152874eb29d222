"""Open an image file, settle its axes from the header, and read a picture at a time."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pulseseg._core.threads import serial
from pulseseg.io._discover import Source, source_at
from pulseseg.io._formats import format_of, module_for
from pulseseg.io._header import Geometry, Index, Layout, Stack, UnreadableError
from pulseseg.io._pixels import Picture, is_sideways, picture_of

MOST_PIXELS = 700_000_000
_RGB = ("red", "green", "blue")


@dataclass(frozen=True)
class Reading:
    """The user's say in how files are read."""

    channel: str | None = None  # a number from 0, or a name
    axes: str | None = None
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    mask: Path | None = None


@contextmanager
def _decoding() -> Iterator[None]:
    """Decoders raise every kind of exception on a damaged file; make them one kind."""
    try:
        yield
    except Exception as error:
        if isinstance(error, UnreadableError | MemoryError) or getattr(error, "errno", None):
            raise
        raise ValueError(f"it cannot be decoded, and may be damaged ({error})") from error


def _with_axes(stack: Stack, given: str | None) -> Stack:
    """Name the axes as the user does. A plain picture among stacks is left as it is."""
    stored = stack.axes
    if given and len(given) == len(stored):
        if ("S" in given) == ("S" in stored):
            return replace(stack, axes=given)
        count = stack.shape[given.index("S")] if "S" in given else 1
        if count > 4:
            raise ValueError(f"--axes {given} gives a pixel {count} colour samples; 4 is the most")
        if "S" in given or given[stored.index("S")] not in "YX":
            alpha = count - 1 if count in (2, 4) else None
            return replace(stack, axes=given, colours=3 if count > 2 else 1, alpha=alpha)
    if given and "S" not in given and len(given) == len(stored.replace("S", "")):
        letters = iter(given)
        return replace(stack, axes="".join(a if a == "S" else next(letters) for a in stored))
    if given and stored.replace("S", "") != "YX":
        raise ValueError(f"--axes {given} does not fit its shape, {stack.shape}")
    if any(axis == "Q" and size > 1 for axis, size in zip(stored, stack.shape, strict=True)):
        choices = {
            "QYX": "--axes ZYX for a volume, TYX for pages or time points, or CYX for channels",
            "QQQ": "--axes YXS for a colour picture, YXC for channels, or ZYX for a volume",
        }
        advice = "--axes, a letter each from T (time), Z, C (channel), Y, X and S (RGB)"
        advice = choices.get(stored.replace("S", ""), advice)
        raise ValueError(f"{stack.doubt}: for its shape {stack.shape}, give {advice}")
    return stack


def _size(stack: Stack, axis: str) -> int:
    return stack.shape[stack.axes.index(axis)] if axis in stack.axes else 1


def _spatial_axes(stack: Stack) -> str:
    return "ZYX" if _size(stack, "Z") > 1 else "YX"


def _load(stack: Stack) -> float:
    """A picture's pixels. Channels stored pixel by pixel are all decoded; RGBA is allowed for."""
    beside = math.prod(stack.shape[stack.axes.index("X") + 1 :]) if "X" in stack.axes else 1
    return math.prod(_size(stack, axis) for axis in "ZYX") * max(1, beside / 4)


def _chosen_channel(stack: Stack, wanted: str | None) -> tuple[int, int | None]:
    """The place along C, and the one colour to keep, if any."""
    count, names = _size(stack, "C"), stack.channel_names
    of_colour = count == 1 and (stack.colours > 1 or stack.palette is not None)
    if of_colour:
        count, names = 3, _RGB
    if wanted is None and (of_colour or count == 1):
        return 0, None
    names = names if len(names) == count else ()
    folded = [name.casefold() for name in names]
    if wanted is not None and wanted.isdecimal() and int(wanted) < count:
        place = int(wanted)
    elif wanted is not None and wanted.casefold() in folded:
        place = folded.index(wanted.casefold())
    else:
        choices = ", ".join(f"{place} ({name})" for place, name in enumerate(names))
        choices = choices or (f"0 to {count - 1}" if count > 1 else "0")
        problem = f"it has {count} channels" if wanted is None else f"it has no channel {wanted!r}"
        raise ValueError(f"{problem}: choose one with --channel {choices}")
    return (0, place) if of_colour else (place, None)


def _layout(stack: Stack, reading: Reading) -> Layout:
    shape = [_size(stack, axis) for axis in _spatial_axes(stack)]
    if 0 in stack.shape:
        raise ValueError(f"the image is empty: its shape is {stack.shape}")
    geometry = stack.geometry
    if is_sideways(stack.orientation):
        shape[-2:] = shape[-1], shape[-2]
        turned = {{"Y": "X", "X": "Y"}.get(a, a): side for a, side in geometry.sides.items()}
        geometry = replace(geometry, sides=turned, dpi=geometry.dpi and geometry.dpi[::-1])
    if reading.spacing:
        sides = reading.spacing * (len(shape) if len(reading.spacing) == 1 else 1)
        if len(sides) != len(shape):
            raise ValueError(f"it has {len(shape)} axes, but --spacing has {len(sides)} values")
        named = dict(zip("ZYX"[-len(shape) :], sides, strict=True))
        geometry = replace(geometry, sides=named, unit=reading.unit)
    return Layout(tuple(shape), _size(stack, "T"), geometry)


class ImageFile:
    """An open file whose header has been understood. Only `pictures` reads pixels."""

    def __init__(self, source: Source, stacks: Sequence[Stack], reading: Reading) -> None:
        if not stacks:
            raise ValueError("the file holds no image")
        self.source, self.reading = source, reading
        self.is_chunked = False  # set it to get lazy pictures
        # Of a file that came apart into plain pages, the axes have nothing left to name.
        are_pages = len(stacks) > 1 and all(set(stack.axes) <= set("YXS") for stack in stacks)
        self.stacks = [_with_axes(stack, None if are_pages else reading.axes) for stack in stacks]
        self.layouts = [_layout(stack, reading) for stack in self.stacks]
        self.count = sum(layout.frames for layout in self.layouts)
        self.largest = max(math.prod(layout.shape) for layout in self.layouts)
        self.load = max(map(_load, self.stacks))
        self.has_chunks = all(
            stack.chunks and math.prod(stack.chunks) <= MOST_PIXELS for stack in self.stacks
        )

    def check_size(self) -> None:
        """Refuse what is past the limit for work in memory."""
        if self.load > MOST_PIXELS:
            raise ValueError(
                f"its shape {max(self.stacks, key=_load).shape} is past the limit of "
                f"{MOST_PIXELS // 10**6} million pixels a picture"
            )

    def pictures(self) -> Iterator[Picture]:
        """Each time point, page or position, in the file's order."""
        if not self.is_chunked:
            self.check_size()
        channels = [_chosen_channel(stack, self.reading.channel) for stack in self.stacks]
        for number, (layout, (channel, colour)) in enumerate(
            zip(self.layouts, channels, strict=True)
        ):
            stack = replace(self.stacks[number], geometry=layout.geometry)
            mask = self.reading.mask and _read_mask(self.reading.mask, layout, self.is_chunked)
            for time in range(layout.frames):
                yield _masked(picture_of(self._samples(number, time, channel), stack, colour), mask)

    def _samples(self, number: int, time: int, channel: int) -> Any:
        stack = self.stacks[number]
        if not self.is_chunked:
            return _read(stack, time, channel)
        from pulseseg.io._lazy import chunks_over, lazy_array

        assert stack.chunks
        axes = _spatial_axes(stack)
        shape = [_size(stack, axis) for axis in axes]
        sides = chunks_over([stack.chunks[stack.axes.index(axis)] for axis in axes], shape)
        corner = _read(stack, time, channel, (slice(0, 1),) * len(axes))
        source = replace(self.source, files=tuple(map(Path.absolute, self.source.files)))
        read = partial(_read_anew, source, self.reading, number, time, channel)
        samples = corner.shape[-1]
        return lazy_array(read, (*shape, samples), (*sides, samples), corner.dtype)


def _read(stack: Stack, time: int, channel: int, box: Index = ()) -> np.ndarray:
    """A picture, or a box of it, as ([plane,] row, column, sample)."""
    kept = _spatial_axes(stack) + "S" * (_size(stack, "S") > 1)
    places = {"T": time, "C": channel} | dict.fromkeys(kept, slice(None))
    places |= zip(kept, box, strict=False)
    with _decoding():
        samples = np.asarray(stack.read(tuple(places.get(axis, 0) for axis in stack.axes)))
    stored = [axis for axis in stack.axes if axis in kept]
    samples = samples.transpose([stored.index(axis) for axis in kept])
    return samples if "S" in kept else samples[..., np.newaxis]


def _read_anew(
    source: Source, reading: Reading, number: int, time: int, channel: int, box: Index
) -> np.ndarray:
    """Open the file for this one box, so that any thread on any machine can read it."""
    with serial(), open_image(source, reading) as image:
        return _read(image.stacks[number], time, channel, box)


def _masked(picture: Picture, mask: Any) -> Picture:
    if mask is None:
        return picture
    return replace(picture, mask=mask if picture.mask is None else picture.mask & mask)


def _same_place(first: Geometry, second: Geometry) -> bool:
    if first.affine is None or second.affine is None:
        return True
    return np.allclose(first.affine, second.affine, atol=0.01)


def _read_mask(path: Path, layout: Layout, in_chunks: bool) -> np.ndarray:
    reading = Reading(axes="ZYX" if len(layout.shape) == 3 else None)
    mask = read_picture(path, reading, in_chunks=in_chunks)
    if mask.shape != layout.shape:
        raise ValueError(f"the mask's shape {mask.shape} is not the image's, {layout.shape}")
    if not _same_place(mask.geometry, layout.geometry):
        raise ValueError("the mask's affine is not the image's: resample it onto the image")
    inside = mask.intensities != 0
    inside = inside if mask.channel_axis is None else inside.any(-1)
    return inside if mask.mask is None else inside & mask.mask


@contextmanager
def open_image(source: Source, reading: Reading) -> Iterator[ImageFile]:
    """Read the header. Errors are ValueErrors and OSErrors; the caller names the file."""
    with ExitStack() as closing:
        module = module_for(format_of(source.files[0]))
        with _decoding():
            stacks = closing.enter_context(module.open_stacks(source.files, reading.axes))
        yield ImageFile(source, stacks, reading)


def read_picture(path: Path, reading: Reading | None = None, *, in_chunks: bool = False) -> Picture:
    """The one picture in a file, or in a folder of DICOM slices."""
    try:
        with open_image(source_at(path), reading or Reading()) as image:
            if image.count > 1:
                raise ValueError(f"it holds {image.count} pages or time points, and one is needed")
            image.is_chunked = in_chunks and image.has_chunks
            return next(image.pictures())
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
