import dask.array as da
import numpy as np
import pytest
from packed import packed_cells
from scipy import ndimage
from skimage.measure import label

from pulseseg import _grow, grow
from pulseseg._grow import large, prepare, segment
from pulseseg.metrics import covering, object_f1, pixel_f

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

Y, X = np.indices((200, 240))
RADIUS, ANGLE = np.hypot(Y - 100, X - 120), np.arctan2(Y - 100, X - 120)
# Each with a click that is not at its centre.
SHAPES = {
    "dot": (RADIUS < 4, (101, 119)),
    "disc": (RADIUS < 20, (108, 125)),
    "large disc": (RADIUS < 85, (60, 120)),
    "star": (50 * (1 + 0.4 * np.cos(5 * ANGLE)) > RADIUS, (105, 130)),
    "ring": (abs(RADIUS - 50) < 12, (50, 120)),
    "bar": ((abs(Y - 100) < 6) & (abs(X - 120) < 80), (100, 70)),
    "corner": (np.hypot(Y, X) < 60, (20, 20)),
}
DISC = SHAPES["disc"][0]


def shot(scene, noise=0.1, blur=0.8):
    soft = ndimage.gaussian_filter(scene.astype(float), blur, axes=(0, 1))
    return soft + np.random.default_rng(0).normal(0, noise, scene.shape)


def clicked(*points, shape=Y.shape):
    seeds = np.zeros(shape, np.uint8)
    for number, point in enumerate(points, 1):
        seeds[point] = number
    return seeds


@pytest.mark.parametrize(("contrast", "noise"), [(1, 0), (-1, 0.05), (1, 0.15)])
@pytest.mark.parametrize("name", SHAPES)
def test_a_click_finds_its_object(name, contrast, noise):
    truth, point = SHAPES[name]
    labels = grow(shot(contrast * truth + X / 800, noise), clicked(point))
    assert labels.dtype == np.int32
    assert pixel_f(labels, truth) >= (0.85 if name == "dot" else 0.96)


@pytest.mark.parametrize("name", SHAPES)
def test_a_clean_drawing_comes_out_nearly_exact(name):
    truth, point = SHAPES[name]
    assert pixel_f(grow(truth, clicked(point)), truth) >= 0.99


def test_a_faint_object_is_found_within_a_stronger_outline_and_beside_a_speck():
    image = shot(DISC + 10 * (RADIUS < 95))
    image[100:103, 160:163] = 500
    assert pixel_f(grow(image, clicked((100, 120))), DISC) >= 0.95


def test_touching_objects_are_shared_and_one_label_may_take_both():
    truth = (np.minimum(np.hypot(Y - 100, X - 100), np.hypot(Y - 100, X - 136)) < 20) * (
        1 + (X > 118)
    )
    image, seeds = shot(truth > 0, 0.05), clicked((100, 100), (100, 136))
    assert covering(grow(image, seeds)[truth > 0], truth[truth > 0]) >= 0.9
    assert (
        covering(grow(image, seeds, fill=True, mask=truth > 0)[truth > 0], truth[truth > 0]) >= 0.9
    )
    assert pixel_f(grow(image, (seeds > 0) * 2_000_000_000) == 2_000_000_000, truth) >= 0.95
    assert np.array_equal(grow(image, seeds > 0), grow(image, seeds))


def test_an_object_that_differs_only_in_hue():
    image = shot(np.where(DISC[..., None], (70, 140, 40), (115, 80, 55)), 6)
    labels = grow(image, clicked((100, 120)), channel_axis=-1)
    assert pixel_f(labels, DISC) >= 0.96
    six = np.moveaxis(np.dstack([image, image[..., ::-1] / 2]), -1, 0)
    assert pixel_f(grow(six, clicked((100, 120)), channel_axis=0), DISC) >= 0.96


@pytest.mark.parametrize("fill", [False, True])
def test_cells_grow_from_nuclei_to_their_membranes(fill):
    image, truth = packed_cells(size=40)
    depths = ndimage.distance_transform_edt(
        np.pad(ndimage.morphological_gradient(truth, 3) == 0, 1)
    )
    nuclei = truth * (depths[1:-1, 1:-1] > 8)
    labels = grow(image, nuclei, fill=fill)
    assert object_f1(labels, truth * np.isin(truth, nuclei)) >= 0.95
    assert np.array_equal(labels[nuclei > 0], nuclei[nuclei > 0])


