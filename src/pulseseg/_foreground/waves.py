"""Judge every wave of the tree on its own evidence, and keep the best that do not overlap."""

from dataclasses import dataclass

import numpy as np

from pulseseg._core.jit import lean_kernel
from pulseseg._foreground.constants import Constants
from pulseseg._foreground.stimulus import LEAST_SLOPE
from pulseseg._foreground.wave_features import CUT, EDGE, FIT, RADIUS, TEXTURE, WIDTH, features_of
from pulseseg._ops.component_tree import ComponentTree, component_tree

_LEAST_RADIUS = 0.1  # its logarithm: under four pixels, a wave has no inside to judge
_FAR_BRIGHTER = 0.7  # the logarithm of twice
_MOST_CUT = 0.7  # a wave whose outline is nearly all frame is background


@dataclass(frozen=True)
class Expected:
    """What waves are judged against."""

    radius: float  # of a typical object, in pixels
    edge: float  # the logarithm of its outline's slope, in roughnesses; NaN if not known
    bias: float  # added to every wave's quality
    cut_weight: float = 0.0


@lean_kernel
def _judge(features: np.ndarray, expected: tuple, tuned: Constants, out: np.ndarray) -> None:
    strengths, worths = out[0], out[1]
    radius, typical_edge, bias, cut_weight = expected
    for node in range(1, worths.size):
        size, edge = features[RADIUS, node] - radius, features[EDGE, node]
        excess = 0.0 if np.isnan(typical_edge) else edge - typical_edge
        winding = features[RADIUS, node] - features[WIDTH, node]
        oddness = max(-size, 0) + max(winding, 0) - features[FIT, node]
        quality = (
            bias
            + tuned.faint_weight * (min(edge - tuned.clear, 0) + min(excess, 0))
            - tuned.alien_weight * max(excess - _FAR_BRIGHTER, 0) * oddness
            + tuned.crispness_weight * min(edge - features[TEXTURE, node], 1)
            + tuned.fit_weight * max(features[FIT, node], -tuned.worst_fit)
            - tuned.size_weight * max(size, 0)
            - cut_weight * features[CUT, node]
        )
        if quality + tuned.size_weight * min(size, 1) > 0:  # spares most waves the exponential
            quality -= tuned.size_weight * (np.exp(-size) - 1)
            if (
                quality > 0
                and features[CUT, node] < _MOST_CUT
                and features[RADIUS, node] > _LEAST_RADIUS
            ):
                extent = np.exp(tuned.size_power * size + (1 - tuned.size_power) * winding)
                strengths[node] = quality / np.sqrt(1 + quality * quality)
                worths[node] = strengths[node] * extent


@lean_kernel
def _choose(parents: np.ndarray, worths: np.ndarray, best: np.ndarray, owners: np.ndarray) -> None:
    """Keep a wave if it is worth more than the best choice among those inside it."""
    for node in range(1, parents.size):
        best[parents[node]] += max(worths[node], best[node])
    count = 0
    for node in range(parents.size - 1, 0, -1):
        owners[node] = owners[parents[node]]
        if owners[node] == 0 and worths[node] > best[node]:
            count += 1
            owners[node], best[node] = count, -1  # which marks it as chosen


@lean_kernel
def _paint(nodes: np.ndarray, owners: np.ndarray, offset: int, labels: np.ndarray) -> None:
    for at in range(nodes.size):
        owner = owners[nodes[at]]
        labels[at] = owner + offset if owner else labels[at]


@dataclass(frozen=True)
class Chosen:
    """Arrays are by chosen wave, from number 1."""

    features: np.ndarray
    strengths: np.ndarray  # the quality, brought to between 0 and 1
    levels: np.ndarray
    owners: np.ndarray  # by node of the tree: the chosen wave that holds it, or 0


@dataclass(frozen=True)
class WaveTree:
    tree: ComponentTree
    features: np.ndarray

    def judge(self, expected: Expected, tuned: Constants) -> np.ndarray:
        """Each wave's strength, and its worth: that times a power of its extent."""
        scores = np.zeros((2, self.tree.parents.size))
        given = np.log(expected.radius), expected.edge, expected.bias, expected.cut_weight
        _judge(self.features, tuple(map(float, given)), tuned, scores)
        return scores

    def choose(self, expected: Expected, tuned: Constants) -> Chosen:
        parents, (strengths, worths) = self.tree.parents, self.judge(expected, tuned)
        best, owners = np.zeros(parents.size), np.zeros(parents.size, np.int32)
        _choose(parents, worths, best, owners)
        nodes = np.flatnonzero(best < 0)[::-1]
        return Chosen(self.features[:, nodes], strengths[nodes], self.tree.levels[nodes], owners)

    def paint(self, chosen: Chosen, labels: np.ndarray, offset: int = 0) -> None:
        """Give the chosen waves' pixels their numbers, plus an offset."""
        _paint(self.tree.nodes.reshape(-1), chosen.owners, offset, labels.reshape(-1))


def wave_tree(levels: np.ndarray, inside: np.ndarray, images: tuple) -> WaveTree:
    """`images` holds the stimulus, its slope and the slope's logarithm."""
    tree = component_tree(levels)
    return WaveTree(tree, features_of(tree, levels, inside, images, LEAST_SLOPE))
