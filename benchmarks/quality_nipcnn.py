"""The accuracy of the method "nipcnn": python benchmarks/quality_nipcnn.py [DATA_FOLDER]"""

import sys

import numpy as np
from datasets import labelled, photos
from skimage.filters import threshold_otsu
from timing import print_header, print_row

import pulseseg
from pulseseg import models
from pulseseg.metrics import covering, pixel_f

SEEDS, CONTRAST, SIDE = 20, 90, 256
# The noise's deviation and the lighting's ramp in the four rows of Cheng et al.'s figure 7.
CASES = {"clean": (0, 0), "uneven light": (0, 165), "noise 25.5": (25.5, 0), "noise 35": (35, 0)}
KERNEL_SUM = (1 / np.maximum(np.hypot(*np.mgrid[-3:4, -3:4]), 1)).sum()


def figure_7(case, seed):
    """A disc, a box and a wedge, moved at random, and their mask."""
    (noise, ramp), rng = CASES[case], np.random.default_rng(seed)
    y, x = np.mgrid[:SIDE, :SIDE] / SIDE + rng.uniform(-0.05, 0.05, (2, 1, 1))
    truth = (np.hypot(y - 0.27, x - 0.27) < 0.17) | (np.maximum(abs(y - 0.3), abs(x - 0.74)) < 0.15)
    truth |= (y < 0.9) & (y - 0.56 > abs(x - 0.5) * 1.1)
    image = (255 - CONTRAST - ramp) / 2 + np.linspace(0, ramp, SIDE) + CONTRAST * truth
    return np.rint(rng.normal(image, noise)).clip(0, 255).astype(np.uint8), truth


def by_nipcnn(image):
    channel_axis = -1 if image.ndim == 3 else None
    return pulseseg.foreground(image, method="nipcnn", channel_axis=channel_axis)


def on_shapes():
    print(f"\nF on the cases of figure 7, at contrast {CONTRAST}, over {SEEDS} seeds.")
    print_header("case", "NIPCNN, mean", "NIPCNN, worst", "Otsu, mean")
    for case in CASES:
        scenes = [figure_7(case, seed) for seed in range(SEEDS)]
        ours = [pixel_f(by_nipcnn(image), truth) for image, truth in scenes]
        otsu = [pixel_f(image > threshold_otsu(image), truth) for image, truth in scenes]
        print_row(case, *(f"{score:.3f}" for score in (np.mean(ours), min(ours), np.mean(otsu))))


def fast_linking():
    print(
        "\nF of fast linking, stopped at its best step, with K as printed and divided by its sum."
    )
    betas = 1, 3, 10
    gains = {"as printed": 1, "divided": 1 / KERNEL_SUM}
    print_header("case", *(f"β {beta}, {name}" for name in gains for beta in betas))
    for case in CASES:
        (image, truth), scores = figure_7(case, 0), []
        for v_l in gains.values():
            for beta in betas:
                pulses = models.pcnn(image, beta=beta, v_l=v_l, fast_linking=True)
                fired = np.logical_or.accumulate(list(pulses.frames()))
                scores.append(max(pixel_f(so_far, truth) for so_far in fired))
        print_row(case, *(f"{score:.2f}" for score in scores))


def on_real_images(folder):
    print("\nThe method nipcnn on real images, with its defaults.")
    print_header("set", "score", "result")
    for name in "documents", "nuclei", "particles":
        scores = [pixel_f(by_nipcnn(image), truth) for _, image, truth in labelled(folder, name)]
        print_row(name, "F", f"{np.mean(scores):.3f}")
    scores = []
    for _, image, maps in photos(folder):
        found = pulseseg.regions(image, method="nipcnn")
        scores.append(np.mean([covering(found, truth) for truth in maps]))
    print_row("photos", "covering", f"{np.mean(scores):.3f}")


def run(data_folder=None):
    on_shapes()
    fast_linking()
    if data_folder:
        on_real_images(data_folder)


if __name__ == "__main__":
    run(*sys.argv[1:])
