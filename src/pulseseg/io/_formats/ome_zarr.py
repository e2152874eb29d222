"""OME-Zarr images, and plain Zarr arrays, in folders."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import zarr
from zarr.codecs import ZstdCodec

from pulseseg.io._formats import ngff
from pulseseg.io._header import Contents, SeriesHeader, UnreadableError, axes_of_array
lazy from pulseseg._dask.compute import for_each_chunk
lazy from pulseseg.io._lazy import lazy_array

_CHUNKS = {2: (1024, 1024), 3: (64, 128, 128)}
_COARSEST_SIDE = 1024
_ZSTD_LEVEL = 1  # on labels, twice as fast as Blosc with it, and half the size


def _image_in(group: Any, path: Path) -> zarr.Group:
    """The group that has the pyramid."""
    ome = ngff.own_part(group.attrs)
    if "plate" in ome or "well" in ome:
        fields = path / ("*/*/*" if "plate" in ome else "*")
        raise UnreadableError(f"it holds many fields of view: name them, as in {fields}/")
    if "multiscales" in ome:
        return group
    members = dict(sorted(group.members()))
    images = [name for name, each in members.items() if "multiscales" in ngff.own_part(each.attrs)]
    if len(images) == 1:
        return group[images[0]]
    if not members:
        raise UnreadableError("the store holds no image")
    names = images or list(members)
    raise UnreadableError(f"name one of the images in it, as in {path / names[0]}")


@contextmanager
def open_series(files: Sequence[Path], axes: str | None) -> Iterator[list[SeriesHeader]]:
    node: Any = zarr.open(files[0], mode="r")
    facts: dict[str, Any] = {}
    if isinstance(node, zarr.Group):
        group = _image_in(node, files[0])
        ome = ngff.own_part(group.attrs)
        multiscale = ome["multiscales"][0]
        node = group[multiscale["datasets"][0]["path"]]
        stored, facts["geometry"] = ngff.described(multiscale, node.ndim)
        facts["channel_names"] = ngff.channel_names(ome)
        facts["software"] = str(group.attrs.get("pulseseg", ""))
    else:
        names = getattr(node.metadata, "dimension_names", None)
        stored = "".join(map(ngff.letter_of, names or node.attrs.get("_ARRAY_DIMENSIONS", ())))
        if not {"Y", "X"} <= set(stored):
            stored = axes_of_array(node.shape)
    if not {"Y", "X"} <= set(stored):
        stored = "Q" * node.ndim
    yield [SeriesHeader(stored, node.shape, node.__getitem__, chunks=node.chunks, **facts)]


def _save_box(
    path: Path, time: tuple[int, ...], sides: Sequence[int], box: tuple, values: np.ndarray
) -> None:
    """Save a box of whole chunks.

    Not through zarr, whose writers make a removed draft's folders again, even after a failure.
    """
    first = [span.start // side for span, side in zip(box, sides, strict=True)]
    for place in np.ndindex(*(-(-n // side) for n, side in zip(values.shape, sides, strict=True))):
        part = values[*(slice(i * n, i * n + n) for i, n in zip(place, sides, strict=True))]
        if part.any():  # a missing chunk is all 0
            chunk = np.zeros(sides, values.dtype.newbyteorder("<"))
            chunk[*map(slice, part.shape)] = part
            key = Path("c", *map(str, (*time, *np.add(first, place))))
            for folder in reversed(key.parents[:-1]):
                (path / folder).mkdir(exist_ok=True)
            (path / key).write_bytes(imagecodecs.zstd_encode(chunk, _ZSTD_LEVEL))
    path.stat()  # fails on a worker that has another disk


def _chunk_sides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(map(min, _CHUNKS[len(shape)], shape, strict=True))


def _save_lazily(paths: Sequence[Path], time: tuple[int, ...], frame: Any) -> None:
    stored = _CHUNKS[frame.ndim]
    doubled = (*stored[:-2], 2 * stored[-2], 2 * stored[-1])
    for level, path in enumerate(paths):
        if level:
            finer = partial(_every_second, paths[level - 1], time)
            shape = (*frame.shape[:-2], *(math.ceil(side / 2) for side in frame.shape[-2:]))
            frame = lazy_array(finer, shape, stored, frame.dtype)
        # No two tasks may write to one stored chunk.
        if any(
            np.mod(own[:-1], side).any() for own, side in zip(frame.chunks, stored, strict=True)
        ):
            frame = frame.rechunk(doubled, method="tasks")
        for_each_chunk(partial(_save_box, path, time, _chunk_sides(frame.shape)), frame)


def _every_second(path: Path, time: tuple[int, ...], box: tuple) -> np.ndarray:
    wide = (slice(2 * span.start, 2 * span.stop) for span in box[-2:])
    return np.asarray(zarr.open_array(path, mode="r")[*time, *box[:-2], *wide])[..., ::2, ::2]


def write(path: Path, contents: Contents) -> None:
    (layout,) = contents.layouts
    levels = 1 + max(0, math.ceil(math.log2(max(layout.shape[-2:]) / _COARSEST_SIDE)))
    paths = [path.absolute() / str(level) for level in range(levels)]
    for level, own in enumerate(paths):
        shape = (*layout.shape[:-2], *(math.ceil(n / 2**level) for n in layout.shape[-2:]))
        zarr.create_array(
            own,
            shape=(layout.frames,) * (layout.frames > 1) + shape,
            chunks=(1,) * (layout.frames > 1) + _chunk_sides(shape),
            dtype=contents.dtype,
            compressors=ZstdCodec(level=_ZSTD_LEVEL),
            dimension_names=list(layout.axes.lower()),
        )
    for number, frame in enumerate(contents.frames):
        time = (number,) * (layout.frames > 1)
        if isinstance(frame, np.ndarray):
            for level, own in enumerate(paths):
                values = frame[..., :: 2**level, :: 2**level]
                box = tuple(slice(0, side) for side in values.shape)
                _save_box(own, time, _chunk_sides(values.shape), box, values)
        else:
            _save_lazily(paths, time, frame)
    # Last, so that not even a draft that `kill -9` leaves behind opens as an image.
    attributes = ngff.label_image(layout, levels) | {"pulseseg": contents.software}
    zarr.create_group(path, attributes=attributes)
