"""PNG, JPEG, BMP, WebP, GIF and Netpbm, through Pillow."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, PngImagePlugin, UnidentifiedImageError

from pulseseg.io._header import Contents, Geometry, Index, SeriesHeader, UnreadableError

_FORMATS = ("PNG", "JPEG", "BMP", "WEBP", "GIF", "PPM")
# Pillow's own limit would refuse real scans; `reading.MOST_PIXELS` takes its place.
Image.MAX_IMAGE_PIXELS = None


def _mode_to_read(image: Image.Image) -> str:
    if image.mode in ("I", "F", "CMYK") or image.mode.startswith("I;16"):
        return image.mode
    plain = "L" if image.mode in ("1", "L", "LA") else "RGB"
    return plain + "A" * image.has_transparency_data


def _samples(image: Image.Image, mode: str) -> np.ndarray:
    return np.array(image if image.mode == mode else image.convert(mode))


@contextmanager
def open_series(files: Sequence[Path], axes: str | None) -> Iterator[list[SeriesHeader]]:
    try:
        image = Image.open(files[0], formats=_FORMATS)
    except UnidentifiedImageError:
        raise UnreadableError(
            "it is not an image, or not PNG, JPEG, BMP, WebP, GIF, TIFF, NPY, NIfTI or DICOM"
        ) from None
    # The further frames of a phone's JPEG are previews and depth maps.
    frames = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
    mode, size = _mode_to_read(image), image.size
    # Pillow keeps only the upper 8 bits of a 16-bit PNG that has colour or transparency.
    stored = str(image.tile[0].args) if image.format == "PNG" and frames == 1 else ""
    if deep := stored.endswith(";16B") and (stored != "I;16B" or image.has_transparency_data):
        mode = ("RGB" if stored.startswith("RGB") else "L") + "A" * image.has_transparency_data
    shape = {"T": frames, "Y": image.height, "X": image.width, "S": Image.getmodebands(mode)}
    shape = {axis: length for axis, length in shape.items() if axis in "YX" or length > 1}

    def read(index: Index) -> np.ndarray:
        if deep:
            return imagecodecs.png_decode(files[0].read_bytes())[index]
        if frames == 1:
            # Opened anew, so that Pillow's copy of the pixels is gone before the work begins.
            with Image.open(files[0], formats=_FORMATS) as only:
                return _samples(only, mode)[index]
        if isinstance(index[0], int):
            return frame(index[0])[index[1:]]
        return np.stack([frame(number) for number in range(frames)])[index]

    def frame(number: int) -> np.ndarray:
        image.seek(number)
        if image.size != size:
            raise UnreadableError("its frames differ in size")
        return _samples(image, mode)

    with image:
        dpi = tuple(float(value) for value in image.info.get("dpi", (0, 0)))
        yield [
            SeriesHeader(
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
        ]


def write(path: Path, contents: Contents) -> None:
    text = PngImagePlugin.PngInfo()
    text.add_text("Software", contents.software)
    # Labels come in runs, and looking for nothing else is the fastest way to small files.
    Image.fromarray(next(contents.frames)).save(
        path, "PNG", dpi=contents.layouts[0].geometry.dpi, pnginfo=text, compress_type=zlib.Z_RLE
    )
