"""Accuracy beside the tuned peers: python benchmarks/quality.py DATA_FOLDER"""

import sys
from functools import partial

import numpy as np
import peers
import quality_photos
from datasets import labelled
from PIL import Image
from timing import print_header, print_row

from pulseseg import foreground, objects
from pulseseg.metrics import object_f1, pixel_f

TRIALS = {
    "documents, F": (
        "documents",
        foreground,
        pixel_f,
        {"Otsu": peers.otsu_ink, "Sauvola": peers.sauvola, "ISauvola": peers.isauvola},
    ),
    "nuclei, F": ("nuclei", foreground, pixel_f, {"Otsu": peers.otsu_cells}),
    "nuclei, object F1": ("nuclei", objects, object_f1, {"watershed": peers.otsu_watershed}),
}


def doubled(image):
    larger = (2 * image.shape[1], 2 * image.shape[0])
    return np.array(Image.fromarray(image).resize(larger, Image.Resampling.BILINEAR))


# What each does to the image, and to the truth.
VARIANTS = {
    "inverted": (np.invert, np.asarray),
    "quarter turn": (np.rot90, np.rot90),
    "enlarged 2×": (doubled, lambda truth: truth.repeat(2, 0).repeat(2, 1)),
    "12-bit": (lambda image: np.rint(image * (4095 / 255)).astype(np.uint16), np.asarray),
    "float": (lambda image: image / np.float32(255), np.asarray),
}


def scores(method, score, images, change=(np.asarray, np.asarray)):
    return np.array(
        [score(method(change[0](image)), change[1](truth)) for _, image, truth in images]
    )


def run(data_folder):
    sets = {name: list(labelled(data_folder, name)) for name in ("documents", "nuclei")}
    print_header("set, score", "method", "mean", "tuning part", "every third", "worst")
    for title, (name, task, score, rivals) in TRIALS.items():
        ours = {"pulseseg": task, "pulseseg, linking off": partial(task, linking=False)}
        for label, method in (ours | rivals).items():
            each = scores(method, score, sets[name])
            parts = each, np.delete(each, np.s_[2::3]), each[2::3], each.min()
            print_row(title, label, *(f"{part.mean():.3f}" for part in parts))
    print_header("set, score", *VARIANTS)
    for title, (name, task, score, _) in TRIALS.items():
        means = (scores(task, score, sets[name], change).mean() for change in VARIANTS.values())
        print_row(title, *(f"{mean:.3f}" for mean in means))
    quality_photos.run(data_folder)


if __name__ == "__main__":
    run(sys.argv[1])
