import gc
import subprocess
import sys
import threading
import weakref
from pathlib import Path

import needs_qt  # noqa: F401
import numpy as np
import pytest
from npe2 import PluginManifest
from ridge_scenes import fibres
from scipy import ndimage

import pulseseg
from pulseseg import models
from pulseseg._catalog.models import MODELS
from pulseseg._catalog.tasks import TASKS
from pulseseg.napari import _segment
from pulseseg.napari._correct import CorrectWidget
from pulseseg.napari._network import NetworkWidget
from pulseseg.napari._segment import SegmentWidget

CENTRES = (25, 25), (25, 70), (70, 30), (70, 72)
DISCS = sum(
    number * (np.hypot(*np.ogrid[-y : 96 - y, -x : 96 - x]) < 12)
    for number, (y, x) in enumerate(CENTRES, 1)
).astype(np.int32)
IMAGE = (np.random.default_rng(0).normal(60, 8, DISCS.shape) + 100 * (DISCS > 0)).astype(np.uint8)
PLACED = {"scale": (0.5, 0.25), "translate": (7, -3), "rotate": 30, "units": ("um", "um")}


@pytest.fixture
def press(settle):
    """Fill in a widget, press Run and wait. Returns the status line."""

    def press(widget, **values):
        for name, value in values.items():
            fields = (
                widget.choices if name in [each.name for each in widget.choices] else widget.form
            )
            fields[name].value = value
        widget.run.native.click()
        settle()
        assert widget.run.enabled
        return widget.status.value

    return press


def assert_measured(layer, **layout):
    expected = pulseseg.measure(layer.data, IMAGE, **layout)
    for name in ("label", "area", "intensity_mean"):
        assert np.array_equal(layer.features[name], expected[name])


def test_the_installed_manifest_is_valid():
    manifest = PluginManifest.from_distribution("pulseseg")
    manifest.validate_imports()
    assert len(manifest.contributions.widgets) == 3
    tool = Path(sys.executable).with_name("npe2")
    assert "valid!" in subprocess.check_output([tool, "validate", "pulseseg"], text=True)


@pytest.mark.parametrize(("kind", "entries"), [(SegmentWidget, TASKS), (NetworkWidget, MODELS)])
def test_the_fields_are_the_catalogs_with_tooltips_and_units(viewer, kind, entries):
    viewer.add_image(IMAGE, **PLACED)
    widget = kind(viewer)
    choice = widget.choices[2]
    assert set(entries) - set(choice.choices) <= {"multiscale"}
    assert all(field.tooltip for field in widget.choices)
    for name in choice.choices:
        choice.value, options = name, entries[name].options
        assert widget.form.values() == {option.name: option.default for option in options}
        for option, field in zip(options, widget.form, strict=True):
            assert field.tooltip.startswith(option.help)
            assert field.label.endswith("(μm)") == (option.unit == "length")


@pytest.mark.parametrize("task", ["foreground", "objects", "regions"])
def test_labels_lie_on_their_layer_with_their_measurements(viewer, press, task):
    widget = SegmentWidget(viewer)
    layer = viewer.add_image(IMAGE, name="discs", **PLACED)
    status = press(widget, task=task, noise=" 8")
    added = viewer.layers[f"discs {task}"]
    expected = getattr(pulseseg, task)(IMAGE, spacing=(0.5, 0.25), noise=8)
    expected = ndimage.label(expected)[0] if expected.dtype == bool else expected
    assert np.array_equal(added.data, expected) and added.units == layer.units
    assert status.startswith(f"{expected.max()} {TASKS[task].noun}s") and expected.max() > 3
    assert added.data_to_world((5, 9)) == pytest.approx(layer.data_to_world((5, 9)))
    assert np.array_equal(added.features["area"], np.bincount(expected.ravel())[1:] * 0.125)
    pixel = added.data_to_world(np.argwhere(expected == 1)[0])
    hover = added.get_status(pixel, world=True)
    assert f"num_pixels: {(expected == 1).sum()}" in hover["coordinates"]


