"""TIFF in its dialects (plain, OME, ImageJ and microscope makers'), through tifffile."""

import math
import re
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, FILETYPE, PHOTOMETRIC

from pulseseg._core.threads import thread_count
from pulseseg.io._formats import tiff_calibration, tiff_segments
from pulseseg.io._formats.tiff_writer import write as write
from pulseseg.io._header import (
    CUT_SHORT,
    DEFLATE_RATIO,
    SOFTWARE,
    Geometry,
    Index,
    SeriesHeader,
    UnreadableError,
    check_length,
    read_grid,
)

# After the scan itself, these hold a thumbnail and photographs of the slide and its label.
_SLIDES = ("svs", "ndpi", "scn", "qpi", "bif", "philips", "lsm")
_JPEGS = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_FAXES = (COMPRESSION.CCITTRLE, COMPRESSION.CCITTFAX3, COMPRESSION.CCITTFAX4)
_ZIPPED = (COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE)
_COLOURS = {
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
_STRAIGHT_LINE = 0  # among ImageJ's calibration functions
_MOST_PIXELS_A_BYTE = 2**18  # beyond any codec on a blank page, and any sparse file
_MOST_PLANES = 10**7  # tifffile lists all that OME metadata declares
_SMALL_STEP = 24  # levels, from one entry of a colour ramp to the next
_ASIDES = re.compile(r"(^|[ _-])(label|macro|overview|thumbnail|preview)( image)?$", re.IGNORECASE)


def _check_ending(tiff: Any) -> None:
    """tifffile only logs a chain of pages that breaks off, and returns those before the break."""
    if not tiff.pages:
        raise UnreadableError(CUT_SHORT)
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    link = tiff.filehandle.read(tiff.tiff.offsetsize)
    if len(link) < tiff.tiff.offsetsize or struct.unpack(tiff.tiff.offsetformat, link)[0]:
        raise UnreadableError(CUT_SHORT)


def _bytes(page: Any) -> int:
    return page.size * int(np.min(page.bitspersample)) // 8


def _check_size(page: Any) -> None:
    """Refuse a page that declares more than its file can hold."""
    length = page.parent.filehandle.size
    if page.compression == COMPRESSION.NONE and all(page.databytecounts):
        is_short = length < _bytes(page)
    else:
        is_short = len(page.dataoffsets) < math.prod(page.chunked)
    if is_short or page.size > _MOST_PIXELS_A_BYTE * length:
        raise UnreadableError(f"{CUT_SHORT}, for it declares a shape of {page.shape}")


def _rows_axis(page: Any, shape: Sequence[int]) -> int | None:
    """Where a page's rows lie in a shape, from its end; None if the shape cuts them otherwise."""
    axis = -3 if page.shaped[-1] > 1 else -2
    return axis if tuple(shape[axis:][:2]) == page.shaped[2:4] else None


def _chunks(page: Any, shape: Sequence[int]) -> tuple[int, ...] | None:
    if (axis := _rows_axis(page, shape)) is None:
        return None
    return (*[1] * (len(shape) + axis), *tiff_segments.segment_sides(page), *shape[axis:][2:])


def _page_reader(pages: np.ndarray, page_shape: Sequence[int]) -> Callable[[Index], np.ndarray]:
    """Read from a grid of pages, decoding only those that are asked for."""

    def decode(page: Any, within: Index) -> np.ndarray:
        ends = np.add(page.dataoffsets, page.databytecounts)
        if page.keyframe.compression in _ZIPPED and all(page.databytecounts):
            check_length(Path(page.parent.filehandle.path), _bytes(page.keyframe) / DEFLATE_RATIO)
        if ends.max() > page.parent.filehandle.size:
            raise UnreadableError(CUT_SHORT)
        axis = _rows_axis(page.keyframe, page_shape)
        rows, columns = within[axis:][:2] if axis else (slice(None),) * 2
        if axis and isinstance(rows, slice) and isinstance(columns, slice) and rows.stop:
            part = tiff_segments.part_of(page, *(range(s.start, s.stop) for s in (rows, columns)))
            part = part.reshape(*page_shape[:axis], *part.shape[2:4], *page_shape[axis:][2:])
            return part[*within[:axis], :, :, *within[axis:][2:]]
        whole = page.asarray(maxworkers=thread_count() if len(ends) > 8 else 1)
        return whole.reshape(page_shape)[within]

    return partial(read_grid, pages, decode)


def _grid(pages: Sequence[Any], shape: Sequence[int]) -> np.ndarray:
    return np.fromiter(pages, object, len(pages)).reshape(shape)


def _palette(page: Any) -> np.ndarray | None:
    if page.photometric != PHOTOMETRIC.PALETTE or page.colormap is None:
        return None
    # The standard has 16 bits an entry, and some writers store 8.
    palette = (page.colormap.T >> (8 if page.colormap.max() > 255 else 0)).astype(np.uint8)
    # Microscopes and Fiji save a display's colour ramp this way; the values are the image.
    file = page.parent
    is_scientific = file.is_imagej or file.is_ome or file.is_lsm or len(palette) > 256
    return None if is_scientific and _is_ramp(palette) else palette


def _is_ramp(palette: np.ndarray) -> bool:
    """Nearly all steps are small. A few jump: HiLo marks both ends, and others have bands."""
    steps = np.trim_zeros(np.abs(np.diff(palette.astype(int), axis=0)).max(1), "b")
    return len(steps) >= len(palette) / 2 >= 128 and bool(np.mean(steps > _SMALL_STEP) < 0.15)


def _no_data(page: Any) -> float | None:
    """GDAL's tag, which maps and elevation models have."""
    text = page.tags.valueof("GDAL_NODATA")
    return float(text.replace(",", ".")) if text else None


def _header(
    page: Any, axes: str, shape: Sequence[int], read: Any, geometry: Geometry
) -> SeriesHeader:
    """Add what a page's tags say about its values."""
    _check_size(page)
    is_jpeg = page.photometric == PHOTOMETRIC.YCBCR and page.compression in _JPEGS
    if not is_jpeg and page.photometric not in _COLOURS:
        space = getattr(page.photometric, "name", page.photometric)
        raise UnreadableError(
            f"its colour space, {space}, is not supported: save it as gray or RGB"
        )
    colours = 3 if is_jpeg else _COLOURS[page.photometric]
    alphas = [
        (place, kind)
        for place, kind in enumerate(page.extrasamples, colours)
        if kind != EXTRASAMPLE.UNSPECIFIED
    ]
    if colours == 1 and not alphas:
        axes = axes.replace("S", "Q" if "C" in axes else "C")
    return SeriesHeader(
        "".join(axis if axis in "TZCYXS" else "Q" for axis in axes),
        tuple(shape),
        read,
        geometry,
        colours=colours if "S" in axes else 1,
        alpha=alphas[0][0] if alphas and "S" in axes else None,
        premultiplied=bool(alphas) and alphas[0][1] == EXTRASAMPLE.ASSOCALPHA,
        palette=_palette(page),
        no_data=_no_data(page),
        white_is_zero=page.photometric == PHOTOMETRIC.MINISWHITE and 262 in page.tags,
        orientation=int(page.tags.valueof("Orientation", 1)),
        software=str(page.software),
        chunks=_chunks(page, shape),
    )


def _is_document(page: Any) -> bool:
    # ITK numbers a volume's slices as pages, and gives their spacing as dots per inch.
    if page.software == "InsightToolkit":
        return False
    dpi = tiff_calibration.of_page(page).dpi
    is_marked = "PageNumber" in page.tags or page.subfiletype & FILETYPE.PAGE
    # So do other libraries, but documents rarely have more than 8 bits.
    is_marked = is_marked and (page.dtype.itemsize == 1 or page.software.startswith(SOFTWARE))
    return bool(is_marked or page.compression in _FAXES or (dpi and min(dpi) > 99))


def _full(pages: Iterable[Any]) -> list[Any]:
    return [page for page in pages if not (page.is_reduced or page.is_mask)]


def _plain_series(tiff: Any, axes: str | None) -> list[SeriesHeader]:
    """Pages that no metadata joins: a document, unless they may be slices."""
    tiff.pages.useframes = False
    pages = [page.aspage() for page in tiff.pages]
    # A file that opens with a preview keeps its picture under that, in a SubIFD.
    pages = _full(pages) or _full(pages[0].pages or ()) or pages[:1]
    first = pages[0]
    is_uniform = len(pages) > 1 and all(page.hash == first.hash for page in pages)
    if is_uniform and (not axes.startswith("T") if axes else not _is_document(first)):
        read = _page_reader(_grid(pages, [len(pages)]), first.shape)
        shape = (len(pages), *first.shape)
        return [_header(first, "Q" + first.axes, shape, read, tiff_calibration.of_page(first))]
    if len(pages) > 1 and axes and not axes.startswith("T"):
        raise UnreadableError(
            f'its pages differ in size or type, so `axes="{axes}"` cannot join them'
        )
    return [
        _header(
            page,
            page.axes,
            page.shape,
            _page_reader(_grid([page], []), page.shape),
            tiff_calibration.of_page(page),
        )
        for page in pages
    ]


def _own_pages(series: Any) -> np.ndarray:
    """The series' grid of pages, less those that are in other files of an OME set."""
    shape = series.shape
    depth = next(d for d in range(len(shape), -1, -1) if math.prod(shape[:d]) == len(series))
    pages = _grid(list(series), shape[:depth])
    present = np.not_equal(pages, None)  # type: ignore[call-overload]
    if not present.all():
        pages = pages[np.ix_(*map(np.unique, present.nonzero()))]
        if pages.size != present.sum():
            raise UnreadableError("planes that its metadata lists are missing")
    return pages


def _calibrated(read: Any, offset: float, slope: float, index: Index) -> np.ndarray:
    """ImageJ's own rescaling, by which it also stores signed values such as CT's."""
    return read(index) * np.float32(slope) + np.float32(offset)


def _series_header(tiff: Any, series: Any, geometry: Geometry) -> SeriesHeader:
    shape = series.shape
    if series.is_truncated:  # ImageJ's stacks past 4 GB have one page, and the rest behind it
        dtype = series.dtype.newbyteorder(tiff.byteorder)
        array = np.memmap(tiff.filehandle.path, dtype, "r", series.dataoffset, shape)
        read: Callable[[Index], np.ndarray] = lambda index: np.array(array[index])  # noqa: E731
    else:
        pages = _own_pages(series)
        read = _page_reader(pages, shape[pages.ndim :])
        shape = pages.shape + shape[pages.ndim :]
    if tiff.is_imagej and tiff.imagej_metadata.get("cf") == _STRAIGHT_LINE:
        read = partial(_calibrated, read, tiff.imagej_metadata["c0"], tiff.imagej_metadata["c1"])
    return _header(series.keyframe, series.axes, shape, read, geometry)


def _own_part(description: str, filename: str) -> str | None:
    """OME metadata less what lies in the other files of a set, or None if there are none."""
    root = ElementTree.fromstring(description)
    is_set = False
    for image in root.findall("{*}Image[{*}Pixels]"):
        (pixels,) = image.findall("{*}Pixels")
        if math.prod(int(pixels.get(f"Size{axis}", 1)) for axis in "ZCT") > _MOST_PLANES:
            raise UnreadableError(f"{CUT_SHORT}, for it declares over {_MOST_PLANES:,} planes")
        for planes in pixels.findall("{*}TiffData[{*}UUID]"):
            (uuid,) = planes.findall("{*}UUID")
            if uuid.text == root.get("UUID") or uuid.get("FileName") == filename:
                planes.remove(uuid)
            else:
                pixels.remove(planes)
                is_set = True
        if pixels.find("{*}TiffData") is None:
            root.remove(image)
    return ElementTree.tostring(root, "unicode") if is_set else None


def _opened(path: Path) -> Any:
    """Each file of an OME set stands for its own planes, or a folder would count all many times."""
    alone = partial(tifffile.TiffFile, path, _multifile=False, is_mmstack=False)
    with ExitStack() as closing:
        tiff = closing.enter_context(alone())
        if tiff.ome_metadata and (part := _own_part(tiff.ome_metadata, path.name)):
            return alone(omexml=part)
        closing.pop_all()
        return tiff


def _is_aside(series: Any, main: Any) -> bool:
    """A smaller copy of the image, or a photograph of the slide or its label."""
    if series is main:
        return False
    page = series.keyframe
    is_photograph = series.axes in ("YXS", "SYX") and series.dtype == np.uint8
    is_label = _ASIDES.search(series.name or "") or (is_photograph and "S" not in main.axes)
    return bool(page.is_subifd or page.is_reduced or is_label)


@contextmanager
def open_series(files: Sequence[Path], axes: str | None) -> Iterator[list[SeriesHeader]]:
    with _opened(files[0]) as tiff:
        _check_ending(tiff)
        all_series = tiff.series
        kind = all_series[0].kind
        if tiff.is_imagej and kind == "generic":
            raise UnreadableError(CUT_SHORT)
        on_top = [series for series in all_series if not series.keyframe.is_subifd]
        is_appended = kind == "shaped" and len(on_top) == len(tiff.pages) > 1
        if is_appended or kind in ("generic", "uniform"):
            yield _plain_series(tiff, axes)
            return
        main = max(all_series, key=lambda series: series.size)
        described = zip(all_series, tiff_calibration.of_series(tiff), strict=True)
        yield [
            replace(_series_header(tiff, series, geometry), channel_names=names)
            for series, (geometry, names) in islice(described, 1 if kind in _SLIDES else None)
            if kind in _SLIDES or not _is_aside(series, main)
        ]
