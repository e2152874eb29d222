"""Each task through the napari widgets, beside the library's own time, at a megapixel.

The clock stops when the layer has its pixels. Nothing is drawn, unless --viewer is given: that
needs a screen, and with no graphics card the drawing takes longer than the work.
"""

import sys
import time

import napari
import numpy as np
from datasets import enlarged_by_mirroring
from napari.components import ViewerModel
from qtpy.QtCore import QEventLoop, QThreadPool
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication
from skimage import data
from timing import print_header, print_row, race

import pulseseg
from pulseseg._catalog.tasks import TASKS
from pulseseg.napari._segment import SegmentWidget

IMAGE = enlarged_by_mirroring(data.coins(), 1024)


def seconds_until(event, act):
    QThreadPool.globalInstance().waitForDone()
    QTest.qWait(300)  # for measuring and drawing what came before
    loop, ends = QEventLoop(), []

    def stop(_):
        ends.append(time.perf_counter())
        loop.quit()

    event.connect(stop)
    start = time.perf_counter()
    act()
    loop.exec()
    event.disconnect(stop)
    return ends[0] - start


def run(in_viewer=False):
    application = QApplication(["napari"] if in_viewer else ["napari", "-platform", "offscreen"])
    viewer = napari.Viewer() if in_viewer else ViewerModel()
    viewer.add_image(IMAGE)
    widget = SegmentWidget(viewer)
    print_header("at a megapixel, ms", "library", "library and `measure`", "napari")
    for name in (name for name, task in TASKS.items() if not task.takes_seeds):
        task, widget.choices.task.value = getattr(pulseseg, name), name
        own = race(lambda t=task: t(IMAGE), lambda t=task: pulseseg.measure(t(IMAGE), IMAGE))
        times = []
        for _ in range(4):
            times.append(seconds_until(viewer.layers.events.inserted, widget.run.native.click))
            viewer.layers.pop()
        print_row(f"`{name}`", *(f"{1000 * each:.0f}" for each in (*own, min(times))))

    widget.choices.task.value = "grow"
    widget.run.native.click()
    result, seeds = viewer.layers[-2:]
    coins = pulseseg.measure(pulseseg.objects(IMAGE))
    points = np.column_stack([coins["centroid-0"], coins["centroid-1"]])[::5][:21]
    times = [
        seconds_until(result.events.set_data, lambda p=point: seeds.paint(p, seeds.selected_label))
        for point in points
    ]
    print_header("a click for `grow`, ms", "median", "slowest")
    print_row("20 clicks", *(f"{1000 * pick(times[1:]):.0f}" for pick in (np.median, max)))
    QThreadPool.globalInstance().waitForDone()
    application.quit()


if __name__ == "__main__":
    run("--viewer" in sys.argv)
