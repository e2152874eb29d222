import io
import pickle

import numpy as np
import pytest
from PIL import Image
from scipy.special import entr, xlogy
from skimage import data

from pulseseg import models

COINS = data.coins()[::3, ::3]


@pytest.mark.parametrize(("steps", "dtype"), [(1, np.uint8), (255, np.uint8), (700, np.uint16)])
def test_tallies_agree_with_the_frames(steps, dtype):
    pulses = models.unit_linking(COINS, alpha=0.003, v_theta=0.003, steps=steps)
    frames = np.array(list(pulses.frames()))
    assert pulses.first_fire.dtype == pulses.counts.dtype == dtype
    assert np.array_equal(pulses.first_fire, (frames.argmax(axis=0) + 1) * frames.any(axis=0))
    assert np.array_equal(pulses.counts, frames.sum(axis=0))
    assert np.array_equal(pulses.signature, frames.sum(axis=(1, 2)))


@pytest.mark.parametrize("n", [0, 31, -1, 2.0])
def test_a_step_that_was_not_run_is_refused(n):
    with pytest.raises(ValueError, match="step"):
        models.icm(COINS).frame(n)


@pytest.mark.parametrize("model", [models.pcnn, models.nipcnn, models.spcnn, models.scm])
def test_best_step_follows_its_criterion(model):
    mask = np.indices(COINS.shape).sum(axis=0) > 40
    pulses = model(COINS, mask=mask)
    S, cross_entropies, entropies = COINS[mask] / 255, [], []
    for frame in pulses.frames():
        parts = [part for part in (S[frame[mask]], S[~frame[mask]]) if part.size]
        cross_entropies.append(sum(xlogy(part, part / part.mean()).sum() for part in parts))
        entropies.append(sum(entr(part.size / S.size) for part in parts))
    assert pulses.best_step() == np.argmin(cross_entropies) + 1
    assert pulses.best_step("entropy") == np.argmax(entropies) + 1
    assert np.array_equal(pulses.best_frame(), pulses.frame(pulses.best_step()))
    with pytest.raises(ValueError, match="criterion"):
        pulses.best_step("otsu")


def test_a_step_costs_about_a_bit_a_pixel():
    image = data.camera()
    short, long = (len(pickle.dumps(models.pcnn(image, steps=steps))) for steps in (10, 110))
    assert 8 * (long - short) / (100 * image.size) < 1.1


@pytest.mark.parametrize("shape", [(2000, 30), (3, 5), (4, 20, 30)])
def test_a_notebook_gets_a_small_picture(shape):
    png = models.pcnn(np.resize(COINS, shape))._repr_png_()
    with Image.open(io.BytesIO(png)) as picture:
        assert 200 < max(picture.size) <= 768
        assert len(picture.getcolors()) > 1
