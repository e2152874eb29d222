"""CCITT Group 4, the compression of bilevel TIFF and PDF, through imagecodecs' libtiff."""

from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile

from pulseseg.io._formats.tiff_calibration import resolution_tags
from pulseseg.io._header import Contents, strips_of

_LAZY_ROWS = 512


def group4(ink: np.ndarray) -> bytes:
    """Encode a mask whose True pixels are black. libtiff offers the encoder only within a file."""
    whole = imagecodecs.tiff_encode(
        np.asarray(ink), compression="ccittfax4", photometric="miniswhite", rowsperstrip=len(ink)
    )
    with tifffile.TiffFile(BytesIO(whole)) as tiff:
        (start,), (length,) = tiff.pages.first.dataoffsets, tiff.pages.first.databytecounts
    return bytes(whole[start : start + length])


def write_tiff(path: Path, contents: Contents) -> None:
    layouts = (layout for layout in contents.layouts for _ in range(layout.frames))
    with tifffile.TiffWriter(path, ome=False) as writer:
        for layout, ink in zip(layouts, contents.frames, strict=True):
            rows = _LAZY_ROWS if contents.is_lazy else layout.shape[0]
            writer.write(
                map(group4, strips_of(ink, rows)),
                shape=layout.shape,
                dtype=np.uint8,
                photometric="miniswhite",
                compression="zlib",
                rowsperstrip=rows,
                software=contents.software,
                metadata=None,
                **resolution_tags(layout.geometry),
            )
    # tifffile takes strips that are already compressed only if it could have made them itself.
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for page in tiff.pages:
            tags = page.aspage().tags
            tags["BitsPerSample"].overwrite(1)
            tags["Compression"].overwrite(tifffile.COMPRESSION.CCITTFAX4)
