"""A region's pulses without and with fast linking, after figure 2 of Cheng et al."""

import numpy as np
from saving import save
from skimage import data

from pulseseg import models
from pulseseg.viz._sheet import blank_sheet, show

horse = ~data.horse()[::3, ::3]
image = np.where(horse, np.linspace(120, 250, horse.shape[1]), 20).astype(np.uint8)
steps = 8, 9, 10, 12, 15
figure, panels = blank_sheet(2, len(steps) + 1, image.shape, area=3)
for row, name in enumerate(("plain", "fast linking")):
    pulses = models.pcnn(image, beta=0.12, fast_linking=bool(row))
    first, *others = panels[row * (len(steps) + 1) :][: len(steps) + 1]
    show(first, image, name)
    for ax, step in zip(others, steps, strict=True):
        show(ax, pulses.first_fire == step, f"step {step}")
save(figure, "fast-linking.png")
