import dask.array as da
import numpy as np
import pytest
from packed import packed_cells
from skimage.measure import label

from pulseseg import regions
from pulseseg._regions import segment, walls
from pulseseg.metrics import covering, object_f1

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

IMAGE, TRUTH = packed_cells()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "scene",
    [
        {"noise": 0},
        {"noise": 0.5},
        {"gaps": 0.25},
        {"size": 10, "wall": 0.8, "shape": (128, 128)},
        {"size": 100, "wall": 1, "shape": (400, 400), "noise": 0.3},
        {"size": 80, "wall": 6, "shape": (400, 400), "noise": 0.3, "gaps": 0.2},
        {"size": 20, "shape": (24, 80, 80), "spacing": (2.5, 1, 1), "gaps": 0.1},
    ],
    ids=str,
)
def test_cells_their_size_and_their_walls_polarity_are_found(scene, sign):
    image, truth = packed_cells(seed=1, **scene)
    labels, used = segment(sign * image, method="walls", spacing=scene.get("spacing"))
    assert object_f1(labels, truth) >= 0.95
    assert np.array_equal(labels, label(labels, connectivity=1))
    assert used["polarity"] == ("bright" if sign > 0 else "dark")
    assert used["size"] == pytest.approx(1.15 * scene.get("size", 28), rel=0.2)
    assert not used["doubts"]


def test_uneven_light_a_speck_and_a_border_do_not_matter():
    image = (2 - IMAGE) * np.linspace(0.5, 1.5, 256)
    image[100:103, 100:103] = 60
    assert object_f1(regions(np.pad(image, 9), method="walls")[9:-9, 9:-9], TRUTH) >= 0.96


def test_walls_in_one_channel_beside_brighter_nuclei_in_another():
    nuclei = 3.0 * (np.hypot(*(np.indices(IMAGE.shape) % 28 - 14)) < 6)
    image = np.stack([nuclei, IMAGE, np.zeros_like(IMAGE)])
    assert object_f1(regions(image, method="walls", channel_axis=0), TRUTH) >= 0.96


def test_any_number_type_and_what_lies_outside_the_mask():
    image, mask = np.rint(IMAGE * 100 + 60), np.hypot(*(np.indices(IMAGE.shape) - 128)) < 120
    labels = regions(image.astype(np.int16), method="walls", mask=mask)
    assert np.array_equal(labels > 0, mask)
    assert object_f1(labels, TRUTH * mask) >= 0.9
    same = regions(np.where(mask, image * 1e-6 + 3, np.nan), method="walls", mask=mask)
    assert covering(same, labels) > 0.99


def test_detail_polarity_and_min_size_steer_the_result():
    image = packed_cells(noise=0.4, gaps=0.3)[0]
    counts = [regions(image, method="walls", detail=detail).max() for detail in (0, 0.5, 1)]
    assert counts[0] < counts[1] < counts[2]
    assert segment(IMAGE, method="walls", polarity="dark")[1]["polarity"] == "dark"
    assert np.bincount(regions(IMAGE, method="walls", min_size=900).ravel())[1:].min() >= 900


def test_cells_stay_whole_across_windows_and_chunks(monkeypatch):
    whole = regions(IMAGE, method="walls")
    assert np.array_equal(regions(da.from_array(IMAGE, 100), method="walls").compute(), whole)
    monkeypatch.setattr(walls, "WINDOW_PIXELS", 96**2)
    monkeypatch.setattr(walls, "_SAMPLE_PIXELS", 128**2)
    tiled = regions(IMAGE, method="walls")
    assert object_f1(tiled, whole) >= 0.99
    assert np.array_equal(regions(da.from_array(IMAGE, 70), method="walls").compute(), tiled)


@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize("shape", [(1, 1), (200, 200), (20, 30, 30)])
def test_an_image_with_no_walls_is_one_region_and_says_so(shape, noise):
    labels, used = segment(np.random.default_rng(0).normal(5, noise, shape), method="walls")
    assert np.array_equal(labels, np.ones(shape))
    assert "No walls" in used["doubts"][0]


def test_an_empty_mask_has_no_region():
    assert not regions(IMAGE, method="walls", mask=np.zeros(IMAGE.shape)).any()
