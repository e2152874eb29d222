import numpy as np
import pytest
from skimage import data

from pulseseg import models


def per_pixel(p, steps, eta=0.005, gamma=8.0, beta=0.1, psi=0.5):
    """Equations 1-3 as printed, on every pair of pixels."""
    q = (np.exp(-gamma * abs(p - p[:, None])) >= psi).astype(float)
    for _ in range(steps):
        d = p - p[:, None]
        e, near = np.exp(-gamma * abs(d)), q > 0.5
        p = np.clip(p + eta * (near * np.sign(d) * e).sum(axis=1) / near.sum(axis=1), 0, 1)
        q = beta * q + (1 - beta) * (e >= psi)
    return p, q > 0.5


def test_five_grays():
    image = np.repeat(np.uint8([10, 20, 30, 200, 210]), [1, 2, 1, 3, 1])[None]
    found = models.multiscale(image)
    after_one_step = [
        0.04170992414991302,
        0.0784313725490196,
        0.11515282094812619,
        0.7852271249780979,
        0.8207892133010003,
    ]
    assert found.trajectories[1] == pytest.approx(after_one_step, abs=1e-14)
    assert found.levels == pytest.approx([0.0784313725490196, 0.7941176470588235], abs=1e-12)
    assert found.classes.tolist() == [[0, 0, 0, 0, 1, 1, 1, 1]]
    assert found.steps == 12 and found.converged
    assert found.quantised[0] == pytest.approx([20] * 4 + [202.5] * 4)


def test_camera():
    sizes = np.bincount(models.multiscale(data.camera()).classes.ravel())
    assert sizes.tolist() == [75082, 6023, 5656, 91711, 82038, 1634]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("constants", [{}, {"eta": 0.002, "gamma": 14.0, "beta": 0.8, "psi": 0.3}])
def test_the_histogram_form_is_the_per_pixel_form(seed, constants):
    image = np.random.default_rng(seed).integers(0, 256, (9, 12)).astype(np.uint8)
    found = models.multiscale(image, **constants)
    p, coupled = per_pixel(image.ravel() / 255, found.steps, **constants)
    _, gray_of_pixel = np.unique(image.ravel(), return_inverse=True)
    assert found.trajectories[-1][gray_of_pixel] == pytest.approx(p, abs=1e-9)
    assert np.array_equal(coupled, found.classes.ravel() == found.classes.reshape(-1, 1))


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [("f4", 1 / 255, 0), ("u2", 16, 0), (">i2", 8, -1024), ("f8", 1e-3, 1e9), ("f4", 1e36, 0)],
)
def test_other_types_give_the_same_classes(dtype, scale, offset):
    image = data.camera()
    stored = (image * float(scale) + offset).astype(dtype)
    expected = models.multiscale(image, radius=12.5)
    found = models.multiscale(stored, radius=12.5 * scale)
    assert np.array_equal(found.classes, expected.classes)
    assert (found.grays - offset) / scale == pytest.approx(expected.grays, abs=0.01)


@pytest.mark.parametrize(("radius", "classes"), [(1e-9, 3), (9, 3), (10, 2), (40, 1), (1e9, 1)])
def test_grays_within_the_radius_join(radius, classes):
    assert models.multiscale(np.uint8([[50, 60, 90]]), radius=radius).levels.size == classes


def test_a_range_spreads_the_grays_within_it():
    ct = np.int16([[-1000, -1000, -100, 40, 1500, 1500]])
    assert models.multiscale(ct).classes.tolist() == [[0, 0, 1, 1, 2, 2]]
    assert models.multiscale(ct, in_range=(-300, 300)).classes.tolist() == [[0, 0, 1, 2, 3, 3]]


def test_a_volume_with_a_mask():
    volume = np.array([[[0.1, np.nan]], [[0.9, 0.11]]])
    found = models.multiscale(volume, mask=np.isfinite(volume))
    assert found.classes.tolist() == [[[0, -1]], [[1, 0]]]
    assert np.array_equal(np.isnan(found.quantised), np.isnan(volume))
    assert models.multiscale(volume, mask=np.zeros(volume.shape)).levels.size == 0


@pytest.mark.parametrize("value", [0, 7000, -3.5, 0.2])
def test_a_constant_image_is_one_class(value):
    found = models.multiscale(np.full((2, 2), value))
    assert not found.classes.any() and found.grays == pytest.approx([value])


def test_the_cap_is_reported():
    with pytest.warns(RuntimeWarning, match="max_steps=3"):
        found = models.multiscale(data.camera(), max_steps=3)
    assert found.steps == 3 and not found.converged


@pytest.mark.parametrize(
    "options",
    [
        {"radius": 0},
        {"eta": 1},
        {"gamma": -1},
        {"gamma": 3, "radius": 3},
        {"beta": 0},
        {"psi": 1.5},
        {"max_steps": 1.5},
        {"in_range": (5, 5)},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        models.multiscale(np.zeros((2, 2)), **options)
