"""The stages of `grow`, from clicks on coins, and from strokes on a photograph."""

import numpy as np
from matplotlib.figure import Figure
from saving import save
from skimage import data

import pulseseg
from pulseseg._grow import prepare
from pulseseg._grow.stops import run_waves

image, points = data.coins()[85:235, 10:200], np.array([[40, 35], [38, 143], [112, 92]])
seeds = np.zeros(image.shape, np.int32)
seeds[*points.T] = [1, 2, 3]
places = np.array(np.nonzero(seeds[None]))
run = run_waves(prepare(image).whole.pyramid, places, seeds[seeds > 0])[1]
order = np.full(run.level.features.shape[:3], np.nan)
for wave in (1, 2, 3):
    own = run.fired[run.waves == wave]
    order.flat[own] = np.arange(own.size)

photograph = data.coffee()[::2, 30:540:2]
strokes = np.zeros(photograph.shape[:2], np.int32)
strokes[30:150, 110:113] = strokes[120:123, 40:200] = 1
strokes[10:190, 238:241] = strokes[5:70, 8:11] = strokes[175:178, 5:40] = 2
cup = pulseseg.grow(photograph, strokes, fill=True, channel_axis=-1) == 1

figure = Figure((12, 2.7), layout="constrained")
clicks, waves, stops, filled = axes = figure.subplots(1, 4)
titles = "three clicks", "the order of arrival", "where each wave stops", "two strokes, fill=True"
for ax, title in zip(axes, titles, strict=True):
    ax.imshow(photograph if ax is filled else image, cmap="gray")
    ax.set_title(title)
    ax.set_axis_off()
clicks.plot(*points.T[::-1], "o", color="tab:red")
waves.imshow(order[run.level.inner][0], cmap="viridis_r")
stops.contour(pulseseg.grow(image, seeds) > 0, [0.5], colors="yellow")
filled.imshow(np.ma.masked_equal(strokes, 0), cmap="cool", interpolation="nearest")
filled.contour(cup, [0.5], colors="yellow")
save(figure, "grow-stages.png")
