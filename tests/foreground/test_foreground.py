import numpy as np
import pytest
from scenes import PAPER_CASES, handwriting, paper_scene, scanned, touching_spheres
from scipy import ndimage
from skimage import data
from tilings import InSmallTiles

from pulseseg import foreground
from pulseseg._foreground import segment
from pulseseg.metrics import pixel_f

INK = handwriting()
PAGE = scanned(INK)


def disc(shape, centre, radius):
    y, x = np.indices(shape)
    return np.hypot(y - centre[0], x - centre[1]) < radius


def noise(shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


@pytest.mark.parametrize("case", PAPER_CASES)
@pytest.mark.parametrize("side", [192, 256, 400])
@pytest.mark.parametrize("dark", [False, True])
def test_the_papers_scenes(case, side, dark):
    for seed in range(6):
        image, truth = paper_scene(case, seed=seed, side=side, dark=dark)
        assert pixel_f(foreground(image), truth) >= (0.96 if "ramp" in case else 0.98)


def test_polarity_and_scale_come_from_the_image():
    estimates = segment(PAGE)[1]
    assert estimates["polarity"] == "dark"
    assert 3 < estimates["scale"] < 7
    assert estimates["noise"] == pytest.approx(3, 0.25)
    assert segment(-PAGE)[1]["polarity"] == "bright"


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda page: page, id="clean"),
        pytest.param(lambda page: page * np.linspace(0.35, 1, 480), id="shadow"),
        pytest.param(lambda page: page + np.linspace(0, 150, 480), id="glare"),
        pytest.param(
            lambda page: (
                page * (1 - ndimage.gaussian_filter(0.4 * disc(INK.shape, (150, 200), 90), 8))
            ),
            id="stain",
        ),
        pytest.param(
            lambda page: page - 45 * ndimage.gaussian_filter(1.0 * np.roll(INK[:, ::-1], 24, 0), 2),
            id="bleed-through",
        ),
        pytest.param(lambda page: page + 25 * noise(INK.shape), id="noise"),
        pytest.param(
            lambda page: np.where(abs(noise(INK.shape)) > 2, 255 * (noise(INK.shape, 1) > 0), page),
            id="salt and pepper",
        ),
    ],
)
def test_ink_survives(spoil):
    assert pixel_f(foreground(spoil(PAGE)), INK) > 0.91


@pytest.mark.parametrize(
    "padding", [((0, 0), (60, 0)), ((40, 40), (40, 40)), ((0, 8), (10, 0)), ((0, 0), (0, 200))]
)
def test_scanner_margins_are_not_ink(padding):
    def scan(ink):
        margin = 20 + 3 * noise(np.pad(ink, padding).shape)
        return np.where(np.pad(np.ones_like(ink), padding), np.pad(scanned(ink), padding), margin)

    assert pixel_f(foreground(scan(INK)), np.pad(INK, padding)) > 0.93
    assert not foreground(scan(np.zeros_like(INK))).any()


@pytest.mark.parametrize("darkness", [0.8, 1])
def test_a_large_solid_beside_text_stays_solid(darkness):
    text = np.pad(INK, ((0, 0), (0, 300)))
    solid = disc(text.shape, (160, 620), 120)
    found = foreground(scanned(text + darkness * solid))
    assert found[solid].mean() > 0.99
    assert pixel_f(found[:, :480], INK) > 0.92


def test_an_object_that_fills_most_of_the_image():
    truth = disc((256, 256), (128, 128), 110)
    assert pixel_f(foreground(truth), truth) > 0.99
    assert pixel_f(foreground(~truth), truth) > 0.99


def test_dim_cells_beside_bright_ones():
    places = [(y, x) for y in range(30, 256, 50) for x in range(30, 256, 50)]
    cells = sum(disc((256, 256), at, 13) * (200, 60)[k % 2] for k, at in enumerate(places))
    image = 20 + ndimage.gaussian_filter(1.0 * cells, 1.5) + 3 * noise(cells.shape)
    assert pixel_f(foreground(image), cells) > 0.93


@pytest.mark.parametrize("radius", [5, 9, 20])
@pytest.mark.parametrize("deviation", [0, 0.04])
def test_crisp_objects_keep_their_area(radius, deviation):
    truth = disc((96, 128), (45, 30), radius) | disc((96, 128), (50, 90), radius)
    found = foreground(truth + deviation * noise(truth.shape))
    assert found.sum() == pytest.approx(truth.sum(), 0.02)


def test_one_cell_in_an_empty_field():
    truth = disc((700, 700), (500, 90), 9)
    assert pixel_f(foreground(60 * truth + 5 * noise(truth.shape)), truth) > 0.9


@pytest.mark.parametrize("side", [64, 300])
@pytest.mark.parametrize(
    "blank",
    [
        lambda side: noise((side, side)),
        lambda side: ndimage.gaussian_filter(noise((side, side)), 2),
        lambda side: np.random.default_rng(0).poisson(2, (side, side)),
        lambda side: np.tile(np.linspace(100, 200, side), (side, 1)).round(),
        lambda side: noise((12, side, side)),
        lambda side: np.full((side, side), 7),
    ],
)
def test_noise_and_blank_paper_give_nothing(blank, side):
    assert not foreground(blank(side)).any()


