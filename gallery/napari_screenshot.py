"""Drive the widgets in the real viewer. It needs a screen, such as xvfb-run gives."""

import napari
from PIL import Image
from qtpy.QtTest import QTest
from saving import save_picture
from skimage import data

viewer = napari.Viewer()
viewer.window.resize(1280, 860)
viewer.add_image(data.coins(), name="coins", scale=(0.5, 0.5), units=("mm", "mm"))

for title in ("Watch a network", "Correct", "Segment"):
    dock, widget = viewer.window.add_plugin_dock_widget("pulseseg", title, tabify=True)
widget.run.native.click()
while widget.is_busy:
    QTest.qWait(50)
print(widget.status.value)
viewer.layers["coins objects"].contour = 2
viewer.layers["coins objects"].opacity = 1

viewer.reset_view()
QTest.qWait(500)
save_picture(Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)), "napari.png")
viewer.close()
