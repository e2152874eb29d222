import io

import numpy as np
import pytest
from PIL import Image
from skimage import data, measure

from pulseseg import models


def patchwork(count, seed):
    """A strip of regions of many sizes and grays, and their labels."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(count), rng.integers(1, 6, count))[None]
    grays = np.uint8([0, 60, 120, 190, 255])[rng.integers(1, 5, count).cumsum() % 5]
    return grays[labels], labels + 1


@pytest.mark.parametrize("count", [1, 2, 3, 50, 5000])
@pytest.mark.parametrize("seed", range(4))
def test_each_region_gets_exactly_one_frame(count, seed):
    image, labels = patchwork(count, seed)
    found = models.oscillate(image, seed=seed)
    assert np.array_equal(found.labels, labels)
    shown = np.zeros(labels.shape, int)
    for turn, frame in enumerate(found.frames(), 1):
        assert np.ptp(labels[frame]) == 0 and not shown[frame].any()
        shown[frame] = turn
    assert shown.all() and shown.max() == count and np.array_equal(shown, found.turns)
    assert (np.diff(found.fired_at, prepend=0) > 0).all()


@pytest.mark.parametrize("seed", range(5))
def test_a_frame_is_a_step_at_which_its_region_fires_alone(seed):
    found = models.oscillate(patchwork(50, seed)[0], seed=seed)
    traces = found.traces(found.order)
    firing = traces.activity[found.fired_at - 1] > traces.threshold
    assert np.array_equal(firing, np.eye(50, dtype=bool))


@pytest.mark.parametrize("seed", range(3))
def test_one_neuron_a_region_is_the_pixel_grid(seed):
    image = np.kron(np.uint8([[255, 0, 90], [170, 170, 255]]), np.ones((5, 4), np.uint8))
    found = models.oscillate(image, background=0, seed=seed)
    traces = found.traces(range(1, 5))
    starts = np.append(0, -30 * np.random.default_rng(seed).random(4))
    grid = models.chaotic_grid(image, background=0, y0=starts[found.labels], steps=100)
    # The two part only at the first restart, once every region has fired.
    steps = (grid.traces.activity > 15).argmax(axis=0).max() + 1
    np.testing.assert_allclose(traces.activity[:steps], grid.traces.activity[:steps], atol=1e-9)
    np.testing.assert_allclose(traces.inhibitor[:steps], grid.traces.inhibitor[:steps], atol=1e-9)


def test_regions_are_the_connected_parts_of_the_classes():
    found = models.oscillate(data.camera())
    classes = models.multiscale(data.camera()).classes
    assert np.array_equal(found.labels, measure.label(classes, background=-1, connectivity=1))
    assert found.order.size == 5167


def test_the_seed_changes_the_order_alone():
    image, _ = patchwork(50, 0)
    first, again, other = (models.oscillate(image, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first.order, again.order)
    assert not np.array_equal(first.order, other.order)
    assert np.array_equal(first.labels, other.labels)


def test_every_gray_fires_unless_it_is_background():
    for gray in range(256):
        assert models.oscillate(np.uint8([[gray]])).order.tolist() == [1]
    image = np.uint8([[0, 100, 0, 200]])
    assert models.oscillate(image, background=0).labels.tolist() == [[0, 1, 0, 2]]
    assert models.oscillate(image, background=100).labels.tolist() == [[0, 0, 0, 1]]
    silent = models.oscillate(image, background=255)
    assert list(silent.frames()) == [] and silent.traces().inhibitor.size == 0


def test_a_volume_with_labels_and_a_mask():
    volume = np.array([[[0.5, np.nan, 0.5]], [[0.5, 0.2, 0.9]]])
    mask, labels = np.isfinite(volume), np.array([[[7, 7, 7]], [[7, 0, 7]]])
    assert models.oscillate(volume, mask=mask).labels.tolist() == [[[1, 0, 2]], [[1, 3, 4]]]
    found = models.oscillate(volume, mask=mask, labels=labels)
    assert found.labels.tolist() == [[[1, 0, 2]], [[1, 0, 2]]]


@pytest.mark.parametrize(("name", "value"), [("k_r", 0.85), ("w", 1.0), ("alpha", 0.5)])
def test_a_stall_names_the_constants(name, value):
    with pytest.raises(ValueError, match=f"stall.*{name}={value}"):
        models.oscillate(np.uint8([[255, 0]]), neuron=models.ChaoticNeuron(**{name: value}))


@pytest.mark.parametrize(
    "options",
    [
        {"seed": -1},
        {"background": np.nan},
        {"labels": np.ones((3, 2), int)},
        {"labels": np.ones((2, 2))},
        {"radius": 1, "labels": np.ones((2, 2), int)},
        {"neuron": 0.89},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        models.oscillate(np.ones((2, 2)), **options)


@pytest.mark.parametrize("model", [models.multiscale, models.oscillate])
@pytest.mark.parametrize("shape", [(4, 6), (3, 4, 6)])
def test_a_notebook_shows_a_picture_and_a_short_line(model, shape):
    result = model(np.broadcast_to(np.uint8([0, 0, 120, 120, 255, 255]), shape))
    assert len(Image.open(io.BytesIO(result._repr_png_())).getcolors()) == 3
    assert "4×6 pixels, 3 " in repr(result) and len(repr(result)) < 80
