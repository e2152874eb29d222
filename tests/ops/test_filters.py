import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import block_reduce
from skimage.transform import downscale_local_mean

from pulseseg._foreground.edges import interpolated, sense
from pulseseg._foreground.histogram import edge_histograms, quantile
from pulseseg._foreground.repair import despeckled, fill_outside
from pulseseg._foreground.skew import climb_pyramid
from pulseseg._foreground.thresholds import GAIN, HEIGHT, STRENGTH, SURFACES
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


@SEEDS
def test_sensing_matches_numpy(seed):
    rng = np.random.default_rng(seed)
    cell, spacing = tuple((2 ** rng.integers(0, 4, 3)).tolist()), rng.uniform(1, 2, 3).tolist()
    block = random_block(rng, cell, least=3)
    steps = [ndimage.correlate1d(block, [-0.5, 0, 0.5], axis, mode="nearest") for axis in range(3)]
    steps[1:] = [np.pad(step[..., 1:-1], [(0, 0), (0, 0), (1, 1)], "edge") for step in steps[1:]]
    slopes = np.sqrt(sum((step / side) ** 2 for step, side in zip(steps, spacing, strict=True)))

    def pooled(values, how):
        return how(values.reshape(np.ravel([np.array(block.shape) // cell, cell], "F")), (1, 3, 5))

    by_pixel, (means, steepest, levels) = sense(block, cell, spacing)
    assert np.allclose(by_pixel, slopes, atol=1e-5)
    assert np.allclose(means, pooled(block, np.mean), atol=1e-5)
    assert np.allclose(steepest, pooled(slopes, np.max), atol=1e-5)
    weighted = pooled(block * slopes**4, np.sum) / pooled(slopes**4, np.sum)
    assert np.allclose(levels, weighted, atol=1e-4)


@SEEDS
def test_interpolation_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    surface, cell = random_block(rng), tuple((2 ** rng.integers(0, 4, 3)).tolist())
    expected = ndimage.zoom(surface, cell, order=1, mode="nearest", grid_mode=True)
    assert np.allclose(interpolated(surface, cell), expected, atol=1e-5)


@SEEDS
def test_despeckling_holds_a_pixel_among_its_neighbours(seed):
    block = random_block(np.random.default_rng(seed), least=2)
    ring = {"footprint": [[[1, 1, 1], [1, 0, 1], [1, 1, 1]]], "mode": "mirror"}
    held = block.clip(ndimage.minimum_filter(block, **ring), ndimage.maximum_filter(block, **ring))
    padding = [(0, -length % 4) for length in block.shape]
    assert np.array_equal(despeckled(block, (4, 4, 4)), np.pad(held, padding, "edge"))


@SEEDS
def test_outside_pixels_take_a_nearest_inside_value(seed):
    mask = random_block(np.random.default_rng(seed)) > 1
    mask[-1, -1, 0] = True
    block = np.where(mask, np.arange(mask.size).reshape(mask.shape), np.nan).astype(np.float32)
    fill_outside(block, mask)
    sources = np.unravel_index(block.astype(int), mask.shape)
    distances = abs(np.indices(mask.shape) - sources).sum(axis=0)
    assert np.array_equal(distances, ndimage.distance_transform_cdt(~mask, "taxicab"))


@SEEDS
def test_detail_sums_match_numpy(seed):
    rng = np.random.default_rng(seed)
    level = rng.normal(size=(2, 32, 48)).astype(np.float32)
    inside = (rng.random(level.shape) < 0.7).astype(np.float32)
    sums, _, _ = climb_pyramid(level, inside, slice(8, 24), slice(0, 40), 3)
    for depth in range(3):
        total, share = (
            ndimage.uniform_filter(values, (1, 3, 3), mode="nearest")
            for values in (level * inside, inside)
        )
        detail = (level - total / np.maximum(share, 1e-9)) * (inside > 0.5)
        detail = detail[:, 8 >> depth : 24 >> depth, : 40 >> depth]
        expected = [(detail * abs(detail)).sum(), (detail**2).sum(), (abs(detail) ** 3).sum()]
        assert np.allclose(sums[depth], expected, atol=1e-3)
        total, inside = (downscale_local_mean(v, (1, 2, 2)) for v in (level * inside, inside))
        level = total / np.maximum(inside, 1e-9)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_histogram_quantiles_are_close_to_exact(share):
    surfaces = np.random.default_rng(0).lognormal(size=(SURFACES, 2, 200, 200)).astype(np.float32)
    slopes = surfaces[0]
    rows = edge_histograms(surfaces, (0, 0, 0), np.ones((2, 100, 100), bool), slopes)
    strengths = block_reduce(surfaces[STRENGTH], (1, 2, 2), np.max)
    plain = strengths * surfaces[GAIN, :, ::2, ::2]
    for counts, values in zip(rows[::2], (strengths, plain, slopes), strict=True):
        assert quantile(counts, share) == pytest.approx(np.quantile(values, share), 0.01)
    assert rows[1].sum() == pytest.approx(
        block_reduce(surfaces[HEIGHT], (1, 2, 2), np.max).sum(), 1e-4
    )
