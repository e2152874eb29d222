"""CCITT Group 4, the compression of bilevel TIFF and PDF, through imagecodecs' libtiff."""

from io import BytesIO

import imagecodecs
import numpy as np
import tifffile


def group4(ink: np.ndarray) -> bytes:
    """Encode a mask whose True pixels are black. libtiff offers the encoder only within a file."""
    whole = imagecodecs.tiff_encode(
        np.asarray(ink), compression="ccittfax4", photometric="miniswhite", rowsperstrip=len(ink)
    )
    with tifffile.TiffFile(BytesIO(whole)) as tiff:
        (start,), (length,) = tiff.pages.first.dataoffsets, tiff.pages.first.databytecounts
    return bytes(whole[start : start + length])
