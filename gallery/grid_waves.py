"""Where the literal network fails: one plain gray region, which fills with waves."""

import numpy as np
from saving import save

from pulseseg import models
from pulseseg.viz._sheet import blank_sheet

image = np.full((100, 100), 0.5)
figure, panels = blank_sheet(1, 4, image.shape)
for ax, steps in zip(panels, (10, 100, 500, 1000), strict=True):
    ax.imshow(models.chaotic_grid(image, steps=steps).y, cmap="magma", vmin=-32, vmax=0)
    ax.set_title(f"y after {steps} steps")
save(figure, "grid-waves.png")
