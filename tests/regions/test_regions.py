import pickle
import time
from itertools import pairwise

import numpy as np
import pytest
from scenes import PAPER_CASES, paper_scene, shapes
from scipy import ndimage
from skimage import data
from skimage.measure import label
from tilings import InSmallTiles

from pulseseg import regions
from pulseseg._core.tiling import Tiling
from pulseseg._regions import segment
from pulseseg.metrics import covering

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

CAMERA = data.camera()[::2, ::2]
# Past the size at which pixels are binned, and no multiple of a bin's side.
LARGE = np.pad(data.camera(), ((0, 189), (0, 215)), mode="reflect")
DISC = np.hypot(*(np.indices(LARGE.shape) - 352)) < 345


def noisy(image, deviation):
    return image + np.random.default_rng(0).normal(0, deviation, image.shape)


def is_well_labelled(labels):
    """Labels count from 1 in scan order, and each is connected."""
    return labels.dtype == np.int32 and np.array_equal(labels, label(labels, connectivity=1))


@pytest.mark.parametrize("dark", [False, True])
@pytest.mark.parametrize(("side", "seed"), [(128, 1), (256, 2), (256, 3), (900, 4)])
@pytest.mark.parametrize("case", PAPER_CASES)
def test_shapes_are_found_under_noise_and_uneven_light(case, side, seed, dark):
    image, truth = paper_scene(case, seed=seed, side=side, dark=dark)
    labels = regions(image)
    assert covering(labels, truth) >= 0.98
    assert labels.max() == 4
    assert is_well_labelled(labels)


@pytest.mark.parametrize(("side", "deviation"), [(384, 0), (384, 10), (1500, 0)])
def test_many_plain_cells_all_stand(side, deviation):
    rows, columns = np.mgrid[:side, :side] * (7 / side)
    rows, columns = (rows + 0.1 * columns).astype(int), (columns + 0.2 * rows).astype(int)
    image = 50 * (2 * (rows % 2) + columns % 2)
    assert covering(regions(noisy(image, deviation)), label(image + 1)) >= 0.98


def test_clean_corners_and_thin_walls_are_exact():
    image = np.zeros((90, 120), bool)
    image[20:60, 20:50] = image[:, 80] = True
    assert np.array_equal(regions(image), label(image + 1))


def test_a_flat_background_is_not_cut_where_a_thin_line_ends():
    image = np.zeros((300, 300))
    y, x = np.mgrid[:300, :300]
    image[(abs(np.hypot(y + 100, x - 150) - 300) < 1) & (abs(x - 150) < 140)] = 1
    assert np.unique(regions(image)[ndimage.maximum_filter(image, 9) == 0]).size == 1


def test_texture_alone_divides_regions():
    y, x = np.mgrid[:256, :256]
    image = np.where(x < 128, np.sin(y * 1.3), 0) * 40
    assert covering(regions(noisy(image, 5)), (x < 128).astype(int)) >= 0.95


def test_hue_alone_divides_regions_on_any_channel_axis():
    truth = shapes(200, np.random.default_rng(0))
    colours = np.array([[120, 120, 120], [170, 100, 90], [90, 170, 100], [100, 90, 170]])
    image = noisy(colours[truth], 10)
    labels = regions(image, channel_axis=-1)
    assert covering(labels, truth) >= 0.98
    assert np.array_equal(regions(np.moveaxis(image, -1, 0), channel_axis=0), labels)


@pytest.mark.parametrize("gray", [CAMERA, LARGE])
def test_copies_of_a_channel_and_opacity_change_nothing(gray):
    image = np.dstack([gray, gray, gray, np.full_like(gray, 255)])
    assert np.array_equal(regions(image, channel_axis=2), regions(gray))


@pytest.mark.parametrize(
    ("shape", "spacing"), [((48, 48, 48), None), ((10, 96, 96), (8, 1, 1)), ((66, 180, 180), 1)]
)
def test_volumes(shape, spacing):
    z, y, x = np.meshgrid(*[(np.arange(n) + 0.5) / n for n in shape], indexing="ij")
    ball = (z - 0.4) ** 2 + (y - 0.3) ** 2 + (x - 0.3) ** 2 < 0.05
    truth = ball + 2 * ((abs(z - 0.6) < 0.25) & (abs(y - 0.75) < 0.15) & (abs(x - 0.6) < 0.3))
    image = noisy(60 * (truth > 0) + 100 * x, 15)
    labels = regions(image, spacing=spacing)
    assert covering(labels, truth) >= 0.98
    assert is_well_labelled(labels)
    assert np.array_equal(regions(InSmallTiles(image), spacing=spacing), labels)


