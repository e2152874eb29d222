"""Read the labelled sets from a data folder; docs/benchmarks.md gives its layout."""

import math
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image


def read(path):
    if path.suffix == ".tif":
        return tifffile.imread(path)
    with Image.open(path) as image:
        return np.array(image)


def labelled(folder, name):
    """Yield (name, image, truth) for a set with one truth an image."""
    for path in sorted(Path(folder, name, "images").iterdir()):
        yield path.stem, read(path), read(Path(folder, name, "truth", path.name))


def photos(folder, *, colour=False):
    """Yield (name, image, the annotators' maps)."""
    for path in sorted(Path(folder, "photos", "colour" if colour else "images").iterdir()):
        maps = sorted(Path(folder, "photos", "truth").glob(f"{path.stem}_*.png"))
        yield path.stem, read(path), [read(truth) for truth in maps]


def enlarged_by_mirroring(image, side):
    """A square of any size with the image's own detail, and no new edges."""
    pair = np.hstack([image, image[:, ::-1]])
    four = np.vstack([pair, pair[::-1]])
    repeats = [math.ceil(side / length) for length in four.shape]
    return np.ascontiguousarray(np.tile(four, repeats)[:side, :side])


def spiral(side, width=8):
    """One long dim arm on black, with a bright centre from which a wave must wind outwards."""
    y, x = np.mgrid[:side, :side] - side // 2
    radius = np.hypot(y, x)
    arm = (radius / (2 * width) + np.arctan2(y, x) / (2 * np.pi)) % 1 < 0.5
    return (arm * (150 + 100 * np.exp(-radius / 200))).astype(np.uint8)
