"""The search for the constants of `foreground` and `objects`, one constant at a time.

    python benchmarks/search.py DATA_FOLDER [--seconds N] [--only PREFIX ...] [--without SET]
    python benchmarks/search.py DATA_FOLDER --worth

It starts from the constants in the source, and prints those that it changed. `--worth` prints
what the score loses when each constant alone is halved, and when it is raised by half.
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
# Small sets count less, and so do sets that were made from another.
WEIGHTS = {"documents": 4, "nuclei": 4, "stained": 2, "particles": 1.5, "bacteria": 0.4}
WEIGHTS |= {"generated objects": 2, "generated masks": 2, "generated blanks": 0.5}
STRIDES = {"documents": 2, "debris": 3, "plants": 2, "particles": 2, "embryos": 2, "tissue": 2}
LEAST_GAIN = 2e-4


def stage_of(name):
    return "ink" if name.startswith("ink_") else "vote" if name.startswith("vote_") else "waves"


def sets_of(folder):
    sets = {name: real_cases(folder, name)[:: STRIDES.get(name, 1)] for name in REAL}
    pages = [case for case in real_cases(folder, "documents")[1::2] if case.image.size < 1e6]
    sets["documents, faded"] = [faded(case) for case in pages[::2]]
    sets["documents, shadowed"] = [shadowed(case) for case in pages[1::2]]
    return sets | generated_cases(seeds=[10])


def _only(stage, tuned):
    return TUNED._replace(**{k: v for k, v in tuned._asdict().items() if stage_of(k) == stage})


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


def score(case, tuned, for_estimate):
    """What a constant cannot change is not computed again."""
    estimate = _estimate(
        case,
        for_estimate._replace(
            **{k: getattr(TUNED, k) for k in TUNED._fields if stage_of(k) == "ink"}
        ),
    )
    return _score(case, estimate, _only("ink" if estimate.kind == "strokes" else "waves", tuned))


def means(sets, tuned, for_estimate=None):
    return {
        name: np.mean([score(case, tuned, for_estimate or tuned) for case in cases])
        for name, cases in sets.items()
    }


def overall(sets, tuned, for_estimate=None):
    each = means(sets, tuned, for_estimate)
    return np.average(list(each.values()), weights=[WEIGHTS.get(name, 1) for name in each])


def search(sets, names, seconds, start=TUNED, report=print):
    """Move each constant by a fraction while that helps. The fraction shrinks when it does not."""
    tuned, steps, deadline = start, dict.fromkeys(names, 0.3), time.monotonic() + seconds
    while time.monotonic() < deadline and max(map(abs, steps.values())) > 0.08:
        # The estimates are kept for a round, unless the constant is one of the vote's.
        held = tuned
        for name in names:

            def worth(candidate, held=held):
                votes = {k: v for k, v in candidate._asdict().items() if stage_of(k) == "vote"}
                return overall(sets, candidate, held._replace(**votes))

            best, before = worth(tuned), tuned
            for step in (steps[name], -steps[name]):
                while time.monotonic() < deadline:
                    moved = float(f"{getattr(tuned, name) * np.exp(step):.2g}")
                    candidate = tuned._replace(**{name: moved})
                    if (new := worth(candidate)) < best + LEAST_GAIN:
                        break
                    tuned, best, steps[name] = candidate, new, step
                if tuned != before:
                    report(f"{name} = {getattr(tuned, name)}  # {best:.4f}")
                    break
            else:
                steps[name] /= 2
    return tuned


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--seconds", type=float, default=900)
    parser.add_argument("--only", nargs="+", default=[""], metavar="PREFIX")
    parser.add_argument("--without", choices=REAL)
    parser.add_argument("--worth", action="store_true")
    given = parser.parse_args()
    sets = {k: v for k, v in sets_of(given.folder).items() if k.split(",")[0] != given.without}
    names = [name for prefix in given.only for name in TUNED._fields if name.startswith(prefix)]
    if given.worth:
        for name in names:
            changed = (TUNED._replace(**{name: getattr(TUNED, name) * k}) for k in (0.5, 1.5))
            held = None if stage_of(name) == "vote" else TUNED
            losses = (overall(sets, TUNED) - overall(sets, each, held) for each in changed)
            print(name, *(f"{loss:.4f}" for loss in losses), flush=True)
        return
    tuned = search(sets, names, given.seconds, report=lambda line: print(line, flush=True))
    print(", ".join(f"{name} {mean:.3f}" for name, mean in means(sets, tuned).items()))


if __name__ == "__main__":
    main()