@pytest.mark.parametrize("image", [CAMERA, LARGE])
def test_detail_gives_nested_regions(image):
    series = [regions(image, detail=detail) for detail in (0, 0.3, 0.5, 0.7, 1)]
    assert series[0].max() < 10 and series[-1].max() > 100
    for coarse, fine in pairwise(series):
        assert np.unique(fine.astype(np.int64) << 32 | coarse).size == fine.max() >= coarse.max()
        assert is_well_labelled(fine)


@pytest.mark.parametrize("image", [CAMERA, LARGE])
@pytest.mark.parametrize("count", [1, 2, 7, 300])
def test_n_regions_is_exact(image, count):
    labels = regions(image, n_regions=count)
    assert labels.max() == count
    assert is_well_labelled(labels)


@pytest.mark.parametrize("image", [CAMERA, LARGE])
def test_no_region_is_under_min_size(image):
    sizes = np.bincount(regions(image, detail=1, min_size=400).ravel())[1:]
    assert sizes.size > 20 and sizes.min() >= 400


def test_a_small_min_size_finds_specks_in_a_large_image():
    image = np.zeros((2800, 2800), np.uint8)
    image[700:714, 700:714] = 1
    assert regions(image).max() == 1
    assert np.array_equal(regions(image, min_size=40), image + 1)


@pytest.mark.parametrize("image", [CAMERA, LARGE])
def test_the_same_picture_in_any_number_type(image):
    labels = regions(image)
    for same in (image.astype(">u2") * 16 + 9, image / 255, image * 3e-9 - 1, image.astype("f2")):
        assert covering(regions(same), labels) >= 0.99


@pytest.mark.parametrize(
    "options", [{}, {"mask": DISC}, {"min_size": 10}, {"n_regions": 40}, {"linking": False}]
)
def test_tiles_and_threads_change_nothing(options, monkeypatch):
    monkeypatch.setenv("PULSESEG_THREADS", "1")
    labels = regions(LARGE, **options)
    monkeypatch.setenv("PULSESEG_THREADS", "3")
    assert np.array_equal(regions(InSmallTiles(LARGE), **options), labels)
    assert is_well_labelled(labels)


def test_what_the_tiles_hand_back_is_a_small_part_of_a_large_image(monkeypatch):
    image, gather, handed = np.tile(data.camera(), (8, 8)), Tiling.gather, []

    def spy(tiling, *args, **options):
        parts = gather(tiling, *args, **options)
        handed.append(len(pickle.dumps(parts)) * (tiling.shape[1:] == image.shape))
        return parts

    monkeypatch.setattr(Tiling, "gather", spy)
    regions(image)
    assert 0 < sum(handed) < image.size / 4


def test_what_lies_outside_the_mask_does_not_matter():
    labels = regions(LARGE, mask=DISC)
    assert np.array_equal(labels > 0, DISC)
    for filling in (np.nan, np.inf, 1e300):
        assert np.array_equal(regions(np.where(DISC, LARGE, filling), mask=DISC), labels)


def test_a_box_as_the_mask_is_a_crop():
    mask = np.zeros(LARGE.shape, bool)
    mask[40:300, 101:333] = True
    assert np.array_equal(
        regions(LARGE, mask=mask)[40:300, 101:333], regions(LARGE[40:300, 101:333])
    )


def test_a_gap_in_the_mask_thinner_than_a_bin_divides_regions():
    mask = np.ones(LARGE.shape, bool)
    mask[:, 301] = False
    assert np.array_equal(regions(np.ones(mask.shape), mask=mask), ndimage.label(mask)[0])


def test_a_window_shows_a_faint_step_beside_strong_ones():
    truth = shapes(200, np.random.default_rng(0))
    image = noisy(np.array([0, 4, 3000, -3000])[truth], 0.5)
    assert covering(regions(image, in_range=(-6, 10)), truth) >= 0.98


def test_the_neighbours_are_what_copes_with_uneven_light():
    image, truth = paper_scene("ramp, noise 15")
    assert covering(regions(image, linking=False), truth) < 0.7


@pytest.mark.parametrize("side", [256, 1300])
def test_the_reported_values_are_in_gray_units_and_can_be_given(side):
    image, _ = paper_scene("noise 25.5", side=side)
    labels, used = segment(image)
    assert used["noise"] == pytest.approx(25.5, rel=0.1)
    for name in ("noise", "epsilon"):
        assert np.array_equal(regions(image, **{name: used[name]}), labels)
    assert not np.array_equal(regions(image, epsilon=0), labels)


