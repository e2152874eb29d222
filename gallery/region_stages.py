"""The stages of `regions` on a photograph, and of its method "walls" on generated grains."""

import numpy as np
from matplotlib.figure import Figure
from saving import save
from scipy import ndimage
from skimage import data, segmentation

import pulseseg
from pulseseg._ops.watershed import catchment_basins
from pulseseg._regions.superpixels import find_superpixels
from pulseseg._regions.wall_profile import wall_profile

SPACING = (1.0, 1.0, 1.0)


def outlined(image, labels):
    return segmentation.mark_boundaries(image, labels, mode="inner")


photograph = data.astronaut()[::2, ::2]
values = np.ascontiguousarray(np.moveaxis(photograph, -1, 0)[:, None] / np.float32(255))
superpixels = find_superpixels(values, 0.04, SPACING, 256**2)[0][0]

rng = np.random.default_rng(0)
y, x = np.indices((256, 256))
centres = np.zeros(x.shape, bool)
centres[*(np.mgrid[14:256:32, 14:256:32] + rng.integers(-11, 12, (2, 8, 8)))] = True
nearest = ndimage.distance_transform_edt(~centres, return_indices=True)[1]
walls = segmentation.find_boundaries(nearest[0] * 256 + nearest[1])
walls &= ndimage.gaussian_filter(rng.normal(size=x.shape), 2) > -0.12
grains = 0.45 + x / 700 - 0.4 * ndimage.gaussian_filter(walls * 1.0, 0.8)
grains = (grains + rng.normal(0, 0.06, x.shape)).clip(0, 1).astype(np.float32)
block = grains[None, None]
heights = wall_profile(block, SPACING, "auto", 0.06).wall_map(block, SPACING)

stages = {
    "a photograph": photograph,
    "superpixels": outlined(photograph, superpixels + 1),
    "merged to detail 0.7": outlined(
        photograph, pulseseg.regions(photograph, channel_axis=-1, detail=0.7)
    ),
    "and on to 0.5": outlined(photograph, pulseseg.regions(photograph, channel_axis=-1)),
    "grains with broken walls": grains,
    "the wall map": heights[0],
    "its watershed": outlined(grains, catchment_basins(heights)[0][0] + 1),
    "weak borders merged": outlined(grains, pulseseg.regions(grains, method="walls")),
}
figure = Figure((12, 6.5), layout="constrained")
for ax, (title, picture) in zip(figure.subplots(2, 4).flat, stages.items(), strict=True):
    ax.imshow(picture, cmap="gray")
    ax.set_title(title)
    ax.set_axis_off()
save(figure, "region-stages.png")
