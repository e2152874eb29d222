"""Multi-focus fusion with a dual-channel network."""

import numpy as np
from matplotlib.figure import Figure
from saving import save
from scipy import ndimage
from skimage import data

from pulseseg import models


def dual_channel(state, N, A, B, beta):
    """A pulse says that A is sharper. Pulsing neighbours link to A, and silent ones to B."""
    state.L = np.where(state.step == 1, 0.5, 0.5 * state.L + 0.5 * N)
    return A * (1 + beta * state.L) > B * (1 + beta * (1 - state.L))


def fuse(one, other):
    sharpness = [ndimage.gaussian_filter(ndimage.laplace(it) ** 2, 1) ** 0.5 for it in (one, other)]
    kernel = np.full((9, 9), 1 / 81)
    pulses = models.run(dual_channel, *sharpness, kernel=kernel, beta=4, steps=20)
    weight = pulses.counts / pulses.steps
    return weight * one + (1 - weight) * other, weight


def pair_from(image, near, blur=2.5, noise=1.0, seed=0):
    """Two noisy pictures, of which one is in focus where `near` is, and the other elsewhere."""
    blurred, rng = ndimage.gaussian_filter(image, blur), np.random.default_rng(seed)
    return [rng.normal(np.where(sharp, image, blurred), noise) for sharp in (near, ~near)]


if __name__ == "__main__":
    image = data.camera().astype(float)
    y, x = np.indices(image.shape)
    pair = pair_from(image, np.hypot(y - 200, x - 220) < 150)
    titles = "centre in focus", "surround in focus", "fused", "pulse count"
    figure = Figure((11.5, 3.2), layout="constrained")
    for ax, title, picture in zip(
        figure.subplots(1, 4), titles, (*pair, *fuse(*pair)), strict=True
    ):
        ax.imshow(picture, cmap="gray")
        ax.set(title=title, xticks=[], yticks=[])
    save(figure, "fusion.png")
