"""PDF pages as a viewer shows them, at the resolution of their scans, through pypdfium2."""

import math
import os
import threading
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import imagecodecs
import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from pulseseg.io._formats.pdf_writer import write as write
from pulseseg.io._header import Geometry, Index, SeriesHeader, UnreadableError

_POINTS_AN_INCH = 72
_DPI_WITHOUT_SCAN = 300
_COARSEST_SCAN = 0.5  # pixels a point; below it, an image is a stretched tint
_PAGES_AN_OPENING = 8  # PDFium keeps all that it has read until the document is closed
_END_WITHIN = 2**16  # bytes; some programs pad a file after its end mark
_lock = threading.RLock()  # PDFium is not thread-safe, even between documents


class _Document:
    def __init__(self, path: Path) -> None:
        self._path, self._loads = path, 0
        self.pdf = self._open()

    def _open(self) -> Any:
        try:
            return pdfium.PdfDocument(self._path)
        except pdfium.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise UnreadableError(
                    "the PDF is encrypted: save a copy without the password"
                ) from None
            raise UnreadableError("the PDF is damaged, or has no pages") from None

    @contextmanager
    def page(self, number: int) -> Iterator[Any]:
        with _lock:
            self._loads += 1
            if self._loads % _PAGES_AN_OPENING == 0:
                self.pdf.close()
                self.pdf = self._open()
            try:
                with closing(self.pdf[number]) as page:
                    yield page
            except (pdfium.PdfiumError, zlib.error, imagecodecs.JpegError) as error:
                raise UnreadableError(f"page {number + 1} of the PDF is damaged") from error

    def close(self) -> None:
        with _lock:
            self.pdf.close()


@dataclass(frozen=True)
class _Image:
    """An image as it lies on a page, before the page's own rotation."""

    item: Any
    outer: Any  # the matrix of the forms that hold it
    area: float  # in square points
    density: np.ndarray  # pixels a point, along the page's x and y

    @classmethod
    def of(cls, item: Any) -> Self:
        outer, holder = pdfium.PdfMatrix(), item
        while holder := holder.container:
            outer = outer.multiply(holder.get_matrix())
        a, b, c, d, _, _ = item.get_matrix().multiply(outer).get()
        density = item.get_px_size() / np.maximum(np.hypot([a, c], [b, d]), 1e-9)
        return cls(item, outer, abs(a * d - b * c), density[:: 1 if abs(a) >= abs(b) else -1])

    def snap(self, corner: Sequence[float], density: np.ndarray) -> None:
        """Move it by under a pixel, so that its pixels are the page's and are not resampled."""
        own = self.item.get_matrix().multiply(self.outer)
        low, high = np.reshape(own.on_rect(0, 0, 1, 1), (2, 2))
        if not np.allclose(self.density, density, rtol=0.002):
            return
        # PDFium rounds outwards, so stay just inside.
        start = corner + (np.rint((low - corner) * density) + 0.01) / density
        stretch = (np.rint((high - low) * self.density) - 0.02) / density / (high - low)
        moved = own.translate(*-low).scale(*stretch).translate(*start)
        outer = np.column_stack([np.reshape(self.outer.get(), (3, 2)), [0, 0, 1]])
        inverse = pdfium.PdfMatrix(*np.linalg.inv(outer)[:, :2].flat)
        self.item.set_matrix(moved.multiply(inverse))


