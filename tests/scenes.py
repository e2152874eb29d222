"""Generated images whose true segmentation is known."""

import numpy as np

# Contrast, noise deviation and lighting ramp of the four cases in Cheng et al.'s figure 7.
PAPER_CASES = {
    "noise 25.5": (90, 25.5, 0),
    "noise 35": (90, 35, 0),
    "ramp, noise 2": (60, 2, 165),
    "ramp, noise 15": (60, 15, 165),
}


def shapes(side, rng):
    """Labels of a disc, a box and a wedge, moved and sized at random, on background 0."""
    y, x = np.mgrid[:side, :side] / side
    a, b, c, d, e, f = rng.uniform(-0.03, 0.03, 6)
    labels = np.zeros((side, side), np.int32)
    labels[np.hypot(y - 0.27 - a, x - 0.27 - b) < 0.17 + c] = 1
    labels[(abs(y - 0.28 - d) < 0.16) & (abs(x - 0.74) < 0.15 + e)] = 2
    labels[(y < 0.92) & (y - 0.56 > abs(x - 0.5 - f) * 1.1)] = 3
    return labels


def paper_scene(case, *, seed=0, side=256, dark=False):
    """An 8-bit image of large shapes under noise or a lighting ramp, and its labels."""
    contrast, noise, ramp = PAPER_CASES[case]
    rng = np.random.default_rng(seed)
    labels = shapes(side, rng)
    image = (255 - contrast - ramp) / 2 + np.linspace(0, ramp, side) + contrast * (labels > 0)
    image = np.clip(np.rint(image + rng.normal(0, noise, labels.shape)), 0, 255).astype(np.uint8)
    return (255 - image if dark else image), labels
