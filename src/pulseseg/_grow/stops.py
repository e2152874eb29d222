"""Choose where each wave stops: the one of its notes, on any level, that best outlines a thing."""

from collections.abc import Sequence

import numpy as np

from pulseseg._core.threads import run_all
from pulseseg._grow import marching as m
from pulseseg._grow.marching import March, march, starts_on
from pulseseg._grow.pyramid import Level

# What slows a wave: (difference from its mean colour, the step from pixel to pixel, fading toward
# the surroundings' colour, a thin gap). One kind keeps to an even tone, as of an organ. The other
# takes all that stands out as its seed does, as of a mottled nucleus.
KINDS = ((6.0, 6.0, 0.0, 0.0), (0.0, 0.0, 6.0, 30.0))
_BUDGET = {2: 4000, 3: 60_000}  # pixels a wave, on each level; larger things show on the next
_FAINT = 3e-3  # of the range

WEIGHTS = {
    "smallness": -51.94,
    "raggedness": -19.12,
    "elongation": 9.83,
    "off centre": -5.6,
    "on frame": -61.52,
    "mere seed": -26.37,
    "drop": 3.12,
    "delay": -4.85,
    "stall": 4.49,
    "inner drop": -6.79,
    "inner edge": -9.0,
    "solidity": -16.12,
    "size": -1.15,
    "evenness": 7.79,
    "gbt": 11.15,
    "separation": -4.75,
    "fillc": 20.82,
}


def run_waves(pyramid: Sequence[Level], places: np.ndarray, waves: np.ndarray) -> list[March]:
    count = int(waves.max())
    starts = run_all(lambda level: starts_on(level, places, waves, count), pyramid)
    plans = [(*each, gains) for each in zip(pyramid, starts, strict=True) for gains in KINDS]
    return run_all(lambda plan: march(*plan, _BUDGET[plan[0].ndim]), plans)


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
        "offr": offset / radius,
        "on frame": (notes[m.FRAME] / faces) ** 2,
        "mere seed": np.minimum(run.starts.areas[wave] / area, 1),
    }


def _measures(run: March) -> dict[str, np.ndarray]:
    notes = np.ascontiguousarray(run.notes.T)
    area, wave, time = notes[m.AREA], notes[m.WAVE].astype(np.intp), notes[m.TIME]
    terms = _shape(run, notes)
    radius, outline = terms.pop("radius"), np.maximum(notes[m.OUTLINE], 1e-3)
    typical = run.starts.typical_log_slopes[wave]
    edge = np.where(outline > 0.01, notes[m.EDGE_LOG_SLOPE] / outline, typical)
    keys = wave * 64 + np.log(area)
    firsts, lasts = np.searchsorted(wave, wave), np.searchsorted(wave, wave, "right") - 1

    def at(growth: float) -> np.ndarray:
        return np.searchsorted(keys, keys + np.log(growth)).clip(firsts, lasts)

    before, after, early = at(0.78), at(1.5), at(0.62)
    inner = notes[m.INNER_COLOUR : m.INNER_COLOUR + 3] / area
    outer = notes[m.OUTER_COLOUR : m.OUTER_COLOUR + 3] / outline
    variance = np.maximum(notes[m.INNER_SQUARES] / area - (inner**2).sum(axis=0), 0)
    outer_variance = np.maximum(notes[m.OUTER_SQUARES] / outline - (outer**2).sum(axis=0), 0)
    gap = ((inner - outer) ** 2).sum(axis=0)
    separation = gap / (gap + variance + outer_variance + _FAINT**2)
    inner_slope = _log(notes[m.INNER_SLOPE] / area + _FAINT)
    cl = edge - notes[m.INNER_LOG_SLOPE] / area
    sd = _log(np.sqrt(variance) + _FAINT)
    return terms | {
        "size": np.log(area * run.level.binning.prod()),
        "nodes": np.log(radius),
        "rsize": np.log(area * run.level.binning.prod()) / run.level.ndim,
        "irad2": 1 / radius / run.level.binning.prod() ** (1 / run.level.ndim),
        "edge": np.tanh((edge - inner_slope) / 1.5),
        "clm": edge - inner_slope,
        "gb": edge - typical,
        "gbt": np.tanh(edge - typical),
        "gs": typical,
        "cl": cl,
        "clt": np.tanh(cl),
        "sd": sd - typical,
        "sde": sd - edge,
        "dif": _log(np.sqrt(gap) + _FAINT) - typical,
        "evenness": edge - _log(notes[m.EDGE_SLOPE] / outline + _FAINT),
        "even2": np.maximum(edge - _log(notes[m.EDGE_SLOPE] / outline), -3).clip(max=0),
        "drop": np.minimum(edge - edge[after], 1.2),
        "rise": np.clip(edge - edge[early], -1.2, 1.2),
        "delay": _log(time / radius),
        "stall": _log((time - time[before] + 1) / (radius - radius[before] + 0.3)),
        "fut": _log((time[at(1.2)] - time + 1) / (radius[at(1.2)] - radius + 0.3)),
        "separation": separation,
        "fillc": terms["solidity"] * (1 - separation),
        "offc": terms["off centre"] * (1 - separation),
        "roughc": terms["raggedness"] * (1 - separation),
        "elc": terms["elongation"] * (1 - separation),
        "offd": terms["off centre"] * (1.2 - np.clip(edge - edge[after], 0, 1.2)),
        "con": np.clip(cl + edge - edge[after], 0, 4),
        "_d": edge - edge[after],
        "_f": edge - inner_slope + edge - (edge[after] + edge[early]) / 2,
        "_r": radius,
    }


def _best_within(values: np.ndarray, waves: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """For each note, the greatest value among its wave's notes of at most half its width."""
    table = np.zeros((waves.max() + 1, steps.max() + 6), values.dtype)
    np.maximum.at(table.reshape(-1), waves * table.shape[1] + steps + 5, values)
    return np.maximum.accumulate(table, axis=1)[waves, steps]


def measures(runs: Sequence[March]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The wave of each note of all the runs, and its measures."""
    each = run_all(_measures, runs)
    terms = {name: np.concatenate([own[name] for own in each]) for name in each[0]}
    waves = np.concatenate([run.notes[:, m.WAVE] for run in runs]).astype(np.intp)
    steps, wide = (8 * terms["rsize"]).astype(np.intp), terms["_r"] > 2.5
    terms["inner drop"] = _best_within(np.clip(terms["_d"] - 0.7, 0, 1.5) * wide, waves, steps)
    terms["inner edge"] = _best_within(np.clip(terms["cl"] - 1.2, 0, 1.5) * wide, waves, steps)
    return waves, terms


def choose_stops(runs: Sequence[March]) -> tuple[list[np.ndarray], np.ndarray]:
    """For each run, the area at which each wave stops, or 0; and each wave's score."""
    waves, terms = measures(runs)
    scores = np.sum([weight * terms[name] for name, weight in WEIGHTS.items()], axis=0)
    best = np.full(len(runs[0].starts.states), -np.inf)
    np.maximum.at(best, waves, scores)
    tops = np.flatnonzero(scores == best[waves])
    tops = tops[np.unique(waves[tops], return_index=True)[1]]
    of_runs = np.repeat(np.arange(len(runs)), [len(run.notes) for run in runs])
    stops = np.zeros((len(runs), best.size), np.int64)
    stops[of_runs[tops], waves[tops]] = np.concatenate([run.notes[:, m.AREA] for run in runs])[tops]
    return list(stops), best
