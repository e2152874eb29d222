"""What the two chaotic networks share: the neuron, its couplings and its traces."""

from dataclasses import asdict, astuple, dataclass
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene, check_number
from pulseseg._ops.label import find_components
from pulseseg.models._oscillators.multiscale import multiscale
from pulseseg.models._stimulus import gray_range


@dataclass(frozen=True, kw_only=True)
class ChaoticNeuron:
    """The constants of equations 4-8 of Fujimoto et al. (2010).

    `k_r` and `phi` are the authors' values; the others are ours.

    Attributes
    ----------
    k_f, k_r : float
        The shares of the fed state x and the refractory state y that outlast a step.
    alpha, a : float
        What the neuron's own output takes from y, and what each step adds to it.
    w : float
        The strength of the couplings and of the inhibitor, and the level at which a neuron fires.
    epsilon : float
        The width of the sigmoid.
    phi : float
        The inhibitor's gain.
    """

    k_f: float = 0.5
    k_r: float = 0.89
    alpha: float = 4.0
    a: float = 0.5
    w: float = 15.0
    epsilon: float = 0.1
    phi: float = 0.8

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if name in ("k_f", "k_r", "phi"):
                check_number(name, value, least=0, most=1)
            elif name == "a":
                check_number(name, value)
            else:
                check_number(name, value, above=0)


USUAL_NEURON = ChaoticNeuron()


def constants_of(neuron: ChaoticNeuron) -> Any:
    if not isinstance(neuron, ChaoticNeuron):
        raise ValueError(f"neuron must be a ChaoticNeuron, not {neuron!r}")
    return tuple(map(float, astuple(neuron)))


@dataclass(frozen=True, eq=False, repr=False)
class Traces:
    """Neurons and the inhibitor over time. Row t - 1 holds the state after step t.

    Attributes
    ----------
    activity : (steps, neurons) array
        Each neuron's u = x + y; NaN while it takes no part.
    inhibitor : (steps,) array
        The inhibitor's z.
    names : tuple of str
        The region or pixel of each neuron.
    threshold : float
        A neuron fires while its activity is above this.
    """

    activity: np.ndarray
    inhibitor: np.ndarray
    names: tuple[str, ...]
    threshold: float

    def __repr__(self) -> str:
        return f"<Traces: {len(self.names)} neurons over {self.inhibitor.size} steps>"


@dataclass(frozen=True)
class Couplings:
    """Regions of coupled pixels. Entry n - 1 of an array belongs to label n."""

    labels: np.ndarray
    levels: np.ndarray
    areas: np.ndarray

    @property
    def drives(self) -> np.ndarray:
        return 2 * self.levels


def _checked_labels(labels: Any, shape: tuple[int, ...]) -> np.ndarray:
    labels = np.asarray(labels)
    if labels.shape != shape:
        raise ValueError(f"the labels' shape {labels.shape} is not the image's, {shape}")
    if labels.dtype.kind not in "bui" or labels.min() < 0 or int(labels.max()) >= 2**31:
        raise ValueError("labels must be whole numbers from 0 to 2**31 - 1")
    return labels.astype(np.int32)


def couple(
    scene: Scene,
    *,
    labels: Any,
    radius: float | None,
    in_range: tuple[float, float] | None,
    background: float | None,
) -> Couplings:
    """Couple the adjacent pixels of one gray class, or of one label if labels are given."""
    low, high = gray_range(scene, in_range)
    if background is not None:
        check_number("background", background)
    if labels is None:
        found = multiscale(scene.image, radius=radius, in_range=(low, high), mask=scene.mask)
        patches = find_components(scene.tiling, found.classes)
        levels = found.levels[patches.classes]
    else:
        if radius is not None:
            raise ValueError("radius has no effect when labels are given")
        shape = scene.image.shape
        classes = _checked_labels(labels, shape[-scene.ndim :]).reshape(shape) - 1
        if scene.mask is not None:
            classes[~scene.mask] = -1
        patches = find_components(scene.tiling, classes)
        numbers = patches.paint(np.arange(1, patches.sizes.size + 1))
        means = np.bincount(numbers.ravel(), scene.image.astype(float).ravel())[1:] / patches.sizes
        levels = np.clip((means - low) / (high - low), 0, 1)

    awake = np.ones(levels.size, bool)
    if background is not None:
        # Half a bin of slack, as a class's level is made of rounded grays.
        awake = levels > (background - low) / (high - low) + 0.5 / 255
    numbered = scene.as_given(patches.paint(np.cumsum(awake) * awake))
    return Couplings(numbered, levels[awake], patches.sizes[awake].astype(np.float64))
