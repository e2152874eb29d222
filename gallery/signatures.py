"""Time signatures as features: tell three textures apart, however they are turned."""

import numpy as np
from matplotlib.figure import Figure
from saving import save
from scipy import ndimage
from skimage import data

from pulseseg import models

TEXTURES = {"brick": data.brick(), "grass": data.grass(), "gravel": data.gravel()}


def features(patch):
    """The fraction of neurons that fire at each step, whatever the brightness and contrast."""
    in_range = patch.mean() + patch.std() * np.array([-3, 3])
    return models.pcnn(patch, steps=60, in_range=in_range).signature / patch.size


def patches(image, count, rng):
    for _ in range(count):
        row, column = rng.integers(0, len(image) - 140, 2)
        square = image[row : row + 140, column : column + 140].astype(float)
        yield ndimage.rotate(square, rng.uniform(0, 360), reshape=False)[22:-22, 22:-22]


def classify(seed=0):
    """Learn each texture's mean signature from one quarter of it, and test on the opposite one."""
    rng, known, unknown = np.random.default_rng(seed), [], []
    for image in TEXTURES.values():
        known.append([features(patch) for patch in patches(image[:256, :256], 10, rng)])
        unknown.append([features(patch) for patch in patches(image[256:, 256:], 20, rng)])
    distances = np.linalg.norm(np.array(unknown)[:, :, None] - np.mean(known, axis=1), axis=-1)
    return np.array(unknown), np.mean(range(len(TEXTURES)) == distances.argmin(axis=-1).T)


if __name__ == "__main__":
    signatures, right = classify()
    figure = Figure((11.5, 2.8), layout="constrained")
    *panels, plot = figure.subplots(1, 4, width_ratios=(1, 1, 1, 2.4))
    for order, (name, image) in enumerate(TEXTURES.items()):
        panels[order].imshow(image[:140, :140], cmap="gray")
        panels[order].set(title=name, xticks=[], yticks=[])
        plot.plot(range(1, 61), signatures[order].T, f"C{order}", lw=0.4)[0].set_label(name)
    plot.set(
        title=f"{right:.0%} of the patches told right", xlabel="step", ylabel="fraction firing"
    )
    plot.legend(frameon=False)
    save(figure, "signatures.png")
