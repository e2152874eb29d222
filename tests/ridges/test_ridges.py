import dask.array as da
import numpy as np
import pytest
from ridge_scenes import fibres, neurons
from scipy import ndimage
from tilings import InSmallTiles

from pulseseg import ridges
from pulseseg._ridges import PARAMS, Params, segment
from pulseseg._ridges.top_hat import _directions, top_hat
from pulseseg.metrics import pixel_f

IMAGE, TRUTH = fibres()


def noise(seed=0, shape=(256, 256)):
    return np.random.default_rng(seed).normal(size=shape)


@pytest.mark.parametrize(
    ("shape", "spacing"), [((1, 60, 70), (1, 1, 1)), ((30, 46, 48), (2, 1, 1))]
)
def test_heights_are_top_hats_of_directional_means(shape, spacing):
    block, each = noise(shape=shape).astype(np.float32), []

    def three_points(image, step, pick):
        return pick([np.roll(image, way * step, (0, 1, 2)) for way in (-1, 0, 1)], axis=0)

    for taps, weights, across, _ in _directions(spacing, shape[0] > 1, PARAMS.along):
        pairs = [np.roll(block, tap, (0, 1, 2)) + np.roll(block, -tap, (0, 1, 2)) for tap in taps]
        mean, hats = np.tensordot(weights, pairs, 1), []
        for steps in across:
            for count in (1, 2, 3):
                opened = mean
                for pick in (np.min, np.max):
                    for step in steps[:count]:
                        opened = three_points(opened, step, pick)
                hats.append(mean - opened)
        each.append(np.average(hats, 0, [1, 1, PARAMS.widest] * len(across)))
    expected = np.max(each, axis=0) - PARAMS.roundness * np.mean(each, axis=0)
    inner = np.s_[11:-11, 19:-19, 19:-19] if shape[0] > 1 else np.s_[:, 19:-19, 19:-19]
    assert top_hat(block, spacing, PARAMS)[0][inner] == pytest.approx(expected[inner], abs=1e-5)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("scene", "least"),
    [
        ({}, 0.88),
        ({"noise": 0}, 0.88),
        ({"widths": [2, 3, 4] * 5}, 0.85),
        ({"widths": [3] * 28}, 0.75),
        ({"shape": (448, 448), "widths": (2, 6, 14, 24, 40), "noise": 0.04}, 0.88),
    ],
    ids=["noisy", "drawn", "crowded", "mesh", "wide"],
)
def test_fibres_of_either_polarity(seed, scene, least):
    image, truth = fibres(seed, **scene)
    (found, estimates), (inverse, inverse_estimates) = segment(image), segment(-image)
    assert pixel_f(found, truth) > least and pixel_f(found, inverse) > 0.999
    assert (estimates["polarity"], inverse_estimates["polarity"]) == ("bright", "dark")


@pytest.mark.parametrize("seed", range(3))
def test_neurites_beside_bright_cell_bodies(seed):
    image, truth, bodies = neurons(seed)
    found = ridges(image) & ~ndimage.binary_dilation(bodies, iterations=3)
    assert found[truth].mean() > 0.85
    assert ndimage.binary_dilation(truth, iterations=2)[found].mean() > 0.97


def test_a_faint_stretch_is_found_only_where_a_strong_one_captures_it():
    image = noise(shape=(120, 300))
    strong = image.copy()
    strong[59:62, 20:60] += 6
    for each in (image, strong):
        each[59:62, 60:280] += 2.2
    params = Params(fire=5)
    assert not segment(image, params=params)[0].any()
    assert segment(strong, params=params)[0][60, 60:120].mean() > 0.9


@pytest.mark.parametrize(
    "blank",
    [
        np.full((90, 90), 7, np.uint8),
        noise(),
        noise(1) * np.linspace(1, 5, 256),
        ndimage.gaussian_filter(noise(2), 1),
        np.random.default_rng(0).poisson(0.1, (256, 256)),
        (200 - np.hypot(*np.ogrid[-200:312, -256:256]) ** 2 / 3000).round(),
        np.add.outer(np.arange(200) * 0.37, np.arange(300) * 0.11),
        noise(3) + 30 * np.tri(256),
        noise(4) + 20 * (np.hypot(*np.ogrid[-100:156, -128:128]) < 30),
        noise(shape=(20, 64, 64)),
    ],
    ids=[
        "flat",
        "noise",
        "uneven",
        "grain",
        "photons",
        "vignette",
        "ramp",
        "step",
        "disc",
        "volume",
    ],
)
def test_an_image_with_no_ridge_gives_none_and_says_so(blank):
    found, estimates = segment(blank)
    assert not found.any() and "No ridge" in estimates["doubts"][0]


def test_equal_ridges_of_both_polarities_are_a_close_call():
    image = noise()
    image[60:63] += 8
    image[180:183] -= 8
    assert "close call" in segment(image)[1]["doubts"][0]
    for polarity, rows in (("bright", [True, False]), ("dark", [False, True])):
        assert list(ridges(image, polarity=polarity)[[61, 181]].all(axis=1)) == rows


