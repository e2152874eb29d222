"""Open every file that the command reads, with its channels and its units."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from dask import delayed
from napari.types import FullLayerData

from pulseseg.io._axes import ReadOptions
from pulseseg.io._discover import Source, find_sources
from pulseseg.io._formats import suffix_of
from pulseseg.io._header import SOFTWARE, Layout, SeriesHeader
from pulseseg.io._read import ImageFile, _series_in, open_image

_LARGEST_EAGER = 2**26  # pixels of a frame that could be read in chunks
_LARGEST_SHOWN = 2**13  # a side of a pyramid's coarsest level
_COLOURS = ("blue", "green", "magenta", "yellow", "cyan", "red")
_UNITS = {"A": "angstrom", None: "pixel"}  # napari knows the others by our names


def _options_for(source: Source) -> ReadOptions:
    """A viewer cannot ask what unnamed axes are, and need not: each one becomes a slider."""
    with _series_in(source, None) as series:
        unnamed = next((header for header in series if "Q" in header.axes), None)
    return ReadOptions(axes=_named(unnamed) if unnamed else None)


def _named(header: SeriesHeader) -> str:
    last = "S" * (header.axes[-1] == "Q" and len(header.axes) > 2 and header.shape[-1] in (3, 4))
    free = iter(letter for letter in f"{last}XYZTC" if letter not in header.axes)
    return "".join(next(free, "Q") if axis == "Q" else axis for axis in header.axes[::-1])[::-1]


def _arrays(
    image: ImageFile, frame: int, channel: str | None, in_colour: bool, is_result: bool
) -> list[Any]:
    """A frame's pixels, and its mask or None."""
    if is_result:
        return [image.labels(frame), None]
    picture = image.picture(frame, channel)
    if in_colour and picture.channel_axis is None:  # a gray page among coloured ones
        return [np.stack([picture.pixels] * 3, axis=-1), picture.mask]
    return [picture.pixels, picture.mask]


def _read_later(opener: Callable[[], Any], which: int, like: np.ndarray, *place: Any) -> np.ndarray:
    with opener() as image:
        array = _arrays(image, *place)[which]
    if array is None:
        return np.ones(like.shape, bool)
    return array.astype(like.dtype, casting="safe", copy=False)


def _stacked(image: ImageFile, frames: Sequence[int], *how: Any) -> list[Any]:
    """As `_arrays`, along a new first axis. A frame is read when the slider reaches it."""
    opener, stacks = partial(open_image, image.source, image.options), []
    for which, first in enumerate(_arrays(image, frames[0], *how)):
        if first is None or len(frames) == 1:
            stacks.append(first)
        elif image.is_chunked:
            each = (_arrays(image, frame, *how)[which] for frame in frames)
            stacks.append(da.stack([da.ones_like(first) if own is None else own for own in each]))
        else:
            read = partial(_read_later, opener, which, np.broadcast_to(first.flat[0], first.shape))
            tasks = (delayed(read)(frame, *how) for frame in frames)
            stacks.append(da.stack([da.from_delayed(t, first.shape, first.dtype) for t in tasks]))
    return stacks


def _placement(layout: Layout, count: int) -> dict[str, Any]:
    ndim, is_film = len(layout.shape), count > 1
    spacing = layout.geometry.spacing(ndim)
    unit = layout.geometry.unit if spacing else None
    return {
        "scale": (1,) * is_film + (spacing or (1,) * ndim),
        "units": ("pixel",) * is_film + (_UNITS.get(unit, unit),) * ndim,
        "axis_labels": ("frame",) * is_film + tuple("zyx"[-ndim:]),
    }


def _pyramid(pixels: Any, is_rgb: bool) -> Any:
    """A picture too large for the screen's memory, with coarser copies that are never stored."""
    side = max(pixels.shape[: -1 if is_rgb else None][-2:])
    if isinstance(pixels, np.ndarray) or side <= 2 * _LARGEST_SHOWN:
        return pixels
    steps = (2**level for level in range(1 + math.ceil(math.log2(side / _LARGEST_SHOWN))))
    return [pixels[..., ::step, ::step, *[slice(None)] * is_rgb] for step in steps]


def _alike(image: ImageFile) -> list[tuple[Layout, SeriesHeader, list[int]]]:
    """The frames that can share a layer, with the layout and header of the first of them."""
    groups: dict[tuple, list] = defaultdict(list)
    start = 0
    for layout, header in zip(image.layouts, image.series, strict=True):
        kind = layout.shape, layout.geometry.spacing(len(layout.shape)), image.channel_names(start)
        groups[kind].append((layout, header, range(start, start := start + layout.frames)))
    return [
        (own[0][0], own[0][1], [n for *_, span in own for n in span]) for own in groups.values()
    ]


def _layers(image: ImageFile) -> Iterator[FullLayerData]:
    path, groups = image.source.name, _alike(image)
    image.is_chunked = image.has_chunks and image.largest > _LARGEST_EAGER
    is_result = image.software.startswith(SOFTWARE) and image.picture(0).pixels.dtype.kind != "f"
    stem = path.name[: -len(suffix_of(path)) or None]
    for number, (layout, header, frames) in enumerate(groups):
        names, has_channels = image.channel_names(frames[0]), header.size("C") > 1
        in_colour = bool(names) and not has_channels and len(frames) > 1
        for place, channel in enumerate(names if has_channels else [None]):
            pixels, mask = _stacked(image, frames, channel, in_colour, is_result)
            name = " ".join(filter(None, [stem, str(number + 1) * (len(groups) > 1), channel]))
            settings: dict[str, Any] = {"name": name, "visible": number == 0}
            settings |= _placement(layout, len(frames))
            if is_result:
                yield pixels, settings, "labels"
                continue
            settings["rgb"] = pixels.ndim > len(settings["scale"])
            settings["metadata"] = {} if mask is None else {"pulseseg_mask": mask}
            if has_channels:
                settings |= {"colormap": _COLOURS[place % len(_COLOURS)], "blending": "additive"}
            yield _pyramid(pixels, settings["rgb"]), settings, "image"


def read(sources: Sequence[Source]) -> list[FullLayerData]:
    layers: list[FullLayerData] = []
    for source in sources:
        try:
            with open_image(source, _options_for(source)) as image:
                layers += _layers(image)
        except ValueError as error:
            raise ValueError(f"{source.name}: {error}") from error
    return layers


def reader_for(path: str | list[str]) -> Callable[[Any], list[FullLayerData]] | None:
    """Of a folder or a list of files, only one image is taken: a store, or a DICOM series."""
    paths = [Path(each).absolute() for each in ([path] if isinstance(path, str) else path)]
    if not all(each.exists() for each in paths):  # such as an address on the web
        return None
    sources = find_sources(paths).sources
    if not sources or (len(sources) > 1 and not all(source.is_dicom for source in sources)):
        return None
    return lambda _: read(sources)
