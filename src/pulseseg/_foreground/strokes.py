"""Strokes: the connected components of the candidate ink, each kept or dropped on its outline."""

from functools import partial
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.jit import lean_kernel
from pulseseg._core.tiling import Tile
from pulseseg._foreground.setting import Setting
from pulseseg._foreground.threshold_surface import INK, INK_ON_SOLID, PAPER, ThresholdSurface
from pulseseg._ops.intensity import weighted_quantile
from pulseseg._ops.rle import runs_of
from pulseseg._ops.stitch import Stitching, tile_pieces
from pulseseg._ops.union_find import connected_components

_OUTSIDE = 3
# Outlines are counted in pixel faces. The frame is the image's edge, or the mask's.
_AREA, _RUNS, _OUTLINE, _SLOPE, _GAIN, _FRAME, _UNDER_INK, _SUMS = range(8)
_STRIDE = 7  # of the pixels whose slopes give the page's clutter
_USUAL_CLUTTER = 0.035  # of a typical edge


@lean_kernel
def _add_runs(
    starts: np.ndarray, pieces: np.ndarray, maps: tuple, geometry: tuple, sums: np.ndarray
) -> None:
    """`maps` cover a tile with its halo, and the runs its core."""
    (states, slopes, gains, solid_gain), (top, left, columns, bin_rows, bin_columns) = (
        maps,
        geometry,
    )
    rows, width = states.shape
    y, row_start = top, 0
    for run in range(pieces.size):
        if starts[run] == row_start + columns:
            y, row_start = y + 1, row_start + columns
        first, stop = starts[run] - row_start + left, starts[run + 1] - row_start + left
        own, row, steepness = sums[pieces[run]], states[y], slopes[y]
        state, outline, slope, frame = row[first], 0, 0.0, 0
        own[_AREA] += stop - first
        second = INK if state == INK_ON_SOLID else PAPER  # what else it is outlined against
        for end, beyond in ((first, first - 1), (stop - 1, stop)):
            other = row[beyond] if 0 <= beyond < width else _OUTSIDE
            frame += other == _OUTSIDE
            own[_UNDER_INK] += other == INK_ON_SOLID
            if other != state and other != _OUTSIDE and (state != INK or other == PAPER):
                outline, slope = outline + 1, slope + steepness[end]
        own[_RUNS] += outline / 2
        for near in (y - 1, y + 1):
            if not 0 <= near < rows:
                frame += stop - first
            elif state != PAPER and state != _OUTSIDE:
                others = states[near]
                for x in range(np.uint64(first), np.uint64(stop)):
                    is_open = (others[x] == PAPER) | (others[x] == second)
                    outline += is_open
                    slope += steepness[x] * is_open
                    frame += others[x] == _OUTSIDE
        gain = gains[y >> bin_rows, (first + stop) // 2 >> bin_columns]
        gain = 1 if state == INK and gain < solid_gain else gain
        own[_OUTLINE] += outline
        own[_SLOPE] += slope
        own[_GAIN] += outline * gain
        own[_FRAME] += frame


def _describe(
    surface: ThresholdSurface,
    shape: tuple[int, ...],
    tile: Tile,
    image: np.ndarray,
    mask: np.ndarray | None,
) -> tuple:
    found = surface.candidates(image, mask)
    states = found.states if mask is None else np.where(mask, found.states, np.uint8(_OUTSIDE))
    runs = runs_of(states[tile.inner])
    pieces, count = runs.connected()
    own_states, sums = np.empty(count, np.uint8), np.zeros((count, _SUMS))
    own_states[pieces.values] = runs.values
    _, rows, columns = tile.inner
    maps = np.ascontiguousarray(states[0]), found.slopes[0], found.gains[0], found.solid_gain
    _add_runs(
        runs.starts,
        pieces.values,
        maps,
        (rows.start, columns.start, runs.shape[2], *surface.shifts),
        sums,
    )
    down, across = (
        slice(inner.start + -core.start % _STRIDE, inner.stop, _STRIDE)
        for inner, core in zip(tile.inner[1:], tile.core[1:], strict=True)
    )
    gains = found.gains[0]
    for axis, (span, shift) in enumerate(zip((down, across), surface.shifts, strict=True)):
        gains = gains.take(np.arange(span.start, span.stop, _STRIDE) >> shift, axis)
    slopes = (found.slopes[0, down, across] / gains)[states[0, down, across] == PAPER]
    described = tile_pieces(shape, tile, pieces, count)
    return described, pieces, own_states, sums, pieces.first_neighbours(), slopes


def _has_ink_outline(
    sums: np.ndarray, is_ink: np.ndarray, clutter: float, setting: Setting
) -> np.ndarray:
    """Stains and show-through have weaker outlines than the ink, and a short one proves less."""
    tuned, outlines = setting.tuned, np.maximum(sums[_OUTLINE], 1)
    edges = sums[_SLOPE] / np.maximum(sums[_GAIN], 1e-9)
    # Under glare, dark paper is no shade, and allowing for it must not set the standard.
    plain = np.minimum(edges, sums[_SLOPE] / outlines)
    weights = is_ink * sums[_OUTLINE] * np.minimum(plain, setting.darkest) ** 3
    if not weights.any():
        return is_ink
    typical, strong = (weighted_quantile(plain, weights, fraction) for fraction in (0.5, 0.85))
    # On clean paper a weak mark is gray ink. So it is if the strong ones vary, as handwriting does.
    least = tuned.ink_edge * typical * 3**-setting.leniency
    least *= max(clutter / typical / _USUAL_CLUTTER, 0.1) ** tuned.ink_clutter
    least *= max(typical / strong, 0.5) ** tuned.ink_spread
    return edges > least * (1 + tuned.ink_doubt * setting.scale / outlines)


def _kept(
    sums: np.ndarray,
    states: np.ndarray,
    around: np.ndarray,
    clutter: float,
    scene: Scene,
    setting: Setting,
) -> np.ndarray:
    """Which components are ink. `around` has the largest neighbour to the left of each."""
    # A solid with much darker ink on it is shade, or a tinted box.
    is_ink = (states == INK) & (sums[_UNDER_INK] < 2 * sums[_RUNS]) | (states == INK_ON_SOLID)
    width = setting.scale
    # A banner is a solid with many stroke-like holes, which are its letters.
    is_crisp = sums[_SLOPE] > sums[_OUTLINE] * setting.darkest / 20  # and so no fleck of noise
    enclosed = (states == PAPER) & (sums[_FRAME] == 0) & is_crisp
    holes = enclosed & (sums[_AREA] > width**2)
    hole_area, hole_runs = (
        np.bincount(around, holes * sums[k], around.size) for k in (_AREA, _RUNS)
    )
    is_banner = (states == INK) & (hole_runs > 0.6 * sums[_RUNS]) & (hole_area < 0.6 * sums[_AREA])
    is_banner &= sums[_AREA] > 3 * width * sums[_RUNS]
    letters = enclosed & is_banner[around]
    # A scanner's margin, or a shadow, runs along the frame.
    frame = sums[_FRAME]
    is_margin = (frame > min(scene.tiling.shape[1:]) / 3) & (frame > sums[_OUTLINE] / 4)
    is_ink &= ~(is_banner | is_margin | (letters | is_banner)[around])
    return is_ink & _has_ink_outline(sums, is_ink, clutter, setting) | letters


def find_strokes(scene: Scene, setting: Setting) -> tuple[Any, bool]:
    """The mask, and whether it is empty."""
    tiling, surface = scene.tiling, ThresholdSurface(setting)
    tiles = tiling.cut(surface.halo())
    parts = tiling.gather(partial(_describe, surface, tiling.shape), tiles, scene.image, scene.mask)
    pieces, runs, each_states, each_sums, lefts, slopes = zip(*parts, strict=True)
    stitching, piece_states = Stitching(tiling, tiles, pieces, runs), np.concatenate(each_states)
    if not setting.linking:
        return stitching.paint(piece_states == INK), INK not in piece_states
    seams = stitching.graph().ends
    alike = piece_states[seams[:, 0]] == piece_states[seams[:, 1]]
    sets, count = connected_components(piece_states.size, *seams[alike].T)
    sums = np.array([np.bincount(sets, column, count) for column in np.vstack(each_sums).T])
    states, around = np.empty(count, np.uint8), np.arange(count)
    states[sets] = piece_states
    within = [own + offset for own, offset in zip(lefts, stitching.offsets, strict=False)]
    pairs = sets[np.vstack([*within, seams[~alike, ::-1]])]
    pairs = pairs[np.argsort(sums[_AREA, pairs[:, 1]], kind="stable")]
    around[pairs[:, 0]] = pairs[:, 1]  # of repeated indices the last is kept
    paper = np.concatenate(slopes)
    clutter = float(np.partition(paper, paper.size // 3)[paper.size // 3]) if paper.size else 0.0
    kept = _kept(sums, states, around, clutter, scene, setting)
    return stitching.paint(kept[sets]), not kept.any()
