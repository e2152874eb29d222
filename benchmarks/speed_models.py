"""Time the pulse networks beside NumPy with OpenCV, and beside `pulse-coupled-nn`.

python benchmarks/speed_models.py [DATA_FOLDER]
"""

import sys
from functools import partial

import cv2
import numpy as np
import pulse_coupled_nn
from datasets import enlarged_by_mirroring, labelled, photos, spiral
from skimage import data
from timing import on_one_thread, print_header, print_row, race

from pulseseg import models

STEPS = 30
NEAREST = np.array([[0.5, 1, 0.5], [1, 0, 1], [0.5, 1, 0.5]], np.float32)
BELL = np.array([[0.1091, 0.1409, 0.1091], [0.1409, 0, 0.1409], [0.1091, 0.1409, 0.1091]], "f4")
LINK_DECAY, THRESHOLD_DECAY = np.exp(np.float32([-1, -0.1]))


def inverse_distance(radius):
    distances = np.hypot(*np.mgrid[-radius : radius + 1, -radius : radius + 1])
    return (1 / np.maximum(distances, 1)).astype(np.float32)


# The peers' steps work in place on float32, and skip what the default parameters make needless.
def classic(S, N, Y, L, theta):
    L *= LINK_DECAY
    L += N
    N *= np.float32(0.01)
    N += S
    theta *= THRESHOLD_DECAY
    cv2.scaleAdd(Y, 2, theta, theta)
    np.multiply(L, 0.5, out=Y)
    Y += 1
    N *= Y
    np.greater(N, theta, out=Y)


def simplified(S, N, Y, U, E):
    N *= 0.25
    N += 1
    N *= S
    cv2.scaleAdd(U, 0.289, N, U)
    np.greater(U, E, out=Y)
    cv2.addWeighted(E, 0.259, Y, 2.789, 0, E)


def intersecting(S, N, Y, F, theta):
    N += S
    cv2.scaleAdd(F, 0.9, N, F)
    np.greater(F, theta, out=Y)
    cv2.addWeighted(theta, 0.8, Y, 20, 0, theta)


def spiking(S, N, Y, U, theta):
    N += 1
    N *= S
    cv2.scaleAdd(U, 0.2, N, U)
    cv2.addWeighted(theta, 0.9, Y, 20, 0, theta)
    np.greater(U, theta, out=Y)


def unit(S, N, Y, _, theta):
    np.minimum(N, 1, out=N)
    N *= 0.2
    N += 1
    N *= S
    np.greater(N, theta, out=Y)
    theta -= 0.005
    theta += Y


def with_opencv(step, kernel, theta0, image):
    S = image.astype(np.float32) / np.float32(255)
    N, Y, state, theta = (np.full_like(S, value) for value in (0, 0, 0, theta0))
    for _ in range(STEPS):
        cv2.filter2D(Y, -1, kernel, N, borderType=cv2.BORDER_CONSTANT)
        step(S, N, Y, state, theta)
    return Y


def with_library(name, kernel, image):
    network = getattr(pulse_coupled_nn, name)(image.shape, "gaussian", 3)
    network.M = network.W = kernel.astype(float)
    S = image / 255
    for _ in range(STEPS):
        network.iterate(S)


def ours(model, image, **options):
    pulses = model(image, steps=STEPS, **options)
    return pulses.first_fire, pulses.signature


def case(model, step, kernel, theta0, library=None, **options):
    """Our call, and its two peers. The library has no SPCNN or unit-linking: SCM stands in."""
    return (
        partial(ours, model, **options),
        partial(with_opencv, step, kernel, theta0),
        library and partial(with_library, library, kernel),
    )


CASES = {
    "pcnn 3×3": case(models.pcnn, classic, inverse_distance(1), 2, "ClassicalPCNN", radius=1),
    "pcnn 7×7": case(models.pcnn, classic, inverse_distance(3), 2, "ClassicalPCNN"),
    "spcnn": case(models.spcnn, simplified, NEAREST, 0, "SCM"),
    "icm": case(models.icm, intersecting, NEAREST, 1, "ICM"),
    "scm": case(models.scm, spiking, BELL, 1, "SCM"),
    "unit_linking": case(models.unit_linking, unit, np.ones((3, 3), "f4"), 1, "SCM"),
    "fast linking": case(models.pcnn, classic, inverse_distance(3), 2, fast_linking=True),
    "nipcnn": case(models.nipcnn, classic, inverse_distance(3), 2),
}


