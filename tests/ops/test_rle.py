import numpy as np
import pytest
from skimage.measure import label

from pulseseg._ops.rle import runs_of
from pulseseg._ops.watershed import watershed

SEEDS = pytest.mark.parametrize("seed", range(15))


def random_shape(rng):
    return (rng.integers(1, 4), *rng.integers(1, 14, 2))


def face_neighbours(place, shape):
    for axis in range(3):
        for step in (-1, 1):
            if 0 <= place[axis] + step < shape[axis]:
                yield (*place[:axis], place[axis] + step, *place[axis + 1 :])


@SEEDS
def test_pieces_are_the_connected_components_in_scan_order(seed):
    rng = np.random.default_rng(seed)
    classes = rng.integers(0, 3, random_shape(rng), np.uint8)
    runs = runs_of(classes)
    pieces, count = runs.connected()
    unordered = label(classes + 1, connectivity=1) - 1
    expected = np.unique(unordered, return_index=True)[1].argsort().argsort()[unordered]
    assert np.array_equal(runs.paint(), classes)
    assert np.array_equal(pieces.paint(), expected)
    assert np.array_equal(pieces.areas(count), np.bincount(expected.ravel()))


@SEEDS
def test_the_watershed_from_markers_is_the_minimum_spanning_forest(seed):
    rng = np.random.default_rng(seed)
    elevation = rng.normal(size=random_shape(rng)).astype(np.float32)
    mask = rng.random(elevation.shape) < 0.85
    markers = rng.integers(1, 4, mask.shape) * (rng.random(mask.shape) < 0.1)
    inside = set(map(tuple, np.argwhere(mask)))
    links = [(a, b) for a in inside for b in face_neighbours(a, mask.shape) if b in inside]
    links.sort(key=lambda link: sorted((elevation[at] for at in link), reverse=True))
    trees, expected = np.arange(mask.size).reshape(mask.shape), markers * mask
    for a, b in links:
        if not (expected[a] and expected[b]):
            both = (trees == trees[a]) | (trees == trees[b])
            trees[both], expected[both] = trees[a], max(expected[a], expected[b])
    found = watershed(np.where(mask, elevation, np.float32(np.nan)), markers)
    assert np.array_equal(found, expected)
