"""Choose where each wave stops: the one of its notes, on any level, that best outlines a thing."""

from collections.abc import Sequence

import numpy as np

from pulseseg._core.threads import run_all
from pulseseg._grow.marching import AREA, March, march, starts_on
from pulseseg._grow.measures import measures
from pulseseg._grow.pyramid import Level

# What slows a wave: difference from its mean colour, the step from pixel to pixel, fading toward
# the surroundings' colour and a thin gap; and last, how much of their sum it ignores. One kind
# keeps to an even tone, as of an organ. The other takes all that stands out, as of a nucleus.
KINDS = ((4.0, 4.0, 0.0, 0.0, 0.0), (0.0, 0.0, 8.0, 50.0, 0.0))
_BUDGET = {2: 4000, 3: 60_000}  # pixels a wave at full size, and half on each other level

# A note's score is the sum of its measures times these. benchmarks/tune_grow.py fits them.
# Four were then moved, by up to a third, on the final labels of benchmarks/quality_grow.py.
WEIGHTS = {
    # The outline:
    "strength": 12.0,  # its slope, over that around the seed
    "an edge": 1.4,  # its slope, over that inside
    "drop": 3.5,  # its slope, over that of the outline half as large again
    "evenness": 4.0,  # a weak stretch is a leak or a cut
    "stall": 2.8,  # the wave has slowed on reaching it
    "delay": -2.6,  # but was quick before
    # A clear outline further in is the thing that was meant.
    "inner drop": -11.3,
    "inner edge": -12.2,
    # The shape, which decides where the outline does not:
    "raggedness": -22.1,
    "elongation": 10.9,  # forgives a rod its long outline
    "solidity": -17.1,  # and a bent one
    "vague solidity": 23.0,  # unless it hardly differs from what is outside
    "separation": -3.5,  # balances the last, which grows with it
    "off centre": -6.0,
    "on frame": -66.1,
    "smallness": -50.3,  # noise outlines a few pixels well
    "modest size": -2.3,
    "mere seed": -22.0,
}
# Seeds in one image often mark things of one size, which settles a close choice.
_TEMPERATURE, _AGREEMENT, _RARE_SIZE, _STEPS_AN_E = 2.0, 4.0, 0.1, 5
# In natural logarithms of slope: an outline that is beyond doubt, and one that cuts a thing short.
_CLEAR, _EVEN, _UNEVEN, _SAME_EDGE = 1.0, 0.2, 0.2, 0.7
_MOST_COMPLETION, _JUST_SHORT = 4.0, 0.4  # and of area
_ON_THE_EDGE = 15.0  # the weight of slope, among such outlines
_ONE_TONE = (
    0.12  # of its contrast, the most that a whole differs from its part; a body differs more
)


def run_waves(pyramid: Sequence[Level], places: np.ndarray, waves: np.ndarray) -> list[March]:
    count = int(waves.max())
    starts = run_all(lambda level: starts_on(level, places, waves, count), pyramid)
    budgets = [_BUDGET[level.ndim] // (1 if level is pyramid[0] else 2) for level in pyramid]
    plans = [
        (level, own, gains, budget)
        for level, own, budget in zip(pyramid, starts, budgets, strict=True)
        for gains in KINDS
    ]
    return run_all(lambda plan: march(*plan), plans)


def _best(scores: np.ndarray, waves: np.ndarray, count: int) -> np.ndarray:
    """For each wave its first note of the highest score, or -1 if it has none."""
    highest, notes = np.full(count, -np.inf), np.full(count, -1)
    np.maximum.at(highest, waves, scores)
    tops = np.flatnonzero(scores == highest[waves])[::-1]
    notes[waves[tops]] = tops
    return notes


def _agreement(scores: np.ndarray, waves: np.ndarray, sizes: np.ndarray, count: int) -> np.ndarray:
    """For each note, a bonus by how likely the other waves are to stop at its size."""
    steps = (sizes * _STEPS_AN_E).astype(np.intp)
    span, highest = steps.max() + 1, scores[_best(scores, waves, count)]
    odds = np.exp((scores - highest[waves]) / _TEMPERATURE)
    chances = np.bincount(waves * span + steps, odds, count * span).reshape(count, span)
    chances /= chances.sum(axis=1, keepdims=True).clip(1)
    overlaps = np.exp(-abs(np.subtract.outer(range(span), range(span))) / _STEPS_AN_E)
    others = np.einsum("ws,st->wt", chances.sum(axis=0) - chances, overlaps) + 1
    return (
        _AGREEMENT * np.log(others / others.max(axis=1, keepdims=True) + _RARE_SIZE)[waves, steps]
    )


def _completions(found: dict[str, np.ndarray], chosen: np.ndarray) -> np.ndarray:
    """Which notes close an edge that their wave's chosen note follows in part, or nearly meets.

    A compact part of a ring or a star outscores the whole, however clear that is.
    """
    unevenness, growth = found["mean edge"] - found["edge"], found["size"] - found["size"][chosen]
    clear = (found["over inside"] > _CLEAR) & (unevenness < _EVEN)
    # A wave that others have hemmed in cannot show that the slope falls beyond.
    clear &= (
        np.where(found["near its end"], found["over inside"] / 4, found["over beyond"]) > _CLEAR / 2
    )
    clear &= abs(found["gray"] - found["gray"][chosen]) < _ONE_TONE * found["contrast"]
    same_edge = (found["mean edge"] + unevenness.clip(max=2))[chosen] > found["edge"] - _SAME_EDGE
    in_part = same_edge & (unevenness[chosen] > _UNEVEN) & (growth < _MOST_COMPLETION)
    just_short = (found["edge"] > found["edge"][chosen] + _UNEVEN) & (growth < _JUST_SHORT)
    return clear & (growth > 0) & (in_part | just_short)


def choose_stops(runs: Sequence[March]) -> tuple[list[np.ndarray], np.ndarray]:
    """For each run, the area at which each wave stops, or 0; and each wave's score."""
    found, count = measures(runs), len(runs[0].starts.states)
    waves = found["wave"]
    own = np.sum([weight * found[name] for name, weight in WEIGHTS.items()], axis=0)
    scores = own + _agreement(own, waves, found["size"], count)
    complete = _completions(found, _best(scores, waves, count)[waves])
    scores += complete * (1000 + _ON_THE_EDGE * found["edge"])
    notes = _best(scores, waves, count)
    chosen = notes[notes >= 0]

    of_runs = np.repeat(np.arange(len(runs)), [len(run.notes) for run in runs])
    stops = np.zeros((len(runs), count), np.int64)
    stops[of_runs[chosen], waves[chosen]] = np.concatenate([run.notes[:, AREA] for run in runs])[
        chosen
    ]
    return list(stops), np.where(notes >= 0, own[notes], -np.inf)
