"""The factors that decide whether a wave may take a pixel, after figure 5 of Cheng et al."""

from saving import save
from skimage import data

from pulseseg import models
from pulseseg.viz._sheet import blank_sheet, show

image = data.camera()[50:306, 130:386]
maps = models.nif_maps(image, epsilon=10)
figure, panels = blank_sheet(1, 4, image.shape)
show(panels[0], image, "input")
show(panels[1], (maps.ncf * 255).astype("uint8"), "NCF, 0 to 1")
show(panels[2], (maps.nif * 0.3 * 255).clip(0, 255).astype("uint8"), "NIF, 0 to 3.3")
show(panels[3], maps.nif >= 1, "NIF ≥ 1: may be captured")
save(figure, "nif-study.png")