def test_a_result_records_settings_that_repeat_it(viewer, press):
    viewer.add_image(IMAGE, name="discs", **PLACED)
    press(SegmentWidget(viewer), task="regions", n_regions="3")
    record = viewer.layers[-1].metadata["pulseseg"]
    again = getattr(pulseseg, record["task"])(IMAGE, spacing=record["spacing"], **record["options"])
    assert np.array_equal(again, viewer.layers[-1].data) and again.max() == 3
    assert (record["image"], record["unit"]) == ("discs", "μm")
    assert record["version"] == pulseseg.__version__


def test_auto_shows_its_estimate_and_doubts_are_told(viewer, press):
    viewer.add_image(-fibres()[0])
    widget = SegmentWidget(viewer)
    assert "Doubtful" not in press(widget, task="ridges")
    assert widget.form.polarity.native.currentText() == "auto: dark"
    assert widget.form.polarity.value == "auto" and "mean_width" in viewer.layers[-1].features
    blank = viewer.add_image(np.zeros((2, 64, 64)))
    assert "Doubtful in 2 of 2 frames: No ridge" in press(widget, image=blank, planes=True)
    press(widget, image=viewer.add_image(IMAGE), task="objects")
    assert float(widget.form.noise.native.placeholderText().removeprefix("auto: ")) > 4


@pytest.mark.parametrize(
    ("placement", "spacing"),
    [
        ({"scale": (2, 500, 500), "units": ("um", "nm", "nm")}, (2000, 500, 500)),
        ({"affine": np.diag([4, -1, 1, 1])}, (4, 1, 1)),
        ({"scale": (2, 1, 1), "affine": np.diag([2, 1, 1, 1]), "rotate": 20}, (4, 1, 1)),
    ],
    ids=["units", "affine", "both"],
)
def test_units_and_affine_make_the_spacing(viewer, press, placement, spacing):
    volume = np.stack([IMAGE] * 4)
    viewer.add_image(volume, **placement)
    press(SegmentWidget(viewer), task="regions")
    added = viewer.layers[-1]
    assert added.metadata["pulseseg"]["spacing"] == spacing
    assert np.array_equal(added.data, pulseseg.regions(volume, spacing=spacing))
    assert added.features["area"].sum() == pytest.approx(volume.size * np.prod(spacing))


def test_one_plane_is_measured_as_a_picture(viewer, press):
    viewer.add_image(IMAGE[None], scale=(5, 0.5, 0.5))
    press(SegmentWidget(viewer), task="regions")
    features = viewer.layers[-1].features
    assert features["area"].sum() == IMAGE.size / 4
    assert "perimeter" in features and "frame" not in features


def test_work_is_off_the_ui_thread(viewer, press, monkeypatch):
    threads, real = [], _segment.segment_stack

    def watched(*arguments):
        threads.append(threading.current_thread())
        return real(*arguments)

    monkeypatch.setattr(_segment, "segment_stack", watched)
    viewer.add_image(IMAGE)
    press(SegmentWidget(viewer), task="regions")
    assert threads and threading.main_thread() not in threads


def test_a_film_is_taken_plane_by_plane(viewer, press):
    widget = SegmentWidget(viewer)
    viewer.add_image(np.stack([IMAGE, IMAGE.T]), units=("s", "um", "um"))
    press(widget, task="regions")
    first, second = map(pulseseg.regions, viewer.layers[0].data)
    assert np.array_equal(viewer.layers[-1].data, [first, second + first.max()])
    assert list(viewer.layers[-1].features["frame"]) == [0] * first.max() + [1] * second.max()


