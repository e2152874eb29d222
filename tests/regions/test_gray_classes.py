import numpy as np
import pytest
from scenes import paper_scene
from scipy import ndimage
from skimage import data, measure
from tilings import InSmallTiles

import pulseseg
from pulseseg.metrics import covering


def regions(image, **options):
    return pulseseg.regions(image, method="oscillators", **options)


def torso(seed=0):
    """A blurred, noisy slice in Hounsfield units, and labels: air, fat, soft tissue, a rib."""
    y, x = np.mgrid[:256, :256]
    radius = np.hypot(y - 128, x - 128)
    truth = (radius < 110).astype(int) + (radius < 90) + (np.hypot(y - 60, x - 128) < 5)
    rng = np.random.default_rng(seed)
    units = np.array([-1000, -100, 40, 900])[truth] + rng.normal(0, 30, truth.shape)
    return ndimage.gaussian_filter(units, 1).astype(np.int16), truth


@pytest.mark.parametrize("clipped", [False, True])
@pytest.mark.parametrize("stride", [1, 3])
def test_the_noisy_phantom(clipped, stride):
    phantom = np.rint(data.shepp_logan_phantom() * 255)[::stride, ::stride]
    image = phantom + np.random.default_rng(stride).normal(0, 5, phantom.shape)
    found = regions(np.rint(image).clip(0, 255).astype(np.uint8) if clipped else image)
    assert covering(found, measure.label(phantom, background=-1, connectivity=1)) >= 0.97


@pytest.mark.parametrize("case", ["noise 25.5", "noise 35"])
def test_the_radius_follows_the_noise(case):
    image, truth = paper_scene(case, seed=1)
    assert covering(regions(image), truth) >= 0.98


@pytest.mark.parametrize("in_range", [None, (-300, 300)])
def test_tissues_come_apart(in_range):
    image, truth = torso()
    found = regions(image, in_range=in_range)
    assert covering(found, truth) >= 0.95 and found.max() < 12
    rib = found == found[60, 128]
    assert (rib & (truth == 3)).sum() / (rib | (truth == 3)).sum() > 0.6


def test_a_window_brings_out_a_faint_difference():
    image, _ = torso()
    image[150:190, 100:160] += 35
    organ, around = (170, 130), (110, 130)
    assert (found := regions(image))[organ] == found[around]
    assert (found := regions(image, in_range=(-160, 240)))[organ] != found[around]


def test_texture_is_not_pooled_into_one_region():
    assert np.bincount(regions(data.gravel()).ravel()).max() < data.gravel().size / 4


@pytest.mark.parametrize("min_size", [1, 40, 3000])
def test_regions_are_connected_large_enough_and_in_scan_order(min_size):
    found = regions(data.coins(), min_size=min_size)
    assert np.array_equal(found, measure.label(found, connectivity=1))
    assert np.bincount(found.ravel())[1:].min() >= min_size


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"), [("u2", 16, 100), ("f4", 1 / 255, 0), ("f8", 1e-3, -1e7)]
)
def test_scale_and_offset_do_not_matter(dtype, scale, offset):
    image = data.camera()
    assert covering(regions((image * float(scale) + offset).astype(dtype)), regions(image)) > 0.99


def test_a_masked_anisotropic_volume_on_any_tiles():
    z, y, x = np.mgrid[:40, :80, :80]
    truth = (np.sqrt((1.5 * z - 30) ** 2 + (y - 40) ** 2 + (x - 40) ** 2) < 25) + 1
    mask = x > 20
    volume = np.where(
        mask, truth * 50 + np.random.default_rng(0).normal(0, 10, truth.shape), np.nan
    )
    found = regions(volume, mask=mask, spacing=(1.5, 1, 1))
    assert np.array_equal(found > 0, mask) and covering(found, truth * mask) > 0.99
    assert np.array_equal(regions(InSmallTiles(volume), mask=mask, spacing=(1.5, 1, 1)), found)


def test_tiles_leave_no_seams():
    assert np.array_equal(regions(InSmallTiles(data.coins())), regions(data.coins()))


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (40, 40), (3, 4, 5)])
def test_a_constant_image_is_one_region(shape):
    assert (regions(np.full(shape, 7.5)) == 1).all()
    assert not regions(np.full(shape, 7.5), mask=np.zeros(shape, bool)).any()


def test_pure_noise_is_one_region():
    assert regions(np.random.default_rng(0).normal(size=(300, 300))).max() == 1


@pytest.mark.parametrize("gray", [1e-12, -1, 1e20])
def test_a_lone_speck_on_a_clean_ground_is_found_at_any_scale(gray):
    image = np.zeros((400, 400), np.float32)
    image[100:106, 100:106] = gray
    assert np.array_equal(regions(image), (image != 0) + 1)
