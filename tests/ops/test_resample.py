import numpy as np
import pytest
from skimage.measure import label
from tilings import SmallTiles

from pulseseg._core.tiling import Tiling
from pulseseg._ops.resample import Binning, box_of

SHAPE = (9, 20, 23)
STARTS = (range(0, 9, 2), range(3, 19, 3), range(1, 23, 5))
TILINGS = [Tiling(SHAPE), SmallTiles(SHAPE, (4, 7, 3))]


def enlarged(cells, labels, levels, image):
    classes = np.arange(len(levels))
    return cells.enlarged(
        labels, levels, classes, image, None, lambda x: np.array(x, "f4", order="C"), 1e-3
    )


@pytest.mark.parametrize("tiling", TILINGS)
def test_the_box_is_the_least_around_the_mask(tiling):
    mask = np.zeros(SHAPE, bool)
    assert not any(box_of(tiling, mask))
    mask[2, 15, 4] = mask[5, 3, 20] = True
    assert box_of(tiling, mask) == [range(2, 6), range(3, 16), range(4, 21)]


@pytest.mark.parametrize("tiling", TILINGS)
@pytest.mark.parametrize("masked", [False, True])
def test_means_are_those_of_each_cells_pixels(tiling, masked):
    rng = np.random.default_rng(0)
    image, mask = rng.integers(0, 256, (*SHAPE, 2), np.uint8), rng.random(SHAPE) < 0.1
    cells = Binning(tiling, STARTS)
    means = cells.means(image, mask if masked else None)
    for cell in np.ndindex(cells.shape):
        box = tuple(
            slice(at[i], min(at[i] + at.step, at.stop)) for at, i in zip(STARTS, cell, strict=True)
        )
        pixels = image[box][mask[box] | (not masked)]
        np.testing.assert_allclose(means[:, *cell], pixels.mean(0) if pixels.size else np.nan)


def test_a_slanted_edge_comes_back_to_the_pixel():
    y, x = np.mgrid[:45, :45]
    image = (x > 0.4 * y + 13)[None].astype(np.int32)
    cells = Binning(Tiling(image.shape), (range(1), range(0, 45, 5), range(0, 45, 5)))
    found = enlarged(cells, image[:, 2::5, 2::5], np.array([[0], [1]]), image)
    assert np.array_equal(found[:, 2:-2], image[:, 2:-2])


def test_enlarging_keeps_what_is_connected_on_any_tiles():
    rng = np.random.default_rng(0)
    starts = tuple(range(0, length, side) for length, side in zip(SHAPE, (2, 3, 5), strict=True))
    labels = label(rng.integers(1, 3, (5, 7, 5)), connectivity=1).astype(np.int32) - 1
    levels, image = rng.random((labels.max() + 1, 1)), rng.random(SHAPE)
    whole, tiled = (enlarged(Binning(tiling, starts), labels, levels, image) for tiling in TILINGS)
    assert np.array_equal(whole, tiled)
    assert label(whole + 1, connectivity=1).max() == np.unique(whole).size == len(levels)
