"""Ordinary images, and ordinary flaws, with no settings."""

import numpy as np
import ordinary
import pytest
from scipy import ndimage

from pulseseg import foreground, objects
from pulseseg.metrics import near_f, object_f1, pixel_f

SEEDS = pytest.mark.parametrize("seed", range(3))


def each_of(scenes):
    return pytest.mark.parametrize("scene", scenes, ids=lambda scene: scene.__name__)


def run(task, image):
    return task(image, channel_axis=-1 if image.ndim == 3 else None)


@SEEDS
@each_of(ordinary.OBJECTS)
def test_objects_are_found(scene, seed):
    image, truth = scene(np.random.default_rng(seed))
    assert object_f1(run(objects, image), truth) >= 0.9


@SEEDS
@each_of(ordinary.MASKS)
def test_ink_and_shapes_are_found(scene, seed):
    image, truth = scene(np.random.default_rng(seed))
    assert near_f(run(foreground, image), truth, 1) >= 0.96


@SEEDS
@each_of(ordinary.BLANKS)
@pytest.mark.parametrize("task", [foreground, objects])
def test_blank_images_are_empty(task, scene, seed):
    assert np.mean(run(task, scene(np.random.default_rng(seed))) > 0) < 1e-4


@SEEDS
def test_decimal_points_survive(seed):
    image, truth = ordinary.table(np.random.default_rng(seed))
    parts, count = ndimage.label(truth)
    assert np.min(np.bincount(parts.ravel())) < 12
    assert len(np.unique(parts[foreground(image) & truth])) == count


def speck(image, rng):
    spoiled, (y, x) = image.copy(), rng.integers(10, 100, 2)
    spoiled[y : y + 4, x : x + 4] = 5000
    return spoiled, spoiled < 5000


def missing_corner(image, rng):
    field = np.add(*np.indices(image.shape)) > rng.uniform(0.4, 0.7) * len(image)
    return (image + 300) * field, field


def round_field(image, rng):
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in image.shape), indexing="ij")
    field = np.hypot(y, x) < rng.uniform(0.9, 1.1)
    return (image + 300) * field, field


@SEEDS
@each_of([speck, missing_corner, round_field])
def test_a_flaw_leaves_the_rest_alone(scene, seed):
    rng = np.random.default_rng(seed)
    image, truth = ordinary.uneven_light(rng)
    spoiled, spared = scene(image.astype(float), rng)
    assert pixel_f(objects(spoiled) * spared, truth * spared) > 0.9
    page, ink = ordinary.gray_text(rng)
    spoiled, spared = scene(page.astype(float), rng)
    assert near_f(foreground(spoiled) & spared, ink & spared, 1) > 0.96


def test_spotted_balls_in_a_volume_come_out_whole():
    rng = np.random.default_rng(0)
    z, y, x = np.indices((24, 144, 144))
    truth = ndimage.label(
        np.sqrt((2 * z - 24) ** 2 + (y % 48 - 24) ** 2 + (x % 48 - 24) ** 2) < 17
    )[0]
    spots = ordinary.grain(rng, truth.shape, (0.7, 1.4, 1.4)) > 1.5
    volume = rng.poisson(ndimage.gaussian_filter(5 + (truth > 0) * (30.0 + 50 * spots), 0.8))
    assert object_f1(objects(volume, spacing=(2, 1, 1)), truth) == 1
