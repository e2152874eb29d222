"""How far a fast-linking wave runs as β grows, after figure 3 of Cheng et al."""

from saving import save
from skimage import data

from pulseseg import models, viz
from pulseseg.viz._sheet import blank_sheet, show

image = data.camera()
figure, panels = blank_sheet(1, 4, image.shape)
show(panels[0], image, "input")
for ax, beta in zip(panels[1:], (0, 0.02, 0.2), strict=True):
    viz.first_fire(models.pcnn(image, beta=beta, fast_linking=True), ax=ax)
    ax.set_title(f"β = {beta}")
save(figure, "beta-study.png")
