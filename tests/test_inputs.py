"""What every public function makes of arrays and options as callers really have them."""

from functools import partial

import numpy as np
import pytest
from samples import cells

import pulseseg
from pulseseg import models

IMAGE = cells(shape=(64, 96))[0].astype(np.uint16)
ANSWERS = {
    "foreground": pulseseg.foreground,
    "objects": pulseseg.objects,
    "regions": pulseseg.regions,
    "oscillators": partial(pulseseg.regions, method="oscillators"),
    "pcnn": lambda image, **options: models.pcnn(image, **options).counts,
    "nipcnn": lambda image, **options: models.nipcnn(image, **options).counts,
    "spcnn": lambda image, **options: models.spcnn(image, **options).counts,
    "multiscale": lambda image, **options: models.multiscale(image, **options).classes,
    "oscillate": lambda image, **options: models.oscillate(image, **options).turns,
}
FORMS = {
    "float16": IMAGE.astype(np.float16),
    "int64": IMAGE.astype(np.int64),
    "big-endian": IMAGE.astype(">u2"),
    "read-only": np.broadcast_to(IMAGE.astype(np.float32), IMAGE.shape),
    "Fortran": np.asfortranarray(IMAGE),
    "backwards": IMAGE[::-1, ::-1].copy()[::-1, ::-1],
    "list": IMAGE.tolist(),
    "one plane": IMAGE[np.newaxis],
    "far from 0": IMAGE + 1e12,
}


@pytest.mark.parametrize("name", ANSWERS)
def test_the_form_of_an_array_does_not_matter(name):
    expected = ANSWERS[name](IMAGE)
    assert expected.any()
    for form, image in FORMS.items():
        assert np.array_equal(ANSWERS[name](image).squeeze(), expected), form


@pytest.mark.parametrize("name", ANSWERS)
def test_what_lies_outside_the_mask_does_not_matter(name):
    mask = np.indices(IMAGE.shape)[1] < 70
    results = [ANSWERS[name](np.where(mask, IMAGE, other), mask=mask) for other in (0.0, np.nan)]
    assert np.array_equal(*results)
    assert ANSWERS[name](IMAGE, mask=np.zeros_like(mask)).max() <= 0


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("name", ANSWERS)
def test_colour_is_not_taken_for_a_volume(name, channels):
    with pytest.raises(ValueError, match="channel_axis=-1"):
        ANSWERS[name](np.dstack([IMAGE] * channels))


def test_a_narrow_volume_is_told_by_its_spacing():
    volume = np.dstack([IMAGE] * 3)
    assert pulseseg.regions(volume, spacing=(1, 1, 1)).shape == volume.shape


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("objects", {"epsilon": 200, "size": 200}),
        ("regions", {"epsilon": 20, "min_size": 20}),
        ("oscillators", {"epsilon": 43}),
        ("pcnn", {"steps": 255}),
        ("nipcnn", {"steps": 255, "beta": 16, "v_l": 16}),
        ("spcnn", {"alpha_f": 1, "alpha_e": 2}),
        ("multiscale", {"max_steps": 255}),
    ],
)
def test_an_option_taken_from_an_8_bit_image_does_not_overflow(name, options):
    small = {key: np.uint8(value) for key, value in options.items()}
    assert np.array_equal(ANSWERS[name](IMAGE, **small), ANSWERS[name](IMAGE, **options))


def test_measure_does_not_ignore_a_masked_arrays_mask():
    with pytest.raises(ValueError, match="masked array"):
        pulseseg.measure(IMAGE, np.ma.masked_less(IMAGE, 50))
