"""Label a lazy mask as `scipy.ndimage.label` does a whole one, corners included."""

from functools import partial

import dask.array as da
import numpy as np
from scipy import ndimage

from pulseseg._core.inputs import scene_of
from pulseseg._core.tiling import Tile
from pulseseg._ops.union_find import linked_sets


def _pieces(mask: np.ndarray) -> tuple[np.ndarray, int]:
    return ndimage.label(mask, np.ones((3, 3, 3)))


def _describe(shape: tuple[int, ...], tile: Tile, mask: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each piece's first pixel; and the pixels that other tiles see too, with their pieces."""

    def in_image(at: np.ndarray) -> np.ndarray:
        places = zip(np.unravel_index(at, mask.shape), tile.outer, strict=True)
        return np.ravel_multi_index([place + span.start for place, span in places], shape)

    pieces, count = _pieces(mask)
    inside = np.flatnonzero(mask)
    firsts = np.full(count, mask.size)
    np.minimum.at(firsts, pieces.ravel()[inside] - 1, inside)
    is_shared = np.zeros(mask.shape, bool)
    for axis, layer in tile.seams(shape):
        np.moveaxis(is_shared, axis, 0)[[0, 1] if layer == 0 else [-2, -1]] = True
    shared = np.flatnonzero(is_shared & mask)
    return in_image(firsts), in_image(shared), pieces.ravel()[shared] - 1


def _paint(tile: Tile, mask: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.insert(labels, 0, 0)[_pieces(mask)[0][tile.inner]]


def label_patches(mask: da.Array) -> da.Array:
    scene = scene_of(mask)
    tiling, tiles = scene.tiling, scene.tiling.cut(1)
    parts = tiling.gather(partial(_describe, tiling.shape), tiles, scene.image)
    firsts, shared, pieces = zip(*parts, strict=True)
    offsets = np.cumsum([0, *map(len, firsts)])
    pixels = np.concatenate(shared)
    order = np.argsort(pixels)
    owners = np.concatenate([own + at for own, at in zip(pieces, offsets, strict=False)])[order]
    is_same = np.diff(pixels[order]) == 0
    patches, count = linked_sets(offsets[-1], owners[:-1][is_same], owners[1:][is_same])

    starts = np.full(count, mask.size)
    np.minimum.at(starts, patches, np.concatenate(firsts))
    labels = (starts.argsort().argsort() + 1).astype(np.int32)
    each = np.split(labels[patches], offsets[1:-1])
    return scene.as_given(tiling.paint(_paint, tiles, scene.image, dtype=np.int32, each=each))
