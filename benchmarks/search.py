"""The search for the constants of `foreground` and `objects`, one constant at a time.

    python benchmarks/search.py DATA_FOLDER [--seconds N] [--only PREFIX ...]

It starts from the constants in the source, and prints those that it changed.
"""

import argparse
import time
from functools import cache

import numpy as np
from labelled_sets import REAL, faded, generated_cases, real_cases, shadowed

from pulseseg import _foreground, _objects
from pulseseg._core.inputs import scene_of
from pulseseg._foreground.constants import TUNED
from pulseseg._foreground.prepare import prepare

SEGMENT = {"foreground": _foreground.segment, "objects": _objects.segment}
WEIGHTS = {"documents": 4, "nuclei": 4, "stained": 1.5, "tissue": 1.5, "bacteria": 1}
WEIGHTS |= {"generated objects": 2, "generated masks": 2, "generated blanks": 0.5}
# The search sees every so many images of the slower sets.
STRIDES = {"debris": 3, "plants": 2, "particles": 2, "embryos": 2, "tissue": 2}
LEAST_GAIN = 2e-4

INK = tuple(name for name in TUNED._fields if name.startswith("ink_"))
VOTE = tuple(name for name in TUNED._fields if name.startswith("vote_"))
AFTER_ESTIMATE = ("bias", "volume_bias", "alien_weight", "outline_level", "dip", "least_part")
AFTER_ESTIMATE += ("split_gray", "split_size", "split_round", *INK)


def sets_of(folder):
    sets = {name: real_cases(folder, name)[:: STRIDES.get(name, 1)] for name in REAL}
    pages = [case for case in real_cases(folder, "documents")[1::2] if case.image.size < 1e6]
    sets["documents, faded"] = [faded(case) for case in pages[::2]]
    sets["documents, shadowed"] = [shadowed(case) for case in pages[1::2]]
    masks = {"generated masks": generated_cases(range(10, 14))["generated masks"]}
    return sets | generated_cases(seeds=[10]) | masks


def _reset(tuned, names):
    return tuned._replace(**{name: getattr(TUNED, name) for name in names})


@cache
def _estimate(case, tuned):
    scene = scene_of(case.image, **case.options)
    return prepare(scene, may_be_strokes=case.task == "foreground", tuned=tuned).estimate


@cache
def _score(case, estimate, tuned):
    if estimate.contrast == 0:
        return case.score(
            np.zeros(case.truth.shape[: 2 + ("spacing" in case.options)], int), case.truth
        )
    found = SEGMENT[case.task](case.image, estimate=estimate, tuned=tuned, **case.options)[0]
    return case.score(found, case.truth)


def score(case, tuned):
    """What a constant cannot change is not computed again."""
    estimate = _estimate(case, _reset(tuned, AFTER_ESTIMATE))
    unused = set(TUNED._fields) - set(INK) if estimate.kind == "strokes" else INK + VOTE
    return _score(case, estimate, _reset(tuned, unused))


def means(sets, tuned):
    return {name: np.mean([score(case, tuned) for case in cases]) for name, cases in sets.items()}


def overall(sets, tuned):
    each = means(sets, tuned)
    return np.average(list(each.values()), weights=[WEIGHTS.get(name, 1) for name in each])


def search(sets, names, seconds, tuned=TUNED):
    """Move each constant by a fraction while that helps. The fraction shrinks when it does not."""
    steps, deadline = dict.fromkeys(names, 0.25), time.monotonic() + seconds
    best = overall(sets, tuned)
    while time.monotonic() < deadline and max(map(abs, steps.values())) > 0.08:
        for name in names:
            before = tuned
            for step in (steps[name], -steps[name]):
                while time.monotonic() < deadline:
                    moved = float(f"{getattr(tuned, name) * np.exp(step):.2g}")
                    candidate = tuned._replace(**{name: moved})
                    if (new := overall(sets, candidate)) < best + LEAST_GAIN:
                        break
                    tuned, best, steps[name] = candidate, new, step
                if tuned != before:
                    print(f"{name} = {getattr(tuned, name)}  # {best:.4f}", flush=True)
                    break
            else:
                steps[name] /= 2
    return tuned


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--seconds", type=float, default=900)
    parser.add_argument("--only", nargs="+", default=[""], metavar="PREFIX")
    given = parser.parse_args()
    sets = sets_of(given.folder)
    names = [name for prefix in given.only for name in TUNED._fields if name.startswith(prefix)]
    tuned = search(sets, names, given.seconds)
    print(", ".join(f"{name} {mean:.3f}" for name, mean in means(sets, tuned).items()))


if __name__ == "__main__":
    main()