def real_images(data_folder):
    """`camera`, and three images at fixed places in each set."""
    images = [data.camera()]
    if data_folder:
        sets = labelled(data_folder, "documents"), labelled(data_folder, "nuclei")
        for members in *sets, photos(data_folder):
            images += [image for _, image, _ in members][::17][:3]
    return images


def beside_opencv(images):
    print("\nTimes as fast as 30 steps of NumPy with OpenCV, over all the images.")
    sides = 256, 1024, 4096
    extras = "1024², slowest image", "1024², one thread", "ms at 1024²"
    print_header("model", *(f"{side}²" for side in sides), *extras)
    for name, (call, peer, _) in CASES.items():
        cells = []
        for side in sides:
            calls = (call, peer, partial(on_one_thread, call))[: 3 if side == 1024 else 2]
            squares = (
                enlarged_by_mirroring(it, side) for it in images[: 1 if side > 1024 else None]
            )
            seconds = 0.4 * side / 1024
            times = [
                race(*(partial(c, square) for c in calls), seconds=seconds) for square in squares
            ]
            fast, slow, *serial = np.transpose(times)
            cells.append(slow.sum() / fast.sum())
            if side == 1024:
                more = min(slow / fast), slow.sum() / np.sum(serial), 1e3 * fast.mean()
        print_row(name, *(f"{cell:.1f}" for cell in (*cells, *more)))


def own_neuron():
    def cortical(state, N, S):
        state.F = 0.9 * state.F + S + N
        Y = state.theta < state.F
        state.theta = 0.8 * state.theta + 20 * Y
        return Y

    image = enlarged_by_mirroring(data.camera(), 1024)
    own = partial(ours, partial(models.run, cortical), image, start={"theta": 1})
    models.icm(image)
    mine, built_in = race(own, partial(ours, models.icm, image))
    print(
        f"\nICM written for `models.run` takes {mine / built_in:.2f} times the built-in one's time."
    )


def beside_library():
    print("\nTimes as fast as 30 steps of pulse-coupled-nn.")
    sides = 512, 1024
    print_header("model", *(f"{side}²" for side in sides))
    for name, (call, _, peer) in CASES.items():
        if peer:
            images = (enlarged_by_mirroring(data.camera(), side) for side in sides)
            times = [race(partial(call, i), partial(peer, i), seconds=0.5) for i in images]
            print_row(name, *(f"{slow / fast:.0f}" for fast, slow in times))


def other_inputs():
    print("\nTime a pixel on other input, as a multiple of that on a megapixel of `camera`.")
    side = 1024
    camera = enlarged_by_mirroring(data.camera(), side)
    images = {
        "camera": camera,
        "256²": np.ascontiguousarray(data.camera()[::2, ::2]),
        "uint16": camera.astype(np.uint16) * 16,
        "float": camera / 255,
        "noise": np.random.default_rng(0).integers(0, 256, (side, side), np.uint8),
        "checkerboard": (np.indices((side, side)).sum(axis=0) % 2 * 200 + 30).astype(np.uint8),
        "spiral": spiral(side),
        "3-D": np.stack([camera[100 + z : 228 + z, 200:328] for z in range(64)]),
    }
    print_header("model", *list(images)[1:])
    for name, (call, _, _) in CASES.items():
        call(images["3-D"])  # a volume has kernels of its own to compile
        times = race(*(partial(call, image) for image in images.values()), seconds=0.5)
        usual, *others = np.divide(times, [image.size for image in images.values()])
        print_row(name, *(f"{cost / usual:.1f}" for cost in others))


def run(data_folder=None):
    beside_opencv(real_images(data_folder))
    own_neuron()
    beside_library()
    other_inputs()


if __name__ == "__main__":
    run(*sys.argv[1:])
