"""The first look at an image: are its objects bright or dark, how wide, how clear of the noise?

Detail (a pixel less its 3×3 mean) is lopsided at the level of a pyramid where objects are about
a pixel wide. Noise, ramps and steps are symmetric, so they leave no mark.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from pulseseg.kernels.coherence import median3
from pulseseg.kernels.filters import MAX, box_mean, halved
from pulseseg.kernels.noise import deviation
from pulseseg.kernels.repair import despeckled, fill_outside
from pulseseg.kernels.skew import detail_sums
from pulseseg.kernels.tiles import GRAIN, Box, Tile
from pulseseg.models._scene import Scene
from pulseseg.tasks.margins import page_within

_TILED_LEVELS = 4  # the coarser ones come from a thumbnail
_THUMBNAIL = 2**_TILED_LEVELS
_NOISE_SAMPLES = 2048
# A wild pixel is this share of the range away from all its neighbours.
_WILD, _MOST_WILD = 0.25, 0.001
_MOST_SCALE = 128.0
# The finest peak of lopsidedness counts if it reaches this share of the highest.
_LEAST_PEAK = 0.3
_COARSE_NOISE = 1.4
_RESOLVED = 0.1
_FINE_BIAS = 0.35
_WIDTH_PER_RISE = 1.9


@dataclass(frozen=True)
class Survey:
    """Gray values are in the image's own units."""

    bright: bool
    scale: float  # a typical stroke's width or blob's radius, in shortest pixel sides
    blur: float  # about the width of an edge, in the same units
    contrast: float
    noise: float
    peppered: bool  # with so many wild pixels that some lie side by side
    ground: float  # the typical background
    headroom: float  # from there to the most extreme objects
    page: Box | None  # the part that is clear of a scanner's margins, if there are any


def standardised(
    image: np.ndarray, mask: np.ndarray | None, zero: float, unit: float
) -> np.ndarray:
    """(gray − zero) / unit as float32, carried on from the mask's edge to the pixels outside."""
    with np.errstate(invalid="ignore", over="ignore"):  # anything may lie outside the mask
        if image.ndim == 4:
            image = (
                np.einsum("...c->...", image, dtype=np.result_type(image, "f4")) / image.shape[3]
            )
        block = image.astype(np.result_type(image, "f4"), order="C")
        block -= zero
        block *= 1 / unit
        block = block.astype(np.float32, copy=False)
    if mask is not None:
        fill_outside(block, mask)
    return block


def repaired(block: np.ndarray, peppered: bool, cell: tuple[int, ...] = (1, 1, 1)) -> np.ndarray:
    """The block without wild pixels, padded to whole cells."""
    return despeckled(median3(block) if peppered else block, cell)


def _extremes(tile: Tile, image: np.ndarray, mask: np.ndarray | None) -> tuple[float, float]:
    values = image if mask is None else image[mask]
    return (float(values.min()), float(values.max())) if values.size else (math.inf, -math.inf)


def _level_sums(level: np.ndarray, inside: np.ndarray | None, box: list[slice]) -> np.ndarray:
    surround = box_mean(level, (0, 1, 1))
    if inside is not None:
        surround = np.where(inside > 0.5, surround, level)
    return detail_sums(level, surround, *box)


def _residuals(
    level: np.ndarray, inside: np.ndarray | None, box: list[slice], stride: int
) -> np.ndarray:
    """The checkerboard pattern of sampled 2×2 squares, which holds noise and little else."""

    def corners(array: np.ndarray) -> list[np.ndarray]:
        core = array[:, box[0], box[1]]
        rows, columns = core.shape[1] - 1, core.shape[2] - 1
        return [
            core[:, y : rows + y : stride, x : columns + x : stride] for y in (0, 1) for x in (0, 1)
        ]

    a, b, c, d = corners(level)
    residuals = (a - b - c + d) / 2
    return residuals.ravel() if inside is None else residuals[sum(corners(inside)) == 4]


@dataclass(frozen=True)
class _Look:
    """What one tile shows."""

    sums: np.ndarray  # `detail_sums` by level
    residuals: list[np.ndarray]  # at the first two levels
    wild: int  # pixels, among one in sixteen
    thumbnails: np.ndarray  # the mean, the highest, minus the lowest, and the share in the mask


