"""Kinds of image, each under the call that suits it."""

import numpy as np
from saving import save
from scipy import ndimage
from skimage import data, segmentation

from pulseseg.viz._sheet import blank_sheet, show

seeds = ndimage.label(np.random.default_rng(0).random((190, 250)) < 0.0012)[0]
walls = segmentation.find_boundaries(segmentation.expand_labels(seeds, 99))
kinds = {
    "ink: foreground": data.page()[:, :250],
    "parts: objects": data.coins(),
    "stained tissue: objects": data.immunohistochemistry()[200:390, 220:470],
    "fibres: ridges": data.retina()[400:960, 120:840],
    "packed cells: regions, walls": ndimage.gaussian_filter(np.uint8(200 - 150 * walls), 1),
    "a photograph: regions": data.astronaut()[:390],
    "one thing to point at: grow": np.uint8(255 * data.shepp_logan_phantom()[50:350]),
    "gray classes: models.multiscale": data.camera()[40:430],
}
figure, panels = blank_sheet(2, 4, (190, 250), area=6)
for ax, (title, picture) in zip(panels, kinds.items(), strict=True):
    show(ax, picture, title)
save(figure, "choosing.png")
