"""Dynamic segmentation with one chaotic neuron a region, and successive separation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pulseseg._core.inputs import check_number
from pulseseg.models._oscillators.dynamics import (
    FRUITLESS_RUNS,
    STEPS_A_RUN,
    keeps_firing,
    separate,
)
from pulseseg.models._oscillators.neuron import (
    USUAL_NEURON,
    ChaoticNeuron,
    Couplings,
    Traces,
    constants_of,
    couple,
)
from pulseseg.models._stimulus import scene_in_memory

_STEPS_TO_SETTLE = 4000
_TRACED = 8


@dataclass(frozen=True)
class _Network:
    couplings: Couplings
    neuron: ChaoticNeuron
    seed: int

    def check_for_stall(self) -> None:
        drives = self.couplings.drives
        for drive in (drives.max(), drives.min()) if drives.size else ():
            if not keeps_firing(drive, _STEPS_TO_SETTLE, constants_of(self.neuron)):
                raise ValueError(
                    f"neurons at level {drive / 2:.2f} stall instead of oscillating with "
                    f"{self.neuron}; with the other defaults, k_r must be at least 0.89"
                )

    def run(self, traced: Sequence[int] = (), steps: int = 0) -> tuple[np.ndarray, Traces]:
        """The step at which each region fired alone. With `steps`, trace that many and stop."""
        count = self.couplings.levels.size
        fired_at = np.zeros(count, np.int64)
        indices = np.zeros((4, count), np.int32)
        indices[0] = np.arange(count)
        columns = np.full(count + 1, -1, np.int32)
        columns[list(traced)] = np.arange(len(traced))
        activity, inhibitor = np.full((steps, len(traced)), np.nan), np.zeros(steps)
        if not separate(
            self.couplings.drives,
            self.couplings.areas,
            np.random.default_rng(self.seed),
            constants_of(self.neuron),
            fired_at,
            np.empty((2, count)),
            indices,
            np.empty(STEPS_A_RUN + 2, np.int64),
            columns[1:],
            activity,
            inhibitor,
        ):
            raise ValueError(
                f"the regions did not come apart in {FRUITLESS_RUNS} runs with {self.neuron}"
            )
        names = tuple(f"region {label}" for label in traced)
        return fired_at, Traces(activity, inhibitor, names, self.neuron.w)


@dataclass(frozen=True, eq=False, repr=False)
class Oscillation:
    """The regions that `oscillate` found, and when each one fired alone.

    Attributes
    ----------
    labels : array of int32
        The regions, from 1 in scan order; 0 on the background and outside the mask.
    order : (regions,) array of int
        The labels in firing order.
    fired_at : (regions,) array of int
        The step at which each region of `order` fired alone. Steps count on through restarts.
    """

    labels: np.ndarray
    order: np.ndarray
    fired_at: np.ndarray
    _network: _Network

    def frames(self) -> Iterator[np.ndarray]:
        """Yield a bool image for each region, in firing order. Each is made when asked for."""
        for label in self.order.tolist():
            yield self.labels == label

    def traces(self, labels: Sequence[int] | None = None) -> Traces:
        """Replay the run until these regions have fired: by default, the first eight."""
        chosen = list(dict.fromkeys(self.order[:_TRACED] if labels is None else labels))
        for label in chosen:
            check_number("a label", label, least=1, most=self.order.size, whole=True)
        steps = self.fired_at[np.isin(self.order, chosen)].max(initial=0)
        return self._network.run(chosen, steps)[1]

    @property
    def levels(self) -> np.ndarray:
        """Each region's gray level, from 0 to 1; label n is at index n - 1."""
        return self._network.couplings.levels

    @property
    def turns(self) -> np.ndarray:
        """The image with each region's place in the firing order, from 1; 0 where none fires."""
        return np.append(0, np.argsort(self.order) + 1).astype(np.int32)[self.labels]

    def __repr__(self) -> str:
        size, steps = "×".join(map(str, self.labels.shape)), self.fired_at.max(initial=0)
        return f"<Oscillation: {size} pixels, {self.order.size} regions in {steps} steps>"

    def _repr_png_(self) -> bytes:
        from pulseseg.models._thumbnail import shrunk, step_colours, thumbnail_png

        return thumbnail_png(step_colours(shrunk(self.turns), self.order.size))


def oscillate(
    image: ArrayLike,
    *,
    radius: float | None = None,
    in_range: tuple[float, float] | None = None,
    background: float | None = None,
    labels: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    seed: int = 0,
    neuron: ChaoticNeuron = USUAL_NEURON,
) -> Oscillation:
    """Find an image's regions and let them fire one after another.

    Multi-scaling couples adjacent pixels of one gray class, which fixes the regions. One chaotic
    neuron then stands for each region (Fujimoto et al., 2010, equations 4-8). Regions that fire
    together start again as a smaller group, until each has fired alone; that rule is ours.

    Parameters
    ----------
    image : array, shape (rows, columns) or (planes, rows, columns)
    radius, in_range : optional
        As for `multiscale`.
    background : float, optional
        Regions at this gray or darker stay silent. Without it every region fires, black too.
    labels : array of int, optional
        Couple adjacent pixels of one label instead of one class; 0 stays silent. A noisy image
        has thousands of specks, so pass ``pulseseg.regions(image, method="oscillators")``.
    mask : array of bool, optional
        Only these pixels take part.
    seed : int
        Draws the initial states. It changes the order, never the regions.
    neuron : ChaoticNeuron
        The constants. Ones under which a neuron stalls raise a ValueError.

    Returns
    -------
    Oscillation

    Examples
    --------
    >>> image = np.array([[200, 200, 0, 90], [0, 0, 0, 90]], np.uint8)
    >>> found = oscillate(image, background=0)
    >>> found.labels.tolist()
    [[1, 1, 0, 2], [0, 0, 0, 2]]
    >>> [int(frame.sum()) for frame in found.frames()]
    [2, 2]
    """
    check_number("seed", seed, least=0, whole=True)
    scene = scene_in_memory(image, mask, None)
    couplings = couple(
        scene, labels=labels, radius=radius, in_range=in_range, background=background
    )
    network = _Network(couplings, neuron, seed)
    network.check_for_stall()
    fired_at, _ = network.run()
    order = np.argsort(fired_at)
    return Oscillation(couplings.labels, order + 1, fired_at[order], network)
