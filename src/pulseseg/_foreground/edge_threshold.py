"""How strong an edge must be to fire a wave, judged from all the edges in the image."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.tiling import Tile
from pulseseg._foreground.histogram import CENTRES, edge_histograms, quantile
from pulseseg._foreground.threshold_surface import EdgeStrength, Field, Network

# Noise alone seldom reaches this many times the lower quartile of the slopes.
_NOISE_CEILING = 5.0
_COARSEST_PAPER = 10  # pixels
_SLOPE_STRIDE = 8
# Among strokes the firing strength is a share of the typical one, between these bounds. It grows
# with the clutter of weak edges, which is bleed-through or texture. It falls with the spread of
# the strong ones: where strengths vary upward, they vary downward too.
_LEAST_SHARE, _MOST_SHARE = 0.21, 0.72
_WEAK, _PER_CLUTTER, _CLUTTER_POWER, _SPREAD_POWER = 0.6, 5.5, 0.88, 2.8
# Among blobs nothing shows through from behind, so whatever is well clear of the noise fires.
_BLOB_SHARE, _BLOB_OVER_NOISE = 0.25, 1.5
_FADING_BENEFIT = 1.15  # contrast is taken to fade unless edges agree this much better without
# Without noise to judge by, steps under this share of the range are a rounded lighting ramp.
_ROUNDING = 0.03


@dataclass(frozen=True)
class Judged:
    as_strokes: EdgeStrength
    as_blobs: EdgeStrength
    fields: tuple[Field, ...]  # of the tiles for firing, if they were kept


def _histograms(
    network: Network, keep: bool, tile: Tile, image: np.ndarray, mask: np.ndarray | None
) -> tuple[np.ndarray, Field | None]:
    field = network.field(image, mask)
    cell = network.feeding.cell
    planes, *sides = tile.inner
    sample = (planes, *(slice(span.start, span.stop, _SLOPE_STRIDE) for span in sides))
    slopes = field.slopes[sample] * network.edge_width
    inside = np.broadcast_to(True, image.shape[:3]) if mask is None else mask
    # Squares of 2×2 cells are about as wide as a stroke, so most of those on one hold an edge.
    counted = inside[tile.inner][:: cell[0], :: 2 * cell[1], :: 2 * cell[2]]
    corner = tuple(span.start // side for span, side in zip(tile.inner, cell, strict=True))
    slopes = slopes if mask is None else slopes[mask[sample]]
    return edge_histograms(field.surfaces, corner, counted, slopes), field if keep else None


def _is_only_noise(counts: np.ndarray, noise: float, *, like_paper: bool) -> bool:
    top = quantile(counts * CENTRES**4, 0.6)
    if not like_paper or top > 2.5 * noise:
        return top < 1.1 * noise
    # Paper reaches further than white noise, but in a falling tail, where objects make a hump.
    bands = CENTRES[:-1].searchsorted(top * np.array([0.55, 0.83, 1.2]))
    lower, upper, _ = np.add.reduceat(counts, bands)
    return top < 1.1 * noise or bool(lower > 2 * upper)


def _ranks(counts: np.ndarray, noise: float) -> list[float]:
    """The strength of a weak, a typical and a strong edge."""
    energies = counts * CENTRES**2 * (noise <= CENTRES)
    return [quantile(energies, share) for share in (0.3, 0.5, 0.85)]


def _stroke_share(counts: np.ndarray, typical: float, strong: float) -> float:
    weak = slice(CENTRES.searchsorted(_WEAK * typical))
    clutter = math.sqrt(counts[weak] @ CENTRES[weak] ** 2 / max(counts[weak].sum(), 1)) / typical
    share = (_PER_CLUTTER * clutter) ** _CLUTTER_POWER * (typical / strong) ** _SPREAD_POWER
    return min(max(share, _LEAST_SHARE), _MOST_SHARE)


def judge_edges(scene: Scene, network: Network, *, keep_fields: bool) -> Judged | None:
    """None if no edge stands clear of the noise."""
    tiles = scene.tiling.cut(network.halo(firing=keep_fields))
    step = partial(_histograms, network, keep_fields)
    parts, fields = zip(*scene.tiling.gather(step, tiles, scene.image, scene.mask), strict=True)
    totals = np.sum(parts, axis=0)
    faded, plain, noise = totals[:2], totals[2:4], _NOISE_CEILING * quantile(totals[4], 0.25)
    survey = network.feeding.survey
    like_paper = survey.textured and survey.scale < _COARSEST_PAPER
    if _is_only_noise(plain[0], noise, like_paper=like_paper):
        return None
    # Shade scales ink's contrast, but stray light only adds: take the view in which edges agree.
    ranks = [_ranks(counts, noise) for counts, _ in (faded, plain)]
    if min(map(min, ranks)) == 0:
        return None
    fading = ranks[0][2] / ranks[0][0] < _FADING_BENEFIT * ranks[1][2] / ranks[1][0]
    (counts, heights), (_, typical, strong) = (faded, ranks[0]) if fading else (plain, ranks[1])
    usual = slice(*CENTRES.searchsorted([typical / 1.5, typical * 1.5]))
    height = float(heights[usual].sum() / (counts[usual] @ CENTRES[usual]))
    if survey.noise == 0 and strong * height * survey.contrast < _ROUNDING * survey.span:
        return None
    firing = max(noise, typical * _stroke_share(counts, typical, strong))
    lenient = min(firing, max(_BLOB_OVER_NOISE * noise, _BLOB_SHARE * typical))
    # Blur that was added against noise is no reason to draw further out.
    unblurred = network.feeding.clean_sigma / network.feeding.sigma
    return Judged(
        EdgeStrength(typical, firing, fading, unblurred, height),
        EdgeStrength(typical, lenient, fading, min(unblurred, network.softness(height)), height),
        fields if keep_fields else (),
    )
