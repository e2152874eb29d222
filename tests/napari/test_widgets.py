import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from napari.components import ViewerModel
from npe2 import PluginManifest
from scenes import paper_scene

import pulseseg
from pulseseg import models
from pulseseg.napari._network import NetworkWidget
from pulseseg.napari._segment import SegmentWidget

IMAGE, _ = paper_scene("noise 25.5", side=96)
PLACED = {"scale": (0.5, 0.25), "translate": (7, -3), "rotate": 30, "units": ("um", "um")}


@pytest.fixture
def viewer(qapp):
    return ViewerModel()


@pytest.fixture
def press(qtbot):
    """Fill in a widget, press Run and wait. Returns the status line."""

    def press(widget, **values):
        for name, value in values.items():
            fields = widget.choices if hasattr(widget.choices, name) else widget.form
            fields[name].value = value
        widget.run.native.click()
        qtbot.waitUntil(lambda: widget.run.enabled, timeout=120_000)
        return widget.status.value

    return press


def test_the_installed_manifest_is_valid():
    manifest = PluginManifest.from_distribution("pulseseg")
    manifest.validate_imports()
    assert len(manifest.contributions.widgets) == 2
    tool = Path(sys.executable).with_name("npe2")
    assert "valid!" in subprocess.check_output([tool, "validate", "pulseseg"], text=True)


@pytest.mark.parametrize("task", ["foreground", "objects", "regions"])
def test_labels_lie_on_their_layer_with_their_measurements(viewer, press, task):
    widget = SegmentWidget(viewer)
    layer = viewer.add_image(IMAGE, name="shapes", **PLACED)
    assert task in press(widget, task=task, noise=" 25")
    added = viewer.layers[f"shapes {task}"]
    expected = getattr(pulseseg, task)(IMAGE, spacing=(0.5, 0.25), noise=25)
    assert np.array_equal(added.data, expected) and added.units == layer.units
    assert added.data_to_world((5, 9)) == pytest.approx(layer.data_to_world((5, 9)))
    areas = np.bincount(expected.ravel())[1:] * 0.125
    assert np.array_equal(added.features["area"], areas)
    pixel = added.data_to_world(np.argwhere(expected == 1)[0])
    status = added.get_status(pixel, world=True)
    assert f"num_pixels: {(expected == 1).sum()}" in status["coordinates"]


def test_work_is_off_the_ui_thread(viewer, press):
    threads = []

    class Watched(SegmentWidget):
        def work(self, request):
            threads.append(threading.current_thread())
            return super().work(request)

    viewer.add_image(IMAGE)
    press(Watched(viewer), task="foreground")
    assert threads and threading.main_thread() not in threads


def test_a_stack_as_a_volume_and_plane_by_plane(viewer, press):
    stack = np.stack([IMAGE, IMAGE.T])
    viewer.add_image(stack, scale=(3, 1, 1))
    widget = SegmentWidget(viewer)
    press(widget, task="regions")
    assert np.array_equal(viewer.layers[-1].data, pulseseg.regions(stack, spacing=(3, 1, 1)))
    press(widget, planes=True)
    first, second = map(pulseseg.regions, stack)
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
    assert "open an image" in press(widget)
    viewer.add_image(IMAGE)
    assert "noise must be a number" in press(widget, noise="much")
    assert "noise must be" in press(widget, noise="-1")
    assert len(viewer.layers) == 1
    assert "Error" not in press(widget, noise="")


@pytest.mark.parametrize("name", ["pcnn", "nipcnn", "spcnn", "icm", "scm", "unit_linking"])
def test_pulses_get_a_time_axis(viewer, press, name):
    layer = viewer.add_image(IMAGE, shear=[0.2], affine=np.diag([2, 3, 1]), **PLACED)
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
