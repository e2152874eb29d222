"""Areas and second moments, which add up from parts to wholes, and the shapes that they give."""

import numpy as np

from pulseseg._core.jit import inline, lean_kernel

AREA, Y, X, YY, XX, YX, Z, ZZ, ZY, ZX, MOMENTS = range(11)
_PIXEL = 1 / 12  # a pixel's own variance


@inline
def add_pixel(sums: np.ndarray, k: int, z: int, y: int, x: int) -> None:
    sums[k, AREA] += 1
    sums[k, Y] += y
    sums[k, X] += x
    sums[k, YY] += y * y
    sums[k, XX] += x * x
    sums[k, YX] += y * x
    if z:
        sums[k, Z] += z
        sums[k, ZZ] += z * z
        sums[k, ZY] += z * y
        sums[k, ZX] += z * x


@inline
def ellipse_of(sums: np.ndarray, k: int, is_volume: bool) -> tuple[float, float]:
    """The area of the ellipse, or ellipsoid, with these moments; and the variance in a plane."""
    share = 1 / sums[k, AREA]
    y, x, z = sums[k, Y] * share, sums[k, X] * share, sums[k, Z] * share
    yy, xx = sums[k, YY] * share - y * y + _PIXEL, sums[k, XX] * share - x * x + _PIXEL
    yx = sums[k, YX] * share - y * x
    flat = yy * xx - yx * yx
    if not is_volume:
        return 4 * np.pi * np.sqrt(flat), (yy + xx) / 2
    zz = sums[k, ZZ] * share - z * z + _PIXEL
    zy, zx = sums[k, ZY] * share - z * y, sums[k, ZX] * share - z * x
    solid = zz * flat - zy * (zy * xx - yx * zx) + zx * (zy * yx - yy * zx)
    return 4 / 3 * np.pi * np.sqrt(125 * solid), (yy + xx) / 2


@lean_kernel
def _add_labels(labels: np.ndarray, sums: np.ndarray) -> None:
    for z in range(labels.shape[0]):
        for y in range(labels.shape[1]):
            for x in range(labels.shape[2]):
                if labels[z, y, x] >= 0:
                    add_pixel(sums, np.uint32(labels[z, y, x]), z, y, x)


def label_moments(labels: np.ndarray, count: int) -> np.ndarray:
    """A row for each label from 0. Negative labels are left out."""
    sums = np.zeros((count, MOMENTS))
    _add_labels(labels, sums)
    return sums
