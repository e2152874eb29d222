"""Chaotic neurons under a global inhibitor (Fujimoto et al., eqs 4-8).

`constants` is always the tuple (k_f, k_r, alpha, a, w, epsilon, phi).
"""

import math

import numpy as np

from pulseseg._core.jit import inline, kernel
from pulseseg._core.threads import run_all

Constants = tuple[float, float, float, float, float, float, float]

# Beyond this the sigmoid is within 5e-18 of 0 or 1.
_SATURATED = 40.0
LOWEST_START = -30.0
STEPS_A_RUN = 100
FRUITLESS_RUNS = 50
_STRETCH = 32768
_ABSENT = 128  # the couplings of a pixel outside the mask


@inline
def _g(excess: float, constants: Constants) -> float:
    steep = excess / constants[5]
    if abs(steep) > _SATURATED:
        return 1.0 if steep > 0 else 0.0
    return 1 / (1 + math.exp(-steep))


@inline
def _neuron(
    x: float, y: float, drive: float, own: float, around: float, brake: float, constants: Constants
) -> tuple[float, float]:
    """Eqs 4-6, given the neuron's output, the mean over its couplings and the inhibitor's."""
    k_f, k_r, alpha, a, w, _, _ = constants
    return k_f * x + drive + w * around - w * brake, k_r * y - alpha * own + a


@kernel
def _inhibit(z: float, firing: float, constants: Constants) -> float:
    """Eq 8, given the sum of g(u, W) over all neurons."""
    return constants[6] * (_g(firing, constants) - z)


@kernel
def _advance(
    x: np.ndarray,
    y: np.ndarray,
    z: float,
    outputs: np.ndarray,
    drives: np.ndarray,
    couplings: np.ndarray,
    offsets: np.ndarray,
    constants: Constants,
    next_outputs: np.ndarray,
    fires: np.ndarray,
    start: int,
    stop: int,
) -> float:
    """Advance a stretch of the grid, and return its sum of g(u, W) before the step."""
    brake, firing, w = _g(z - 0.5, constants), 0.0, constants[4]
    for i in range(start, stop):
        if couplings[i] == _ABSENT:
            continue
        total, members = 0.0, 0
        for bit in range(offsets.size):
            if couplings[i] >> bit & 1:
                total += outputs[i + offsets[bit]]
                members += 1
        firing += _g(x[i] + y[i] - w, constants)
        around = total / max(members, 1)
        x[i], y[i] = _neuron(x[i], y[i], drives[i], outputs[i], around, brake, constants)
        next_outputs[i], fires[i] = _g(x[i] + y[i], constants), x[i] + y[i] > w
    return firing


@kernel
def _outputs(u: np.ndarray, constants: Constants, outputs: np.ndarray) -> None:
    for i in range(u.size):
        outputs[i] = _g(u[i], constants)


class Grid:
    """A neuron for each pixel, coupled within its label. The flat `x` and `y` change in place."""

    def __init__(
        self,
        labels: np.ndarray,
        drives: np.ndarray,
        inside: np.ndarray | np.bool,
        x: np.ndarray,
        y: np.ndarray,
        z: float,
        constants: Constants,
    ) -> None:
        # Bit b couples neuron i to neuron i + offsets[b]. Bit 0 is the neuron itself.
        couplings, offsets = (labels > 0).astype(np.uint8), [0]
        for axis in range(labels.ndim):
            rows, bits = np.moveaxis(labels, axis, 0), np.moveaxis(couplings, axis, 0)
            alike = ((rows[1:] == rows[:-1]) & (rows[1:] > 0)).view(np.uint8)
            stride = math.prod(labels.shape[axis + 1 :])
            for ends, offset in ((bits[:-1], stride), (bits[1:], -stride)):
                ends |= alike << len(offsets)
                offsets.append(offset)
        couplings = np.where(inside.ravel(), couplings.ravel(), np.uint8(_ABSENT))
        self._wiring = np.append(0, drives)[labels.ravel()], couplings, np.array(offsets), constants
        self._outputs, self._next_outputs = np.zeros((2, x.size))
        self._fires = np.zeros(x.size, bool)
        self.x, self.y, self.z = x, y, float(z)
        _outputs(x + y, constants, self._outputs)

    def advance(self) -> np.ndarray:
        """Take one step, and return which neurons then fire. The next step reuses the array."""
        size, constants = self.x.size, self._wiring[-1]
        now = self.x, self.y, self.z, self._outputs, *self._wiring, self._next_outputs, self._fires
        starts = range(0, size, _STRETCH)
        firing = sum(run_all(lambda at: _advance(*now, at, min(at + _STRETCH, size)), starts))
        self.z = _inhibit(self.z, firing, constants)
        self._outputs, self._next_outputs = self._next_outputs, self._outputs
        return self._fires


