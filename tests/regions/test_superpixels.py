from collections import defaultdict

import numpy as np
import pytest
from scipy import ndimage

from pulseseg._ops.rag import region_graph
from pulseseg._ops.stencils import gradient
from pulseseg._ops.sums import label_histograms, label_sums
from pulseseg._ops.watershed import catchment_basins
from pulseseg._regions.superpixels import oversegment

SHAPES = [(1, 1, 1), (1, 1, 19), (1, 19, 1), (1, 14, 37), (5, 6, 7)]


def float_block(block, mask=True):
    return np.where(mask, block, np.nan).astype(np.float32)


def beside(at, shape):
    """(axis, place) of the face neighbours, those earlier in the scan first."""
    for move in (-1, 1):
        for axis in range(3):
            if 0 <= at[axis] + move < shape[axis]:
                yield axis, tuple(i + move * (along == axis) for along, i in enumerate(at))


def random_labels(shape):
    rng = np.random.default_rng(0)
    return rng.integers(-1, 4, shape, np.int32), rng.random(shape, np.float32)


@pytest.mark.parametrize("shape", SHAPES)
def test_gradient_is_the_central_difference(shape):
    block = random_labels(shape)[1]
    axes = range(shape[0] == 1, 3)
    expected = [ndimage.correlate1d(block, [-0.5, 0, 0.5], axis, mode="nearest") for axis in axes]
    np.testing.assert_allclose(gradient(block), expected, atol=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
def test_basins_are_those_of_taking_one_pixel_after_another(shape):
    rng = np.random.default_rng(1)
    mask, limits = rng.random(shape) < 0.9, np.array([0.3, 1.0, np.inf])
    elevation = float_block(rng.integers(1, 6, shape), mask)
    guide = float_block(rng.random((2, *shape)), mask)
    ends = {}
    for at in sorted(zip(*np.nonzero(mask), strict=True), key=lambda at: elevation[at]):
        gaps = {
            other: gap + elevation[other]
            for axis, other in beside(at, shape)
            if other in ends
            and (gap := abs(guide[:, *at] - guide[:, *other]).sum()) <= limits[axis]
        }
        ends[at] = ends[min(gaps, key=gaps.get)] if gaps else at
    order, expected = sorted(set(ends.values())), np.full(shape, -1)
    for at, end in ends.items():
        expected[at] = order.index(end)
    labels, minima = catchment_basins(elevation, list(guide), limits)
    assert minima.size == len(order)
    assert np.array_equal(labels, expected)


def test_a_flat_area_of_any_shape_is_one_label():
    elevation = float_block(np.random.default_rng(0).random((1, 30, 30)) < 0.3)
    flats, flat_count = ndimage.label(elevation == 0)
    labels, _ = oversegment([elevation], elevation, 0, np.full(3, np.inf))
    assert len(set(zip(flats[flats > 0], labels[flats > 0], strict=True))) == flat_count
    assert np.unique(labels[flats > 0]).size == flat_count


@pytest.mark.parametrize("shape", SHAPES)
def test_sums_and_histograms_cover_each_label(shape):
    labels, block = random_labels(shape)
    members = [block[labels == label] for label in range(4)]
    expected = [[part.size for part in members], [part.sum() for part in members]]
    np.testing.assert_allclose(label_sums(labels, 4, block), expected, rtol=1e-5)
    tents = [np.maximum(0, 1 - abs(4 * part[:, None] - np.arange(5))).sum(0) for part in members]
    np.testing.assert_allclose(label_histograms(labels, 4, block, 5), tents, atol=2e-3)


@pytest.mark.parametrize("shape", SHAPES)
def test_borders_add_up_their_faces(shape):
    (labels, block), areas = random_labels(shape), np.array([0.5, 2.0, 3.0])
    expected, expected_rims = defaultdict(lambda: np.zeros(2)), np.zeros(4)
    for at in zip(*np.nonzero(labels >= 0), strict=True):
        expected_rims[labels[at]] += 2 * areas[1:].sum()
        for axis, other in beside(at, shape):
            expected_rims[labels[at]] -= areas[axis] * (axis > 0 and labels[other] >= 0)
            if labels[other] > labels[at]:
                face = np.array([1, (block[at] + block[other]) / 2])
                expected[labels[at], labels[other]] += areas[axis] * face
    borders, rims = region_graph(labels, 4, block, areas)
    np.testing.assert_allclose(rims, expected_rims)
    assert sorted(map(tuple, borders.ends)) == sorted(expected)
    for ends, sums in zip(borders.ends, borders.sums, strict=True):
        np.testing.assert_allclose(sums, expected[tuple(ends)], rtol=1e-5)
