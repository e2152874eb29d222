"""Use the widgets in the real viewer, with the X server's own mouse. Run it under xvfb-run."""

import subprocess
import sys

import napari
import numpy as np
from qtpy.QtCore import QPoint, QThreadPool
from qtpy.QtTest import QTest

CENTRES = (40, 40), (40, 110), (110, 45), (110, 100), (110, 128)  # the last two touch
DISCS = np.max([np.hypot(*np.ogrid[-y : 160 - y, -x : 170 - x]) < 16 for y, x in CENTRES], axis=0)


def xdotool(*words):
    subprocess.run(["xdotool", *map(str, words)], check=True)
    quiet = 0
    while quiet < 4:
        QTest.qWait(20)
        quiet = quiet + 1 if QThreadPool.globalInstance().waitForDone(0) else 0


def point_at(widget, x, y):
    at = widget.mapToGlobal(QPoint(round(x), round(y)))
    xdotool("mousemove", at.x(), at.y())


def press(button):
    point_at(button, 12, button.height() / 2)
    xdotool("click", 1)


def point_at_pixel(pixel):
    canvas, camera = viewer.window._qt_viewer.canvas.native, viewer.scene.camera
    down, right = np.subtract(image.data_to_world(pixel), camera.center[-2:]) * camera.zoom
    point_at(canvas, canvas.width() / 2 + right, canvas.height() / 2 + down)


def click(*pixels):
    for pixel in pixels:
        point_at_pixel(pixel)
        xdotool("click", 1)


def use(tool, *pixels):
    buttons = correct.choices.tool._widget._btn_group.buttons()
    press(next(button for button in buttons if button.text() == tool))
    click(*pixels)


def expect(*labels):
    found = [result.data[centre] for centre in CENTRES]
    assert found == list(labels), (found, segment.status.value)
    assert set(result.features["label"]) == set(labels) - {0}
    assert result.features["num_pixels"].sum() == np.count_nonzero(result.data)


errors = []
sys.excepthook = lambda *error: (errors.append(error), sys.__excepthook__(*error))
viewer = napari.Viewer()
viewer.window.resize(1200, 800)
pixels = np.random.default_rng(0).normal(0, 0.08, DISCS.shape) + DISCS
image = viewer.add_image(pixels, name="discs", scale=(0.5, 0.5), translate=(7, -3))
dock, segment = viewer.window.add_plugin_dock_widget("pulseseg", "Segment")
segment.choices.task.value = "grow"
xdotool("mousemove", 0, 0)
press(segment.run.native)
result = viewer.layers["discs grow"]
click(CENTRES[0], CENTRES[3])
expect(1, 0, 0, 2, result.data[CENTRES[4]])
point_at_pixel((105, 40))
xdotool("mousedown", 1)
point_at_pixel((115, 50))
xdotool("mouseup", 1)
expect(1, 0, 3, 2, result.data[CENTRES[4]])

dock.hide()
_, correct = viewer.window.add_plugin_dock_widget("pulseseg", "Correct")
correct.choices.target.value = result
xdotool("mousemove", 0, 0)
use("delete", CENTRES[3])
use("add", CENTRES[1], CENTRES[3])
if not result.data[CENTRES[4]]:
    click(CENTRES[4])
    use("merge", *CENTRES[3:])
expect(1, 4, 3, 5, 5)
use("split", *CENTRES[3:])
expect(1, 4, 3, 5, 6)
use("merge", *CENTRES[:2])
expect(1, 1, 3, 5, 6)
viewer.window._qt_viewer.canvas.native.setFocus()
viewer.window._qt_window.activateWindow()
xdotool("mousemove_relative", 1, 1)
xdotool("key", "ctrl+z")
expect(1, 4, 3, 5, 6)

viewer.layers.clear()
xdotool("mousemove", 0, 0)
viewer.close()
assert not errors
print("done")
