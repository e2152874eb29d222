"""The component tree, or max-tree: the connected components of all of a block's upper level sets.

These are also all the waves of a fire-once, unit-linking network with fast linking. Such a wave
starts where S > θ and captures each connected pixel with S·(1 + β) > θ, whatever θ and β are.
"""

from dataclasses import dataclass

import numpy as np

from pulseseg._core.jit import inline, lean_kernel


@inline
def _top_of(tops: np.ndarray, node: np.uint32) -> np.uint32:
    """The lowest node built so far that holds this one."""
    top = tops[tops[node]]
    while tops[top] != top:
        tops[top] = tops[tops[top]]
        top = tops[top]
    tops[node] = top
    return top


@lean_kernel
def _sort(levels: np.ndarray, ends: np.ndarray, order: np.ndarray) -> None:
    """List the pixels above level 0 from the highest down, and note where each level ends."""
    for level in levels:
        if level:
            ends[level] += 1
    total = 0
    for level in range(255, 0, -1):
        total, ends[level] = total + ends[level], total
    for at in range(levels.size):
        if levels[at]:
            order[np.uint64(ends[levels[at]])] = at
            ends[levels[at]] += 1


@lean_kernel
def _flood(
    order: np.ndarray, ends: np.ndarray, strides: tuple, nodes: np.ndarray, table: np.ndarray
) -> int:
    tops, parents, levels = table[0], table[1], table[2]
    tops[0] = parents[0] = levels[0] = 0
    plane, row = strides
    count = start = 0
    for level in range(255, 0, -1):
        earlier = count
        for place in range(start, ends[level]):
            at = np.int64(order[np.uint64(place)])
            a = _top_of(tops, nodes[np.uint64(at - 1)])
            b = _top_of(tops, nodes[np.uint64(at + 1)])
            c = _top_of(tops, nodes[np.uint64(at - row)])
            d = _top_of(tops, nodes[np.uint64(at + row)])
            e = f = a
            if plane:
                e = _top_of(tops, nodes[np.uint64(at - plane)])
                f = _top_of(tops, nodes[np.uint64(at + plane)])
            # Nodes are numbered as they are made, so the newest is of this level if any is.
            newest = max(max(max(a, b), max(c, d)), max(e, f))
            is_new = newest <= earlier
            count += is_new
            own = np.uint32(count) if is_new else newest
            tops[a] = tops[b] = tops[c] = tops[d] = tops[e] = tops[f] = tops[own] = own
            parents[a] = parents[b] = parents[c] = parents[d] = parents[e] = parents[f] = own
            tops[0] = parents[own] = 0
            levels[own], nodes[np.uint64(at)] = level, own
        start = ends[level]
    parents[0] = 0
    return count + 1


@lean_kernel
def _renumber(table: np.ndarray, nodes: np.ndarray) -> int:
    """Join the parts of each node that began apart on its level."""
    numbers, parents, levels = table[0], table[1], table[2]
    count = 1
    for node in range(1, numbers.size):
        is_whole = levels[node] != levels[parents[node]]
        numbers[node] = count * is_whole
        count += is_whole
    for node in range(numbers.size - 1, 0, -1):
        numbers[node] = numbers[node] if numbers[node] else numbers[parents[node]]
    for node in range(1, numbers.size):
        own, parent = numbers[node], numbers[parents[node]]
        if own != parent:
            parents[own], levels[own] = parent, levels[node]
    for at in range(nodes.size):
        nodes[at] = numbers[nodes[at]]
    return count


@dataclass(frozen=True)
class ComponentTree:
    """Node 0 is the whole block, at level 0. Every other node comes before its parent."""

    nodes: np.ndarray  # for each pixel, the smallest node that holds it
    parents: np.ndarray
    levels: np.ndarray  # each node's lowest pixel


def component_tree(levels: np.ndarray) -> ComponentTree:
    """The tree of a (plane, row, column) block of uint8, connected through faces.

    The block needs a frame of zeros: its outer rows and columns, and in a volume its outer planes.
    Pixels at level 0 cost next to nothing.
    """
    planes, rows, columns = levels.shape
    flat, ends = levels.ravel(), np.zeros(256, np.int64)
    order = np.empty(np.count_nonzero(flat), np.uint32)
    _sort(flat, ends, order)
    nodes, table = np.zeros(flat.size, np.uint32), np.empty((3, order.size + 1), np.uint32)
    made = _flood(order, ends, (rows * columns * (planes > 1), columns), nodes, table)
    table = table[:, :made].copy()
    count = _renumber(table, nodes)
    return ComponentTree(nodes.reshape(levels.shape), table[1, :count], table[2, :count])
