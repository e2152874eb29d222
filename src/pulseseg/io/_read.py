"""Open an image file, and read a picture at a time."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import accumulate, repeat
from pathlib import Path
from typing import Any

import numpy as np

from pulseseg._core.threads import serial
from pulseseg.io._axes import ReadOptions, chosen_channel, layout_of, names_of_channels, with_axes
from pulseseg.io._discover import Source, source_at
from pulseseg.io._formats import format_of, module_for
from pulseseg.io._header import INK_NOTE, Index, Layout, SeriesHeader, UnreadableError
from pulseseg.io._pixels import Picture, labels_of, picture_of
lazy from pulseseg.io._lazy import chunks_over, lazy_array

MOST_PIXELS = 700_000_000


@contextmanager
def _decoding() -> Iterator[None]:
    """Decoders raise every kind of exception on a damaged file; make them one kind."""
    try:
        yield
    except Exception as error:
        if isinstance(error, UnreadableError | MemoryError) or getattr(error, "errno", None):
            raise
        raise ValueError(f"it cannot be decoded, and may be damaged ({error})") from error


def _load(header: SeriesHeader) -> float:
    """A picture's pixels. Channels stored pixel by pixel are all decoded; RGBA is allowed for."""
    beside = math.prod(header.shape[header.axes.index("X") + 1 :]) if "X" in header.axes else 1
    return math.prod(map(header.size, "ZYX")) * max(1, beside / 4)


class ImageFile:
    """An open file whose header has been understood. Pixels are read only when asked for.

    Its frames are the time points, pages and positions of all its series, counted from 0.
    """

    def __init__(self, source: Source, series: Sequence[SeriesHeader], options: ReadOptions):
        if not series:
            raise ValueError("the file holds no image")
        self.source, self.options = source, options
        self.is_chunked = False  # set it to get lazy pictures
        # Of a file that came apart into plain pages, the axes have nothing left to name.
        are_pages = len(series) > 1 and all(set(each.axes) <= set("YXS") for each in series)
        self.series = [with_axes(each, None if are_pages else options.axes) for each in series]
        self.layouts = [layout_of(each, options) for each in self.series]
        self._starts = [0, *accumulate(layout.frames for layout in self.layouts)]
        self.count = self._starts[-1]
        self.largest = max(math.prod(layout.shape) for layout in self.layouts)
        self.load = max(map(_load, self.series))
        self.has_chunks = all(
            each.chunks and math.prod(each.chunks) <= MOST_PIXELS for each in self.series
        )
        others = (path for each in series for path in each.other_files)
        self.files = tuple(map(Path.absolute, (*source.files, *others)))
        self.software = series[0].software.removesuffix(INK_NOTE)

    def check_size(self) -> None:
        """Refuse what is past the limit for work in memory."""
        if self.load > MOST_PIXELS:
            raise ValueError(
                f"its shape {max(self.series, key=_load).shape} is past the limit of "
                f"{MOST_PIXELS // 10**6} million pixels a picture"
            )

    def check_single(self, advice: str = "one is needed") -> None:
        if self.count > 1:
            raise ValueError(f"it holds {self.count} pages or time points; {advice}")

    def pictures(self) -> Iterator[Picture]:
        """Each frame in turn."""
        for header in self.series:  # refuse a missing channel before any work is done
            chosen_channel(header, self.options.channel)
        masks = self._masks(range(self.count))
        for frame in range(self.count):
            yield _masked(self._picture(frame, self.options.channel), next(masks))

    def picture(self, frame: int, channel: str | None = None) -> Picture:
        """One frame, in the options' channel unless another is named."""
        wanted = self.options.channel if channel is None else channel
        if wanted in (names := self.channel_names(frame)) and channel is not None:
            wanted = str(names.index(channel))  # a name may itself be a number
        return _masked(self._picture(frame, wanted), next(self._masks([frame])))

    def channel_names(self, frame: int = 0) -> tuple[str, ...]:
        """Distinct names for the channels or colours; none if there is one gray channel."""
        return names_of_channels(self.series[self._place(frame)[0]])

    def channels(self, frame: int) -> Iterator[tuple[str, np.ndarray]]:
        """The name and intensities of each of `channel_names`."""
        for place, name in enumerate(self.channel_names(frame)):
            yield name, self._picture(frame, str(place)).intensities

    def labels(self, frame: int, *, is_mask: bool = False) -> np.ndarray:
        """One frame as whole numbers, or as a mask of where those are not 0."""
        number, time = self._place(frame)
        header = self.series[number]
        if header.size("C") > 1:
            raise ValueError(f"it has {header.size('C')} channels; a mask or labels have one")
        return labels_of(self._samples(number, time, 0), header, is_mask=is_mask)

    def labels_from(self, path: Path) -> Iterator[np.ndarray]:
        """For each frame, the labels that another file has for it."""
        return labels_on(path, self.layouts, in_chunks=self.is_chunked)

    def _masks(self, frames: Sequence[int]) -> Iterator[Any]:
        if (path := self.options.mask) is None:
            return repeat(None)
        return labels_on(path, self.layouts, frames, in_chunks=self.is_chunked, is_mask=True)

    def _place(self, frame: int) -> tuple[int, int]:
        """A frame's series, and its time point there."""
        if frame not in range(self.count):
            raise ValueError(f"`frame` must be from 0 to {self.count - 1}, not {frame!r}")
        number = bisect_right(self._starts, frame) - 1
        return number, int(frame) - self._starts[number]

    def _picture(self, frame: int, channel: str | None) -> Picture:
        number, time = self._place(frame)
        header = replace(self.series[number], geometry=self.layouts[number].geometry)
        place = chosen_channel(header, channel)
        along_c, colour = (place or 0, None) if header.size("C") > 1 else (0, place)
        picture = picture_of(self._samples(number, time, along_c), header, colour)
        name = None if place is None else names_of_channels(header)[place]
        return replace(picture, channel=name, files=self.files)

    def _samples(self, number: int, time: int, channel: int) -> Any:
        header = self.series[number]
        if not self.is_chunked:
            self.check_size()
            return _read(header, time, channel)
        assert header.chunks
        axes = header.spatial_axes
        shape = [header.size(axis) for axis in axes]
        sides = chunks_over([header.chunks[header.axes.index(axis)] for axis in axes], shape)
        corner = _read(header, time, channel, (slice(0, 1),) * len(axes))
        source = replace(self.source, files=tuple(map(Path.absolute, self.source.files)))
        read = partial(_read_anew, source, self.options, number, time, channel)
        samples = corner.shape[-1]
        return lazy_array(read, (*shape, samples), (*sides, samples), corner.dtype)


