"""Remove impulse noise: mend only the pixels that fire out of step with their neighbours."""

import numpy as np
from matplotlib.figure import Figure
from saving import save
from scipy import ndimage
from skimage import data

from pulseseg import models

STEPS, WINDOW = 64, np.ones((7, 7))
AROUND = np.array([[1, 2, 1], [2, 0, 2], [1, 2, 1]]) / 12


def out_of_step(state, N, S, votes):
    """Fire from when a falling threshold passes S, and count the steps spent in a minority."""
    N = N / votes
    state.alone += np.where(state.Y, N < 0.5, N > 0.5)
    return 1 - state.step / (STEPS - 1) <= S


def remove_impulses(image):
    votes = ndimage.convolve(np.ones(image.shape), WINDOW, mode="constant")  # less at the rim
    options = {"kernel": WINDOW, "steps": STEPS, "record": "alone"}
    alone = models.run(out_of_step, image, votes=votes, **options).states["alone"][-1]
    # An impulse is also among the very first to fire, or the very last.
    suspect = (alone > 1) & ((image == image.max()) | (image == image.min()))
    mended = np.where(suspect, ndimage.median_filter(image, 5), image).astype(float)
    for _ in range(20):
        mended[suspect] = ndimage.convolve(mended, AROUND)[suspect]
    return mended, suspect


def with_impulses(image, fraction, seed=0):
    draws = np.random.default_rng(seed).random(image.shape)
    return np.where(draws < fraction, 255 * (draws < fraction / 2), image).astype(np.uint8)


if __name__ == "__main__":
    noisy = with_impulses(data.camera()[60:316, 130:386], 0.2)
    pictures = noisy, ndimage.median_filter(noisy, 3), *remove_impulses(noisy)
    titles = "20% impulses", "3×3 median", "mended", "pixels out of step"
    figure = Figure((11.5, 3.2), layout="constrained")
    for ax, title, picture in zip(figure.subplots(1, 4), titles, pictures, strict=True):
        ax.imshow(picture, cmap="gray")
        ax.set(title=title, xticks=[], yticks=[])
    save(figure, "impulse-noise.png")
