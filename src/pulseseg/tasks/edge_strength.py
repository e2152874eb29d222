"""How strong an edge must be to fire a wave, judged from all the edges in the image."""

import math
from functools import partial

import numpy as np

from pulseseg.kernels.filters import MAX, halved
from pulseseg.kernels.histogram import CENTRES, histogram, quantile
from pulseseg.kernels.thresholds import HEIGHT, STRENGTH
from pulseseg.kernels.tiles import Tile
from pulseseg.models._scene import Scene
from pulseseg.tasks.field import EdgeStrength, Network

# Noise alone seldom reaches this many times the lower quartile of the slopes.
_NOISE_CEILING = 5.0
# Bounds on the firing strength, as a share of the typical one.
_LEAST_SHARE = 0.21
_MOST_SHARE = 0.72
_BLOB_SHARE = 0.25
_PER_CLUTTER = 5.5
_SPREAD_POWER = 2.8
_CLUTTER_POWER = 0.88
_WEAK = 0.6
_SLOPE_STRIDE = 8


def _histograms(
    network: Network, tile: Tile, image: np.ndarray, mask: np.ndarray | None
) -> np.ndarray:
    field = network.field(image, mask)
    deep, high, wide = network.feeding.cell
    # Squares of 2×2 cells are about as wide as a stroke, so most of those on one hold an edge.
    steps = (deep, 2 * high, 2 * wide)
    squares = tuple(
        slice(span.start // step, -(-span.stop // step))
        for span, step in zip(tile.inner, steps, strict=True)
    )
    strengths, heights = (halved(field.surfaces[k], MAX)[squares] for k in (STRENGTH, HEIGHT))
    planes, *sides = tile.inner
    sample = (planes, *(slice(span.start, span.stop, _SLOPE_STRIDE) for span in sides))
    slopes = (field.activity[sample] - field.fed[sample]) * (network.edge_width / network.lift)
    if mask is not None:
        inside = mask[tile.inner][:: steps[0], :: steps[1], :: steps[2]]
        strengths, heights, slopes = strengths[inside], heights[inside], slopes[mask[sample]]
    return np.vstack([histogram(strengths, heights), histogram(slopes, slopes)[:1]])


def judge_edges(scene: Scene, network: Network) -> EdgeStrength | None:
    tiles = scene.tiling.cut(network.halo(firing=False))
    parts = scene.tiling.gather(partial(_histograms, network), tiles, scene.image, scene.mask)
    counts, heights, slopes = np.sum(parts, axis=0)
    return _judge(counts, heights, slopes)


def _judge(counts, heights, slopes):
    energies = counts * CENTRES**2
    noise = _NOISE_CEILING * quantile(slopes, 0.25)
    if quantile(energies * CENTRES**2, 0.6) < 1.1 * noise:
        return None
    energies[noise > CENTRES] = 0
    typical, strong = quantile(energies, 0.5), quantile(energies, 0.85)
    if typical == 0:
        return None
    # Even ink has nothing much weaker than its typical edge; where strengths vary upward, they
    # vary downward too. A page that is busy everywhere has more to reject.
    weak = CENTRES < _WEAK * typical
    clutter = math.sqrt((counts * CENTRES**2)[weak].sum() / max(counts[weak].sum(), 1)) / typical
    share = (_PER_CLUTTER * clutter) ** _CLUTTER_POWER * (typical / strong) ** _SPREAD_POWER
    firing = max(noise, typical * min(max(share, _LEAST_SHARE), _MOST_SHARE))
    usual = (typical / 1.5 < CENTRES) & (typical * 1.5 > CENTRES)
    height = float(heights[usual].sum() / (counts * CENTRES)[usual].sum())
    return EdgeStrength(typical, firing, min(firing, max(noise, _BLOB_SHARE * typical)), height)
