"""Images in chunks: do they agree with whole ones, and what do they cost?

python benchmarks/large.py DATA_FOLDER                 # agreement on real mosaics
python benchmarks/large.py DATA_FOLDER --size 1        # also 2 gigapixels and 1024³, Zarr to Zarr
"""

import argparse
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dask.array as da
import numpy as np
import zarr
from datasets import labelled, photos
from timing import print_header, print_row

import pulseseg
from pulseseg.metrics import covering, object_f1

CHUNK_SHAPES = [(1024, 1024), (333, 777), (200, 200), (97, -1)]
# A small process starts the command, because a child's peak memory counts its parent's.
MEASURED = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def mosaic(images, side, counts, rng):
    """Random squares of the images, side by side."""
    squares = [image[:side, :side] for image in images if min(image.shape) >= side]
    return np.block([[squares[n] for n in row] for row in rng.integers(len(squares), size=counts)])


def hard_mosaic(images, side, rng):
    """With uneven lighting, a blank part, and a ring and a bar that cross many chunks."""
    image = mosaic(images, side, (3072 // side, 4096 // side), rng).astype(np.float32)
    y, x = np.ogrid[: image.shape[0], : image.shape[1]]
    ground, low, high = np.percentile(image, [50, 2, 98])
    image[:1100, :1100] = ground
    is_drawn = (abs(np.hypot(y - 1600, x - 2300) - 1200) < 7) | (abs(y - 0.4 * x - 1200) < 6)
    image[is_drawn] = high if high - ground > ground - low else low
    return (image * (120 + 100 * x / x.max()) + 3000 * np.sin(y / 900) ** 2).astype(np.uint16)


def run(data_folder):
    rng = np.random.default_rng(0)
    pages, nuclei = (
        hard_mosaic([image for _, image, _ in labelled(data_folder, name)], side, rng)
        for name, side in (("documents", 512), ("nuclei", 256))
    )
    pictures = hard_mosaic([image for _, image, _ in photos(data_folder)], 320, rng)
    seeds = np.zeros(nuclei.shape, np.int32)
    found = pulseseg.measure(pulseseg.objects(nuclei))
    seeds[found["centroid-0"].astype(int), found["centroid-1"].astype(int)] = found["label"]

    def grow(image):
        return pulseseg.grow(image, seeds)

    cases = [
        ("pages", pages, pulseseg.foreground, "equal pixels", lambda a, b: np.mean(a == b)),
        ("nuclei", nuclei, pulseseg.foreground, "equal pixels", lambda a, b: np.mean(a == b)),
        ("nuclei", nuclei, pulseseg.objects, "object F1", object_f1),
        ("pages", pages, pulseseg.ridges, "equal pixels", lambda a, b: np.mean(a == b)),
        ("nuclei", nuclei, grow, "object F1", object_f1),
        ("photos", pictures, pulseseg.regions, "covering", covering),
    ]
    names = [f"{rows} × {'all' if columns < 0 else columns}" for rows, columns in CHUNK_SHAPES]
    print_header("mosaic", "task", "against the whole", *names, "identical")
    for name, image, task, score_name, score in cases:
        whole = task(image)
        tiled = [task(da.from_array(image, chunks)).compute() for chunks in CHUNK_SHAPES]
        scores = [f"{score(each, whole):.4f}" for each in tiled]
        same = sum(np.array_equal(each, whole) for each in tiled)
        print_row(name, f"`{task.__name__}`", score_name, *scores, f"{same} of {len(tiled)}")

    # Only a large volume is cut into other tiles in chunks than in memory.
    spheres = volume(384**3).compute()
    whole, tiled = (
        pulseseg.objects(spheres),
        pulseseg.objects(da.from_array(spheres, 100)).compute(),
    )
    print_header("generated volume", "equal mask", "object F1", "covering")
    scores = np.mean((tiled > 0) == (whole > 0)), object_f1(tiled, whole), covering(tiled, whole)
    print_row("384³ in chunks of 100³", *(f"{score:.5f}" for score in scores))


def slide(data_folder, pixels):
    """A lazy 16-bit mosaic of real nuclei."""
    images = [image for _, image, _ in labelled(data_folder, "nuclei")]

    def chunk(block_id):
        return mosaic(images, 256, (4, 4), np.random.default_rng(block_id)) * np.uint16(16)

    chunks = ((1024,) * math.ceil(pixels**0.5 / 1024),) * 2
    return da.map_blocks(chunk, chunks=chunks, meta=np.empty((0, 0), np.uint16))


def volume(pixels):
    """A lazy 16-bit volume of noisy spheres about 20 voxels wide, some of which touch."""
    ball = np.linalg.norm(np.indices((21, 21, 21)) - 10, axis=0) < 10

    def chunk(block_id):
        rng = np.random.default_rng(block_id)
        inside = np.zeros((128, 128, 128), bool)
        for z, y, x in rng.integers(0, 128 - 21, (60, 3)):
            inside[z : z + 21, y : y + 21, x : x + 21] |= ball
        inside = np.roll(inside, rng.integers(128, size=3), (0, 1, 2))
        return (500 + 900 * inside + 80 * rng.standard_normal(inside.shape, "f4")).astype("u2")

    chunks = ((128,) * round(pixels ** (1 / 3) / 128),) * 3
    return da.map_blocks(chunk, chunks=chunks, meta=np.empty((0, 0, 0), np.uint16))


def in_memory(path):
    """Seconds a pixel for the library alone, on a corner of at most 2²⁸ pixels."""
    stored = zarr.open_array(path)
    corner = stored[(slice(int(2 ** (28 / stored.ndim))),) * stored.ndim]
    pulseseg.objects(corner[(slice(128),) * corner.ndim])
    start = time.perf_counter()
    pulseseg.objects(corner)
    return (time.perf_counter() - start) / corner.size


def zarr_to_zarr(data_folder, size=1.0, *, scratch=None, table=False):
    """The whole command, start-up and pyramid included, on this share of the full sizes."""
    print_header("shape", "peak memory, GB", "seconds", "ns a pixel", "in memory", "ratio")
    for image in (slide(data_folder, size * 2e9), volume(size * 2**30)):
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            source, output = Path(folder, "image.zarr"), Path(folder, "labels.ome.zarr")
            image.to_zarr(source)
            whole = in_memory(source)
            command = ["-m", "pulseseg", "objects", source, "-o", output, "--chunked"]
            command += ["--table", Path(folder, "objects.csv")] * table
            start = time.perf_counter()
            peak = subprocess.check_output(
                [sys.executable, "-c", MEASURED, sys.executable, *command]
            )
            seconds = time.perf_counter() - start
        gigabytes = int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e9
        times = [f"{1e9 * each:.1f}" for each in (seconds / image.size, whole)]
        shape, ratio = " × ".join(map(str, image.shape)), seconds / image.size / whole
        print_row(shape, f"{gigabytes:.2f}", f"{seconds:.0f}", *times, f"{ratio:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_folder")
    parser.add_argument("--size", type=float, help="the share of 2 gigapixels and of 1024³")
    parser.add_argument("--table", action="store_true", help="also measure the large results")
    arguments = parser.parse_args()
    run(arguments.data_folder)
    if arguments.size:
        zarr_to_zarr(arguments.data_folder, arguments.size, table=arguments.table)
