import pickle

import numpy as np
import ordinary
import pytest
from scenes import handwriting, scanned

from pulseseg import estimate, foreground, objects
from pulseseg._foreground.constants import TUNED
from pulseseg._objects import segment
from pulseseg.metrics import object_f1, pixel_f

RNG = np.random.default_rng(0)
TRUTH = ordinary.ovals(RNG, (300, 300), np.full(20, 11))
CELLS = ordinary.photographed(RNG, 20 + ordinary.shaded(RNG, TRUTH, 80, 120), 1, 3)
PAGE = scanned(handwriting())
NOISE = RNG.normal(100, 5, (200, 200))


def test_an_estimate_is_in_the_callers_units():
    found = estimate(CELLS * 10.0, spacing=0.5)
    assert (found.kind, found.polarity, found.doubts) == ("blobs", "bright", ())
    assert found.scale == pytest.approx(5.5, 0.15)
    assert found.noise == pytest.approx(30, 0.25)
    assert estimate(PAGE, task="foreground").kind == "strokes"


@pytest.mark.parametrize(("task", "image"), [(objects, CELLS), (foreground, PAGE)])
def test_an_images_own_estimate_changes_nothing(task, image):
    found = pickle.loads(pickle.dumps(estimate(image, task=task.__name__)))
    assert np.array_equal(task(image, estimate=found), task(image))


def test_a_plate_is_treated_alike():
    plate = estimate(CELLS)
    dirt = ordinary.photographed(RNG, 20 + 4 * (np.rot90(TRUTH) > 0), 1, 1)
    assert objects(dirt).any()
    assert not objects(dirt, estimate=plate).any()
    assert object_f1(objects(np.rot90(CELLS) * 0.8, estimate=plate), np.rot90(TRUTH)) == 1


def test_nothing_found_is_a_doubt():
    assert "Nothing" in estimate(NOISE).doubts[0]
    assert "Nothing" in segment(CELLS, min_size=200)[1]["doubts"][0]


def test_a_close_call_on_polarity_is_a_doubt():
    y, x = np.indices((240, 240))
    both = (np.hypot(y % 40 - 20, x % 40 - 20) < 10) * (-1.0) ** (y // 40 + x // 40)
    image = ordinary.photographed(RNG, 128 + 80 * both)
    assert "polarity" in estimate(image).doubts[0]
    assert estimate(image, polarity="dark").doubts == ()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimate": {"scale": 3}}, "must come from"),
        ({"estimate": estimate(CELLS), "polarity": "dark"}, "contradicts"),
        ({"estimate": estimate(np.dstack([CELLS] * 3), channel_axis=2)}, "3 channels"),
        ({"estimate": estimate(PAGE, task="foreground")}, "for strokes"),
        ({"estimate": estimate(np.ones((9, 9)))}, "blank image"),
        ({"sensitivity": 1.5}, "sensitivity"),
    ],
)
def test_what_does_not_fit_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        objects(CELLS, **options)


@pytest.mark.parametrize("task", [foreground, objects])
def test_full_sensitivity_brings_something_out_of_noise(task):
    assert not task(NOISE).any()
    assert task(NOISE, sensitivity=1).any()


def test_sensitivity_brings_out_fainter_objects_step_by_step():
    depths = np.append(0, np.geomspace(2, 200, TRUTH.max()))
    image = ordinary.photographed(RNG, 20 + depths[TRUTH], 1, 4)
    found = [objects(image, sensitivity=each) for each in np.linspace(0, 0.8, 9)]
    counts = [len(np.unique(TRUTH[labels > 0])) for labels in found]
    assert counts == sorted(counts)
    assert len(set(counts)) >= 5


def test_sensitivity_brings_out_fainter_ink():
    ink = handwriting()
    page = scanned(ink * np.geomspace(0.08, 1, ink.shape[1]))
    scores = [pixel_f(foreground(page, sensitivity=each), ink) for each in (0.1, 0.3, 0.5, 0.7)]
    assert np.diff(scores).min() > -0.001
    assert scores[-1] > scores[0] + 0.2


def test_the_tuned_constants_stay_few():
    assert len(TUNED) <= 40
