"""The sets that `foreground` and `objects` are scored on, and how each one is scored."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from datasets import labelled

from pulseseg.metrics import near_f, object_f1, pixel_f

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import ordinary
import scenes

# The task, and the options that describe the images.
REAL = {
    "documents": ("foreground", {}),
    "nuclei": ("objects", {}),
    "stained": ("objects", {"channel_axis": -1}),
    "tissue": ("objects", {"channel_axis": -1}),
    "particles": ("objects", {}),
    "bacteria": ("objects", {}),
    "embryos": ("objects", {"spacing": (1.75, 0.8, 0.8)}),
    "debris": ("foreground", {}),
    "plants": ("foreground", {"channel_axis": -1}),
}
SCORES = {"foreground": pixel_f, "objects": object_f1}


@dataclass(frozen=True, eq=False)
class Case:
    task: str
    image: np.ndarray
    truth: np.ndarray
    score: Callable
    options: dict = field(default_factory=dict)


def real_cases(folder, name):
    task, options = REAL[name]
    return [Case(task, *pair, SCORES[task], options) for _, *pair in labelled(folder, name)]


def _colour(image):
    return {"channel_axis": -1} if image.ndim == 3 else {}


def _blankness(found, truth):
    return max(1 - 100 * np.mean(found > 0), 0)


def _within_a_pixel(found, truth):
    return near_f(found, truth, 1)


def generated_cases(seeds):
    """The tests' scenes, by group."""

    def made(makers):
        return [maker(np.random.default_rng(seed)) for seed in seeds for maker in makers]

    things = made(ordinary.OBJECTS)
    things += [scenes.touching_spheres(seed, (220, 260), (1, 1), 45) for seed in seeds]
    things += [scenes.paper_scene(case) for case in scenes.PAPER_CASES]
    volume = Case("objects", *scenes.touching_spheres(), object_f1, {"spacing": (2.5, 1, 1)})
    return {
        "generated objects": [volume]
        + [Case("objects", image, truth, object_f1, _colour(image)) for image, truth in things],
        "generated masks": [
            Case("foreground", image, truth, _within_a_pixel, _colour(image))
            for image, truth in made(ordinary.MASKS)
        ],
        "generated blanks": [
            Case("foreground", image, image, _blankness, _colour(image))
            for image in made(ordinary.BLANKS)
        ],
    }


def faded(case):
    """A page whose middle third keeps half of its contrast, as gray or red ink would."""
    image, rows = case.image.astype(np.float32), len(case.image) // 3
    middle = image[rows : 2 * rows]
    middle += (np.median(middle) - middle) / 2
    return Case(case.task, image.round().astype(np.uint8), case.truth, case.score)


def shadowed(case):
    """A page with a third of the light on its right side."""
    across = np.arange(case.image.shape[1]) - 0.6 * case.image.shape[1]
    light = 1 - 0.65 / (1 + np.exp(-np.clip(across / 2, -30, 30)))
    return Case(case.task, (case.image * light).round().astype(np.uint8), case.truth, case.score)
