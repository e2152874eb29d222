"""How NIPCNN's waves shrink with ε, after figure 6 of Cheng et al."""

from saving import save
from skimage import data

from pulseseg import models, viz
from pulseseg.viz._sheet import blank_sheet

image = data.camera()
figure, panels = blank_sheet(1, 4, image.shape)
for ax, epsilon in zip(panels, (20, 8, 5, 3), strict=True):
    viz.first_fire(models.nipcnn(image, epsilon=epsilon, steps=60), ax=ax)
    ax.set_title(f"ε = {epsilon}")
save(figure, "epsilon-study.png")
