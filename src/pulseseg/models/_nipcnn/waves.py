"""The network's waves as numbered surfaces: what both tasks build on for `method="nipcnn"`.

The network is the paper's. Smoothing before it, the choice of ε, and cutting the waves at steep
pixels are ours.
"""

import math
from dataclasses import dataclass

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.tiling import tiling_of
from pulseseg._ops.filters import blur, dilate, erode, gaussian_reach
from pulseseg._ops.intensity import deviation, estimate_levels
from pulseseg._ops.label import label
from pulseseg.models._nipcnn import nipcnn

# Smoothing brings the noise down to this fraction of the contrast, with the first blur that does.
_QUIET, _BLURS = 0.025, np.arange(0, 2.6, 0.25)
# Automatic ε: this many deviations of the fine texture, or this fraction of the contrast if more.
_DEVIATIONS, _FLOOR = 1.6, 0.02
_TEXTURE_SCALE = 2  # pixels
_STEEP = 3.5  # epsilons across 3×3 pixels, or as many more as smoothing spreads an edge over
# The threshold comes down to a tenth of white, so the darkest gray is put above that.
_IN_RANGE = -0.25, 1.25
_FAR_OUT = 2  # contrasts: a hot pixel is clipped, or smoothing would make an object of it
_SAMPLES, _OUTLIERS = 2**16, 0.001
_MOST_LAZY_PIXELS = 2**28


@dataclass(frozen=True)
class Waves:
    """Arrays are (plane, row, column). Grays are in units of the image's contrast."""

    labels: np.ndarray  # from 1; 0 on edges, in coarse texture and outside the mask
    areas: np.ndarray  # by label
    image: np.ndarray  # float32, as the network saw it
    inside: np.ndarray
    edge_reach: np.ndarray  # how many pixels an edge is spread to either side, along each axis
    smoothing: float  # as a fraction of the most
    noise: float  # the deviation that smoothing left
    epsilon: float
    estimates: dict[str, float]  # in the caller's units


def _gray_in_memory(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    shape = scene.image.shape[:3]
    if not isinstance(scene.image, np.ndarray) and math.prod(shape) > _MOST_LAZY_PIXELS:
        raise ValueError(
            f"the method nipcnn reads the whole image at once, {_MOST_LAZY_PIXELS:,} pixels at "
            "most; the method waves has no such limit"
        )
    inside = np.ones(shape, bool) if scene.mask is None else np.asarray(scene.mask)
    with np.errstate(invalid="ignore"):  # anything may lie outside the mask
        return np.asarray(scene.image).reshape(*shape, -1).mean(-1, np.float64), inside


def _sample_of(image: np.ndarray, inside: np.ndarray) -> np.ndarray:
    every = slice(None, None, np.count_nonzero(inside) // _SAMPLES | 1)
    return image.flat[every][inside.flat[every]]


def _range_of(image: np.ndarray, inside: np.ndarray) -> tuple[float, float]:
    """The darkest gray and the contrast, but for a few outliers."""
    sample = _sample_of(image, inside)
    if sample.size == 0:
        return 0.0, 1.0
    low, high = np.quantile(sample, (_OUTLIERS, 1 - _OUTLIERS))
    return float(low), float(high - low or np.ptp(image[inside]) or 1)


def _smoothed(image: np.ndarray, inside: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    # A repeated border pixel would keep most of its noise, so the border is mirrored.
    margins = [(reach, reach) for reach in map(gaussian_reach, sigmas)]
    core = tuple(
        slice(first, first + n) for (first, _), n in zip(margins, image.shape, strict=True)
    )

    def blurred(values: np.ndarray) -> np.ndarray:
        return blur(np.pad(values, margins, "symmetric"), sigmas.tolist())[core]

    if inside.all():
        return blurred(image)
    return blurred(image * inside) / np.maximum(blurred(inside.astype(np.float32)), 1e-6)


def _noise_kept(sigmas: np.ndarray, shape: tuple[int, ...]) -> float:
    """The factor by which a blur shrinks white noise."""
    impulse = np.zeros([min(length, 15) for length in shape], np.float32)
    impulse[tuple(length // 2 for length in impulse.shape)] = 1
    return float(np.linalg.norm(blur(impulse, sigmas.tolist())))


def local_range(image: np.ndarray, inside: np.ndarray, radii: np.ndarray) -> np.ndarray:
    highest, lowest = (np.where(inside, image, np.float32(end)) for end in (-1e30, 1e30))
    reach = radii.astype(int).tolist()
    return (dilate(highest, reach) - erode(lowest, reach)) * inside


def find_waves(
    scene: Scene,
    *,
    noise: float | None,
    epsilon: float | None,
    tolerance: float = 1.0,
    in_range: tuple[float, float] | None = None,
) -> Waves:
    """Run the network, and number what fired. `tolerance` scales the automatic ε."""
    gray, inside = _gray_in_memory(scene)
    if in_range is not None:
        gray = gray.clip(*in_range)
    low, unit = _range_of(gray, inside)
    gray.clip(low - _FAR_OUT * unit, low + (1 + _FAR_OUT) * unit, out=gray)
    gray -= low
    image = np.divide(gray, unit, out=np.zeros(gray.shape, np.float32), where=inside)
    if noise is None:
        noise = unit * estimate_levels(tiling_of(image, image.shape), image, inside).noise

    sides, contrast = np.array(scene.spacing), 1.0
    for sigma in _BLURS:
        noise_left = noise / unit * _noise_kept(sigma / sides, image.shape)
        if noise_left <= _QUIET * contrast or sigma == _BLURS[-1]:
            # Noise widens the range, so the contrast is measured again without it.
            smooth = _smoothed(image, inside, sigma / sides)
            low, contrast = _range_of(smooth, inside)
            if noise_left <= _QUIET * contrast:
                break
    image, unit = (smooth - low) / contrast, unit * contrast
    detail = image - _smoothed(image, inside, (_TEXTURE_SCALE + sigma) / sides)
    texture = max(noise_left / contrast, deviation(_sample_of(detail, inside)))
    alike = tolerance * max(_DEVIATIONS * texture, _FLOOR) if epsilon is None else epsilon / unit

    mask = None if scene.mask is None else inside
    pulses = nipcnn(image, epsilon=alike, in_range=_IN_RANGE, mask=mask, spacing=scene.spacing)
    # Two surfaces may fire at one step and touch, or a wave may leak through a gap in an edge.
    steepness = local_range(image, inside, np.maximum(1, np.rint((1 + sigma) / sides)))
    labels = label((pulses.first_fire > 0) & (steepness <= _STEEP * alike))
    return Waves(
        labels,
        np.bincount(labels.ravel()),
        image,
        inside,
        np.ceil((2 + 2 * sigma) / sides).astype(int),
        sigma / _BLURS[-1],
        noise_left / contrast,
        alike,
        {"noise": noise, "epsilon": alike * unit, "smoothing": float(sigma) * scene.unit},
    )
