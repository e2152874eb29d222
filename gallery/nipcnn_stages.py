"""The stages of `foreground(method="nipcnn")`, on noisy coins."""

import numpy as np
from saving import save
from skimage import data

import pulseseg
from pulseseg import viz
from pulseseg._core.inputs import scene_of
from pulseseg.models._nipcnn.waves import find_waves
from pulseseg.viz._sheet import blank_sheet, show

image = np.random.default_rng(0).normal(data.coins(), 20)
waves = find_waves(scene_of(image), noise=None, epsilon=None)
figure, panels = blank_sheet(1, 4, image.shape)
show(panels[0], image, "input")
show(panels[1], waves.image[0] * 255, "smoothed")
show(panels[2], viz.overlay_rgb(0 * image, waves.labels[0]), "waves; gray was not reached")
show(panels[3], pulseseg.foreground(image, method="nipcnn"), "mask")
save(figure, "nipcnn-stages.png")
