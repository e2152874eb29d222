"""`grow` from strokes and from clicks, beside GrabCut and a seeded watershed, with their times."""

import sys
import time
from functools import partial
from pathlib import Path

import cv2
import nibabel
import numpy as np
from imageio.v3 import imread as read
from scipy import ndimage
from skimage import color, filters, segmentation
from timing import print_header, print_row

import pulseseg
from pulseseg.metrics import object_f1, pixel_f

ORGANS = {"liver": 5, "spleen": 1, "right kidney": 2, "left kidney": 3}


def images_with(folder, name, *kinds):
    """Yield each image of a set, followed by its file in each of these folders."""
    for path in sorted(Path(folder, name, "images").iterdir()):
        yield read(path), *(read(Path(folder, name, kind, path.name)) for kind in kinds)


def scan(folder, kind):
    """A volume of 3 mm voxels, and its model labels."""
    paths = (
        f"{folder}/scans/volumes/abdomen_{kind}_3mm{end}.nii.gz" for end in ("", "_model_labels")
    )
    image, labels = (np.ascontiguousarray(nibabel.load(path).get_fdata().T) for path in paths)
    return image, labels.astype(np.int32)


def clicks(truth, rng=None):
    """Each object's innermost pixel; or with `rng`, any that lies 0.6 as deep."""
    seeds = np.zeros(truth.shape, np.int32)
    for label, box in enumerate(ndimage.find_objects(truth), 1):
        if box:
            padded = ndimage.distance_transform_edt(np.pad(truth[box] == label, 1))
            depths = padded[(slice(1, -1),) * truth.ndim]
            at = (
                rng.choice(np.flatnonzero(depths >= 0.6 * depths.max())) if rng else depths.argmax()
            )
            seeds[box][np.unravel_index(at, depths.shape)] = label
    return seeds


def grow(image, seeds, **options):
    channel_axis = -1 if image.ndim > seeds.ndim else None
    return pulseseg.grow(image, seeds, channel_axis=channel_axis, **options)


def grabcut(image, seeds):
    """Starting from the label of each pixel's nearest stroke."""
    nearest = seeds[*ndimage.distance_transform_edt(seeds == 0, return_indices=True)[1]]
    guess = np.where(nearest == 1, cv2.GC_PR_FGD, cv2.GC_PR_BGD)
    states = np.choose(seeds, [guess, cv2.GC_FGD, cv2.GC_BGD]).astype(np.uint8)
    cv2.grabCut(image, states, None, *np.zeros((2, 1, 65)), 5, cv2.GC_INIT_WITH_MASK)
    return 2 - (states & 1)


def seeded_watershed(image, seeds, *, flatten, by_depth):
    """Within Otsu's mask, on the side of it that the seeds lie toward."""
    gray = color.rgb2hed(image)[..., 0] if image.ndim == 3 else image.astype(float)
    smooth = ndimage.gaussian_filter(gray, 1)
    smooth -= ndimage.uniform_filter(smooth, flatten) if flatten else 0
    smooth *= 1 if smooth[seeds > 0].mean() > smooth.mean() else -1
    mask = (smooth > filters.threshold_otsu(smooth)) | (seeds > 0)
    elevation = (
        -ndimage.distance_transform_edt(ndimage.binary_fill_holes(mask)) if by_depth else -smooth
    )
    return segmentation.watershed(elevation, seeds, mask=(elevation < 0) if by_depth else mask)


def scored(method, cases):
    """The mean score and milliseconds, over (image, seeds, scoring function)."""
    method(*cases[0][:2])
    rows = []
    for image, seeds, score in cases:
        start = time.perf_counter()
        labels = method(image, seeds)
        spent = time.perf_counter() - start
        rows.append((score(labels), 1000 * spent))
    return np.mean(rows, axis=0)


def stroke_iou(labels, truth, known):
    found, truth = labels[known > 0] == 1, truth[known > 0] > 0
    return np.sum(found & truth) / np.sum(found | truth)


def run(data_folder):
    def report(job, ours, peer_name, peers, cases):
        score, ms = scored(ours, cases)
        theirs, their_ms = max(tuple(scored(peer, cases)) for peer in peers)
        times = f"{ms:.0f}", f"{their_ms:.0f}", f"{their_ms / ms:.1f}×"
        print_row(job, f"{score:.3f}", peer_name, f"{theirs:.3f}", *times)

    print_header("job", "`grow`", "peer", "its score", "our ms", "its ms", "our speed")
    strokes = images_with(data_folder, "scribbles", "seeds", "truth", "masks")
    cases = [(x, seeds, partial(stroke_iou, truth=t, known=k)) for x, seeds, t, k in strokes]
    report("scribbles, IoU", partial(grow, fill=True), "GrabCut", [grabcut], cases)
    watersheds = [
        partial(seeded_watershed, flatten=f, by_depth=d) for f in (0, 21, 101) for d in (0, 1)
    ]
    for name in ("particles", "tissue", "bacteria", "stained"):
        pairs = images_with(data_folder, name, "truth")
        cases = [(x, clicks(t), partial(object_f1, truth=t)) for x, t in pairs]
        report(
            f"{name}, a click each, object F1",
            grow,
            "seeded watershed, best of 6",
            watersheds,
            cases,
        )

    print_header("one click, Dice with model labels", *ORGANS)
    for kind in ("ct", "mr"):
        image, truth = scan(data_folder, kind)
        organs = [truth == label for label in ORGANS.values()]
        dice = [pixel_f(grow(image, clicks(each.astype(int))), each) for each in organs]
        print_row(kind.upper(), *(f"{value:.3f}" for value in dice))


if __name__ == "__main__":
    run(sys.argv[1])
