import numpy as np
import pulse_oracles as oracles
import pytest
from pulse_oracles import assert_same_pulses, blobs
from scenes import paper_scene
from scipy import ndimage
from skimage import data

from pulseseg import models

# The rows of Cheng et al.'s table 1 that are free of misprints: window, NCF and SDF.
TABLE_1 = [
    ("### ... ...", 0.375, 1.1599),
    ("##. #.. ...", 0.375, 1.5238),
    ("### #.. ...", 0.5, 1.134),
    ("##. ... #.#", 0.5, 0.7345),
    ("####### ####### ####### ....... ....... ....... .......", 0.4375, 1.2754),
    ("###.### ###.### ....... ....... ....... ###.### ###.###", 0.5, 0.6918),
    ("####### ####### ....... ....... ....... ####### #######", 0.5833, 0.7441),
    ("####### ####### ####### ....... ....... ....... #######", 0.5833, 0.8497),
]
FIRST_FIRE_COUNTS = {
    6.3: [
        7181, 0, 0, 0, 0, 0, 0, 0, 52, 4513, 28, 0, 1177, 345, 93, 1,
        4, 0, 0, 0, 0, 0, 0, 111, 0, 1374, 1430, 0, 0, 53, 22,
    ],
    10.3: [
        4476, 0, 0, 0, 0, 0, 0, 0, 78, 4564, 57, 1604, 885, 467, 108, 0,
        29, 0, 0, 0, 0, 0, 0, 146, 0, 3692, 23, 110, 0, 143, 2,
    ],
    20.3: [
        1735, 0, 0, 0, 0, 0, 0, 0, 4836, 0, 0, 4447, 183, 231, 303, 10,
        0, 50, 0, 0, 60, 4441, 0, 0, 0, 53, 3, 1, 0, 0, 31,
    ],
}  # fmt: skip


@pytest.mark.parametrize(("picture", "ncf", "sdf"), TABLE_1)
def test_table_1(picture, ncf, sdf):
    window = np.array([list(row) for row in picture.split()]) == "#"
    radius = len(window) // 2
    window[radius, radius] = True
    maps = models.nif_maps(window, epsilon=0.5, radius=radius)
    assert [factor[radius, radius] for factor in maps] == pytest.approx([ncf, sdf, sdf], abs=5e-5)


@pytest.mark.parametrize("epsilon", FIRST_FIRE_COUNTS)
def test_first_fire_of_camera(epsilon):
    first_fire = models.nipcnn(data.camera()[::4, ::4], epsilon=epsilon).first_fire
    counts = np.bincount(first_fire.ravel(), minlength=31)
    assert abs(counts - FIRST_FIRE_COUNTS[epsilon]).sum() <= 0.002 * first_fire.size


CASES = [
    ((24, 70), 3, (1, 1), (3, 3)),
    ((30, 30), 1, (1, 1), (1, 1)),
    ((30, 25), 2, (1, 1), (2, 2)),
    ((22, 26), 5, (1, 1), (5, 5)),
    ((30, 30), 3, (1, 1.6), (3, 2)),
    ((2, 90), 3, (1, 1), (3, 3)),
    ((50, 1), 3, (1, 1), (3, 3)),
    ((7, 9, 11), 2, (1, 1, 1), (2, 2, 2)),
    ((5, 12, 13), 3, (2.5, 1, 1), (1, 3, 3)),
]


@pytest.mark.parametrize(("shape", "radius", "spacing", "reach"), CASES)
def test_maps_follow_the_formulas(shape, radius, spacing, reach):
    rng = np.random.default_rng(0)
    S = np.where(rng.random(shape) < 0.9, blobs(rng, shape), np.nan)
    maps = models.nif_maps(S, epsilon=0.06, radius=radius, spacing=spacing, mask=~np.isnan(S))
    expected = oracles.Neighbourhoods(S, 0.06, reach, spacing).maps(S)
    np.testing.assert_allclose(maps, expected, rtol=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_substeps": 2},
        {"beta": 0.01, "v_l": 0.5, "v_theta": 1.3, "tau_theta": 4, "steps": 9},
    ],
)
@pytest.mark.parametrize(("shape", "radius", "spacing", "reach"), CASES)
def test_waves_follow_the_rules(shape, radius, spacing, reach, options):
    rng = np.random.default_rng(len(options))
    S = blobs(rng, shape)
    options = {**options, "spacing": spacing, "mask": rng.random(shape) < (0.95 if options else 1)}
    frames = oracles.nipcnn(S, 0.05, reach, **options)
    assert frames.any()
    assert_same_pulses(models.nipcnn(S, epsilon=0.05, radius=radius, **options), frames)


