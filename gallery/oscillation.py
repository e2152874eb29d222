"""The whole system of Fujimoto et al. on a noisy CT phantom: gray classes, then regions in turn."""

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

classes = models.multiscale(image, radius=10)

figure = Figure((11.5, 8), layout="constrained")
top, middle, below = figure.subfigures(3, height_ratios=(1.3, 1, 1.7))
before, levels, after, parts = top.subplots(1, 4, width_ratios=(1, 2, 1, 1))
show(before, image * 2, "input")
viz.convergence(classes, ax=levels).set_title("multi-scaling")
show(after, classes.quantised * 2, f"{classes.levels.size} gray classes")
show(parts, viz.overlay_rgb(image, found.labels), f"{found.order.size} regions, after denoising")
panels = middle.subplots(1, found.order.size)
for ax, label, step, frame in zip(panels, found.order, found.fired_at, found.frames(), strict=True):
    show(ax, frame, f"region {label}\nstep {step}")
for ax in before, after, parts, *panels:
    ax.set(xticks=[], yticks=[])
viz.traces(found.traces(found.order), ax=below.subplots())
save(figure, "oscillation.png")
