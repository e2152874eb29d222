"""Regions on photographs, beside scikit-image's Felzenszwalb as tuned on the same set."""

import sys
from functools import partial

import numpy as np
from datasets import photos
from peers import felzenszwalb
from skimage.metrics import contingency_table, variation_of_information
from timing import print_header, print_row

import pulseseg
from pulseseg.metrics import covering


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


if __name__ == "__main__":
    run(sys.argv[1])
