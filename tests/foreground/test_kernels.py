import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import regionprops
from skimage.transform import downscale_local_mean

from pulseseg._foreground import wave_features as named
from pulseseg._foreground.constants import TUNED
from pulseseg._foreground.gray import GrayScale, despeckled
from pulseseg._foreground.grid import interpolated, shrunk
from pulseseg._foreground.stimulus import LEAST_SLOPE, slopes_of
from pulseseg._foreground.waves import Expected, wave_tree

SEEDS = pytest.mark.parametrize("seed", range(8))


def random_block(rng, least=1):
    return rng.normal(size=rng.integers(least, (5, 20, 40))).astype(np.float32)


def random_bin(rng):
    return tuple((2 ** rng.integers(0, 4, 3)).tolist())


@SEEDS
def test_shrinking_takes_means_and_repeats_the_edge(seed):
    rng = np.random.default_rng(seed)
    block, sides = random_block(rng), random_bin(rng)
    padded = np.pad(block, [(0, -n % k) for n, k in zip(block.shape, sides, strict=True)], "edge")
    assert np.allclose(shrunk(block, sides), downscale_local_mean(padded, sides), atol=1e-5)


@SEEDS
def test_interpolation_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    surface, sides = random_block(rng), random_bin(rng)
    expected = ndimage.zoom(surface, sides, order=1, mode="nearest", grid_mode=True)
    assert np.allclose(interpolated(surface, sides, expected.shape), expected, atol=1e-5)


@SEEDS
def test_slopes_match_numpy(seed):
    block = random_block(np.random.default_rng(seed), least=3)
    expected = np.linalg.norm(np.gradient(block, 1 / 2, 1 / 3, 1 / 5), axis=0)
    inner = (slice(1, -1),) * 3
    assert np.allclose(slopes_of(block, (2, 3, 5))[inner], expected[inner], atol=1e-5)


@SEEDS
def test_despeckling_holds_a_pixel_among_its_neighbours(seed):
    block = random_block(np.random.default_rng(seed), least=2)
    ring = {"footprint": [[[1, 1, 1], [1, 0, 1], [1, 1, 1]]], "mode": "mirror"}
    held = block.clip(ndimage.minimum_filter(block, **ring), ndimage.maximum_filter(block, **ring))
    assert np.array_equal(despeckled(block), held)


@pytest.mark.parametrize("channels", [1, 2, 3, 5])
def test_reading_mixes_the_channels(channels):
    rng = np.random.default_rng(channels)
    image = rng.integers(0, 256, (2, 5, 7, channels), np.uint8)
    zero, axes = rng.uniform(0, 255, channels), rng.normal(size=(2, channels))
    expected = np.moveaxis((image - zero) / 40 @ axes.T, -1, 0)
    assert np.allclose(GrayScale(zero, 40, zero).read(image, None, axes), expected, atol=1e-4)


@SEEDS
def test_outside_pixels_take_a_nearest_inside_value(seed):
    mask = random_block(np.random.default_rng(seed)) > 1
    mask[-1, -1, 0] = True
    image = np.where(mask, np.arange(mask.size).reshape(mask.shape), np.nan)
    (block,) = GrayScale(np.zeros(1), 1, np.zeros(1)).read(image, mask, np.ones((1, 1)))
    distances = abs(np.indices(mask.shape) - np.unravel_index(block.astype(int), mask.shape))
    assert np.array_equal(distances.sum(axis=0), ndimage.distance_transform_cdt(~mask, "taxicab"))


def random_waves(seed, is_volume):
    rng = np.random.default_rng(seed)
    shape = (7, 8, 9) if is_volume else (1, 24, 28)
    inside = np.zeros(shape, bool)
    inside[slice(1, -1) if is_volume else slice(None), 1:-1, 1:-2] = True
    field = ndimage.gaussian_filter(rng.normal(size=shape), 1.5)
    levels = (np.clip(4 + 3 * field / field.std(), 0, 9) * inside).astype(np.uint8)
    images = tuple(rng.uniform(1, 2, (3, *shape)).astype(np.float32))
    return wave_tree(levels, inside, images), levels, inside, images


def pixels_of(tree, levels, node):
    labels = ndimage.label(levels >= tree.levels[node])[0]
    return labels == labels[tree.nodes == node][0]


@pytest.mark.parametrize("is_volume", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_each_waves_features_match_a_literal_count(seed, is_volume):
    waves, levels, inside, (heights, slopes, logs) = random_waves(seed, is_volume)
    for node in range(1, waves.tree.parents.size):
        own, features = pixels_of(waves.tree, levels, node), waves.features[:, node]
        edges, cut = [], 0
        for axis in range(1 - is_volume, 3):
            for step in (1, -1):
                open_sides = own & ~np.roll(own, step, axis)
                edges += [
                    *(logs + np.roll(logs, step, axis))[open_sides & np.roll(inside, step, axis)]
                    / 2
                ]
                cut += np.sum(open_sides & ~np.roll(inside, step, axis))
        (region,) = regionprops((own if is_volume else own[0]).astype(int))
        spread = np.cov(region.coords.T, bias=True) + np.eye(2 + is_volume) / 12
        ellipse = np.sqrt(np.linalg.det(spread)) * np.pi * (4 / 3 * 5**1.5 if is_volume else 4)
        expected = {
            named.RADIUS: np.log(region.equivalent_diameter_area / 2),
            named.FIT: np.log(min(region.area / ellipse, 1)),
            named.EDGE: np.mean(edges),
            named.TEXTURE: np.log(slopes[own].mean() + LEAST_SLOPE),
            named.HEIGHT: heights[own].mean(),
            named.CUT: cut / (cut + len(edges)),
        }
        assert features[list(expected)] == pytest.approx(list(expected.values()), abs=1e-3)


@SEEDS
def test_the_chosen_waves_do_not_overlap_and_no_single_wave_beats_those_within_it(seed):
    waves, levels, _, _ = random_waves(seed, is_volume=False)
    expected = Expected(3, 0, 1.5)
    chosen, worths = waves.choose(expected, TUNED), waves.judge(expected, TUNED)[1]
    labels = np.zeros(levels.shape, np.int32)
    waves.paint(chosen, labels)
    assert labels.max() == chosen.levels.size > 0
    parents, best = waves.tree.parents, np.zeros(worths.size)
    for node in range(1, worths.size):
        best[node] = max(worths[node], best[1:node][parents[1:node] == node].sum())
    nodes = [waves.tree.nodes[labels == label].max() for label in range(1, labels.max() + 1)]
    assert worths[nodes].sum() == pytest.approx(best[1:][parents[1:] == 0].sum())
    for label, node in enumerate(nodes, 1):
        assert np.array_equal(labels == label, pixels_of(waves.tree, levels, node))
