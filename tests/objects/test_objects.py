import numpy as np
import ordinary
import pytest
from scenes import paper_scene, touching_spheres
from scipy.ndimage import binary_erosion, binary_fill_holes
from skimage import data
from skimage.measure import label
from skimage.segmentation import clear_border
from tilings import InSmallTiles

from pulseseg import objects
from pulseseg.metrics import object_f1

DISCS, DISC_LABELS = touching_spheres(shape=(220, 260), spacing=(1, 1), count=45)


@pytest.mark.parametrize("seed", range(2))
def test_touching_spheres_in_an_anisotropic_volume(seed):
    volume, truth = touching_spheres(seed)
    assert object_f1(objects(volume, spacing=(2.5, 1, 1)), truth) >= 0.95


def test_touching_discs_are_split_by_linking():
    assert object_f1(objects(DISCS), DISC_LABELS) >= 0.9
    assert object_f1(objects(DISCS, linking=False), DISC_LABELS) < 0.5


def test_a_gray_valley_splits_what_shape_cannot():
    y, x = np.indices((80, 120))
    image = 100.0 * ((abs(y - 40) < 12) & (abs(x - 60) < 24))
    assert objects(image, size=24).max() == 1
    dented = objects(image * (1 - 0.4 * np.exp(-(((x - 60) / 3) ** 2))), size=24)
    assert dented[40, [45, 75]].tolist() == [1, 2]
    assert dented[image > 0].astype(bool).mean() > 0.85


def test_a_larger_size_joins_parts():
    assert objects(DISCS, size=120).max() < objects(DISCS).max() / 2


def test_textured_and_large_objects_stay_whole():
    coins = objects(data.coins())
    assert coins.max() == 24
    assert np.array_equal(binary_fill_holes(coins), coins > 0)
    image, truth = paper_scene("noise 25.5")
    assert object_f1(objects(image), truth) == 1


@pytest.mark.parametrize("image", [DISCS, data.coins(), data.text()])
def test_labels_are_connected_parts_in_scan_order(image):
    labels = objects(image)
    assert labels.dtype == np.int32
    assert np.array_equal(labels, label(labels, connectivity=1))


@pytest.mark.parametrize("image", [DISCS, data.coins(), touching_spheres()[0][:, :70]])
def test_seams_neither_cut_nor_join_objects(image):
    assert object_f1(objects(InSmallTiles(image)), objects(image)) > 0.92


def test_a_blank_image_has_no_objects():
    labels = objects(np.ones((8, 8)))
    assert labels.dtype == np.int32
    assert not labels.any()


def test_a_bad_size_is_named():
    with pytest.raises(ValueError, match="size"):
        objects(DISCS, size=-1)


def two_populations():
    image, truth = ordinary.two_sizes(np.random.default_rng(3))
    diameters = np.sqrt(4 / np.pi * np.bincount(truth.ravel()))
    is_large = diameters[truth] > 2 * np.median(diameters)
    return image, truth * is_large, truth * ~is_large, float(np.median(diameters))


def test_size_says_which_things_are_meant():
    image, large, small, diameter = two_populations()
    assert object_f1(objects(image, size=diameter), small) > 0.97
    assert object_f1(objects(image, size=3.5 * diameter), large) == 1


def test_size_finds_the_foci_and_not_their_nuclei():
    y, x = np.indices((240, 320))
    nuclei = np.hypot(y % 80 - 40, x % 80 - 40) < 32
    foci = (np.hypot(y % 20 - 10, x % 20 - 10) < 3) & (np.hypot(y % 80 - 40, x % 80 - 40) < 20)
    image = ordinary.photographed(np.random.default_rng(0), 10 + 70 * nuclei + 120 * foci)
    assert object_f1(objects(image), label(nuclei)) == 1
    assert objects(image, size=6).max() == label(foci).max()


@pytest.mark.parametrize("spacing", [1, 0.25])
def test_objects_beyond_the_size_limits_are_dropped(spacing):
    image, large, small, diameter = two_populations()
    limit = 2 * diameter * spacing
    assert object_f1(objects(image, min_size=limit, spacing=spacing), large) == 1
    assert object_f1(objects(image, max_size=limit, spacing=spacing), small) > 0.97


@pytest.mark.parametrize("wrap", [np.asarray, InSmallTiles])
def test_clearing_the_border_agrees_with_scikit_image(wrap):
    image = data.coins()[50:, 40:]
    mask = np.indices(image.shape)[1] < 290
    every = objects(image, mask=mask)
    expected = clear_border(every, mask=binary_erosion(mask, np.ones((3, 3))))
    assert 0 < len(np.unique(expected)) - 1 < every.max()
    cleared = objects(wrap(image), mask=mask, clear_border=True)
    assert object_f1(cleared, expected) == 1


@pytest.mark.parametrize("name", ["size", "max_size", "scale"])
def test_a_length_under_a_pixel_is_refused(name):
    with pytest.raises(ValueError, match=f"{name} is 20, which is under a pixel"):
        objects(DISCS, spacing=1e4, **{name: 20})


@pytest.mark.parametrize("spacing", [(1, 1e6), (1e-6, 1), (1, 1)])
def test_a_huge_size_is_no_wider_than_the_image(spacing):
    assert objects(DISCS, size=1e9, spacing=spacing).max() <= 1


def test_a_no_data_marker_does_not_matter():
    image = DISCS.astype(np.float32)
    image[0, 0] = np.finfo(np.float32).min
    assert object_f1(objects(image), objects(DISCS)) > 0.95