def _read(header: SeriesHeader, time: int, channel: int, box: Index = ()) -> np.ndarray:
    """A picture, or a box of it, as ([plane,] row, column, sample)."""
    kept = header.spatial_axes + "S" * (header.size("S") > 1)
    places = {"T": time, "C": channel} | dict.fromkeys(kept, slice(None))
    places |= zip(kept, box, strict=False)
    with _decoding():
        samples = np.asarray(header.read(tuple(places.get(axis, 0) for axis in header.axes)))
    stored = [axis for axis in header.axes if axis in kept]
    samples = samples.transpose([stored.index(axis) for axis in kept])
    return samples if "S" in kept else samples[..., np.newaxis]


def _read_anew(
    source: Source, options: ReadOptions, number: int, time: int, channel: int, box: Index
) -> np.ndarray:
    """Open the file for this one box, so that any thread on any machine can read it."""
    with serial(), open_image(source, options) as image:
        return _read(image.series[number], time, channel, box)


def _masked(picture: Picture, mask: Any) -> Picture:
    if mask is None:
        return picture
    return replace(picture, mask=mask if picture.mask is None else picture.mask & mask)


@contextmanager
def _series_in(source: Source, axes: str | None) -> Iterator[list[SeriesHeader]]:
    with ExitStack() as closing:
        module = module_for(format_of(source.files[0]))
        with _decoding():
            series = closing.enter_context(module.open_series(source.files, axes))
        yield series


@contextmanager
def open_image(source: Source, options: ReadOptions) -> Iterator[ImageFile]:
    """Read the header. Errors are ValueErrors and OSErrors; the caller names the file."""
    with _series_in(source, options.axes) as series:
        yield ImageFile(source, series, options)


def software_of(path: Path) -> str:
    """The writer's note in a file whose axes need not be known, or "" if it has none."""
    with _series_in(Source(path, (path,)), None) as series:
        return series[0].software.removesuffix(INK_NOTE) if series else ""


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


@contextmanager
def opened(path: Path, options: ReadOptions) -> Iterator[ImageFile]:
    """The one image at a path, which errors then name."""
    with _naming(path), open_image(source_at(path), options) as image:
        yield image


def read_picture(path: Path, options: ReadOptions | None = None) -> Picture:
    """The one picture in a file, or in a folder of DICOM slices."""
    with opened(path, options or ReadOptions()) as image:
        image.check_single()
        return image.picture(0)


def _axes_like(header: SeriesHeader, layout: Layout) -> str | None:
    """Labels have their image's axes, whatever their own file calls them, if the shapes agree."""
    shape = tuple(n for axis, n in zip(header.axes, header.shape, strict=True) if axis != "S")
    if set(header.axes) - {"S"} == set(layout.axes):
        return None
    return layout.axes[-len(shape) :] if shape in (layout.shape, layout.whole_shape) else None


def labels_on(
    path: Path,
    layouts: Sequence[Layout],
    frames: Sequence[int] | None = None,
    *,
    in_chunks: bool = False,
    is_mask: bool = False,
) -> Iterator[np.ndarray]:
    """A file's labels for some or all frames of an image. A file of one frame serves for all."""
    whose = "the mask's" if is_mask else "its"
    wanted = [layout for layout in layouts for _ in range(layout.frames)]
    # A TIFF's bare pages are joined for a volume, and else left apart.
    hint = "ZYX" if len(layouts[0].shape) == 3 else None
    with _naming(path), _series_in(source := source_at(path), hint) as series:
        whole = replace(layouts[0], frames=len(wanted))
        axes = _axes_like(series[0], whole) if len(series) == 1 else None
        file = ImageFile(source, series, ReadOptions(axes=axes))
        file.is_chunked = in_chunks and file.has_chunks
        own = [layout for layout in file.layouts for _ in range(layout.frames)]
        if len(own) not in (1, len(wanted)):
            raise ValueError(f"it has {len(own)} frames, and the image has {len(wanted)}")
        for ours, theirs in zip(own * (len(wanted) // len(own)), wanted, strict=True):
            if ours.shape != theirs.shape:
                raise ValueError(f"{whose} shape {ours.shape} is not the image's, {theirs.shape}")
            if not ours.geometry.lies_on(theirs.geometry):
                raise ValueError(f"{whose} affine is not the image's: resample it onto the image")
        labels = None
        for frame in range(len(wanted)) if frames is None else frames:
            if labels is None or len(own) > 1:
                labels = file.labels(frame if len(own) > 1 else 0, is_mask=is_mask)
            yield labels
