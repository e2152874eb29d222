"""The three tasks beside their peers: python benchmarks/speed_tasks.py DATA_FOLDER"""

import sys
import tracemalloc
from functools import partial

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


def beside_peers(real):
    print_header("task", "side", "ns a pixel", "peer's", "ratio", "least ratio", "on one thread")
    for task, images in real.items():
        for side in (256, 512, 1024, 4096):
            times = []
            for image in images[: 1 if side > 1024 else None]:
                square = enlarged_by_mirroring(image, side)
                ours = partial(task, square)
                calls = ours, partial(on_one_thread, ours), partial(PEERS[task], square)
                times.append(race(*calls, seconds=0.7))
            both, one, peer = np.transpose(times) / side**2 * 1e9
            ratios = peer.sum() / both.sum(), min(peer / both), peer.sum() / one.sum()
            costs = f"{both.mean():.1f}", f"{peer.mean():.0f}"
            print_row(task.__name__, side, *costs, *(f"{ratio:.1f}×" for ratio in ratios))
    page = enlarged_by_mirroring(real[foreground][0], 1024)
    ours, peer = race(partial(foreground, page), partial(peers.sauvola, page))
    print(f"\nforeground is {peer / ours:.1f}× as fast as scikit-image's Sauvola at 1024².")


def other_inputs(real, side=1024):
    rng = np.random.default_rng(0)
    blobs = ndimage.gaussian_filter(rng.normal(size=(64, 256, 256)), 3) > 0.03
    odd = {
        "noise": rng.integers(0, 256, (side, side), np.uint8),
        "checkerboard": (np.indices((side, side)) // 4).sum(axis=0).astype(np.uint8) % 2 * 255,
        "spiral": spiral(side),
        "3-D": (60 + 100 * blobs + rng.normal(0, 10, blobs.shape)).astype(np.uint8),
    }
    print_header("time a pixel over the usual", "uint16", "float64", *odd)
    for task, images in real.items():
        usual = enlarged_by_mirroring(images[0], side)
        inputs = [usual, usual.astype(np.uint16) * 16, usual / 255, *odd.values()]
        times = race(*(partial(task, image) for image in inputs), seconds=2)
        costs = np.divide(times, [image.size for image in inputs])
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
    beside_peers(real)
    other_inputs(real)
    scaling(real)


if __name__ == "__main__":
    run(sys.argv[1])
