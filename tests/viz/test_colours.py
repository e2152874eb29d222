import subprocess
import sys

import numpy as np
import pytest
from scenes import paper_scene

from pulseseg.viz import overlay_rgb


@pytest.fixture
def scene():
    return paper_scene("noise 25.5", side=64)


def is_gray(picture):
    return (picture == picture[..., :1]).all(axis=-1)


def test_exactly_the_labelled_pixels_are_coloured(scene):
    image, labels = scene
    for marks in (labels, labels > 0, labels * 255, (labels * 70000).astype(np.uint32)):
        assert np.array_equal(is_gray(overlay_rgb(image, marks)), labels == 0)


@pytest.mark.parametrize("dtype", [np.uint16, ">u2", np.int16, np.float32, np.float64])
def test_scale_and_offset_do_not_show(scene, dtype):
    image, labels = scene
    stored = (image * 16.0 + 3000).astype(dtype)
    difference = overlay_rgb(stored, labels).astype(int) - overlay_rgb(image, labels)
    assert abs(difference).max() <= 1


def test_hot_pixels_and_nan_leave_the_contrast(scene):
    image, labels = scene
    spoilt = image.astype(float)
    spoilt[0, :3] = np.nan, np.inf, 1e9
    picture = overlay_rgb(spoilt, labels)
    assert picture[0, :3, 0].tolist() == [0, 255, 255]
    assert abs(picture[1:].astype(int) - overlay_rgb(image, labels)[1:]).max() < 8


@pytest.mark.parametrize("value", [0, 7, np.nan, True, 1e30])
def test_a_constant_image_is_drawn(value):
    picture = overlay_rgb(np.full((1, 1), value), np.zeros((1, 1), bool))
    assert picture.shape == (1, 1, 3) and is_gray(picture).all()


def test_three_channels_keep_their_colour():
    image = np.zeros((3, 4, 5), np.uint8)
    image[1] = 200
    assert (overlay_rgb(image, np.zeros((4, 5), int), channel_axis=0) == (0, 255, 0)).all()


def test_wrong_shapes_are_refused():
    with pytest.raises(ValueError, match="2-D"):
        overlay_rgb(np.zeros((2, 3, 4)), np.zeros((2, 3, 4), int))
    with pytest.raises(ValueError, match="labels' shape"):
        overlay_rgb(np.zeros((2, 3)), np.zeros((3, 2), int))


def test_an_overlay_does_not_pay_for_matplotlib():
    code = "import sys; from pulseseg.viz import overlay_rgb; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
