"""One neuron's activity and threshold, with and without linking."""

from matplotlib.figure import Figure
from saving import save
from skimage import data

from pulseseg import models, viz

figure = Figure((11.5, 3), layout="constrained")
for ax, beta in zip(figure.subplots(1, 2, sharey=True), (0, 0.1), strict=True):
    options = {"record": ("U", "theta"), "record_at": [(400, 400)], "steps": 60}
    viz.states(models.pcnn(data.camera(), beta=beta, **options), ax=ax).set_title(f"β = {beta}")
save(figure, "states.png")
