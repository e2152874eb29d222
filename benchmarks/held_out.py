"""Each set's score with constants chosen by the other sets: python benchmarks/held_out.py DATA

Every constant is scored at its own value, a lower and a higher one. For each set, the others then
pick among the three. The values that they start from were searched with the set in view.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import numpy as np
import search
from labelled_sets import REAL, real_cases
from timing import print_header, print_row

from pulseseg._core.threads import serial
from pulseseg._foreground.constants import TUNED

FACTORS = (1, 0.7, 1.4)
sets_of = cache(search.sets_of)


def moved(name, factor):
    return {name: getattr(TUNED, name) * factor}


def means_around(folder, name):
    with serial():
        return [search.means(sets_of(folder), TUNED._replace(**moved(name, k))) for k in FACTORS]


def without(left_out, means):
    names = [name for name in means if name.split(",")[0] != left_out]
    weights = [search.WEIGHTS.get(name, 1) for name in names]
    return np.average([means[name] for name in names], weights=weights)


def scores_of(folder, name, tuned):
    cases = real_cases(folder, name)
    with serial():
        return [np.mean([search.score(case, each) for case in cases]) for each in (TUNED, tuned)]


def run(folder):
    with ProcessPoolExecutor() as pool:
        table = dict(
            zip(TUNED._fields, pool.map(partial(means_around, folder), TUNED._fields), strict=True)
        )
        changes = {left_out: {} for left_out in REAL}
        for left_out, own in changes.items():
            for name, means in table.items():
                worths = np.array([without(left_out, each) for each in means])
                if worths.max() > worths[0] + search.LEAST_GAIN:
                    own |= moved(name, FACTORS[worths.argmax()])
        constants = [TUNED._replace(**own) for own in changes.values()]
        scores = pool.map(partial(scores_of, folder), REAL, constants)
        print_header("set", "as shipped", "chosen without it", "constants that moved")
        for (name, own), (shipped, held_out) in zip(changes.items(), scores, strict=True):
            print_row(name, f"{shipped:.3f}", f"{held_out:.3f}", len(own))
    print_header("constant", "most that a set loses", "overall change, lower", "higher")
    for name, (usual, *others) in table.items():
        loss = max(usual[each] - other[each] for other in others for each in usual)
        gains = (without(None, other) - without(None, usual) for other in others)
        print_row(name, f"{loss:.3f}", *(f"{gain:+.4f}" for gain in gains))


if __name__ == "__main__":
    run(sys.argv[1])
