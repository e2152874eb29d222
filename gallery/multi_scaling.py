"""A photograph's 256 grays gathering into six classes."""

from matplotlib.figure import Figure
from saving import save
from skimage import data

from pulseseg import models, viz
from pulseseg.viz._sheet import show

image = data.camera()
classes = models.multiscale(image)
figure = Figure((11.5, 3.4), layout="constrained")
before, levels, after = figure.subplots(1, 3, width_ratios=(1, 1.6, 1))
show(before, image, "input")
viz.convergence(classes, ax=levels)
show(after, classes.quantised, f"{classes.levels.size} classes")
before.set_axis_off()
after.set_axis_off()
save(figure, "multi-scaling.png")