def test_sensitivity_only_adds_and_brings_out_a_dense_mesh():
    image, truth = fibres(3, widths=[3] * 45)
    steps = [ridges(image, sensitivity=s, polarity="bright") for s in (0, 0.3, 0.6, 1)]
    assert np.all(np.diff(np.array(steps, int), axis=0) >= 0)
    assert pixel_f(steps[-1], truth) > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_a_round_field_is_found_by_itself(seed):
    image, truth = fibres(seed, shape=(240, 300))
    field = np.hypot(*np.ogrid[-120:120, -140:160]) < 130  # cut off above and below
    found = ridges(np.where(field, 5 - image, 0.03 * noise(shape=field.shape)))
    assert not found[~field].any() and pixel_f(found, truth & field) > 0.87


def test_flat_fill_does_not_lower_the_clutter_beside_it():
    image = np.where(np.tri(256, k=-120, dtype=bool), -5, IMAGE)
    assert pixel_f(ridges(image), TRUTH & (image > -5)) > 0.88


def test_what_lies_outside_the_mask_changes_nothing():
    mask = np.tri(256, dtype=bool) | (np.arange(256) < 70)
    found = ridges(np.where(mask, IMAGE, np.nan), mask=mask)
    assert np.array_equal(found, ridges(np.where(mask, IMAGE, 1e30), mask=mask))
    assert not found[~mask].any() and pixel_f(found, TRUTH & mask) > 0.88
    assert not ridges(IMAGE, mask=np.zeros_like(mask)).any()


def test_a_bright_bar_or_hot_pixels_do_not_hide_the_rest():
    image = IMAGE.copy()
    image[230:, 200:] = image[::37, ::41] = 5000
    assert pixel_f(ridges(image)[:200], TRUTH[:200]) > 0.8


@pytest.mark.parametrize("colour", [(1, 1, 1), (0, 1, 0), (1, -1, 0)])
def test_colour_is_used(colour):
    image = TRUTH[..., None] * np.array(colour) + 0.2 * noise(shape=(256, 256, 3))
    assert pixel_f(ridges(image, channel_axis=-1), TRUTH) > 0.88
    assert pixel_f(ridges(np.moveaxis(image, 2, 0), channel_axis=0), TRUTH) > 0.88


def test_tubes_in_a_volume_with_thick_planes():
    spacing = (2, 1, 1)
    image, truth = fibres(shape=(32, 80, 80), widths=(4, 6, 8), spacing=spacing)
    found = ridges(image, spacing=spacing)
    assert pixel_f(found, truth) > 0.8
    turned = ridges(image.transpose(1, 0, 2), spacing=(0.5, 1, 0.5))
    assert pixel_f(turned.transpose(1, 0, 2), found) > 0.9
    assert np.array_equal(ridges(InSmallTiles(image), spacing=spacing), found)


def test_a_sheet_in_a_volume():
    z, y, _ = np.indices((40, 64, 64))
    crack = np.abs(z - 10 - y / 3) < 1.6
    assert pixel_f(ridges(0.2 * noise(shape=crack.shape) - crack), crack) > 0.85


def test_type_scale_and_offset_do_not_matter():
    levels = ((IMAGE + 1) * 70).round().clip(0, 255)
    expected = ridges(levels.astype(np.uint8))
    for image in (levels.astype(np.uint16) * 16, levels * 1e-30, levels + 1e9, np.float32(levels)):
        assert pixel_f(ridges(image), expected) > 0.999


def test_tiles_chunks_and_threads_do_not_matter(monkeypatch):
    gray, _ = fibres(1, shape=(333, 401), widths=(2, 5, 30), noise=0.05)
    image, mask = np.dstack([gray, gray[::-1] / 4]), np.add.outer(range(333), range(401)) > 150
    expected = ridges(image, mask=mask, channel_axis=-1)
    assert expected.any()
    assert np.array_equal(ridges(InSmallTiles(image), mask=mask, channel_axis=-1), expected)
    lazy = ridges(da.from_array(image, (100, 150, 1)), mask=mask, channel_axis=-1)
    assert isinstance(lazy, da.Array) and np.array_equal(lazy.compute(), expected)
    monkeypatch.setenv("PULSESEG_THREADS", "3")
    assert np.array_equal(ridges(image, mask=mask, channel_axis=-1), expected)


@pytest.mark.parametrize("shape", [(1, 1), (1, 90), (90, 1), (2, 3), (2, 2, 9), (1, 5, 5)])
def test_tiny_images(shape):
    found = ridges(noise(shape=shape))
    assert found.shape == shape and found.dtype == bool


@pytest.mark.parametrize("option", [{"sensitivity": 2}, {"polarity": "both"}, {"mask": [[1]]}])
def test_bad_options_are_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        ridges(IMAGE, **option)