@kernel
def keeps_firing(drive: float, steps: int, constants: Constants) -> bool:
    """Whether a neuron on its own still starts a burst in the second half of a run."""
    x = y = z = 0.0
    w = constants[4]
    for step in range(steps):
        u, own = x + y, _g(x + y, constants)
        x, y = _neuron(x, y, drive, own, own, _g(z - 0.5, constants), constants)
        z = _inhibit(z, _g(u - w, constants), constants)
        if 2 * step > steps and u <= w < x + y:
            return True
    return False


@kernel
def separate(
    drives: np.ndarray,
    areas: np.ndarray,
    rng: np.random.Generator,
    constants: Constants,
    fired_at: np.ndarray,
    states: np.ndarray,
    indices: np.ndarray,
    summary: np.ndarray,
    columns: np.ndarray,
    activity: np.ndarray,
    inhibitor: np.ndarray,
) -> bool:
    """Restart groups of regions until each has fired alone, and note when in `fired_at`.

    The groups lie end to end in `waiting`, each starting where `starts` is set. If `inhibitor`
    has room, z goes there and u to `activity[step, columns[region]]`, until it is full.
    Returns False if the regions do not come apart.
    """
    x, y = states[0], states[1]
    waiting, starts, onset, sorted_out = indices[0], indices[1], indices[2], indices[3]
    count, w = drives.size, constants[4]
    begin = clock = fruitless = 0
    while begin < count:
        end = begin + 1
        while end < count and not starts[end]:
            end += 1
        for i in range(begin, end):
            x[i], y[i] = 0.0, 0.0 if end - begin == 1 else LOWEST_START * rng.random()
            onset[i] = STEPS_A_RUN + 1

        z, silent = 0.0, end - begin
        for step in range(1, STEPS_A_RUN + 1):
            brake, firing, together, latest = _g(z - 0.5, constants), 0.0, 0, 0
            for i in range(begin, end):
                region, own = waiting[i], _g(x[i] + y[i], constants)
                firing += areas[region] * _g(x[i] + y[i] - w, constants)
                x[i], y[i] = _neuron(x[i], y[i], drives[region], own, own, brake, constants)
                if x[i] + y[i] > w:
                    together, latest = together + 1, i
                    if onset[i] > step:
                        onset[i], silent = step, silent - 1
                if inhibitor.size and columns[region] >= 0:
                    activity[clock, columns[region]] = x[i] + y[i]
            z = _inhibit(z, firing, constants)
            clock += 1
            if together == 1 and onset[latest] > 0:
                fired_at[waiting[latest]], onset[latest] = clock, 0
            if inhibitor.size:
                inhibitor[clock - 1] = z
                if clock == inhibitor.size:
                    return True
            if silent == 0:
                break

        # A counting sort by onset: first those that are done, then the new groups.
        for step in range(summary.size):
            summary[step] = 0
        for i in range(begin, end):
            summary[onset[i]] += 1
        done, place, fruitless = summary[0], begin, fruitless + 1
        for step in range(summary.size):
            members, summary[step] = summary[step], place
            if members:
                starts[place] = 1
                if step == 0 or members < end - begin:
                    fruitless = 0
            place += members
        if fruitless == FRUITLESS_RUNS:
            return False
        for i in range(begin, end):
            sorted_out[summary[onset[i]]] = waiting[i]
            summary[onset[i]] += 1
        for i in range(begin, end):
            waiting[i] = sorted_out[i]
        begin += done
    return True
