import numpy as np
import pytest
from scenes import paper_scene, touching_spheres
from scipy.ndimage import binary_fill_holes
from skimage import data
from skimage.measure import label
from tilings import InSmallTiles

from pulseseg import foreground, objects
from pulseseg.metrics import covering, object_f1, pixel_f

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
    assert dented[40, 55:66].all()


def test_a_larger_size_joins_parts():
    assert objects(DISCS, size=120).max() < objects(DISCS).max() / 2


def test_textured_and_large_objects_stay_whole():
    coins = objects(data.coins())
    assert coins.max() == 24
    assert np.array_equal(binary_fill_holes(coins), coins > 0)
    image, truth = paper_scene("noise 25.5")
    assert object_f1(objects(image), truth) == 1


@pytest.mark.parametrize("image", [DISCS, data.coins(), data.text()])
def test_labels_cover_the_foreground_in_connected_parts_in_scan_order(image):
    labels = objects(image)
    assert labels.dtype == np.int32
    assert np.array_equal(labels > 0, foreground(image))
    assert np.array_equal(labels, label(labels, connectivity=1))


@pytest.mark.parametrize("image", [DISCS, data.coins(), touching_spheres()[0][:, :70]])
def test_tiles_do_not_matter(image):
    assert np.array_equal(objects(InSmallTiles(image)), objects(image))


def test_a_blank_image_has_no_objects():
    labels = objects(np.ones((8, 8)))
    assert labels.dtype == np.int32
    assert not labels.any()


def test_a_bad_size_is_named():
    with pytest.raises(ValueError, match="size"):
        objects(DISCS, size=-1)


def test_scores_on_a_worked_example():
    truth = np.array([[1, 1, 1, 1, 0, 0, 2, 2]])
    found = np.array([[5, 5, 5, 0, 0, 0, 0, 7]])
    assert pixel_f(found, truth) == pytest.approx(2 * 4 / (4 + 6))
    assert object_f1(found, truth) == pytest.approx(2 * 1 / (2 + 2))  # an overlap of 0.5 is a miss
    assert covering(found, truth) == pytest.approx((4 * 3 / 4 + 2 * 2 / 4 + 2 * 1 / 2) / 8)
