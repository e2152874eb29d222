"""The stages of `objects` on coins, and of `foreground` on a page."""

from matplotlib.figure import Figure
from saving import save
from skimage import data

import pulseseg
from pulseseg import viz
from pulseseg._core.inputs import scene_of
from pulseseg._foreground.grid import shrunk
from pulseseg._foreground.prepare import prepare
from pulseseg._foreground.stimulus import stimulus_of
from pulseseg._foreground.threshold_surface import PAPER, ThresholdSurface

coins, page = data.coins(), data.page()
blobs = prepare(scene_of(coins), may_be_strokes=False).setting
block, radius = shrunk(blobs.read(coins[None], None)[0], (1, 4, 4)), blobs.scale / 4
stimulus = stimulus_of(block, (0, radius, radius), blobs.smoothing, blobs.contrast, blobs.tuned)
strokes = prepare(scene_of(page), may_be_strokes=True).setting
candidates = ThresholdSurface(strokes).candidates(page[None], None)

figure = Figure((12, 4.4), layout="constrained")
top, bottom = figure.subplots(2, 4, height_ratios=(3, 2))
stages = {
    "blobs": coins,
    "the stimulus": stimulus.heights[0],
    "waves at six thresholds": stimulus.heights[0],
    "the chosen waves, split": viz.overlay_rgb(coins, pulseseg.objects(coins)),
    "strokes": page,
    "their edges": candidates.slopes[0],
    "above the threshold surface": candidates.states[0] == PAPER,
    "the components that are kept": ~pulseseg.foreground(page),
}
for ax, (title, picture) in zip([*top, *bottom], stages.items(), strict=True):
    ax.imshow(picture, cmap="gray")
    ax.set_title(title)
    ax.set_axis_off()
top[2].contour(stimulus.heights[0], 6, linewidths=0.7, cmap="spring")
save(figure, "foreground-stages.png")