def _look(
    gray_range: tuple[float, float],
    stride: int,
    peppered: bool,
    tile: Tile,
    image: np.ndarray,
    mask: np.ndarray | None,
) -> _Look:
    planes, *box = tile.inner
    raw = standardised(image, mask, *gray_range)[planes]
    inside = None if mask is None else mask[planes].astype(np.float32, order="C")
    level = repaired(raw, peppered)
    sample = (..., *(slice(span.start, span.stop, 4) for span in box))
    wild = abs(raw[sample] - level[sample]) > _WILD
    sums, residuals = [], []
    for depth in range(_TILED_LEVELS):
        sums.append(_level_sums(level, inside, box))
        if depth < 2:
            residuals.append(_residuals(level if depth else raw, inside, box, stride >> depth))
        level = halved(level)
        inside = None if inside is None else halved(inside)
        box = [slice(span.start // 2, -(-span.stop // 2)) for span in box]
        highs, lows = (level, -level) if depth == 0 else (halved(highs, MAX), halved(lows, MAX))
    thumbnails = np.array([level, highs, lows, np.ones_like(level) if inside is None else inside])
    return _Look(np.array(sums), residuals, np.count_nonzero(wild), thumbnails[..., box[0], box[1]])


def _polarity_and_scale(
    lopsided: np.ndarray, squares: np.ndarray, bright: bool | None
) -> tuple[bool, float]:
    levels = np.arange(lopsided.size)
    purity = np.sqrt(abs(lopsided) / np.maximum(squares, 1e-30))
    lopsided = lopsided * 2 ** (levels * (2 - _FINE_BIAS))  # a level has a quarter of the pixels
    if bright is None:
        evidence = abs(lopsided) * purity
        first = np.argmax(evidence >= _LEAST_PEAK * evidence.max())
        bright = bool(lopsided[first : first + 2].sum() >= 0)
    profile = [0.0, *np.maximum(lopsided if bright else -lopsided, 0).tolist(), 0.0]
    if max(profile) == 0:
        return bright, _WIDTH_PER_RISE
    least = _LEAST_PEAK * max(profile)
    peak = next(k for k in range(1, len(profile)) if profile[k] >= max(profile[k + 1], least))
    # The peak's coarse side is blurred by neighbouring objects, so measure its fine side.
    half, after = profile[peak] / 2, peak
    while profile[after - 1] > half:
        after -= 1
    rise = after - 1 - (profile[after] - half) / (profile[after] - profile[after - 1])
    return bright, min(_WIDTH_PER_RISE * 2**rise, _MOST_SCALE)


def _is_brighter_than_frame(means: np.ndarray, inside: np.ndarray, otherwise: bool) -> bool:
    frame = np.ones(means.shape, bool)
    frame[:, 1:-1, 1:-1] = False
    if frame.all() or inside.min() < 1:
        return otherwise
    lead = means[~frame].mean() - means[frame].mean()
    return bool(lead > 0) if abs(lead) > 2 * means[frame].std() else otherwise


def _rounded(value: float) -> float:
    """To 12 bits, so that the order in which tiles were added up leaves no trace."""
    fraction, exponent = math.frexp(value)
    return math.ldexp(round(fraction * 4096), exponent - 12)


def _share(values: np.ndarray, share: float) -> float:
    rank = int(share * (values.size - 1))
    return float(np.partition(values, rank)[rank])


def survey_scene(
    scene: Scene, *, bright: bool | None, scale: float | None, noise: float | None
) -> Survey | None:
    """Estimate what is not given. None if the image is constant."""
    tiling, arrays = scene.tiling, (scene.image, scene.mask)
    lows, highs = zip(*tiling.gather(_extremes, tiling.cut(), *arrays), strict=True)
    low, span = min(lows), max(highs) - min(lows)
    if span <= 0:
        return None
    stride = 2 ** int(math.log2(max(16, math.prod(tiling.shape) / _NOISE_SAMPLES)) / 2)
    halo = _THUMBNAIL * (1 if scene.mask is None else 2)
    tiles = tiling.cut((0 if scene.mask is None else 2, halo, halo))
    for peppered in (False, True):
        step = partial(_look, (low, span), min(stride, GRAIN), peppered)
        looks = tiling.gather(step, tiles, *arrays)
        if 16 * sum(look.wild for look in looks) <= _MOST_WILD * math.prod(tiling.shape) + 32:
            break

    planes, rows, columns = tiling.shape
    maps = np.empty((4, planes, -(-rows // _THUMBNAIL), -(-columns // _THUMBNAIL)), np.float32)
    for tile, look in zip(tiles, looks, strict=True):
        part = look.thumbnails
        top, left = (span.start // _THUMBNAIL for span in tile.core[1:])
        maps[:, tile.core[0], top : top + part.shape[2], left : left + part.shape[3]] = part
    sums = [*sum(look.sums for look in looks)]
    level, inside = maps[0], maps[3]
    while min(level.shape[1:]) >= 4 and 2 ** len(sums) <= 2 * _MOST_SCALE:
        sums.append(_level_sums(level, inside, [slice(0, length) for length in level.shape[1:]]))
        level, inside = halved(level), halved(inside)
    lopsided, squares, cubes = np.transpose(sums)

    pixel = math.sqrt(scene.spacing[1] * scene.spacing[2])
    given = bright
    bright, found = _polarity_and_scale(lopsided, squares, bright)
    if given is None and found > min(rows, columns) / 12:
        # Too few objects fit for their thinness to tell; the frame lies on the background.
        bright, found = _polarity_and_scale(
            lopsided, squares, _is_brighter_than_frame(maps[0], maps[3], bright)
        )
    scale = _rounded(found) * pixel if scale is None else scale
    at = min(max(round(math.log2(1.4 * scale / pixel)), 2), len(sums) - 1)
    if squares[at] == 0:
        return None
    contrast = _rounded(3 * cubes[at] / squares[at])
    # A sharp outline is as tall at every level, and half as long at each next one.
    outlines = np.maximum.accumulate(cubes[: at + 1] * 2.0 ** np.arange(at + 1))
    blur = _rounded(2 ** np.interp(_RESOLVED * outlines[at], outlines, np.arange(at + 1))) * pixel
    if noise is None:
        fine, coarse = (
            deviation(np.concatenate([look.residuals[k] for look in looks])) for k in (0, 1)
        )
        # Noise that was enlarged or compressed shows only at the second level.
        noise = span * _rounded(max(fine, _COARSE_NOISE * coarse))
    means, highs, lows = maps[:3, maps[3] >= maps[3].max() / 2]
    ground = _share(means, 0.5) / 2 - _share(-means, 0.5) / 2
    headroom = _share(highs, 0.98) - ground if bright else _share(lows, 0.98) + ground
    page = None
    if planes == 1 and scene.mask is None and (depths := page_within(*maps[:3, 0])):
        top, bottom, left, right = (_THUMBNAIL * depth for depth in depths)
        high, wide = (_THUMBNAIL * cells for cells in maps.shape[2:])
        page = slice(0, 1), slice(top, high - bottom), slice(left, wide - right)
    return Survey(
        bright,
        scale,
        blur,
        span * contrast,
        noise,
        peppered,
        low + span * ground,
        span * max(headroom, contrast),
        page,
    )