def test_a_colour_pyramid_with_a_mask(viewer, press):
    rgba = np.stack([IMAGE, IMAGE // 2, IMAGE, np.full_like(IMAGE, 255)], axis=-1)
    viewer.add_image([rgba, rgba[::2, ::2]], rgb=True, multiscale=True)
    mask = viewer.add_labels(np.tri(96, dtype=np.uint8))
    press(SegmentWidget(viewer), task="regions", mask=mask)
    expected = pulseseg.regions(rgba[..., :3], channel_axis=-1, mask=mask.data)
    assert np.array_equal(viewer.layers[-1].data, expected)


def test_errors_show_in_the_widget(viewer, press):
    widget = SegmentWidget(viewer)
    assert "open an image" in press(widget, task="regions")
    viewer.add_image(IMAGE)
    assert "noise must be a number" in press(widget, noise="much")
    assert "noise must be" in press(widget, noise="-1")
    assert "in_range must be two numbers" in press(widget, noise="", in_range="3")
    small = viewer.add_labels(np.ones((5, 5), int))
    assert "shape of the mask" in press(widget, in_range="", mask=small)
    assert "shape of the seeds" in press(widget, mask=None, task="grow", seeds=small)
    assert len(viewer.layers) == 2
    assert "Error" not in press(widget, task="regions")


def test_measurements_follow_painting_undoing_and_new_data(viewer, press, settle):
    viewer.add_image(IMAGE, scale=(2, 2))
    press(SegmentWidget(viewer), task="regions")
    layer = viewer.layers[-1]
    for edit in (lambda: layer.paint((48, 48), 99), layer.undo, layer.redo):
        before = list(layer.features["label"])
        edit()
        settle()
        assert_measured(layer, spacing=2)
        assert list(layer.features["label"]) != before
    layer.data = DISCS * 2
    settle()
    assert list(layer.features["label"]) == [2, 4, 6, 8]
    layer.data = DISCS[:50]
    settle()
    assert layer.features.empty


def test_each_click_on_the_seeds_grows_an_object(viewer, press, settle):
    viewer.add_image(IMAGE, name="discs")
    widget = SegmentWidget(viewer)
    assert "Click or draw" in press(widget, task="grow")
    seeds, result = viewer.layers["discs seeds"], viewer.layers["discs grow"]
    assert viewer.layers.selection.active is seeds is viewer.layers[-1] and seeds.mode == "paint"
    for centre in CENTRES:  # faster than the results come
        seeds.paint(centre, seeds.selected_label)
    settle()
    assert np.array_equal(result.data, pulseseg.grow(IMAGE, seeds.data))
    assert pulseseg.metrics.object_f1(result.data, DISCS) == 1
    assert_measured(result)
    seeds.undo()
    settle()
    assert list(result.features["label"]) == [1, 2, 3]
    viewer.layers.remove(result)
    seeds.paint((70, 72), 4)
    settle()
    assert result.data.max() == 3 and "Stopped" in widget.status.value


def test_a_seed_outside_the_mask_is_told_and_can_be_undone(viewer, press, settle):
    viewer.add_image(IMAGE)
    widget = SegmentWidget(viewer)
    press(widget, task="grow", mask=viewer.add_labels(np.tri(96, dtype=np.uint8)))
    seeds = viewer.layers[-1]
    seeds.paint((25, 70), 1)
    settle()
    assert "outside the mask" in widget.status.value
    seeds.undo()
    seeds.paint((70, 30), 1)
    settle()
    assert "Error" not in widget.status.value and viewer.layers[-2].data[70, 35] == 1


@pytest.fixture
def correct(viewer, settle):
    """Open Correct on some labels. Returns their layer, and a function that uses a tool."""

    def correct(image, labels, planes=False):
        viewer.add_image(image)
        layer, widget = viewer.add_labels(labels.copy()), CorrectWidget(viewer)
        widget.choices.planes.value = planes

        def use(tool, *points):
            widget.choices.tool.value = tool
            for point in points:
                widget.click(point)
            settle()
            return widget.status.value

        return layer, use

    return correct


def test_add_merge_split_and_delete(correct):
    layer, use = correct(IMAGE, DISCS * (DISCS < 3))
    assert "Added object 4" in use("add", *CENTRES[2:])
    assert np.mean(layer.data == DISCS) > 0.98
    assert_measured(layer)
    whole = layer.data.copy()
    use("merge", *CENTRES[:2])
    assert np.array_equal(layer.data, np.where(whole == 2, 1, whole))
    use("split", *CENTRES[:2])
    assert np.array_equal(layer.data, np.where(whole == 2, 5, whole))
    use("delete", CENTRES[2])
    assert list(layer.features["label"]) == [1, 4, 5]
    for _ in range(3):
        layer.undo()
    assert np.array_equal(layer.data, whole)


def test_touching_objects_are_split_at_their_waist_in_their_own_frame(correct):
    y, x = np.ogrid[:60, :90]
    pair = (np.hypot(y - 30, x - 31) < 16) | (np.hypot(y - 30, x - 59) < 16)
    image = np.random.default_rng(0).normal(0, 0.05, (2, 60, 90)) + pair
    layer, use = correct(image, np.stack([pair, pair]).astype(np.uint8), planes=True)
    use("split", (1, 30, 31), (1, 30, 59))
    assert np.array_equal(layer.data[0], pair) and np.array_equal(layer.data[1] > 0, pair)
    assert np.mean((layer.data[1] == 1 + (x > 45))[pair]) > 0.93


def test_a_result_is_corrected_on_its_own_image(viewer, press):
    viewer.add_image(IMAGE[::-1])
    own = viewer.add_image(np.stack([IMAGE, IMAGE]))
    press(SegmentWidget(viewer), task="regions", image=own, planes=True)
    choices = CorrectWidget(viewer).choices
    assert choices.image.value is own and choices.planes.value


def test_clicks_that_make_no_sense_change_nothing(correct):
    labels = np.where(DISCS == 4, 255, DISCS).astype(np.uint8)
    layer, use = correct(IMAGE, labels)
    assert "there already" in use("add", CENTRES[0])
    assert "no room" in use("add", (48, 48))
    assert "no object" in use("delete", (48, 48), (-1, 500))
    assert "both clicks" in use("merge", (25, 25), (26, 26))
    assert np.array_equal(layer.data, labels)


def test_cleared_layers_are_let_go(viewer, press, settle):
    widgets = SegmentWidget(viewer), CorrectWidget(viewer)
    viewer.add_image(IMAGE)
    press(widgets[0], task="regions")
    press(widgets[0], task="grow")
    widgets[1].choices.tool.value = "add"
    layers = [weakref.ref(layer) for layer in viewer.layers]
    viewer.layers[-1].paint((25, 25), 1)
    viewer.layers.clear()
    viewer.add_labels(DISCS)  # napari itself remembers the last selected layer
    settle()
    gc.collect()
    assert [layer() for layer in layers] == [None] * 4
    assert widgets[1].choices.tool.value == "off"


@pytest.mark.parametrize("name", [name for name in MODELS if MODELS[name].result == "Pulses"])
def test_pulses_get_a_time_axis(viewer, press, name):
    layer = viewer.add_image(IMAGE, affine=np.diag([2, 2, 1]), **PLACED)
    assert "20 steps" in press(NetworkWidget(viewer), model=name, steps="20")
    movie, pulses = viewer.layers[-1], getattr(models, name)(IMAGE, steps=20, spacing=(2, 1))
    assert np.array_equal(movie.data[1:].compute(), list(pulses.frames()))
    assert movie.data_to_world((0, 5, 9)) == pytest.approx((0, *layer.data_to_world((5, 9))))
    assert viewer.dims.nsteps[0] == 21 and not movie.data[0].any().compute()


def test_the_regions_of_a_volume_come_in_turn(viewer, press):
    volume = np.kron(np.uint8([[[0, 90], [170, 250]]]), np.ones((2, 3, 3), np.uint8))
    viewer.add_image(volume)
    assert "3 regions" in press(NetworkWidget(viewer), model="oscillate", background="0")
    frames = list(models.oscillate(volume, background=0).frames())
    assert np.array_equal(viewer.layers[-1].data[1:].compute(), frames)
