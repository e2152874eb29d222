"""The three tasks with no settings, each under its input."""

import numpy as np
from saving import save
from skimage import data

import pulseseg
from pulseseg import viz
from pulseseg.viz._sheet import blank_sheet, show

text, coins, camera = data.text()[:, 110:328], data.coins(), data.camera()[40:444]
figure, panels = blank_sheet(2, 3, coins.shape)
show(panels[0], text, "uneven ink")
show(panels[1], coins, "uneven light")
show(panels[2], camera, "a photograph")
show(panels[3], np.logical_not(pulseseg.foreground(text)), "foreground(image)")
show(panels[4], viz.overlay_rgb(coins, pulseseg.objects(coins)), "objects(image)")
show(panels[5], viz.overlay_rgb(camera, pulseseg.regions(camera)), "regions(image)")
save(figure, "before-after.png")
