import numpy as np
import pytest
from scipy import ndimage

from pulseseg._ops.component_tree import component_tree

SHAPES = [(1, 1, 1), (1, 1, 12), (1, 9, 11), (4, 5, 6)]


def framed_levels(shape, seed, most):
    levels = np.random.default_rng(seed).integers(0, most + 1, shape).astype(np.uint8)
    return np.pad(levels, [(int(shape[0] > 1),) * 2, (1, 1), (1, 1)])


def pixels_of_nodes(tree):
    held = [set(np.flatnonzero(tree.nodes == node)) for node in range(tree.parents.size)]
    for node, parent in enumerate(tree.parents[1:], 1):
        assert parent == 0 or parent > node
        held[parent] |= held[node]
    return [frozenset(pixels) for pixels in held[1:]]


def waves_of_a_literal_network(S, theta, beta):
    """Fire-once neurons with unit linking. Each wave runs to its end before the next starts."""
    faces, fired = ndimage.generate_binary_structure(3, 1), np.zeros(S.shape, bool)
    while (ready := (theta < S) & ~fired).any():
        Y = np.zeros_like(fired)
        Y.flat[ready.argmax()] = True
        while True:
            L = ndimage.binary_dilation(Y, faces)
            captured = L & (S * (1 + beta * L) > theta)
            if np.array_equal(captured, Y):
                break
            Y = captured
        fired |= Y
        yield frozenset(np.flatnonzero(Y))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(3))
def test_the_nodes_are_the_waves_of_a_fast_linking_network(shape, seed):
    S = framed_levels(shape, seed, 9)
    waves = {
        wave
        for theta in np.arange(0.5, 10)
        for beta in (0, 0.2, 1, 5)
        for wave in waves_of_a_literal_network(S.astype(float), theta, beta)
    }
    assert sorted(map(sorted, pixels_of_nodes(component_tree(S)))) == sorted(map(sorted, waves))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("most", [0, 1, 3, 255])
def test_a_node_is_a_component_of_the_pixels_at_its_level_or_above(shape, most):
    levels = framed_levels(shape, most, most)
    tree = component_tree(levels)
    assert np.array_equal(tree.levels[tree.nodes], levels)
    for level, pixels in zip(tree.levels[1:], pixels_of_nodes(tree), strict=True):
        labels = ndimage.label(levels >= level)[0].ravel()
        assert pixels == set(np.flatnonzero(labels == labels[min(pixels)]))
