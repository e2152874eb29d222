"""The first look at an image: are its objects bright or dark, how wide, how clear of the noise?

Detail is lopsided at the level of a pyramid where objects are about a pixel wide: up for bright
ones, down for dark. Noise, ramps and steps are symmetric, so they leave no mark.
"""

import math
from dataclasses import dataclass

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.tiling import Box
from pulseseg._foreground.page_margins import page_within
from pulseseg._foreground.pyramid import Pyramid, pyramid_of
from pulseseg.models._stimulus import extremes_of

_MOST_SCALE = 128.0  # wider objects are found by their rims, which keeps halos small
# The finest peak of lopsidedness counts if it reaches this share of the highest, once each
# coarser level has been marked down by a power of two: text matters more than its paragraphs.
_LEAST_PEAK, _FINE_BIAS = 0.3, 0.35
_WIDTH_PER_RISE = 1.9  # a stroke's width over the pixel side at which its peak is half built
_MOST_WILD = 0.001  # with a greater share of wild pixels, some lie side by side


@dataclass(frozen=True)
class Survey:
    """Gray values are in the image's own units."""

    bright: bool
    scale: float  # a typical stroke's width or blob's radius, in shortest pixel sides
    blur: float  # about the width of an edge, in the same units
    span: float  # from the lowest pixel to the highest
    contrast: float
    noise: float
    textured: bool  # whether that noise is coarser than a pixel, as paper is
    peppered: bool  # with wild pixels that only a median removes
    ground: float  # the typical background
    headroom: float  # from there to the most extreme objects
    tilt: tuple[float, ...]  # the lighting's rise towards the objects' level, a row and a column
    page: Box | None  # the part that is clear of a scanner's margins, if there are any


def _rounded(value: float) -> float:
    """To 12 bits, so that the order in which tiles were added up leaves no trace."""
    fraction, exponent = math.frexp(value)
    return math.ldexp(round(fraction * 4096), exponent - 12)


def _share(values: np.ndarray, share: float) -> float:
    rank = int(share * (values.size - 1))
    return float(np.partition(values, rank)[rank])


def _profile(pyramid: Pyramid) -> np.ndarray:
    """Lopsidedness by level, allowing for each level's quarter as many pixels."""
    return pyramid.lopsided * 2 ** (np.arange(pyramid.lopsided.size) * (2 - _FINE_BIAS))


def _evidence(pyramid: Pyramid) -> np.ndarray:
    """The profile, marked down where bright and dark details nearly cancel, as along an edge."""
    purity = abs(pyramid.lopsided) / np.maximum(pyramid.squares, 1e-30)
    return _profile(pyramid) * np.sqrt(purity)


def _is_peppered(pyramid: Pyramid, pixels: int) -> bool:
    if pyramid.wild_pixels > _MOST_WILD * pixels + 32:
        return True
    # A few clumps of hot pixels dwarf everything else in the image.
    usual_span = sum(_share(extremes.ravel(), 0.995) for extremes in pyramid.thumbnails[1:3])
    return bool(usual_span < 1 / 8 and abs(_profile(pyramid)).argmax() < 2)


def _scale(pyramid: Pyramid, bright: bool) -> float:
    profile, evidence = (
        [0.0, *np.maximum(levels if bright else -levels, 0).tolist(), 0.0]
        for levels in (_profile(pyramid), _evidence(pyramid))
    )
    if max(evidence) == 0:
        return _WIDTH_PER_RISE
    least = _LEAST_PEAK * max(evidence)
    peak = next(k for k in range(1, len(profile)) if evidence[k] >= max(evidence[k + 1], least))
    # The peak's coarse side is blurred by neighbouring objects, so measure its fine side.
    half, after = profile[peak] / 2, peak
    while profile[after - 1] > half:
        after -= 1
    rise = after - 1 - (profile[after] - half) / (profile[after] - profile[after - 1])
    return _rounded(min(_WIDTH_PER_RISE * 2**rise, _MOST_SCALE))


def _is_bright(pyramid: Pyramid, side: int) -> bool:
    evidence = _evidence(pyramid)
    first = np.argmax(abs(evidence) >= _LEAST_PEAK * abs(evidence).max())
    bright = bool(evidence[first : first + 2].sum() >= 0)
    means, inside = pyramid.thumbnails[0], pyramid.thumbnails[3]
    if _scale(pyramid, bright) < side / 12 or min(means.shape[1:]) < 3 or inside.min() < 1:
        return bright
    # So few objects fit that thinness cannot tell, but an even frame is background.
    frame = np.ones(means.shape, bool)
    frame[:, 1:-1, 1:-1] = False
    lead = means[~frame].mean() - means[frame].mean()
    return bool(lead > 0) if abs(lead) > 2 * means[frame].std() else bright


def _blur(pyramid: Pyramid, level: int) -> float:
    """The pixel side at which outlines begin to show.

    A sharp one is as tall at every level, and half as long at each next one.
    """
    levels = np.arange(level + 1)
    outlines = np.maximum.accumulate(pyramid.cubes[levels] * 2.0**levels)
    return _rounded(2 ** np.interp(0.1 * outlines[level], outlines, levels))


def survey_scene(
    scene: Scene, *, bright: bool | None, scale: float | None, noise: float | None
) -> Survey | None:
    """Estimate what is not given. None if the image is constant."""
    tiling = scene.tiling
    low, high = extremes_of(scene)
    span = high - low
    if span <= 0:
        return None
    pyramid = pyramid_of(scene, low, span, peppered=False)
    if peppered := _is_peppered(pyramid, math.prod(tiling.shape)):
        pyramid = pyramid_of(scene, low, span, peppered=True)

    pixel = math.sqrt(scene.spacing[1] * scene.spacing[2])
    bright = _is_bright(pyramid, min(tiling.shape[1:])) if bright is None else bright
    scale = _scale(pyramid, bright) * pixel if scale is None else scale
    level = min(max(round(math.log2(1.4 * scale / pixel)), 2), pyramid.squares.size - 1)
    if pyramid.squares[level] == 0:
        return None
    contrast = _rounded(3 * pyramid.cubes[level] / pyramid.squares[level])
    if noise is None:
        # Noise that was enlarged or compressed shows only at the second level.
        noise = span * _rounded(max(pyramid.noise[0], 1.4 * pyramid.noise[1]))
    inside = pyramid.thumbnails[3]
    means, highs, lows = pyramid.thumbnails[:3, inside >= inside.max() / 2]
    ground = (_share(means, 0.5) - _share(-means, 0.5)) / 2
    headroom = _share(highs, 0.98) - ground if bright else _share(lows, 0.98) + ground
    is_sheet = tiling.shape[0] == 1 and scene.mask is None
    return Survey(
        bright=bright,
        scale=scale,
        blur=_blur(pyramid, level) * pixel,
        span=span,
        contrast=span * contrast,
        noise=noise,
        textured=1.4 * pyramid.noise[1] > pyramid.noise[0],
        peppered=peppered,
        ground=low + span * ground,
        headroom=span * max(headroom, contrast),
        tilt=tuple((span if bright else -span) * _rounded(rise) for rise in pyramid.tilt),
        page=page_within(pyramid) if is_sheet else None,
    )
