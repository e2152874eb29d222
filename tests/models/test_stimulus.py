import numpy as np
import pytest
from skimage import data

from pulseseg import models

CAMERA = data.camera()[::2, ::2].copy()
CAMERA[0, :4] = 0, 0, 255, 255


def stimulus(image, **options):
    return models.icm(image, steps=1, **options).stimulus


@pytest.mark.parametrize(
    "image",
    [
        CAMERA,
        CAMERA / 255,
        (CAMERA / 255).astype(np.float32),
        CAMERA.astype(np.float16),
        CAMERA.astype(np.uint16) * 16,
        (CAMERA.astype(np.uint16) * 257).astype(">u2"),
        CAMERA.astype(np.int16) * 8 - 1024,
        CAMERA.astype(np.int64) + 10**12,
        (CAMERA - 127.5).astype(np.float32) * np.float32(2e36),
        (CAMERA - 255.0).astype(np.float32) * np.float32(1e36),
        CAMERA * 1e300,
        np.asfortranarray(CAMERA),
    ],
)
def test_one_picture_in_any_type_is_one_stimulus(image):
    before = image.copy()
    np.testing.assert_allclose(stimulus(image), CAMERA / 255, atol=2e-7)
    assert np.array_equal(image, before)


def test_bytes_and_unit_floats_are_not_stretched():
    assert stimulus(np.uint8([[51, 102]])) == pytest.approx(np.array([[0.2, 0.4]]))
    assert stimulus([[0.2, 0.4]]) == pytest.approx(np.array([[0.2, 0.4]]))
    assert stimulus([[False, True]]).tolist() == [[0, 1]]


def test_lone_hot_and_dead_pixels_do_not_set_the_range():
    image, expected = CAMERA.astype(np.uint16) + 2000, CAMERA / 255
    image[9, 9], image[50, 70], image[80, 3] = 65535, 30000, 0
    expected[9, 9], expected[50, 70], expected[80, 3] = 1, 1, 0
    np.testing.assert_allclose(stimulus(image), expected, atol=2e-7)


def test_a_small_bright_spot_does_set_it():
    image = np.random.default_rng(0).integers(100, 110, (300, 300))
    image[7:9, 7:9] = 5000
    assert models.icm(image).parameters["in_range"] == (100, 5000)


def test_a_given_range_clips():
    assert stimulus([[-500, -100, 0, 300, 900]], in_range=(-100, 300)).tolist() == [
        [0, 0, 0.25, 1, 1]
    ]


@pytest.mark.parametrize("stray", [-1e-6, -0.03, -0.3, 1 + 1e-6, 7])
def test_one_stray_value_leaves_a_unit_float_image_as_it_is(stray):
    image = CAMERA / 510
    image[20, 20] = stray
    np.testing.assert_allclose(stimulus(image), image.clip(0, 1), atol=2e-7)


def test_faint_values_on_both_sides_of_zero_are_stretched():
    np.testing.assert_allclose(stimulus((CAMERA - 100.0) * 1e-9), CAMERA / 255, atol=2e-7)
