"""`regions(method="walls")` on packed cells, beside a watershed tuned for each set, with times."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from datasets import read
from scipy import ndimage
from skimage import morphology, segmentation
from timing import print_header, print_row, race

import pulseseg
from pulseseg.metrics import object_f1

PEAK_HEIGHTS = {"neurites": 0.8, "cornea": 0.1}  # deviations


def watershed(image, height, mask=None):
    smooth = ndimage.gaussian_filter(image.astype(float), 3)
    markers = ndimage.label(morphology.h_maxima(smooth, height * smooth.std()))[0]
    return segmentation.watershed(-smooth, markers, mask=mask)


def run(data_folder):
    """Pixels whose truth is 0 are left out, but a sliver of an unlabelled cell is an error."""
    print_header("set, object F1", "walls", "watershed", "our ms", "its ms", "our speed")
    for name, masked in (("neurites", False), ("cornea", False), ("cornea", True)):
        folder, rows = Path(data_folder, name), []
        for path in sorted((folder / "images").iterdir()):
            image, truth = read(path), read(folder / "truth" / path.name)
            mask = read(folder / "masks" / path.name) > 0 if masked else None
            calls = (
                partial(pulseseg.regions, image, method="walls", mask=mask),
                partial(watershed, image, PEAK_HEIGHTS[name], mask),
            )
            scores = [object_f1(call()[truth > 0], truth[truth > 0]) for call in calls]
            rows.append([*scores, *race(*calls, seconds=0.4)])
        ours, theirs, time, their_time = np.mean(rows, axis=0)
        times = f"{1000 * time:.0f}", f"{1000 * their_time:.0f}", f"{their_time / time:.1f}×"
        print_row(name + ", given its mask" * masked, f"{ours:.3f}", f"{theirs:.3f}", *times)


if __name__ == "__main__":
    run(sys.argv[1])
