from collections import Counter

import numpy as np
import pytest
from skimage import measure
from tilings import SmallTiles

from pulseseg._core.tiling import Tiling
from pulseseg._ops.absorb import absorb_small
from pulseseg._ops.label import find_components, label

SHAPES = [(1, 1, 1), (1, 1, 20), (1, 20, 1), (1, 23, 31), (7, 9, 11)]


def random_classes(shape, seed):
    return np.random.default_rng(seed).choice([-1, 0, 1, 2], shape, p=[0.1, 0.5, 0.3, 0.1])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("sides", [(99, 99, 99), (3, 4, 5), (2, 1, 7)])
@pytest.mark.parametrize("shape", SHAPES)
def test_patches_are_scikit_images_on_any_tiles(shape, sides, seed):
    classes = random_classes(shape, seed)
    expected = measure.label(classes, background=-1, connectivity=1)
    assert np.array_equal(label(classes + 1, SmallTiles(shape, sides)), expected)
    components = find_components(SmallTiles(shape, sides), classes)
    assert np.array_equal(components.paint(np.arange(components.sizes.size) + 1), expected)
    assert np.array_equal(components.paint(components.classes + 1), classes + 1)
    assert np.array_equal(components.sizes, np.bincount(expected.ravel())[1:])
    touching = Counter(
        (min(one, other) - 1, max(one, other) - 1)
        for along in (np.moveaxis(expected, axis, 0) for axis in range(3))
        for one, other in zip(along[1:].ravel(), along[:-1].ravel(), strict=True)
        if one != other and one and other
    )
    ends, lengths = components.graph.ends.tolist(), components.graph.sums[:, 0]
    assert dict(zip(map(tuple, ends), lengths, strict=True)) == touching


def test_a_speck_joins_the_nearest_level_and_bridges_its_like():
    classes = np.array([[[0, 0, 0, 1, 2, 2, 2, 0, 2, 2, 2]]])
    components = find_components(Tiling(classes.shape), classes)
    regions, kinds = absorb_small(components, 2, np.array([0, 7, 10]))
    assert components.paint(regions).ravel().tolist() == [0] * 3 + [1] * 8
    assert kinds.tolist() == [0, 2]


@pytest.mark.parametrize("shape", SHAPES[1:])
def test_absorbing_leaves_connected_large_regions_on_any_tiles(shape):
    classes = abs(random_classes(shape, 0))
    results = []
    for tiling in (Tiling(shape), SmallTiles(shape, (3, 4, 5))):
        components = find_components(tiling, classes)
        regions, kinds = absorb_small(components, 5, np.arange(3))
        results.append(components.paint(regions + 1))
    assert np.array_equal(*results)
    assert np.array_equal(results[0], measure.label(kinds[results[0] - 1] + 1, connectivity=1))
    assert np.bincount(results[0].ravel())[1:].min() >= 5