@pytest.mark.parametrize("beta", [0, 0.02, 0.5])
@pytest.mark.parametrize(
    ("shape", "radius"), [((30, 45), 3), ((30, 45), 9), ((7, 12, 20), 1), ((9, 70), 2)]
)
def test_waves_follow_the_rules_across_smooth_ground(shape, radius, beta):
    rng = np.random.default_rng(radius)
    smooth = ndimage.gaussian_filter(rng.random(shape), 6)
    S = np.float32(0.3 * (smooth - smooth.min()) / np.ptp(smooth) + 0.3).astype(float)
    options = {"beta": beta, "mask": rng.random(shape) < 0.999, "tau_theta": 3, "steps": 8}
    frames = oracles.nipcnn(S, 0.1, [radius] * len(shape), **options)
    assert frames.any()
    assert_same_pulses(models.nipcnn(S, epsilon=0.1, radius=radius, **options), frames)


def test_a_black_pixel_may_have_a_minus_sign():
    S = np.maximum(blobs(np.random.default_rng(0), (40, 60)) - 0.2, 0)
    plain, signed = (models.nipcnn(np.where(S > 0, S, zero), epsilon=0.2) for zero in (0.0, -0.0))
    assert np.array_equal(plain.first_fire, signed.first_fire)
    assert np.array_equal(signed.stimulus, np.float32(S))


def test_a_difference_of_exactly_epsilon_is_similar():
    columns = np.arange(0, 250, 10, np.uint8)
    ncf = models.nif_maps(np.tile(columns, (3, 1)), epsilon=10, radius=1).ncf
    assert (ncf == 1).all()


@pytest.mark.parametrize("case", ["noise 25.5", "ramp, noise 2"])
def test_automatic_epsilon_fires_each_object_whole(case):
    image, labels = paper_scene(case)
    first_fire = models.nipcnn(image).first_fire
    nearest = ndimage.distance_transform_edt(first_fire == 0, return_indices=True)[1]
    filled = first_fire[tuple(nearest)]
    for label in 1, 2, 3:
        step = np.bincount(filled[labels == label]).argmax()
        pieces, _ = ndimage.label(filled == step)
        wave = ndimage.binary_fill_holes(pieces == np.bincount(pieces[labels == label]).argmax())
        assert (wave & (labels == label)).sum() / (wave | (labels == label)).sum() > 0.95


def test_automatic_epsilon_has_a_floor_that_lets_a_wave_cross_a_clean_ramp():
    pulses = models.nipcnn(np.tile(np.arange(256, dtype=np.uint8), (20, 1)))
    assert pulses.parameters["epsilon"] == pytest.approx(10, abs=0.5)
    assert (pulses.first_fire == 7).all()


def test_epsilon_is_in_gray_units():
    image = data.camera()[::4, ::4]
    usual = models.nipcnn(image, epsilon=10.3)
    deep = models.nipcnn(image.astype(np.uint16) * 16, epsilon=164.8, in_range=(0, 4080))
    assert np.array_equal(usual.first_fire, deep.first_fire)


@pytest.mark.parametrize(
    "options", [{"epsilon": -1}, {"max_substeps": -1}, {"tau_theta": 0}, {"radius": 12}]
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        models.nipcnn(np.zeros((4, 4)), **options)


def test_no_epsilon_makes_a_masked_pixel_similar():
    white, mask = np.ones((9, 9)), np.arange(81).reshape(9, 9) % 9 < 5
    ncf = models.nif_maps(white, epsilon=1e6, radius=1, mask=mask).ncf
    assert ncf[4, 3:6].tolist() == [1, 5 / 8, 0]
    assert np.array_equal(models.nipcnn(white, epsilon=1e6, mask=mask).stimulus, mask)
