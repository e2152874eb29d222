import numpy as np
import pytest
from skimage import data

from pulseseg._ops.union_find import connected_components
from pulseseg._regions.merge import merge_regions
from pulseseg._regions.superpixels import find_superpixels


@pytest.fixture(scope="module")
def waves():
    shares = np.moveaxis(data.astronaut()[20:120, 150:270], -1, 0)[:, None] / np.float32(255)
    return find_superpixels(np.ascontiguousarray(shares), 0.04, (1.0, 1.0, 1.0), 256**2)[1]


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
    _, sources, targets = next(merge_regions(waves, 0, 1.0))
    waves, _ = waves.locked(sources, targets)
    expected = np.full(len(waves.sums), np.inf)
    for ends, along in zip(waves.borders.ends, waves.borders.sums, strict=True):
        large, small = sorted(ends, key=lambda wave: -waves.sums[wave, 0])
        expected[small] = min(expected[small], documented_resistance(waves, small, large, along))
    np.testing.assert_allclose(waves.weakest(0)[0], expected, rtol=1e-3)


@pytest.mark.parametrize("min_size", [0, 16, 300])
def test_each_pair_leaves_one_wave_fewer_and_the_small_go_first(waves, min_size):
    rounds = merge_regions(waves, min_size, 1e-9)
    couplings, sources, targets = map(np.concatenate, zip(*rounds, strict=True))
    assert (np.diff(couplings) >= 0).all()
    assert sources.size == len(waves.sums) - 1
    assert connected_components(len(waves.sums), sources, targets)[1] == 1
    first = couplings == 0
    assert waves.locked(sources[first], targets[first])[0].sums[:, 0].min() >= min_size
