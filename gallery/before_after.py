"""Four hard images, each over its result with no settings."""

import numpy as np
from saving import save
from skimage import data

import pulseseg
from pulseseg import viz
from pulseseg.viz._sheet import blank_sheet, show

page = data.page()[:, :250]
coins = data.coins()
rng, (y, x) = np.random.default_rng(3), np.indices((200, 260))
nuclei = rng.normal(12, 3, y.shape)
for row, column in np.mgrid[45:180:38, 25:250:42].reshape(2, -1).T + rng.normal(0, 5, (24, 2)):
    nuclei[np.hypot(y - row, x - column) < rng.uniform(11, 16)] += rng.uniform(20, 35)
nuclei = nuclei.clip(0).astype(np.uint8)
nuclei[188:193, 10:70] = nuclei[10:13, 200:203] = 255  # a scale bar and a speck
retina = data.retina()[::2, ::2]
window = np.s_[200:480, 60:420]

figure, panels = blank_sheet(2, 4, page.shape, area=7)
for ax, (title, picture) in zip(
    panels,
    {
        "a page in shadow": page,
        "textured, in uneven light": coins,
        "dim nuclei, a bar and a speck": nuclei,
        "faint vessels": retina[window],
        "foreground": ~pulseseg.foreground(page),
        "objects": viz.overlay_rgb(coins, pulseseg.objects(coins)),
        "objects ": viz.overlay_rgb(nuclei.clip(0, 85) * 3, pulseseg.objects(nuclei)),
        "ridges": ~pulseseg.ridges(retina, channel_axis=-1)[window],
    }.items(),
    strict=True,
):
    show(ax, picture, title)
save(figure, "before-after.png")
