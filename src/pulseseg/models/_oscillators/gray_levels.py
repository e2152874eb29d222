"""Gray levels that attract one another until they lie in classes (Fujimoto et al., eqs 1-3)."""

import math

import numpy as np

from pulseseg._core.jit import inline, kernel

# exp(gamma / 2) must be a finite float64.
STEEPEST = 1400.0
# Levels exactly one radius apart are near, whichever way their difference was rounded.
_ROUNDING = 1e-12
_NEGLIGIBLE = 1e-30


@kernel
def count_bins(bins: np.ndarray, counts: np.ndarray) -> None:
    for index in range(bins.size):
        counts[bins[index]] += 1


@inline
def _cut(p: np.ndarray, radius: float, order: np.ndarray, classes: np.ndarray) -> float:
    """Number the groups between gaps wider than the radius; return the widest one's width."""
    for end in range(1, p.size):  # an insertion sort, as the last step's order nearly holds
        moved, place = order[end], end
        while place > 0 and p[order[place - 1]] > p[moved]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = moved
    group, start, widest = 0, p[order[0]], 0.0
    classes[order[0]] = 0
    for place in range(1, p.size):
        level = p[order[place]]
        if level - p[order[place - 1]] > radius:
            group, start = group + 1, level
        classes[order[place]] = group
        widest = max(widest, level - start)
    return widest


@inline
def _coupled_within(q: np.ndarray, classes: np.ndarray) -> bool:
    for k in range(classes.size):
        for m in range(classes.size):
            if (q[k, m] > 0.5) != (classes[k] == classes[m]):
                return False
    return True


@inline
def _widen(
    p: np.ndarray, radius: float, order: np.ndarray, first: np.ndarray, last: np.ndarray
) -> None:
    """Stretch each level's span, outside which its q has always been 0, over all near it now."""
    low, high = 0, 0
    for place in range(p.size):
        k = order[place]
        while p[k] - p[order[low]] > radius:
            low += 1
        while high < p.size and p[order[high]] - p[k] <= radius:
            high += 1
        lowest, highest = first[k], last[k]
        near = order[low:high]
        for index in range(near.size):
            lowest, highest = min(lowest, near[index]), max(highest, near[index])
        first[k], last[k] = lowest, highest


@kernel
def _attract(
    path: np.ndarray,
    weights: np.ndarray,
    eta: float,
    gamma: float,
    beta: float,
    radius: float,
    q: np.ndarray,
    reals: np.ndarray,
    indices: np.ndarray,
) -> tuple[int, bool]:
    rising, falling, force, coupled = reals[0], reals[1], reals[2], reals[3]
    classes, order, first, last = indices[0], indices[1], indices[2], indices[3]
    for step in range(len(path)):
        p = path[step]
        if _cut(p, radius, order, classes) <= 2 * eta and _coupled_within(q, classes):
            return step, True
        if step == len(path) - 1:
            break
        _widen(p, radius, order, first, last)
        for k in range(p.size):
            # exp(-gamma |d|) is a product of two of these, so a pair costs no exponential.
            rising[k] = math.exp(gamma * (p[k] - 0.5))
            falling[k] = 1 / rising[k]
            force[k] = coupled[k] = 0
        for m in range(p.size):
            # One level pulls on all the others at a time, which needs no sum and so vectorises.
            span = slice(first[m], last[m] + 1)
            ps, qs, forces, totals = p[span], q[m][span], force[span], coupled[span]
            rises, falls = rising[span], falling[span]
            level, weight, rise, fall = p[m], weights[m], rising[m], falling[m]
            for k in range(ps.size):
                d = level - ps[k]
                up, down = rises[k] * fall, falls[k] * rise
                pull = (up if d > 0 else 0.0) - (down if d < 0 else 0.0)
                share = weight if qs[k] > 0.5 else 0.0
                forces[k] += share * pull
                totals[k] += share
                kept = beta * qs[k] if qs[k] > _NEGLIGIBLE else 0.0
                qs[k] = kept + (1 - beta if abs(d) <= radius else 0.0)
        for k in range(p.size):
            path[step + 1, k] = min(max(p[k] + eta * force[k] / coupled[k], 0.0), 1.0)
    return len(path) - 1, False


def attract(
    levels: np.ndarray,
    counts: np.ndarray,
    *,
    eta: float,
    gamma: float,
    beta: float,
    psi: float,
    max_steps: int,
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Each level's place at each step, its class, and whether the levels came to rest."""
    radius = -math.log(psi) / gamma + _ROUNDING
    path = np.empty((max_steps + 1, levels.size))
    path[0] = levels
    q = (abs(levels[:, None] - levels) <= radius).astype(np.float64)
    indices = np.tile(np.arange(levels.size, dtype=np.int32), (4, 1))
    constants = map(float, (eta, gamma, beta, radius))
    steps, settled = _attract(
        path, counts.astype(np.float64), *constants, q, np.empty(indices.shape), indices
    )
    return path[: steps + 1].copy(), indices[0], settled