@pytest.mark.parametrize("linking", [True, False])
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (30, 30), (1, 1, 1), (4, 5, 6)])
def test_a_constant_image_is_one_region(shape, linking):
    assert np.array_equal(regions(np.full(shape, 7.5), linking=linking), np.ones(shape))


@pytest.mark.parametrize("value", [0, 0.1, -1e9 / 7, np.float32(0.3), np.uint8(0)])
def test_rounding_in_the_bins_means_is_no_contrast(value):
    image = np.full((1301, 1301), value)
    assert regions(image).max() == 1
    assert regions(image, mask=np.hypot(*(np.indices(image.shape) - 650)) < 650).max() == 1


def test_noise_and_smooth_light_are_one_region():
    assert regions(noisy(np.zeros((300, 300)), 5)).max() == 1
    assert regions(np.rint(np.mgrid[:300, :300][1] / 1.5)).max() == 1
    assert regions(np.mgrid[:100, :100][1]).max() == 1


@pytest.mark.parametrize("image", [CAMERA, LARGE, data.chelsea()[::2, ::2]], ids=np.shape)
@pytest.mark.parametrize(
    ("widths", "value"), [([(8, 8), (8, 8)], 0), ([(30, 30), (0, 0)], 0), ([(0, 5), (3, 0)], 255)]
)
def test_a_plain_border_is_a_region_and_changes_no_other(image, widths, value):
    options = {"channel_axis": 2} if image.ndim == 3 else {}
    padded = np.pad(image, widths + [(0, 0)] * (image.ndim - 2), constant_values=value)
    inside, labels = np.pad(np.ones(image.shape[:2], bool), widths), regions(padded, **options)
    assert np.array_equal(
        label(labels[inside].reshape(image.shape[:2]), connectivity=1), regions(image, **options)
    )
    assert not np.isin(labels[~inside], labels[inside]).any()
    assert is_well_labelled(labels)
    assert [regions(padded, n_regions=n, **options).max() for n in (1, 9)] == [1, 9]


def test_the_surround_of_a_round_field_is_as_if_masked():
    labels = regions(np.where(DISC, LARGE + 300.0, 0))
    assert covering(labels[DISC], regions(LARGE, mask=DISC)[DISC]) > 0.99
    assert labels.min() == 1


@pytest.mark.parametrize("method", ["waves", "walls", "oscillators"])
@pytest.mark.parametrize("flaw", ["a pixel", "many pixels", "the whole range"])
def test_the_extremes_of_float32(method, flaw):
    image = CAMERA.astype(np.float32)
    labels, kept = regions(image, method=method), np.ones(image.shape, bool)
    if flaw == "the whole range":
        image = ((image - 127.5) / 127.5 * 3e38).astype(np.float32)
    else:
        kept[5 : 6 if flaw == "a pixel" else 25, 5 : 6 if flaw == "a pixel" else 25] = False
        image[~kept] = np.finfo(np.float32).min
    assert covering(regions(image, method=method)[kept], labels[kept]) > 0.7


@pytest.mark.parametrize("method", ["waves", "walls", "oscillators"])
@pytest.mark.parametrize("shape", [(500_000, 1), (1, 500_000)])
def test_a_long_line_does_not_run_away(shape, method):
    regions(noisy(np.zeros((700, 700)), 1), method=method)  # compiles
    start = time.process_time()
    assert is_well_labelled(regions(noisy(np.zeros(shape), 1), method=method))
    assert time.process_time() - start < 8  # a guard against quadratic work, not a benchmark


def test_an_empty_mask_has_no_region():
    assert not regions(CAMERA, mask=np.zeros(CAMERA.shape)).any()


@pytest.mark.parametrize("image", [CAMERA, LARGE])
def test_the_input_is_not_written_to(image):
    image = image.astype(np.float32)
    image.flags.writeable = False
    assert regions(image, in_range=(0, 1), mask=image > 5).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "wave"}, "method"),
        ({"detail": 1.5}, "detail"),
        ({"n_regions": 0}, "n_regions"),
        ({"n_regions": 2.5}, "n_regions"),
        ({"min_size": -1}, "min_size"),
        ({"noise": np.nan}, "noise"),
        ({"epsilon": -1}, "epsilon"),
        ({"in_range": 5}, "in_range"),
        ({"in_range": (5, 5)}, "high end"),
        ({"n_regions": 3, "linking": False}, "linking"),
        ({"method": "oscillators", "detail": 0.8}, "detail"),
        ({"method": "walls", "n_regions": 3}, "n_regions is an option of the method waves"),
        ({"method": "walls", "polarity": "up"}, "polarity"),
        ({"polarity": "dark"}, "polarity is an option of the method walls"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        regions(np.zeros((1, 1)), **options)
