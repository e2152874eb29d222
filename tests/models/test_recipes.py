"""The gallery's recipes beat the classical methods that they stand beside."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage
from skimage import data
from skimage.metrics import peak_signal_noise_ratio

GALLERY = Path(__file__).parents[2] / "gallery"
each_sample = pytest.mark.parametrize("sample", [data.camera, data.coins, data.text])


@pytest.fixture
def recipe(monkeypatch):
    monkeypatch.syspath_prepend(GALLERY)
    return lambda name: runpy.run_path(GALLERY / f"{name}.py")


def psnr(image, copy):
    return peak_signal_noise_ratio(image.astype(float), copy.astype(float), data_range=255)


@each_sample
@pytest.mark.parametrize("noise", [0, 2])
def test_fusion_beats_choosing_by_laplacian_energy(recipe, sample, noise):
    fusion, image = recipe("fusion"), sample().astype(float)
    near = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=image.shape), 25) > 0
    one, other = fusion["pair_from"](image, near, noise=noise)
    lead = ndimage.laplace(one) ** 2 - ndimage.laplace(other) ** 2
    chosen = (np.where(ndimage.uniform_filter(lead, side) > 0, one, other) for side in (5, 9, 15))
    assert psnr(image, fusion["fuse"](one, other)[0]) >= max(psnr(image, it) for it in chosen)


@each_sample
def test_impulse_removal_beats_a_median_by_3_db(recipe, sample):
    impulses, image = recipe("impulse_noise"), sample()
    noisy = impulses["with_impulses"](image, 0.2)
    median = max(psnr(image, ndimage.median_filter(noisy, side)) for side in (3, 5))
    assert psnr(image, impulses["remove_impulses"](noisy)[0]) >= median + 3


def test_signatures_tell_textures_apart(recipe):
    assert recipe("signatures")["classify"](seed=5)[1] > 0.85