@pytest.mark.parametrize(
    "store",
    [
        lambda gray: gray.astype(np.uint16) * 16,
        lambda gray: gray / 255,
        lambda gray: gray * 1e-20,
        lambda gray: gray + 1e9,
        lambda gray: gray.astype(np.int16) - 200,
        lambda gray: 255 - gray,
        np.asfortranarray,
    ],
)
def test_storage_does_not_matter(store):
    gray = PAGE.round().astype(np.uint8)
    assert (foreground(store(gray)) != foreground(gray)).mean() < 1e-4


@pytest.mark.parametrize("clump", [1, 2])
def test_hot_pixels_do_not_matter(clump):
    image = (1000 - PAGE).astype(np.uint16)
    for offset in range(clump):
        image[101, 203 + offset] = image[250, 30 + offset] = 65535
    assert pixel_f(foreground(image), INK) > 0.92


def test_pixels_outside_the_mask_are_ignored():
    mask = disc(INK.shape, (160, 240), 150)
    found = foreground(np.where(mask, PAGE, np.nan), mask=mask)
    assert np.array_equal(found, foreground(np.where(mask, PAGE, -1e6), mask=mask))
    assert not found[~mask].any()
    assert pixel_f(found, INK & mask) > 0.93


def test_a_small_mask_in_a_large_image_acts_as_a_crop():
    truth = disc((700, 700), (300, 300), 9)
    image, padding = 4 * truth + noise(truth.shape), ((0, 1300), (0, 2300))
    found, estimates = segment(np.pad(image, padding), mask=np.pad(np.ones_like(truth), padding))
    assert estimates["scale"] == pytest.approx(segment(image)[1]["scale"], 0.1)
    assert pixel_f(found, np.pad(truth, padding)) > 0.9


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize(
    "image", [PAGE, data.coins(), paper_scene("ramp, noise 15")[0], touching_spheres()[0][:, :70]]
)
def test_seams_hardly_show(image, masked):
    mask = ndimage.gaussian_filter(noise(image.shape), 12) > -0.02 if masked else None
    assert (
        foreground(InSmallTiles(image), mask=mask) != foreground(image, mask=mask)
    ).mean() < 0.02


def test_one_pixel_strokes_are_not_thickened():
    lines = np.zeros((120, 160), bool)
    lines[10:110:12, 10:150] = True
    assert pixel_f(foreground(200 - 120 * lines + 2 * noise(lines.shape)), lines) > 0.98


def test_linking_rejects_what_has_no_outline():
    smudged = PAGE - 140 * ndimage.gaussian_filter(1.0 * np.roll(INK[:, ::-1], 24, 0), 4)
    assert (
        pixel_f(foreground(smudged), INK) > pixel_f(foreground(smudged, linking=False), INK) > 0.5
    )


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (2, 2), (1, 9, 9), (9, 1, 1)])
def test_tiny_images_have_an_answer(shape):
    found = foreground(noise(shape), spacing=(3, 1, 10)[-len(shape) :])
    assert (found.shape, found.dtype) == (shape, bool)


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.zeros(5), {}, "2 or 3 spatial axes"),
        (np.zeros((0, 5)), {}, "empty"),
        (np.full((5, 5), np.nan), {}, "NaN"),
        (np.zeros((5, 5), complex), {}, "real numbers"),
        (np.zeros((5, 5)), {"polarity": "up"}, "polarity"),
        (np.zeros((5, 5)), {"scale": 0}, "scale"),
        (np.zeros((5, 5)), {"noise": -1}, "noise"),
        (np.zeros((5, 5)), {"spacing": (1, 1, 1)}, "spacing"),
        (np.zeros((5, 5)), {"mask": np.ones((4, 4))}, "mask"),
    ],
)
def test_bad_input_is_named(image, options, message):
    with pytest.raises(ValueError, match=message):
        foreground(image, **options)


def test_estimates_can_be_overridden():
    given = {"polarity": "bright", "scale": 3.0, "noise": 9.0}
    found, estimates = segment(PAGE, spacing=0.5, **given)
    assert {name: estimates[name] for name in given} == pytest.approx(given)
    assert pixel_f(found, INK) < 0.1


def test_epsilon_evens_out_noise():
    noisy = PAGE + 20 * noise(INK.shape)
    plain, evened = (foreground(noisy, noise=0, epsilon=each) for each in (None, 60))
    assert pixel_f(evened, INK) > pixel_f(plain, INK)


@pytest.mark.parametrize("marker", [np.finfo(np.float32).min, np.finfo(np.float32).max])
def test_a_no_data_marker_does_not_matter(marker):
    image = PAGE.astype(np.float32)
    image[5, 5] = marker
    assert pixel_f(foreground(image), INK) > 0.92


def test_the_whole_range_of_float32():
    image = ((PAGE - 135) / abs(PAGE - 135).max() * 3e38).astype(np.float32)
    assert (foreground(image) != foreground(PAGE)).mean() < 1e-4


@pytest.mark.parametrize("options", [{"scale": 2}, {"linking": False}])
def test_nipcnn_refuses_what_it_cannot_use(options):
    with pytest.raises(ValueError, match="takes no"):
        foreground(PAGE, method="nipcnn", **options)
