"""PNG, JPEG, BMP, WebP and GIF, through Pillow and imagecodecs.

Pillow's size guard would refuse real scans, and it belongs to the whole process. So it is left
as it is and its format classes are called directly; `_read.MOST_PIXELS` is our limit.
"""

import math
import struct
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import ExifTags, Image
from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.ImageFile import ImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile, PngInfo
from PIL.WebPImagePlugin import WebPImageFile

from pulseseg.io._header import (
    DEFLATE_RATIO,
    Contents,
    Geometry,
    Index,
    SeriesHeader,
    UnreadableError,
    check_length,
)


def _open(path: Path) -> ImageFile:
    for kind in (PngImageFile, BmpImageFile, WebPImageFile, GifImageFile):
        with suppress(SyntaxError):
            return kind(path)
    raise UnreadableError("it is not an image, or not in a format that pulseseg reads")


def _header(
    image: ImageFile, mode: str, shape: dict[str, int], read: Callable[[Index], np.ndarray]
) -> SeriesHeader:
    shape = shape | {"S": Image.getmodebands(mode)}
    shape = {axis: length for axis, length in shape.items() if axis in "YX" or length > 1}
    dpi = tuple(float(value) for value in image.info.get("dpi", (0, 0)))
    return SeriesHeader(
        "".join(shape),
        tuple(shape.values()),
        read,
        Geometry(dpi=(dpi[0], dpi[1]) if all(0 < d < 1e6 for d in dpi) else None),
        colours={"RGB": 3, "RGBA": 3, "CMYK": 4}.get(mode, 1),
        alpha=-1 if mode.endswith("A") else None,
        # A PNG's own `getexif` decodes the pixels, to look behind them.
        orientation=Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1),
        software=image.info.get("Software", ""),
    )


def _jpeg(path: Path) -> SeriesHeader:
    """The first picture; in a phone's JPEG, the others are previews and depth maps."""
    data = path.read_bytes()
    facts = imagecodecs.jpeg_info(data)
    rows, columns = facts["shape"][:2]
    # This class applies the guard itself, so it reads the metadata from a copy of one pixel.
    sizes = (facts["bitspersample"], rows, columns), (8, 1, 1)
    stated, tiny = (struct.pack(">BHHB", *size, facts["num_components"]) for size in sizes)
    image = JpegImageFile(BytesIO(data.replace(stated, tiny)))

    def read(index: Index) -> np.ndarray:
        check_length(path, rows * columns / DEFLATE_RATIO)
        if facts["bitspersample"] > 8:
            return imagecodecs.jpeg_decode(data)[index]
        stored = "CMYK;I" if image.mode == "CMYK" else image.mode  # inverted, as Adobe has it
        whole = Image.frombytes(image.mode, (columns, rows), data, "jpeg", stored, "")
        return np.array(whole)[index]

    return _header(image, image.mode, {"Y": rows, "X": columns}, read)


def _palette(image: ImageFile) -> np.ndarray:
    """Each index's colour and alpha, found without decoding the picture."""
    swatch = Image.frombytes("P", (256, 1), bytes(range(256)))
    assert image.palette
    swatch.putpalette(image.palette.palette, image.palette.rawmode or image.palette.mode)
    swatch.info = image.info
    return np.array(swatch.convert("RGBA" if image.has_transparency_data else "RGB"))[0]


def _samples(image: Image.Image, mode: str) -> np.ndarray:
    return np.array(image if image.mode == mode else image.convert(mode))


def _other(path: Path, image: ImageFile) -> SeriesHeader:
    frames, size = getattr(image, "n_frames", 1), image.size
    mode = "L" if Image.getmodebase(image.mode) == "L" else "RGB"
    mode = "P" if image.mode == "P" and frames == 1 else mode + "A" * image.has_transparency_data
    if image.format == "PNG" and mode != "P":
        # Pillow keeps only 8 bits of a 16-bit sample, unless it is plain gray.
        facts = imagecodecs.png_info(path.read_bytes())
        if frames == 1:
            mode = ("L", "LA", "RGB", "RGBA")[math.prod(facts["shape"][2:]) - 1]
        elif facts["bit_depth"] > 8 and image.mode != "I;16":
            raise UnreadableError("an animated PNG of 16-bit colour is not read: save it as TIFF")

    def read(index: Index) -> np.ndarray:
        if image.format == "PNG":
            check_length(path, math.prod(size) / 8 / DEFLATE_RATIO)
            if mode != "P" and frames == 1:
                return imagecodecs.png_decode(path.read_bytes())[index]
        if frames == 1:
            # Opened anew, so that Pillow's copy of the pixels is gone before the work begins.
            with _open(path) as only:
                return _samples(only, mode)[index]
        if isinstance(index[0], int):
            return frame(index[0])[index[1:]]
        return np.stack([frame(number) for number in range(frames)])[index]

    def frame(number: int) -> np.ndarray:
        image.seek(number)
        if image.size != size:
            raise UnreadableError("its frames differ in size")
        return _samples(image, "I;16" if image.mode == "I;16" else mode)

    header = _header(image, mode, {"T": frames, "Y": image.height, "X": image.width}, read)
    return replace(header, palette=_palette(image)) if mode == "P" else header


@contextmanager
def open_series(files: Sequence[Path], axes: str | None) -> Iterator[list[SeriesHeader]]:
    with files[0].open("rb") as file:
        is_jpeg = file.read(3) == b"\xff\xd8\xff"
    if is_jpeg:
        yield [_jpeg(files[0])]
    else:
        with _open(files[0]) as image:
            yield [_other(files[0], image)]


def write(path: Path, contents: Contents) -> None:
    text = PngInfo()
    text.add_text("Software", contents.software)
    values, geometry = next(contents.frames), contents.layouts[0].geometry
    if contents.is_bilevel:
        Image.fromarray(~values).save(path, "PNG", dpi=geometry.print_dpi(), pnginfo=text)
    else:
        # Labels come in runs, and looking for nothing else is the fastest way to small files.
        Image.fromarray(values).save(
            path, "PNG", dpi=geometry.dpi, pnginfo=text, compress_type=zlib.Z_RLE
        )
