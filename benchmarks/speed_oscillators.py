"""Multi-scaling beside multi-Otsu, and the oscillator methods beside Felzenszwalb."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from datasets import enlarged_by_mirroring, read
from peers import felzenszwalb
from skimage import data
from skimage.filters import threshold_multiotsu
from timing import print_header, print_row, race

import pulseseg
from pulseseg import models


def multi_otsu(image):
    return np.digitize(image, threshold_multiotsu(image, classes=5))


def regions(image):
    return pulseseg.regions(image, method="oscillators")


def regions_in_time(image):
    return models.oscillate(image, labels=regions(image))


def report(name, case, ours, peer):
    print_row(name, case, f"{ours * 1e3:.1f}", f"{peer * 1e3:.0f}", f"{peer / ours:.1f}×")


def run(data_folder):
    camera = data.camera()
    print_header("ours", "image", "ms", "multi-Otsu at 5 classes, ms", "speed-up")
    times = race(partial(models.multiscale, camera), partial(multi_otsu, camera))
    report("`models.multiscale`", "camera, 512²", *times)

    methods = {
        '`regions(method="oscillators")`': regions,
        "the same, then `models.oscillate`": regions_in_time,
        "`models.oscillate` on the raw image": models.oscillate,
    }
    scan = read(min(Path(data_folder, "scans", "images").iterdir()))
    print_header("ours", "image", "ms", "Felzenszwalb, ms", "speed-up")
    for case, source in {"camera": camera, "CT slice": scan}.items():
        for side in (512, 2048):
            image = enlarged_by_mirroring(source, side)
            for method in methods.values():
                method(source)
            peer = partial(felzenszwalb, image / image.max())
            *ours, theirs = race(*(partial(method, image) for method in methods.values()), peer)
            for name, seconds in zip(methods, ours, strict=True):
                report(name, f"{case}, {side}²", seconds, theirs)


if __name__ == "__main__":
    run(sys.argv[1])
