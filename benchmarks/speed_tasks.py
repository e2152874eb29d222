"""The three tasks beside their peers: python benchmarks/speed_tasks.py DATA_FOLDER"""

import sys
import tracemalloc
from functools import partial

import dask.array as da
import numpy as np
import peers
from datasets import enlarged_by_mirroring, labelled, photos, spiral
from scipy import ndimage
from timing import on_one_thread, print_header, print_row, race

from pulseseg import foreground, objects, regions

PEERS = {foreground: peers.isauvola, objects: peers.otsu_watershed, regions: peers.felzenszwalb}


def samples(data_folder):
    """For each task, three real images at fixed places in their set."""
    sets = labelled(data_folder, "documents"), labelled(data_folder, "nuclei"), photos(data_folder)
    return {
        task: [image for _, image, _ in images][5::12][:3]
        for task, images in zip(PEERS, sets, strict=True)
    }


def pages_by_size(data_folder):
    pages = [image for _, image, _ in labelled(data_folder, "documents")]
    groups = {
        "cut to 256²": [enlarged_by_mirroring(page, 256) for page in pages[::5]],
        "0.26 to 1 megapixel": [page for page in pages if 512**2 <= page.size < 1e6],
        "1 to 4 megapixels": [page for page in pages if 1e6 <= page.size < 4e6],
        "mirrored to 16 megapixels": [enlarged_by_mirroring(page, 4096) for page in pages[5::30]],
    }
    print_header("pages", "ns a pixel", "ISauvola's", "times as fast", "on one thread")
    for title, group in groups.items():
        calls = foreground, partial(on_one_thread, foreground), peers.isauvola
        times = [race(*(partial(call, page) for call in calls), seconds=0.1) for page in group]
        both, one, peer = np.sum(times, axis=0) / sum(page.size for page in group) * 1e9
        print_row(title, f"{both:.1f}", f"{peer:.1f}", f"{peer / both:.1f}", f"{peer / one:.1f}")


def other_inputs(real, side=1024):
    rng = np.random.default_rng(0)
    blobs = ndimage.gaussian_filter(rng.normal(size=(64, 256, 256)), 3) > 0.03
    odd = {
        "noise": rng.integers(0, 256, (side, side), np.uint8),
        "checkerboard": (np.indices((side, side)) // 4).sum(axis=0).astype(np.uint8) % 2 * 255,
        "spiral": spiral(side),
        "3-D": (60 + 100 * blobs + rng.normal(0, 10, blobs.shape)).astype(np.uint8),
    }
    print_header("time a pixel over the usual", "uint16", "float64", *odd, "colour", "Dask")
    for task, images in real.items():
        usual = enlarged_by_mirroring(images[0], side)
        inputs = [usual, usual.astype(np.uint16) * 16, usual / 255, *odd.values()]
        tinted, lazy = usual[..., None] * np.float32([1, 0.9, 0.7]), da.from_array(usual, 512)
        colour = partial(
            task,
            (tinted + rng.normal(0, 1, tinted.shape)).clip(0, 255).astype(np.uint8),
            channel_axis=-1,
        )
        calls = [partial(task, image) for image in inputs]
        times = race(*calls, colour, lambda task=task, lazy=lazy: task(lazy).compute(), seconds=4)
        costs = np.divide(times, [image.size for image in (*inputs, usual, usual)])
        print_row(task.__name__, *(f"{cost / costs[0]:.1f}×" for cost in costs[1:]))


def scaling(real):
    print_header("task", "ns a pixel, 10 MP", "100 MP", "peak bytes a pixel, 100 MP")
    for task, images in real.items():
        inputs = [enlarged_by_mirroring(images[0], side) for side in (3162, 10_000)]
        costs = [race(partial(task, image))[0] / image.size * 1e9 for image in inputs]
        tracemalloc.start()
        task(inputs[1])
        peak = tracemalloc.get_traced_memory()[1] / inputs[1].size
        tracemalloc.stop()
        print_row(task.__name__, *(f"{figure:.1f}" for figure in (*costs, peak)))


def run(data_folder):
    real = samples(data_folder)
    pages_by_size(data_folder)
    other_inputs(real)
    scaling(real)


if __name__ == "__main__":
    run(sys.argv[1])
