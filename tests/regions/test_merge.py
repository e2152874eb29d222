import numpy as np
import pytest
from skimage import data

from pulseseg._ops.union_find import linked_sets
from pulseseg._regions.merge import lock_waves
from pulseseg._regions.superpixels import fire_waves


@pytest.fixture(scope="module")
def waves():
    shares = np.moveaxis(data.astronaut()[20:120, 150:270], -1, 0)[:, None] / np.float32(255)
    return fire_waves(np.ascontiguousarray(shares), 0.04, (1.0, 1.0, 1.0), 256**2)[1]


def documented_resistance(waves, small, large, along):
    """The product in docs/regions.md, for a picture."""
    sums = waves.sums.astype(float)
    length, (step, salience, contrast, roughness) = along[0], along[1:] / along[0]
    a, b = (sums[wave] / sums[wave, 0] for wave in (small, large))
    chi = (a - b) ** 2 / (a + b + 1e-3) / 2
    side, rim = np.sqrt(sums[small, 0]), sums[small, 1]
    inertia = (sums[small, 0] / waves.field) ** 0.75 * (sums[large, 0] / waves.field) ** 0.5
    inertia *= side / length / (1 + rim / side)
    inner = []
    for wave in (small, large):
        faces, steps = sums[wave, 2:4] - waves.borders.sums[
            (waves.borders.ends == wave).any(1), :2
        ].sum(0)
        inner.append((steps + 4 * step) / (faces + 4 + sums[wave, 0] / 7))
    clarity = max(1, step / (5 * (max(inner) + 0.002))) ** 9
    grain = np.hypot(*(a - b)[4:6]) + 0.1
    histograms = (chi[6:12].sum() + 0.025) * (chi[12:].sum() / 3 + 0.025)
    return inertia * salience**4 * contrast * roughness * grain * histograms * clarity


def test_each_wave_picks_the_larger_neighbour_that_resists_least(waves):
    _, guests, hosts = next(lock_waves(waves, 0, 1.0))
    waves, _ = waves.locked(guests, hosts)
    expected = np.full(len(waves.sums), np.inf)
    for ends, along in zip(waves.borders.ends, waves.borders.sums, strict=True):
        large, small = sorted(ends, key=lambda wave: -waves.sums[wave, 0])
        expected[small] = min(expected[small], documented_resistance(waves, small, large, along))
    np.testing.assert_allclose(waves.weakest(0)[0], expected, rtol=1e-3)


@pytest.mark.parametrize("min_size", [0, 16, 300])
def test_each_pair_leaves_one_wave_fewer_and_the_small_go_first(waves, min_size):
    rounds = lock_waves(waves, min_size, 1e-9)
    couplings, guests, hosts = map(np.concatenate, zip(*rounds, strict=True))
    assert (np.diff(couplings) >= 0).all()
    assert guests.size == len(waves.sums) - 1
    assert linked_sets(len(waves.sums), guests, hosts)[1] == 1
    first = couplings == 0
    assert waves.locked(guests[first], hosts[first])[0].sums[:, 0].min() >= min_size
