import numpy as np
import pytest
from scipy import ndimage

from pulseseg._ops import filters

SEEDS = pytest.mark.parametrize("seed", range(12))


def random_block(rng, multiple=(1, 1, 1), least=1):
    counts = rng.integers(1, 5), *rng.integers(least, 24, 2)
    return rng.normal(size=np.multiply(counts, multiple)).astype(np.float32)


@SEEDS
def test_box_filters_match_scipy(seed):
    rng = np.random.default_rng(seed)
    block, radii = random_block(rng), rng.integers(0, 5, 3).tolist()
    window = {"size": [2 * radius + 1 for radius in radii], "mode": "nearest"}
    assert np.array_equal(filters.dilate(block, radii), ndimage.maximum_filter(block, **window))
    assert np.array_equal(filters.erode(block, radii), ndimage.minimum_filter(block, **window))
    expected = ndimage.uniform_filter(block, **window)
    assert np.allclose(
        filters.filtered(block, filters.box_taps(radii), filters.SUM, block.copy()),
        expected,
        atol=1e-5,
    )


@SEEDS
def test_blur_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    block, sigmas = random_block(rng), rng.uniform(0.1, 2.5, 3).tolist()
    reaches = [*map(filters.gaussian_reach, sigmas)]
    expected = ndimage.gaussian_filter(block, sigmas, mode="nearest", radius=reaches)
    assert np.allclose(filters.blur(block, sigmas), expected, atol=1e-5)


@SEEDS
def test_depths_are_euclidean_up_to_the_cap(seed):
    rng = np.random.default_rng(seed)
    inside, spacing = random_block(rng) < 2, rng.uniform(1, 3, 3).tolist()
    inside[0, 0, 0] = False
    expected = np.minimum(ndimage.distance_transform_edt(inside, spacing), 6)
    assert np.allclose(filters.squared_depths(inside, spacing, 6), expected**2, rtol=1e-5)


@SEEDS
def test_halving_pools_squares_and_repeats_an_odd_edge(seed):
    block = random_block(np.random.default_rng(seed))
    even = np.pad(block, [(0, 0), (0, block.shape[1] % 2), (0, block.shape[2] % 2)], "edge")
    squares = even.reshape(len(even), -1, 2, even.shape[2] // 2, 2)
    assert np.allclose(filters.halved(block, filters.SUM), squares.mean(axis=(2, 4)), atol=1e-6)
    assert np.array_equal(filters.halved(block, filters.MAX), squares.max(axis=(2, 4)))
