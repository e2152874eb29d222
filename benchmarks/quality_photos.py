"""Regions on photographs, beside scikit-image's Felzenszwalb as tuned on the same set."""

import sys
from functools import partial

import numpy as np
from datasets import photos
from peers import felzenszwalb
from skimage.metrics import contingency_table, variation_of_information
from timing import print_header, print_row, race

import pulseseg
from pulseseg.metrics import covering

REDRAWN = 0.8  # the covering of the first result, under which a photograph counts as redrawn


def rand_index(found, truth):
    """The share of pixel pairs on which both agree: together in both, or apart in both."""
    table = contingency_table(truth, found).toarray()
    both, ours, theirs = (np.square(part).sum() for part in (table, table.sum(0), table.sum(1)))
    return 1 - (ours + theirs - 2 * both) / (truth.size * (truth.size - 1))


def scores(found, maps):
    """Covering, Rand index and variation of information in bits, averaged over the maps."""
    each = [
        (covering(found, t), rand_index(found, t), variation_of_information(t, found).sum())
        for t in maps
    ]
    return np.mean(each, axis=0)


def run(data_folder):
    methods = [
        ("`regions`", False, pulseseg.regions),
        ("`regions`, linking off", False, partial(pulseseg.regions, linking=False)),
        ("Felzenszwalb, tuned", False, felzenszwalb),
        ("`regions`", True, partial(pulseseg.regions, channel_axis=-1)),
        ("Felzenszwalb, the same setting", True, felzenszwalb),
    ]
    print_header(
        "method", "photos", "covering", "1st, 3rd, ...", "2nd, 4th, ...", "Rand index", "VI (bits)"
    )
    for name, colour, segment in methods:
        each = [
            scores(segment(image), maps) for _, image, maps in photos(data_folder, colour=colour)
        ]
        covered, rand, information = np.transpose(each)
        columns = (covered, covered[::2], covered[1::2], rand, information)
        print_row(name, "colour" if colour else "gray", *(f"{c.mean():.3f}" for c in columns))

    print_header("change to a gray photograph", "redrawn", "mean covering of the first result")
    rng, images = np.random.default_rng(0), [image for _, image, _ in photos(data_folder)]
    firsts = [pulseseg.regions(image) for image in images]
    changes = {
        "a black border of 8 pixels": lambda x: pulseseg.regions(np.pad(x, 8))[8:-8, 8:-8],
        "noise of ±1 level": lambda x: pulseseg.regions(
            np.clip(x + rng.integers(-1, 2, x.shape), 0, 255)
        ),
    }
    for name, changed in changes.items():
        pairs = zip(images, firsts, strict=True)
        kept = np.array([covering(changed(x), first) for x, first in pairs])
        print_row(name, f"{np.sum(kept < REDRAWN)} of {kept.size}", f"{kept.mean():.3f}")

    print_header("photographs", "our ms", "Felzenszwalb's ms", "our speed")
    for name, channel_axis in (("gray", None), ("colour", -1)):
        some = [image for _, image, _ in photos(data_folder, colour=bool(channel_axis))][::10]
        calls = partial(pulseseg.regions, channel_axis=channel_axis), felzenszwalb
        ours, theirs = np.mean([race(*(partial(call, x) for call in calls)) for x in some], axis=0)
        print_row(name, f"{1000 * ours:.1f}", f"{1000 * theirs:.0f}", f"{theirs / ours:.1f}×")


if __name__ == "__main__":
    run(sys.argv[1])
