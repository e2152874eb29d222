"""Multi-scaling: an image's gray classes, without being told how many there are."""

import math
import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pulseseg._core.inputs import check_number
from pulseseg._core.tiling import Tile, Tiling
from pulseseg.models._oscillators.gray_levels import STEEPEST, attract, count_bins
from pulseseg.models._stimulus import gray_range, scene_in_memory

TOP_BIN = 255
_ETA, _GAMMA = 0.005, 8.0
_STEPS_A_RADIUS = 20


@dataclass(frozen=True, eq=False, repr=False)
class Histogram:
    """The occupied ones among 256 bins of gray, and the classes that they gather in."""

    bins: np.ndarray
    counts: np.ndarray
    trajectories: np.ndarray
    classes: np.ndarray
    converged: bool

    @property
    def levels(self) -> np.ndarray:
        totals = np.bincount(self.classes, self.counts * self.trajectories[-1])
        return totals / np.bincount(self.classes, self.counts)

    def classify(self, tile: Tile, bins: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        table = np.zeros(TOP_BIN + 1, np.int16)
        table[self.bins] = self.classes
        classes = table.take(bins)
        return classes if mask is None else np.where(mask, classes, np.int16(-1))


@dataclass(frozen=True, eq=False, repr=False)
class GrayClasses:
    """What `multiscale` found.

    Attributes
    ----------
    classes : array of int16
        Each pixel's class, from 0 for the darkest; -1 outside the mask.
    levels : (classes,) array
        Each class's level, from 0 to 1 across `in_range`.
    in_range : (low, high)
        The gray values that levels 0 and 1 stand for.
    trajectories : (steps + 1, grays) array
        The level of each gray value of the image, at the start and after each step.
    counts : (grays,) array
        The pixels that follow each trajectory.
    converged : bool
        False if the levels were still moving at `max_steps`.
    """

    classes: np.ndarray
    levels: np.ndarray
    in_range: tuple[float, float]
    trajectories: np.ndarray
    counts: np.ndarray
    converged: bool

    @property
    def steps(self) -> int:
        """The steps that the levels took."""
        return len(self.trajectories) - 1

    @property
    def grays(self) -> np.ndarray:
        """`levels` in the image's own gray units."""
        return self.in_range[0] + self.levels * (self.in_range[1] - self.in_range[0])

    @property
    def quantised(self) -> np.ndarray:
        """The float32 image with each pixel at its class's gray; NaN outside the mask."""
        return np.append(self.grays, np.nan).astype(np.float32)[self.classes]

    def __repr__(self) -> str:
        size = "×".join(map(str, self.classes.shape))
        return f"<GrayClasses: {size} pixels, {self.levels.size} classes after {self.steps} steps>"

    def _repr_png_(self) -> bytes:
        from pulseseg.models._thumbnail import shrunk, thumbnail_png

        shades = np.rint(np.append(self.levels, 0) * 255).astype(np.uint8)
        return thumbnail_png(shades[shrunk(self.classes)])


def to_bins(block: np.ndarray, in_range: tuple[float, float]) -> np.ndarray:
    """The nearest of 256 bins across the range. What lies beyond it goes to the end bins."""
    if block.dtype == np.uint8 and in_range == (0, TOP_BIN):
        return block
    with np.errstate(invalid="ignore", over="ignore"):  # anything may lie outside the mask
        scaled = np.subtract(block, in_range[0], dtype=np.result_type(block, np.float32))
        scaled *= TOP_BIN / (in_range[1] - in_range[0])
        return np.rint(np.clip(scaled, 0, TOP_BIN, out=scaled), out=scaled).astype(np.uint8)


def _count(tile: Tile, bins: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    counts = np.zeros(TOP_BIN + 1, np.int64)
    count_bins(bins.flatten() if mask is None else bins[mask], counts)
    return counts


def gather_levels(
    tiling: Tiling,
    bins: Any,
    mask: Any,
    *,
    radius: float | None = None,
    eta: float | None = None,
    gamma: float | None = None,
    beta: float = 0.1,
    psi: float = 0.5,
    max_steps: int = 2000,
) -> Histogram:
    """Run eqs 1-3 on an image of bins. `radius` is a share of the range."""
    for name, value in (("beta", beta), ("psi", psi), ("eta", _ETA if eta is None else eta)):
        check_number(name, value, above=0)
        if value >= 1:
            raise ValueError(f"{name} must be below 1, not {value!r}")
    max_steps = check_number("max_steps", max_steps, least=0, most=100_000, whole=True)
    if radius is not None:
        if gamma is not None:
            raise ValueError("radius sets gamma, so give only one of them")
        # Under one bin, every radius leaves the grays as they are.
        radius = max(radius, 0.5 / TOP_BIN)
        gamma = -math.log(psi) / radius
        eta = eta or min(radius, 1) / _STEPS_A_RADIUS
    gamma = _GAMMA if gamma is None else gamma
    check_number("gamma", gamma, above=0, most=STEEPEST)

    counts = np.sum(tiling.gather(_count, tiling.cut(), bins, mask), axis=0)
    occupied = np.flatnonzero(counts)
    if occupied.size == 0:
        return Histogram(occupied, occupied, np.empty((1, 0)), occupied, True)
    constants = {"eta": eta or _ETA, "gamma": gamma, "beta": beta, "psi": psi}
    outcome = attract(occupied / TOP_BIN, counts[occupied], **constants, max_steps=max_steps)
    return Histogram(occupied, counts[occupied], *outcome)


def _bins(in_range: tuple[float, float], tile: Tile, image: np.ndarray) -> np.ndarray:
    return to_bins(image, in_range)


def multiscale(
    image: ArrayLike,
    *,
    radius: float | None = None,
    in_range: tuple[float, float] | None = None,
    mask: ArrayLike | None = None,
    eta: float | None = None,
    gamma: float | None = None,
    beta: float = 0.1,
    psi: float = 0.5,
    max_steps: int = 2000,
) -> GrayClasses:
    """Let near gray levels attract one another until they lie in a few classes.

    These are equations 1-3 of Fujimoto et al. (2010). Pixels of one gray move together, so they
    run on a histogram of 256 bins. The defaults and the rule for stopping are ours.

    Parameters
    ----------
    image : array, shape (rows, columns) or (planes, rows, columns)
    radius : float, optional
        How far apart two grays can be and still attract, in the image's gray units. This is the
        setting to turn: a smaller one gives more classes. It sets `gamma`, and `eta` unless that
        is given. Without it the radius is -ln(psi) / gamma of the range, 22 levels of 255.
    in_range : (low, high), optional
        The grays that the bins span; those beyond are clipped. By default 0 to 255 for uint8,
        0 to 1 for floats within that range, and otherwise the image's own range.
    mask : array of bool, optional
        Only these pixels count.
    eta : float, optional
        The longest move in one step, as a share of the range: 0.005, or radius / 20.
    gamma : float, optional
        How fast attraction falls with distance: 8.
    beta : float
        The share of a proximity that outlasts a step.
    psi : float
        The weakest attraction at which two levels count as near.
    max_steps : int
        Stop here, with a RuntimeWarning, if the levels have not come to rest.

    Returns
    -------
    GrayClasses

    Examples
    --------
    >>> found = multiscale(np.array([[10, 20, 30, 200, 210]], np.uint8))
    >>> found.classes.tolist(), found.grays.round().tolist()
    ([[0, 0, 0, 1, 1]], [20.0, 205.0])
    """
    scene = scene_in_memory(image, mask, None)
    low, high = gray_range(scene, in_range)
    if radius is not None:
        radius = check_number("radius", radius, above=0) / (high - low)
    tiling, tiles = scene.tiling, scene.tiling.cut()
    bins = tiling.paint(partial(_bins, (low, high)), tiles, scene.image, dtype=np.uint8)
    constants: dict[str, Any] = {"eta": eta, "gamma": gamma, "beta": beta, "psi": psi}
    found = gather_levels(tiling, bins, scene.mask, radius=radius, max_steps=max_steps, **constants)
    if not found.converged:
        message = f"the gray levels were still moving after max_steps={max_steps}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    classes = scene.as_given(tiling.paint(found.classify, tiles, bins, scene.mask, dtype=np.int16))
    return GrayClasses(
        classes, found.levels, (low, high), found.trajectories, found.counts, found.converged
    )
