"""How strong an edge must be to fire a wave, judged from all the edges in the image."""

from functools import partial

import numpy as np

from pulseseg.kernels.filters import MAX, halved
from pulseseg.kernels.histogram import CENTRES, histogram, quantile
from pulseseg.kernels.tiles import Tile
from pulseseg.models._scene import Scene
from pulseseg.tasks.field import EdgeStrength, Network

# Noise alone seldom reaches this many times the lower quartile of the slopes.
_NOISE_CEILING = 5.0
_NOISE_CAP = 0.9
# Bounds on the firing strength, as a share of the typical one.
_LEAST_SHARE = 0.21
_MOST_SHARE = 0.66
_SHARE = 1.16
_SPREAD_POWER = 3.0
_CLUTTER_POWER = 0.2
_OVER_CLUTTER = 3.12
_SLOPE_STRIDE = 8


def _histograms(
    network: Network, tile: Tile, image: np.ndarray, mask: np.ndarray | None
) -> np.ndarray:
    field = network.field(image, mask)
    planes, rows, columns = (
        slice(span.start // side, -(-span.stop // side))
        for span, side in zip(
            tile.inner, (network.cell[0], 2 * network.cell[1], 2 * network.cell[2]), strict=True
        )
    )
    strengths = halved(field.strengths, MAX)[planes, rows, columns]
    cells = (planes, *(slice(2 * span.start, 2 * span.stop, 2) for span in (rows, columns)))
    heights = (field.peaks[cells] - field.lighting[cells]) / field.gains[cells]
    sample = (
        tile.inner[0],
        *(slice(span.start, span.stop, _SLOPE_STRIDE) for span in tile.inner[1:]),
    )
    slopes = (field.activity[sample] - field.feeding[sample]) * (network.edge_width / network.lift)
    if mask is not None:
        deep, high, wide = network.cell
        inside = mask[tile.inner][::deep, :: 2 * high, :: 2 * wide]
        strengths, heights = strengths[inside], heights[inside]
        slopes = slopes[mask[sample]]
    return np.stack([histogram(strengths), histogram(strengths, heights), histogram(slopes)])


def judge_edges(scene: Scene, network: Network) -> EdgeStrength:
    tiles = scene.tiling.cut(network.halo(firing=False, masked=scene.mask is not None))
    parts = scene.tiling.gather(partial(_histograms, network), tiles, scene.image, scene.mask)
    counts, heights, slopes = np.sum(parts, axis=0)
    energies = counts * CENTRES**2
    noise = _NOISE_CEILING * quantile(slopes, 0.25)
    noise = min(noise, _NOISE_CAP * quantile(energies * CENTRES**2, 0.6))
    energies[noise > CENTRES] = 0
    typical, strong = quantile(energies, 0.5), quantile(energies, 0.85)
    if typical == 0:
        return EdgeStrength(1e9, 1e9, 1)
    # Even ink has nothing much weaker than its typical edge; where strengths vary upward, they
    # vary downward too. A page that is busy everywhere has more to reject.
    busy = quantile(counts, 0.75) / typical
    share = _SHARE * (typical / strong) ** _SPREAD_POWER * busy**_CLUTTER_POWER
    firing = max(noise, typical * min(max(share, _LEAST_SHARE), _MOST_SHARE))
    clutter = _OVER_CLUTTER * quantile(counts * (firing > CENTRES), 0.5)
    usual = (typical / 1.5 < CENTRES) & (typical * 1.5 > CENTRES)
    height = float(heights[usual].sum() / (counts * CENTRES)[usual].sum())
    return EdgeStrength(typical, max(firing, min(clutter, _MOST_SHARE * typical)), height)
