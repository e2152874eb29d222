"""The method "nipcnn" of `foreground` and `regions`."""

from functools import partial

import dask.array
import numpy as np
import pytest
import scenes
from scipy import ndimage
from skimage import data, filters, measure

import pulseseg
from pulseseg._core.inputs import scene_of
from pulseseg._foreground.nipcnn import nipcnn_foreground
from pulseseg.metrics import covering, pixel_f

regions = partial(pulseseg.regions, method="nipcnn")


def foreground(image, mask=None, spacing=None, channel_axis=None, **options):
    scene = scene_of(image, mask=mask, spacing=spacing, channel_axis=channel_axis)
    return scene.as_given(nipcnn_foreground(scene, **options)[0])


def shapes(contrast, noise, ramp, seed=0):
    rng = np.random.default_rng(seed)
    labels = scenes.shapes(256, rng)
    image = (255 - contrast - ramp) / 2 + np.linspace(0, ramp, 256) + contrast * (labels > 0)
    return np.rint(rng.normal(image, noise)).clip(0, 255).astype(np.uint8), labels


@pytest.mark.parametrize(("noise", "ramp"), [(0, 0), (2, 165), (25.5, 0), (35, 0), (35, 100)])
def test_the_cases_of_figure_7(noise, ramp):
    for seed in range(6):
        image, labels = shapes(90, noise, ramp, seed)
        image = 255 - image if seed % 2 else image
        assert pixel_f(foreground(image), labels) >= 0.97
        assert covering(regions(image), labels) >= 0.96


def test_hot_and_dead_pixels_change_little():
    image, labels = shapes(90, 35, 0)
    image = image.astype(float)
    image[5, 5], image[100, 3] = 1e9, -3e38
    assert pixel_f(foreground(image), labels) >= 0.97


def test_waves_do_not_leak_into_noisy_coins():
    noisy = np.random.default_rng(0).normal(data.coins(), 10)
    assert np.sum(np.bincount(measure.label(foreground(noisy)).ravel())[1:] > 700) == 24


def test_handwriting_in_uneven_light():
    ink = scenes.handwriting()
    assert pixel_f(foreground(scenes.scanned(ink) * np.linspace(0.45, 1, 480)), ink) > 0.88


def test_a_page_is_read_into_its_shadow():
    page = data.page()
    found, ink = foreground(page), page < filters.threshold_sauvola(page, 25)
    assert pixel_f(found, ink) > 0.85
    assert pixel_f(found[:130, :60], ink[:130, :60]) > 0.8


def test_background_that_a_bar_cuts_in_two_is_all_background():
    image, labels = shapes(90, 5, 120)
    bar = np.zeros(image.shape, bool)
    bar[124:134] = True
    assert pixel_f(foreground(image + 90.0 * bar), bar | (labels > 0)) > 0.97


def test_a_given_polarity_finds_an_object_that_fills_most_of_the_image():
    y, x = np.mgrid[:120, :120]
    disc = np.hypot(y - 20, x - 60) < 85
    image = np.random.default_rng(0).normal(80 * disc, 5)
    assert pixel_f(foreground(image, polarity="bright"), disc) > 0.99
    assert pixel_f(foreground(image, polarity="dark"), ~disc) > 0.99


def test_sensitivity_admits_fainter_objects():
    _, labels = shapes(90, 0, 0)
    image = np.random.default_rng(0).normal(np.array([0, 25, 100, 100])[labels], 2)
    assert pixel_f(foreground(image, sensitivity=0.2), labels > 1) > 0.99
    assert pixel_f(foreground(image, sensitivity=1), labels > 0) > 0.99


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (50, 2), (200, 200), (9, 30, 30)])
def test_nothing_is_found_in_flat_gray_or_noise(shape):
    for image in np.full(shape, 7), np.random.default_rng(0).normal(100, 20, shape):
        assert foreground(image).mean() < 0.001
        assert (regions(image) == 1).all()
        assert not foreground(image, mask=np.zeros(shape, bool)).any()
        assert not regions(image, mask=np.zeros(shape, bool)).any()


@pytest.mark.parametrize("task", [foreground, regions])
def test_one_picture_in_any_form_has_one_answer(task):
    image, _ = shapes(90, 20, 60)
    expected = task(image)
    for other in image.astype(np.uint16) * 16, image * 1e-9 - 3e-7, np.asfortranarray(image):
        assert (task(other) != expected).mean() < 1e-3
    assert np.array_equal(task(np.stack([image] * 3), channel_axis=0), expected)
    assert np.array_equal(task(dask.array.from_array(image, 100)).compute(), expected)


def test_a_mask_hides_anything_and_each_part_has_regions():
    image, labels = shapes(90, 10, 0)
    mask = np.ones(image.shape, bool)
    mask[:, 124:132] = mask[245:, :] = False
    mask[250, 5] = True
    image = np.where(mask, image, np.nan)
    assert pixel_f(foreground(image, mask=mask), labels * mask) > 0.98
    found = regions(image, mask=mask)
    assert np.array_equal(found > 0, mask)
    assert np.array_equal(measure.label(found, connectivity=1), found)


def test_a_volume_with_thick_planes():
    z, y, x = np.ogrid[:20, :64, :64]
    ball = np.sqrt((2.5 * (z - 10)) ** 2 + (y - 30) ** 2 + (x - 34) ** 2) < 17
    image = np.random.default_rng(0).normal(90 * ball + x, 20)
    assert pixel_f(foreground(image, spacing=(2.5, 1, 1)), ball) > 0.93
    assert covering(regions(image, spacing=(2.5, 1, 1)), ball) > 0.95


def test_detail_and_min_size_set_the_number_of_regions():
    image = ndimage.zoom(data.camera(), 0.5)
    assert regions(image, detail=0).max() < regions(image).max()
    assert np.bincount(regions(image, min_size=2000).ravel())[1:].min() >= 2000
