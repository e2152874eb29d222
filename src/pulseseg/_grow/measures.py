"""What each of the waves' notes says about the thing that the wave would be if it stopped there."""

from collections.abc import Sequence

import numpy as np

from pulseseg._core.threads import run_all
from pulseseg._grow import marching as m
from pulseseg._grow.marching import March

_FAINT = 3e-3  # of the range
_BEHIND, _AHEAD = 0.78, 1.5  # areas of the notes that one is compared with, over its own
_STEPS_AN_E, _HALF_WIDTH = 8, 5  # of the logarithm of width
_MODEST = 7.5  # the logarithm of an area; past it, larger is hardly less likely
_LEAST_RADIUS = 2.5  # pixels, for an outline to count as that of a thing within another


def _log(values: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(values, 1e-6))


def _shape(run: March, notes: np.ndarray) -> dict[str, np.ndarray]:
    spacing, ndim = run.level.spacing[:, None], run.level.ndim
    area, wave = notes[m.AREA], notes[m.WAVE].astype(np.intp)
    centre = notes[m.PLACE : m.PLACE + 3] / area
    zz, yy, xx = (notes[m.SQUARES : m.SQUARES + 3] / area - centre**2 + 1 / 12) * spacing**2
    products = notes[m.PRODUCTS : m.PRODUCTS + 3] / area - centre * centre[[1, 2, 0]]
    zy, yx, xz = products * spacing * spacing[[1, 2, 0]]
    volume = area * spacing.prod()
    if ndim == 2:
        spread, determinant = yy + xx, yy * xx - yx**2
        radius = np.sqrt(volume / np.pi)
        ball_faces, ellipsoid = 8 * radius, 4 * np.pi
    else:
        spread = zz + yy + xx
        determinant = zz * yy * xx + 2 * zy * yx * xz - zz * yx**2 - yy * xz**2 - xx * zy**2
        radius = np.cbrt(volume * 3 / (4 * np.pi))
        ball_faces, ellipsoid = 6 * np.pi * radius**2, 4 / 3 * np.pi * 5**1.5
    faces, log_determinant = notes[m.OUTLINE] + notes[m.FRAME], _log(determinant)
    offset = np.sqrt((((centre - run.starts.centres[wave].T) * spacing) ** 2).sum(axis=0))
    return {
        "radius": radius,
        "smallness": 1 / radius,
        "raggedness": _log(faces * spacing.prod() / ball_faces),
        "elongation": _log(spread / ndim) - log_determinant / ndim,
        "solidity": np.minimum(_log(volume / ellipsoid) - log_determinant / 2, 0),
        "off centre": offset / np.sqrt(spread),
        "on frame": (notes[m.FRAME] / faces) ** 2,
        "mere seed": np.minimum(run.starts.areas[wave] / area, 1),
    }


def _measures(run: March) -> dict[str, np.ndarray]:
    notes = np.ascontiguousarray(run.notes.T)
    area, wave, time = notes[m.AREA], notes[m.WAVE].astype(np.intp), notes[m.TIME]
    shape, outline = _shape(run, notes), np.maximum(notes[m.OUTLINE], 1e-3)
    radius, typical = shape["radius"], run.starts.typical_log_slopes[wave]
    # Slopes are logarithms, and their mean along an outline is low if any stretch is weak.
    edge = np.where(outline > 0.01, notes[m.EDGE_LOG_SLOPE] / outline, typical)
    keys, ends = wave * 64 + np.log(area), np.bincount(wave).cumsum()
    firsts, lasts = np.append(0, ends)[wave], ends[wave] - 1
    before, after = (
        keys.searchsorted(keys + np.log(growth)).clip(firsts, lasts) for growth in (_BEHIND, _AHEAD)
    )
    inner = notes[m.INNER_COLOUR : m.INNER_COLOUR + 3] / area
    outer = notes[m.OUTER_COLOUR : m.OUTER_COLOUR + 3] / outline
    variances = np.maximum(notes[m.INNER_SQUARES] / area - (inner**2).sum(axis=0), 0)
    variances += np.maximum(notes[m.OUTER_SQUARES] / outline - (outer**2).sum(axis=0), 0)
    gap = ((inner - outer) ** 2).sum(axis=0)
    separation = gap / (gap + variances + _FAINT**2)
    size = np.log(area * run.level.binning.prod()) * 2 / run.level.ndim  # of a cross-section
    return shape | {
        "wave": wave,
        "size": size,
        "width": (size * (_STEPS_AN_E / 2)).astype(np.intp),
        "edge": edge,
        "mean edge": _log(notes[m.EDGE_SLOPE] / outline),
        "evenness": edge - _log(notes[m.EDGE_SLOPE] / outline + _FAINT),
        "over inside": edge - notes[m.INNER_LOG_SLOPE] / area,
        "over beyond": edge - edge[after],
        "near its end": area[after] < 1.2 * area,
        "strength": np.tanh(edge - typical),
        "delay": _log(time / radius),
        "stall": _log((time - time[before] + 1) / (radius - radius[before] + 0.3)),
        "gray": inner[0],
        "contrast": np.sqrt(gap),
        "separation": separation,
        "vague solidity": shape["solidity"] * (1 - separation),
    }


def _best_within(values: np.ndarray, waves: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """For each note, the greatest value among its wave's notes of at most half its width."""
    table = np.zeros((waves.max() + 1, widths.max() + 1 + _HALF_WIDTH), values.dtype)
    np.maximum.at(table.reshape(-1), waves * table.shape[1] + widths + _HALF_WIDTH, values)
    return np.maximum.accumulate(table, axis=1)[waves, widths]


def measures(runs: Sequence[March]) -> dict[str, np.ndarray]:
    """Arrays over the notes of all the runs, in their order."""
    each = run_all(_measures, runs)
    found = {name: np.concatenate([own[name] for own in each]) for name in each[0]}
    wide = found["radius"] > _LEAST_RADIUS
    for name, source, clear in (
        ("inner drop", "over beyond", 0.7),
        ("inner edge", "over inside", 1.2),
    ):
        excess = np.clip(found[source] - clear, 0, 1.5) * wide
        found[name] = _best_within(excess, found["wave"], found["width"])
    found["an edge"] = np.minimum(found["over inside"], 0.5)
    found["modest size"] = np.minimum(found["size"], _MODEST)
    found["drop"] = np.minimum(found["over beyond"], 1.2)
    return found
