"""Generated fibres and neurites, each with its truth."""

import numpy as np
from scipy import ndimage


def tube(shape, path, width, spacing=1.0):
    """The pixels within half a width of a path of points."""
    inside = ((path > -0.5) & (path < np.subtract(shape, 0.5))).all(axis=1)
    off_path = np.ones(shape, bool)
    off_path[tuple(np.rint(path[inside]).astype(int).T)] = False
    return ndimage.distance_transform_edt(off_path, spacing) <= width / 2


def wander(rng, start, length, bend=0.05, heading=None):
    """A smooth random path, with two points a pixel."""
    heading = rng.normal(size=len(start)) if heading is None else heading
    turns = ndimage.gaussian_filter1d(rng.normal(0, bend, (2 * length, len(start))), 8, axis=0)
    steps = heading / np.linalg.norm(heading) + turns.cumsum(axis=0)
    return start + (steps / np.linalg.norm(steps, axis=1, keepdims=True) / 2).cumsum(axis=0)


def fibres(seed=0, *, shape=(256, 256), widths=(2, 3, 5, 8), noise=0.1, spacing=1.0):
    """Bright fibres of uneven contrast, up to 1, on a sloping ground."""
    rng = np.random.default_rng(seed)
    image = np.zeros(shape)
    for width in widths:
        middle, heading = rng.uniform(0.15, 0.85, len(shape)) * shape, rng.normal(size=len(shape))
        arms = [wander(rng, 0 * middle, 2 * max(shape), 0.02, way * heading) for way in (1, -1)]
        own = tube(shape, middle + np.vstack(arms) / spacing, width, spacing)
        image = np.maximum(image, own * rng.uniform(0.5, 1))
    blurred = ndimage.gaussian_filter(image, np.divide(0.7, spacing))
    return blurred + np.linspace(0, 1, shape[-1]) + rng.normal(0, noise, shape), image > 0


def neurons(seed=0, *, shape=(320, 320), photons=40):
    """Fluorescent cells with photon noise: the image, the neurites, and the cell bodies."""
    rng = np.random.default_rng(seed)
    neurites, bodies = np.zeros(shape), np.zeros(shape, bool)
    for centre in rng.uniform(0.15, 0.85, (3, 2)) * shape:
        bodies |= tube(shape, centre[None], rng.uniform(26, 40))
        for _ in range(3):
            trunk = wander(rng, centre, 170)
            branch = wander(rng, trunk[rng.integers(100, 250)], 80)
            for path, width, level in ((trunk, 3, 1), (branch, 1.5, 0.5)):
                neurites = np.maximum(neurites, level * tube(shape, path, width))
    light = 0.3 + ndimage.gaussian_filter(np.maximum(neurites, 3 * bodies), 0.8)
    return rng.poisson(photons * light).astype(np.uint16), (neurites > 0) & ~bodies, bodies
