"""The stages of `ridges` on a photograph of a retina."""

import numpy as np
from matplotlib.figure import Figure
from saving import save
from skimage import data, transform

import pulseseg
from pulseseg._core.inputs import scene_of
from pulseseg._ridges import PARAMS
from pulseseg._ridges.gray import gray_of_scene
from pulseseg._ridges.response import Level
from pulseseg._ridges.round_field import within_round_field

image = transform.downscale_local_mean(data.retina()[:-1, :-1], (2, 2, 1)) / 255
scene = within_round_field(scene_of(image, channel_axis=-1))
gray = gray_of_scene(scene)
level = Level(scene.spacing, is_volume=False, is_masked=True, shrink=1, params=PARAMS)
heights = np.sqrt(np.abs(level.respond(scene, gray, -1)))
stages = {
    "the image": image,
    "one gray, in the round field": gray[0].clip(*np.nanquantile(gray, (0.001, 0.99))),
    "height above both sides": heights[0],
    "the long waves": pulseseg.ridges(image, channel_axis=-1),
}
figure = Figure((12, 3.3), layout="constrained")
for ax, (title, picture) in zip(figure.subplots(1, 4), stages.items(), strict=True):
    ax.imshow(picture, cmap="gray")
    ax.set_title(title)
    ax.set_axis_off()
save(figure, "ridge-stages.png")
