"""Union-find, in which the lowest member names a set, whatever the order of the unions."""

import numpy as np

from pulseseg._core.jit import inline, kernel


@inline
def find(parent: np.ndarray, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@inline
def unite(parent: np.ndarray, one: int, other: int) -> None:
    one, other = find(parent, one), find(parent, other)
    parent[max(one, other)] = min(one, other)


@inline
def number_sets(parent: np.ndarray) -> int:
    """Overwrite `parent` with set numbers from 0, in order of lowest member; return the count."""
    count = 0
    for node in range(parent.size):
        if parent[node] == node:
            parent[node] = count
            count += 1
        else:
            parent[node] = parent[parent[node]]
    return count


@kernel
def _join(parent: np.ndarray, ones: np.ndarray, others: np.ndarray) -> int:
    for link in range(ones.size):
        unite(parent, ones[link], others[link])
    return number_sets(parent)


def connected_components(
    nodes: int, ones: np.ndarray, others: np.ndarray
) -> tuple[np.ndarray, int]:
    """Each node's set number once `ones[k]` is linked to `others[k]`, and the number of sets."""
    sets = np.arange(nodes, dtype=np.int32)
    ones, others = (np.ascontiguousarray(ends, np.int32) for ends in (ones, others))
    return sets, _join(sets, ones, others)