def test_a_bright_membrane_belongs_to_its_cell():
    radii = np.hypot(Y % 50 - 25, X % 60 - 30)
    image = shot(np.select([radii < 14, radii < 17], [0.4, 1.0]), 0.04)
    assert pixel_f(grow(image, radii < 6), radii < 17) >= 0.95


@pytest.mark.parametrize("spacing", [(1, 1, 1), (4, 1, 1)])
def test_a_volume(spacing):
    z, y, x = np.indices((64 // spacing[0], 64, 80)) * np.reshape(spacing, (3, 1, 1, 1))
    truth = sum(
        n * ((z - 32) ** 2 + (y - 32) ** 2 + (x - at) ** 2 < 14**2) for n, at in ((1, 20), (2, 56))
    )
    image = (truth > 0) + np.random.default_rng(0).normal(0, 0.15, truth.shape)
    seeds = clicked((len(z) // 2, 30, 22), shape=truth.shape)
    assert pixel_f(grow(image, seeds, spacing=spacing), truth == 1) >= 0.95
    seeds[len(z) // 2, 26:38, 20], seeds[len(z) // 2, 5, :] = 1, 2
    seeds[len(z) // 2, 26:38, 56] = 3
    assert pixel_f(grow(image, seeds, spacing=spacing, fill=True) == 1, truth == 1) >= 0.95


@pytest.mark.parametrize("name", ["disc", "large disc", "star", "bar"])
@pytest.mark.parametrize("stroke", [0, 6])
def test_fill_divides_an_object_from_its_background(name, stroke):
    truth, (row, column) = SHAPES[name]
    seeds = clicked(
        (row, slice(column - 2 * stroke, column + stroke + 1)), (5, slice(9, 10 + 20 * stroke))
    )
    image = shot(truth, 0.2)
    labels = grow(image, seeds, fill=True)
    assert labels.min() == 1
    assert pixel_f(labels == 1, truth) >= 0.95
    assert np.mean(grow(image, (3 - seeds) % 3, fill=True) == 3 - labels) > 0.995


@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize("rows", [100, slice(60, 140)])
def test_fill_shares_a_featureless_image_about_evenly(rows, noise):
    labels = grow(shot(0 * X, noise), clicked((rows, 60), (rows, 179)), fill=True)
    assert np.mean(labels == 1 + (X >= 120)) >= 0.85


@pytest.mark.parametrize("fill", [False, True])
def test_max_distance_bounds_each_label(fill):
    seeds, spacing = clicked((100, 120), (100, 150)), (1.0, 0.5)
    labels = grow(shot(RADIUS < 85), seeds, fill=fill, max_distance=12, spacing=spacing)
    near = [ndimage.distance_transform_edt(seeds != n, spacing) <= 12 for n in (1, 2)]
    assert not (labels[~near[0]] == 1).any() and not (labels[~near[1]] == 2).any()
    assert pixel_f(labels, near[0] | near[1]) >= (0.98 if fill else 0.9)


@pytest.mark.parametrize("fill", [False, True])
def test_nothing_crosses_the_mask_or_depends_on_what_is_outside(fill):
    mask, image, seeds = X != 130, shot(RADIUS < 85), clicked((100, slice(80, 110)))
    labels = grow(image, seeds, mask=mask, fill=fill)
    assert pixel_f(labels, (X < 130) & (fill | (RADIUS < 85))) >= 0.98
    assert not labels[:, 130:].any()
    for outside in (np.nan, np.inf, 1e300):
        assert np.array_equal(
            grow(np.where(mask, image, outside), seeds, mask=mask, fill=fill), labels
        )


@pytest.mark.parametrize("fill", [False, True])
def test_the_same_in_any_type_threads_and_chunks_and_when_prepared(fill, monkeypatch):
    image = np.rint(shot(DISC) * 100 + 80).astype(np.uint8)
    seeds = clicked((100, slice(110, 130)), (20, slice(20, 90)))
    image.flags.writeable = seeds.flags.writeable = False
    monkeypatch.setenv("PULSESEG_THREADS", "1")
    labels = grow(image, seeds, fill=fill)
    monkeypatch.setenv("PULSESEG_THREADS", "3")
    huge = ((image - 127.0) * 2.3e36).astype(np.float32)
    for same in (image.astype(">u2") * 16 + 9, image * 3e-9 - 1, huge):
        assert covering(grow(same, seeds.astype(float), fill=fill), labels) >= 0.99
    lazy = grow(da.from_array(image, 70), seeds, fill=fill)
    assert lazy.chunks == da.from_array(image, 70).chunks
    assert np.array_equal(lazy.compute(), labels)
    prepared = prepare(image)
    prepared.grow(clicked((5, 5)))
    assert np.array_equal(prepared.grow(seeds, fill=fill)[0], labels)


def test_no_data_pixels_do_not_hide_the_object():
    image = shot(DISC).astype(np.float32)
    image[:20, :20] = np.finfo(np.float32).min
    assert pixel_f(grow(image, clicked((100, 120))), DISC) >= 0.96


@pytest.mark.parametrize("options", [{}, {"fill": True}, {"max_distance": 9}, {"max_distance": 60}])
def test_an_image_past_the_size_that_is_held_whole(options, monkeypatch):
    small = np.hypot(Y - 30, X - 190) < 5
    image, seeds = shot((RADIUS < 60) | small, 0.05), clicked((100, 120), (30, 190))
    seeds[190, 10:200] = 3 * ("fill" in options)
    whole = grow(image, seeds, **options)
    monkeypatch.setitem(_grow.MOST_PIXELS, 2, 90**2)
    monkeypatch.setitem(large.TILE_PIXELS, 2, 64**2)
    monkeypatch.setitem(large.HALOS, 2, 32)
    labels = grow(image, seeds, **options)
    assert pixel_f(labels == 1, whole == 1) >= (0.8 if "max_distance" in options else 0.97)
    assert pixel_f(labels == 2, small) >= 0.8
    assert RADIUS[labels == 1].max() <= options.get("max_distance", 64)
    lazy = grow(da.from_array(image, 77), da.from_array(seeds, 50), **options)
    assert np.array_equal(lazy.compute(), labels)


@pytest.mark.parametrize("fill", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_any_seeds_keep_their_labels_and_every_part_holds_one(seed, fill):
    rng = np.random.default_rng(seed)
    shape = [(1, 1), (1, 50), (50, 1), (45, 60), (1, 9, 9), (7, 1, 30), (6, 20, 25)][seed % 7]
    mask = rng.random(shape) < (0.8 if seed % 3 == 0 else 2)
    seeds = rng.integers(1, 4, shape) * (rng.random(shape) < rng.choice([0.02, 0.3, 2])) * mask
    labels = grow(rng.random(shape) * (seed % 4 > 0), seeds, mask=mask, fill=fill)
    parts = label(labels, connectivity=1)
    assert np.array_equal(labels[seeds > 0], seeds[seeds > 0])
    assert np.unique(parts[seeds > 0]).size == parts.max()
    reachable = np.isin(areas := label(mask, connectivity=1), areas[seeds > 0])
    assert np.array_equal(labels > 0, reachable) if fill else not labels[~reachable].any()


def test_no_seeds_give_nothing_and_a_doubt():
    labels, used = segment(DISC, clicked())
    assert not labels.any() and "no seeds" in used["doubts"][0]


@pytest.mark.parametrize(
    ("seeds", "options", "message"),
    [
        (clicked((1, 1)).T, {}, r"shape \(240, 200\) is not the image's"),
        ([(100, 120)], {}, "label image"),
        (-1 * clicked((1, 1)).astype(int), {}, "whole numbers from 0"),
        (clicked((1, 1)) / 2, {}, "whole numbers"),
        (np.where(DISC, np.nan, 0), {}, "whole numbers"),
        (DISC * 2**31, {}, "whole numbers"),
        (clicked((1, 1)), {"mask": DISC}, "outside the mask"),
        (clicked((1, 1)), {"max_distance": -1}, "max_distance"),
        (clicked((1, 1)), {"max_distance": 0.2, "spacing": 0.5}, "under a pixel"),
    ],
)
def test_bad_input_is_named(seeds, options, message):
    with pytest.raises(ValueError, match=message):
        grow(DISC, seeds, **options)
