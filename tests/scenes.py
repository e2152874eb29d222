"""Generated images whose true segmentation is known."""

import numpy as np
from scipy import ndimage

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


def handwriting(seed=0, shape=(320, 480), width=2.2):
    """A mask of looping strokes in rows."""
    rng = np.random.default_rng(seed)
    path = np.ones(shape, bool)
    turn = np.linspace(0, 22, 900)
    for row in range(40, shape[0] - 30, 48):
        for start in range(30, shape[1] - 110, 105):
            y = row + rng.uniform(9, 14) * np.sin(turn + rng.uniform(0, 6))
            x = start + 3.6 * turn + 6 * np.cos(turn * rng.uniform(0.9, 1.1))
            path[y.astype(int), x.astype(int)] = False
    return ndimage.distance_transform_edt(path) < width


def scanned(ink, seed=0):
    """A soft, slightly noisy scan of ink whose darkness runs from 0 to 1."""
    page = 200 - 130 * ndimage.gaussian_filter(ink.astype(float), 0.8)
    return page + np.random.default_rng(seed).normal(0, 3, ink.shape)


def touching_spheres(seed=0, shape=(32, 128, 128), spacing=(2.5, 1, 1), count=50):
    """A noisy volume of spheres of radius 8 to 11, most of them overlapping one, and its labels."""
    rng = np.random.default_rng(seed)
    spheres = []
    for _ in range(20 * count):
        radius = rng.uniform(8, 11)
        far = np.multiply(shape, spacing) - radius
        centre = rng.uniform(radius, far)
        if spheres and rng.random() < 0.8:
            other, reach = spheres[rng.integers(len(spheres))]
            way = rng.normal(size=len(shape))
            centre = other + 0.9 * (radius + reach) * way / np.linalg.norm(way)
        clear = all(np.linalg.norm(centre - at) > 0.89 * (radius + r) for at, r in spheres)
        if clear and len(spheres) < count and (radius < centre).all() and (centre < far).all():
            spheres.append((centre, radius))
    places = np.moveaxis(np.indices(shape), 0, -1) * spacing
    labels, nearest = np.zeros(shape, np.int32), np.ones(shape)
    for number, (centre, radius) in enumerate(spheres, 1):
        distances = np.linalg.norm(places - centre, axis=-1) / radius
        labels[distances < nearest] = number
        nearest = np.minimum(nearest, distances)
    return 50 + 80 * (labels > 0) + rng.normal(0, 20, shape), labels
