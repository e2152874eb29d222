"""The regions of a noisy phantom firing in turn, and the neurons behind them."""

import numpy as np
from matplotlib.figure import Figure
from saving import save
from skimage import data

import pulseseg
from pulseseg import models, viz
from pulseseg.viz._sheet import show

phantom = data.shepp_logan_phantom()[:, 40:360] * 255
image = (phantom + np.random.default_rng(0).normal(0, 5, phantom.shape)).clip(0, 255)
labels = pulseseg.regions(image, method="oscillators", min_size=500)
found = models.oscillate(image, labels=labels)

figure = Figure((11.5, 5.6), layout="constrained")
above, below = figure.subfigures(2, height_ratios=(1, 1.8))
panels = above.subplots(1, found.order.size + 1)
show(panels[0], image * 2, "input")
for ax, label, step, frame in zip(
    panels[1:], found.order, found.fired_at, found.frames(), strict=True
):
    show(ax, frame, f"region {label}\nstep {step}")
for ax in panels:
    ax.set(xticks=[], yticks=[])
viz.traces(found.traces(found.order), ax=below.subplots())
save(figure, "oscillation.png")
