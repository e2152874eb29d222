"""`ridges` beside Sato's filter with hysteresis, with their times.

With --vary after the data folder, it scores each constant a fifth lower and higher instead.
"""

import sys
import time
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np
from datasets import read
from scipy import ndimage
from skimage import color, filters
from timing import print_header, print_row

from pulseseg._ridges import PARAMS, segment
from pulseseg.metrics import near_f, pixel_f


def sato(gray, field, sigmas, percentiles):
    flat = gray / np.maximum(ndimage.uniform_filter(gray, 51), 1e-3)
    response = filters.sato(flat, sigmas) * field
    return filters.apply_hysteresis_threshold(
        response, *np.percentile(response[field], percentiles)
    )


def sato_on_retina(image, field):
    """It is given the field, less the rim, which it would take for a vessel."""
    return sato(image[..., 1] / 255, ndimage.minimum_filter(field, 11), (1, 2), (84, 98))


def sato_on_road(image, field):
    return sato(color.rgb2gray(image), field, (2, 3), (95, 99.8))


def ridges(image, field, params=PARAMS):
    """It is told neither the field nor the polarity."""
    return segment(image, channel_axis=-1, params=params)[0]


SETS = {"vessels": ("F", pixel_f, sato_on_retina), "cracks": ("near F", near_f, sato_on_road)}


def cases(folder, name):
    """Yield each image, its truth, and the field within which it is scored."""
    for path in sorted(Path(folder, name, "images").iterdir()):
        truth, mask = read(Path(folder, name, "truth", path.name)) > 0, path.parents[1] / "masks"
        field = read(mask / path.name) > 0 if mask.exists() else np.ones_like(truth)
        yield read(path), truth & field, field


def scored(methods, score, images):
    """Each method's mean score and median milliseconds. They take turns."""
    methods[0](images[0][0], images[0][2])
    scores, times = np.zeros((2, len(methods), len(images)))
    for at, (image, truth, field) in enumerate(images):
        for which, method in enumerate(methods):
            start = time.perf_counter()
            found = method(image, field)
            times[which, at] = time.perf_counter() - start
            scores[which, at] = score(found & field, truth)
    return scores.mean(axis=1), 1000 * np.median(times, axis=1)


def run(folder):
    print_header("set, score", "`ridges`", "Sato with hysteresis", "our ms", "its ms", "our speed")
    for name, (title, score, peer) in SETS.items():
        scores, (ms, their_ms) = scored([ridges, peer], score, list(cases(folder, name)))
        times = f"{ms:.0f}", f"{their_ms:.0f}", f"{their_ms / ms:.1f}×"
        print_row(f"{name}, {title}", *(f"{value:.3f}" for value in scores), *times)


def vary(folder):
    images = {name: list(cases(folder, name)) for name in SETS}
    print_header("constant", "value", *(f"{name}, lower; higher" for name in SETS))
    for constant, value in asdict(PARAMS).items():
        moved = [replace(PARAMS, **{constant: value * factor}) for factor in (0.8, 1.2)]
        methods = [partial(ridges, params=params) for params in moved]
        scores = [scored(methods, SETS[name][1], images[name])[0] for name in SETS]
        print_row(constant, value, *(f"{lower:.3f}; {higher:.3f}" for lower, higher in scores))


if __name__ == "__main__":
    (vary if sys.argv[2:] == ["--vary"] else run)(sys.argv[1])
