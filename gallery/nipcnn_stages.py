"""The stages of `foreground(method="nipcnn")`, on noisy coins."""

import numpy as np
from saving import save
from skimage import data

from pulseseg import viz
from pulseseg._core.inputs import scene_of
from pulseseg._foreground.nipcnn import nipcnn_foreground
from pulseseg.models._nipcnn.waves import find_waves
from pulseseg.viz._sheet import blank_sheet, show

image = np.random.default_rng(0).normal(data.coins(), 10)
scene = scene_of(image)
waves = find_waves(scene, noise=None, epsilon=None)
figure, panels = blank_sheet(1, 4, image.shape)
show(panels[0], image, "input")
show(panels[1], waves.image[0] * 255, "smoothed")
show(panels[2], viz.overlay_rgb(0 * image, waves.labels[0]), "waves; gray was not reached")
show(panels[3], nipcnn_foreground(scene)[0][0], "mask")
save(figure, "nipcnn-stages.png")
