import numpy as np
import pytest
from scipy import ndimage

from pulseseg._ops.denoise import (
    ball_footprint,
    sigma_filter,
    sigma_filter_halo,
    sigma_mean,
)
from pulseseg._ops.stencils import median3

SHAPES = [(1, 1, 1), (1, 1, 9), (1, 8, 1), (1, 2, 2), (1, 13, 70), (5, 6, 37)]


def float_block(block, mask=None):
    return np.where(True if mask is None else mask, block, np.nan).astype(np.float32)


def random_block(shape, masked=False):
    rng = np.random.default_rng(sum(shape))
    return float_block(rng.integers(0, 20, shape), rng.random(shape) < 0.8 if masked else None)


@pytest.mark.parametrize("shape", SHAPES)
def test_median_is_scipys(shape):
    block = random_block(shape)
    assert np.array_equal(median3(block), ndimage.median_filter(block, (1, 3, 3), mode="nearest"))


@pytest.mark.parametrize("shape", SHAPES)
def test_median_counts_a_masked_neighbour_as_the_centre(shape):
    block = random_block(shape, masked=True)
    expected = ndimage.generic_filter(
        block, lambda nine: np.median(np.nan_to_num(nine, nan=nine[4])), (1, 3, 3), mode="nearest"
    )
    np.testing.assert_array_equal(median3(block), expected)


@pytest.mark.parametrize("neighbours", [4, 20, 48])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_round_is_the_mean_of_similar_neighbours(shape, neighbours):
    block = random_block(shape, masked=True)
    window = ball_footprint(shape, (2.0, 1.0, 1.0), neighbours)
    frame = np.pad(block, 5, constant_values=np.nan)
    around = np.array(
        [np.roll(frame, offset, (0, 1, 2))[5:-5, 5:-5, 5:-5] for offset in ((0, 0, 0), *window)]
    )
    similar = abs(around - block) <= 4
    means, ncf = sigma_mean(block, 4, window)
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(means, around.sum(0, where=similar) / similar.sum(0), atol=1e-5)
    np.testing.assert_allclose(ncf, similar[1:].sum(0) / max(1, len(window)), atol=1e-6)


def test_the_window_is_a_ball_in_physical_units():
    assert len(ball_footprint((1, 9, 9), (1.0, 1.0, 1.0), 8)) == 8
    assert len(ball_footprint((9, 9, 9), (1.0, 1.0, 1.0), 26)) == 26
    assert all(plane == 0 for plane, _, _ in ball_footprint((9, 9, 9), (5.0, 1.0, 1.0), 8))


def test_the_halo_makes_a_part_equal_the_whole():
    block = random_block((1, 60, 90)) / 7
    window = ball_footprint(block.shape, (1.0, 1.0, 1.0))
    _, rows, columns = sigma_filter_halo(window, 3)
    part = sigma_filter(block[:, 5:, 11:].copy(), 0.5, window, 3, 2.0)
    whole = sigma_filter(block, 0.5, window, 3, 2.0)
    assert np.array_equal(part[:, rows:, columns:], whole[:, 5 + rows :, 11 + columns :])
