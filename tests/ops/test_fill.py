import numpy as np
import pytest
from scenes import handwriting, scanned
from scipy import ndimage
from skimage import data

from pulseseg._core.inputs import scene_of
from pulseseg._ops.fill import without_fill

Y, X = np.meshgrid(np.linspace(-1, 1, 320), np.linspace(-1, 1, 480), indexing="ij")
NOISE = np.random.default_rng(0).normal(size=Y.shape)
SPOTS = ndimage.gaussian_filter(NOISE, 6) > 0.06
FIELDS = {
    "missing tile": (Y > -0.3) | (X > -0.3),
    "round field": np.hypot(Y, X) < 0.97,
    "rotated": ndimage.rotate(np.ones(Y.shape), 20, reshape=False, order=0) > 0,
}


@pytest.mark.parametrize("field", FIELDS.values(), ids=FIELDS)
@pytest.mark.parametrize("fill", [0, 4095])
@pytest.mark.parametrize("image", [scanned(handwriting()), 100 + 80 * SPOTS + 3 * NOISE])
def test_fill_is_masked_out(image, fill, field):
    mask = without_fill(scene_of(np.where(field, image, fill))).mask[0]
    assert not mask[~field].any()
    assert mask[ndimage.binary_erosion(field, iterations=7)].all()


def test_a_missing_tile_within_a_mosaic_is_masked_out():
    field = (abs(Y) > 0.3) | (abs(X) > 0.2)
    assert not without_fill(scene_of(field * (100 + 3 * NOISE))).mask[0][~field].any()


def test_colour_fill_is_masked_out():
    field = np.pad(np.ones((300, 451), bool), 8)
    scene = scene_of(np.pad(data.chelsea(), ((8, 8), (8, 8), (0, 0))), channel_axis=-1)
    assert not without_fill(scene).mask[0][~field].any()


@pytest.mark.parametrize(
    "image",
    [
        pytest.param(np.maximum(80 * SPOTS + 3 * NOISE, 0), id="clipped background"),
        pytest.param(SPOTS * (100 + 3 * NOISE), id="objects on zero"),
        pytest.param((np.hypot(Y, X) < 0.6) * (100 + NOISE), id="one object on zero"),
        pytest.param(np.rint(np.indices((300, 300))[1] / 1.5), id="a ramp"),
        pytest.param(np.maximum(scanned(handwriting()) - 90, 0), id="clipped ink"),
        pytest.param(np.where(np.hypot(Y, X) < 0.4, 255, 50 + NOISE), id="a saturated object"),
        pytest.param(np.where(np.hypot(Y, X) < 0.4, 0, 50 + NOISE), id="a black object"),
        pytest.param(np.hypot(Y, X) < 0.9, id="a plain disc"),
        pytest.param(np.where(Y < 0, 100 + NOISE, 255 * ~handwriting()), id="picture and text"),
    ],
)
def test_a_flat_background_is_image(image):
    assert without_fill(scene_of(image)).mask is None
