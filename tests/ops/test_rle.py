import numpy as np
import pytest
from skimage.measure import label

from pulseseg._foreground import boundary_stats as shores
from pulseseg._ops.rle import runs_of
from pulseseg._ops.watershed import absorb_basins, find_basins, watershed

SEEDS = pytest.mark.parametrize("seed", range(15))


def random_shape(rng):
    return (rng.integers(1, 4), *rng.integers(1, 14, 2))


def face_neighbours(place, shape):
    for axis in range(3):
        for step in (-1, 1):
            if 0 <= place[axis] + step < shape[axis]:
                yield (*place[:axis], place[axis] + step, *place[axis + 1 :])


@SEEDS
def test_pieces_are_the_connected_components_in_scan_order(seed):
    rng = np.random.default_rng(seed)
    classes = rng.integers(0, 3, random_shape(rng), np.uint8)
    runs = runs_of(classes)
    pieces, count = runs.connected()
    unordered = label(classes + 1, connectivity=1) - 1
    expected = np.unique(unordered, return_index=True)[1].argsort().argsort()[unordered]
    assert np.array_equal(runs.paint(), classes)
    assert np.array_equal(pieces.paint(), expected)
    assert np.array_equal(pieces.areas(count), np.bincount(expected.ravel()))


@SEEDS
def test_shores_match_a_literal_walk(seed):
    rng = np.random.default_rng(seed)
    states = rng.integers(0, 3, random_shape(rng), np.uint8)
    strengths = rng.random(states.shape, np.float32)
    numbered, count = runs_of(states).connected()
    pieces = numbered.paint()
    sums, expected = np.zeros((2, count, shores.COLUMNS))
    cells = strengths, np.float32(0.5), np.empty((0, 0, 0), bool)
    shores.measure_shores(states, pieces, (0, 0, 0), (1, 1, 1), cells, sums)
    for place in np.ndindex(states.shape):
        for other in face_neighbours(place, states.shape):
            if {states[place], states[other]} == {shores.SILENT, shores.FIRED}:
                columns = [shores.SHORE, shores.STRENGTH, shores.STRONG]
                expected[pieces[place], columns] += 1, strengths[place], strengths[place] > 0.5
    assert np.allclose(sums, expected)


@SEEDS
@pytest.mark.parametrize("shallow", [0, 0.7, 2])
def test_competing_waves_match_a_literal_flood(seed, shallow):
    rng = np.random.default_rng(seed)
    heights = rng.uniform(-0.3, 1, random_shape(rng)).clip(0).astype(np.float32)
    peak_of = {}
    for place in sorted(map(tuple, np.argwhere(heights)), key=lambda at: -heights[at]):
        above = [other for other in face_neighbours(place, heights.shape) if other in peak_of]
        above.sort(key=lambda at: -heights[at])
        peak_of[place] = peak_of[above[0]] if above else place
        for other in above:
            low, high = sorted([peak_of[place], peak_of[other]], key=lambda at: heights[at])
            if heights[place] >= shallow * heights[low]:
                peak_of = {at: high if peak == low else peak for at, peak in peak_of.items()}

    basins = find_basins(heights, tuple(slice(0, length) for length in heights.shape))
    owners = absorb_basins(basins.saddles, basins.peaks, np.ones(basins.peaks.size), shallow, 0)
    expected = np.zeros_like(heights)
    for place, peak in peak_of.items():
        expected[place] = heights[peak]
    assert np.array_equal(basins.peaks[owners[basins.labels]], expected)


@SEEDS
def test_the_watershed_from_markers_is_the_minimum_spanning_forest(seed):
    rng = np.random.default_rng(seed)
    elevation = rng.normal(size=random_shape(rng)).astype(np.float32)
    mask = rng.random(elevation.shape) < 0.85
    markers = rng.integers(1, 4, mask.shape) * (rng.random(mask.shape) < 0.1)
    inside = set(map(tuple, np.argwhere(mask)))
    links = [(a, b) for a in inside for b in face_neighbours(a, mask.shape) if b in inside]
    links.sort(key=lambda link: sorted((elevation[at] for at in link), reverse=True))
    trees, expected = np.arange(mask.size).reshape(mask.shape), markers * mask
    for a, b in links:
        if not (expected[a] and expected[b]):
            both = (trees == trees[a]) | (trees == trees[b])
            trees[both], expected[both] = trees[a], max(expected[a], expected[b])
    found = watershed(np.where(mask, elevation, np.float32(np.nan)), markers)
    assert np.array_equal(found, expected)
