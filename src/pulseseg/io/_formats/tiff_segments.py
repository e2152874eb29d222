"""Decode only the tiles or strips of a TIFF page that lie under a box."""

from itertools import product
from typing import Any

import numpy as np


def segment_sides(page: Any) -> tuple[int, int]:
    """The rows and columns that are decoded together."""
    if page.is_memmappable:
        return 1, 1
    if page.is_tiled:
        return page.tilelength, page.tilewidth
    return min(page.rowsperstrip or page.imagelength, page.imagelength), page.imagewidth


def part_of(page: Any, rows: range, columns: range) -> np.ndarray:
    """As (separate sample, depth, row, column, contiguous sample)."""
    key, file = page.keyframe, page.parent.filehandle
    if key.is_memmappable and page.is_contiguous:
        dtype = key.dtype.newbyteorder(page.parent.byteorder)
        whole = np.memmap(file.path, dtype, "r", page.dataoffsets[0], key.shaped)
        return whole[:, :, rows.start : rows.stop, columns.start : columns.stop].astype(key.dtype)

    separate, depth, height, width, together = key.shaped
    high, wide = (key.tilelength, key.tilewidth) if key.is_tiled else (key.rowsperstrip, width)
    grid = separate, -(-depth // key.tiledepth), -(-height // high), -(-width // wide)
    places = product(
        *map(range, grid[:2]),
        range(rows.start // high, -(-rows.stop // high)),
        range(columns.start // wide, -(-columns.stop // wide)),
    )
    indices = np.ravel_multi_index(tuple(zip(*places, strict=True)), grid).tolist()
    offsets, sizes = (
        [each[i] for i in indices] for each in (page.dataoffsets, page.databytecounts)
    )
    part = np.full((separate, depth, len(rows), len(columns), together), key.nodata, key.dtype)
    for data, index in file.read_segments(offsets, sizes, indices=indices):
        values, (sample, plane, top, left, _), _ = key.decode(
            data, index, jpegtables=page.jpegtables, jpegheader=key.jpegheader
        )
        if values is not None:
            top, left = top - rows.start, left - columns.start
            values = values[:, max(0, -top) :, max(0, -left) :]
            under = part[sample, plane:, max(0, top) :, max(0, left) :]
            shared = tuple(map(slice, map(min, values.shape, under.shape, strict=True)))
            under[shared] = values[shared]
    return part