def _images(page: Any) -> list[_Image]:
    images = map(_Image.of, page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    return [image for image in images if image.area]


def _unrotated(page: Any, pair: Any) -> np.ndarray:
    """Swap what is along x and y if the page is shown sideways. This is its own inverse."""
    return np.array(pair)[:: -1 if page.get_rotation() % 180 else 1]


def _density(page: Any) -> np.ndarray:
    """Pixels a point along the page's x and y: the scan's own, if it has one."""
    usual = np.full(2, _DPI_WITHOUT_SCAN / _POINTS_AN_INCH)
    images, page_area = _images(page), np.prod(page.get_size())
    is_all_images = next(page.get_objects([raw.FPDF_PAGEOBJ_TEXT, raw.FPDF_PAGEOBJ_PATH]), 0) == 0
    if not is_all_images:
        images = [each for each in images if min(each.density) >= _COARSEST_SCAN]
    covered = sum(image.area for image in images)
    if not images or (covered < page_area / 2 and not is_all_images):
        return usual
    # A scan may come in strips, and a small logo may be finer than it.
    alike = defaultdict(list)
    for image in images:
        alike[round(image.density.mean() * _POINTS_AN_INCH)].append(image)
    areas = {dpi: sum(image.area for image in group) for dpi, group in alike.items()}
    finest = max(dpi for dpi, area in areas.items() if area >= max(areas.values()) / 10)
    density = alike[finest][0].density
    # In a scan compressed as layers, the text is a finer mask whose size PDFium does not tell.
    return np.maximum(density, usual) if covered > 1.5 * page_area else density


def _check(item: Any) -> None:
    """PDFium leaves out what it cannot decode of an image, without a word."""
    match item.get_filters():
        case ["FlateDecode", *_]:
            stream, data, size = zlib.decompressobj(), bytes(item.get_data()), 0
            while data and not stream.eof:
                size += len(stream.decompress(data, 2**24))
                data = stream.unconsumed_tail
            # Some writers leave out the stream's ending, and lose nothing by it.
            pixels = math.prod(item.get_px_size())
            if not stream.eof and 8 * size < pixels * item.get_metadata().bits_per_pixel:
                raise pdfium.PdfiumError("the image is cut short")
        case [*_, "DCTDecode"]:
            data = bytes(item.get_data(decode_simple=True))
            imagecodecs.jpeg_info(data)
            if data.rfind(b"\xff\xd9") < data.rfind(b"\xff\xda"):
                raise pdfium.PdfiumError("the JPEG does not end")
        case _:
            item.get_bitmap().close()


def _render(document: _Document, number: int, size: tuple[int, int], index: Index) -> np.ndarray:
    pixels = np.full((*size[::-1], 3), 255, np.uint8)
    with document.page(number) as page:
        density = _unrotated(page, np.divide(size, page.get_size()))
        for image in _images(page):
            _check(image.item)
            image.snap(page.get_bbox()[:2], density)
        bitmap = raw.FPDFBitmap_CreateEx(*size, raw.FPDFBitmap_BGR, pixels.ctypes.data, 3 * size[0])
        if not bitmap:
            raise MemoryError
        flags = raw.FPDF_ANNOT | raw.FPDF_REVERSE_BYTE_ORDER
        raw.FPDF_RenderPageBitmap(bitmap, page, 0, 0, *size, 0, flags)
        raw.FPDFBitmap_Destroy(bitmap)
    return pixels[index]


def _header(document: _Document, number: int, software: str) -> SeriesHeader:
    with document.page(number) as page:
        is_repaired = not raw.FPDF_DocumentHasValidCrossReferenceTable(document.pdf)
        if is_repaired and not raw.FPDFPage_CountObjects(page):
            raise pdfium.PdfiumError("its contents are lost")
        points = page.get_size()
        size = tuple(max(1, round(n)) for n in _unrotated(page, _density(page)) * points)
    across, down = (_POINTS_AN_INCH * np.divide(size, points)).tolist()
    return SeriesHeader(
        "YXS",
        (size[1], size[0], 3),
        partial(_render, document, number, (size[0], size[1])),
        Geometry(dpi=(across, down)),
        colours=3,
        software=software,
    )


@contextmanager
def open_series(files: Sequence[Path], axes: str | None) -> Iterator[list[SeriesHeader]]:
    with files[0].open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _END_WITHIN))
        if b"%%EOF" not in file.read():
            raise UnreadableError("the PDF is damaged: it is cut short")
    with _lock:
        document = _Document(files[0])
        software, count = document.pdf.get_metadata_value("Producer"), len(document.pdf)
    with closing(document):
        yield [_header(document, number, software) for number in range(count)]
