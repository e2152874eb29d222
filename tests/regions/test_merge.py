from itertools import combinations

import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from skimage import data

from pulseseg._ops.union_find import connected_components
from pulseseg._regions.merge import _average_linkage, merge_regions
from pulseseg._regions.superpixels import find_superpixels


@pytest.fixture(scope="module")
def regions():
    values = np.moveaxis(data.astronaut()[20:120, 150:270], -1, 0)[:, None] / np.float32(255)
    return find_superpixels(np.ascontiguousarray(values), 0.04, (1.0, 1.0, 1.0), 256**2)[1]


def documented_cost(regions, small, large, along):
    """The product in docs/regions.md, for a picture."""
    sums = regions.sums.astype(float)
    length, (step, salience, contrast, roughness, jump) = along[0], along[1:] / along[0]
    a, b = (sums[region] / sums[region, 0] for region in (small, large))
    chi = (a - b) ** 2 / (a + b + 1e-3) / 2
    side, rim = np.sqrt(sums[small, 0]), sums[small, 1]
    bulk = (sums[small, 0] / regions.field) ** 0.75 * (sums[large, 0] / regions.field) ** 0.5
    bulk *= side / length / (1 + rim / side)
    inner = []
    for region in (small, large):
        faces, steps = sums[region, 2:4] - regions.graph.sums[
            (regions.graph.ends == region).any(1), :2
        ].sum(0)
        inner.append((steps + 4 * step) / (faces + 4 + sums[region, 0] / 7))
    clarity = max(1, jump / (5 * (max(inner) + 0.002))) ** 9
    direction = np.hypot(*(a - b)[4:6]) + 0.1
    histograms = (chi[6:12].sum() + 0.025) * (chi[12:].sum() / 3 + 0.025)
    return bulk * salience**4 * contrast * roughness * direction * histograms * clarity


def test_each_region_picks_the_larger_neighbour_that_costs_least(regions):
    _, pairs = merge_regions(regions, 0, 1e-9)
    regions, _ = regions.merged(*pairs[:, :80])
    expected = np.full(len(regions.sums), np.inf)
    for ends, along in zip(regions.graph.ends, regions.graph.sums, strict=True):
        large, small = sorted(ends, key=lambda region: -regions.sums[region, 0])
        expected[small] = min(expected[small], documented_cost(regions, small, large, along))
    np.testing.assert_allclose(regions.cheapest(0)[0], expected, rtol=1e-3)


@pytest.mark.parametrize("min_size", [0, 16, 300])
def test_each_pair_leaves_one_region_fewer_and_the_small_go_first(regions, min_size):
    costs, pairs = merge_regions(regions, min_size, 1e-9)
    assert (np.diff(costs) >= 0).all()
    assert costs.size == pairs.shape[1] == len(regions.sums) - 1
    assert connected_components(len(regions.sums), *pairs)[1] == 1
    assert regions.merged(*pairs[:, costs == 0])[0].sums[:, 0].min() >= min_size


@pytest.mark.parametrize("seed", range(5))
def test_average_linkage_on_a_complete_graph_is_scipys(seed):
    distances = np.random.default_rng(seed).random(45)
    ends, merges = np.array(list(combinations(range(10), 2)), np.int32), np.empty((10, 3))
    count = _average_linkage(ends, np.ones(45), distances.copy(), np.zeros(10, np.int64), merges)
    np.testing.assert_allclose(merges[:count, 0], linkage(distances, "average")[:, 2])
