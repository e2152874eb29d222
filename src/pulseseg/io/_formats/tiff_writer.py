"""Results as TIFF: with ImageJ's or OME's metadata, or as bilevel pages."""

import math
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import FILETYPE

from pulseseg._core.threads import thread_count
from pulseseg.io._formats import tiff_calibration
from pulseseg.io._formats.fax import group4
from pulseseg.io._header import Contents, strips_of

_TILE = 512  # the side of those written for a lazy result


def _write_bilevel(path: Path, contents: Contents) -> None:
    layouts = (layout for layout in contents.layouts for _ in range(layout.frames))
    with tifffile.TiffWriter(path, ome=False) as writer:
        for layout, ink in zip(layouts, contents.frames, strict=True):
            rows = _TILE if contents.is_lazy else layout.shape[0]
            writer.write(
                map(group4, strips_of(ink, rows)),
                shape=layout.shape,
                dtype=np.uint8,
                photometric="miniswhite",
                compression="zlib",
                rowsperstrip=rows,
                software=contents.software,
                metadata=None,
                **tiff_calibration.resolution_tags(layout.geometry),
            )
    # tifffile takes strips that are already compressed only if it could have made them itself.
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for page in tiff.pages:
            tags = page.aspage().tags
            tags["BitsPerSample"].overwrite(1)
            tags["Compression"].overwrite(tifffile.COMPRESSION.CCITTFAX4)


def write(path: Path, contents: Contents) -> None:
    if contents.is_bilevel:
        _write_bilevel(path, contents)
        return
    layouts, dtype = contents.layouts, contents.dtype
    are_pages = len(layouts) > 1 and all(layout.axes == "YX" for layout in layouts)
    is_ome = ".ome.tif" in path.name.lower() or (len(layouts) > 1 and not are_pages)
    size = sum(math.prod(layout.whole_shape) for layout in layouts) * dtype.itemsize
    with tifffile.TiffWriter(path, bigtiff=size > 2**32 - 2**25, ome=is_ome) as tiff:
        for layout in layouts:
            tags: dict[str, Any] = {"metadata": None}
            if is_ome:
                tags |= tiff_calibration.ome_tags(layout)
            elif are_pages:
                tags |= tiff_calibration.resolution_tags(layout.geometry)
                tags["subfiletype"] = FILETYPE.PAGE
            else:
                tags |= tiff_calibration.imagej_tags(layout)
            rows = _TILE if contents.is_lazy else layout.shape[-2]
            frames = islice(contents.frames, layout.frames)
            parts = (strip for frame in frames for strip in strips_of(frame, rows))
            if contents.is_lazy:
                tags["tile"] = _TILE, _TILE
                parts = (s[:, x : x + _TILE] for s in parts for x in range(0, s.shape[1], _TILE))
            tiff.write(
                parts,
                shape=layout.whole_shape,
                dtype=dtype,
                photometric="minisblack",
                software=contents.software,
                compression="zlib",
                compressionargs={"level": 1},
                maxworkers=thread_count() if size > 2**22 else 1,
                buffersize=2**26,
                **tags,
            )
