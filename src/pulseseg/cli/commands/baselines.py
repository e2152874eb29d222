"""The methods that Cheng et al. set side by side, each turned into the answer to a task."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import ndimage

from pulseseg import models
from pulseseg._core.inputs import Scene, check_number
from pulseseg._foreground.nipcnn import nipcnn_foreground
from pulseseg._ops.intensity import estimate_levels
from pulseseg._ops.label import find_components
from pulseseg._regions.nipcnn import nipcnn_regions
from pulseseg.metrics import covering, object_f1, pixel_f
from pulseseg.models._oscillators.multiscale import TOP_BIN, to_bins
from pulseseg.models._spcnn import otsu_level

SCORES: dict[str, tuple[str, Callable[[np.ndarray, np.ndarray], float]]] = {
    "foreground": ("F", pixel_f),
    "objects": ("object F1", object_f1),
    "regions": ("covering", covering),
}
# The network's threshold comes down to a tenth of white, so the darkest gray is put above that.
_FOOTROOM = 0.15
_SMALLEST_OBJECT = 15  # pixels


def task_for(truth: np.ndarray) -> str:
    """A mask has two values, objects have many on a background of 0, and regions have no 0."""
    if truth.min() > 0:
        return "regions"
    return "foreground" if np.unique(truth).size <= 2 else "objects"


class Baselines:
    """Each method returns a mask for "foreground", and labels for the other tasks."""

    def __init__(self, scene: Scene, task: str, *, dark: bool) -> None:
        self.scene, self.task = scene, task
        self.inside = np.ones(scene.image.shape, bool) if scene.mask is None else scene.mask
        # Every method here looks for bright things.
        self.sign = -1 if dark else 1
        self.image = self._nearest(scene.image, self.inside) * np.float64(self.sign)
        levels = estimate_levels(scene.tiling, self.image, scene.mask)
        span = levels.high - levels.low or max(1.0, abs(levels.low))
        self.in_range = levels.low - _FOOTROOM * span, levels.low + span

    def _nearest(self, values: np.ndarray, known: np.ndarray) -> np.ndarray:
        if known.all() or not known.any():
            return np.where(known, values, 0)
        options = {"return_distances": False, "return_indices": True}
        return values[tuple(ndimage.distance_transform_edt(~known, self.scene.spacing, **options))]

    def _otsu(self, values: np.ndarray) -> float:
        values = values[self.inside]
        if values.size == 0 or (low := values.min()) == (high := values.max()):
            return np.inf
        level = otsu_level(np.bincount(to_bins(values, (low, high))))
        return low + (level + 0.5) / TOP_BIN * (high - low)

    def _components(self, classes: np.ndarray, least: int = 1) -> np.ndarray:
        components = find_components(
            self.scene.tiling, np.where(self.inside, classes, np.int32(-1))
        )
        kept = components.sizes >= least
        return components.paint(np.cumsum(kept) * kept)

    def _answer(self, mask: np.ndarray, classes: np.ndarray) -> np.ndarray:
        if self.task == "foreground":
            return self.scene.as_given(mask & self.inside)
        if self.task == "objects":
            return self.scene.as_given(self._components(mask - 1, _SMALLEST_OBJECT))
        return self.scene.as_given(self._components(classes))

    def nipcnn(self, epsilon: float | None) -> np.ndarray:
        if self.task == "regions":
            return self.scene.as_given(nipcnn_regions(self.scene, epsilon=epsilon)[0])
        polarity = "dark" if self.sign < 0 else "bright"
        mask, _ = nipcnn_foreground(self.scene, polarity=polarity, epsilon=epsilon)
        return self._answer(mask, mask)

    def fast_linking(self, beta: float) -> np.ndarray:
        """Each step goes whole to the bright or the dark side, by its mean gray."""
        where: Any = {
            "mask": self.scene.mask,
            "spacing": self.scene.spacing,
            "in_range": self.in_range,
        }
        steps = models.pcnn(self.image, beta=beta, fast_linking=True, **where).first_fire
        flat = steps.ravel()
        means = (np.bincount(flat, self.image.ravel()) / np.bincount(flat).clip(1))[steps]
        return self._answer(means > self._otsu(means), steps)

    def threshold(self, level: float | None) -> np.ndarray:
        if level is not None:
            check_number("threshold", level)
        mask = self.image > (self._otsu(self.image) if level is None else self.sign * level)
        return self._answer(mask, mask)

    def gaussian_edges(self, sigma: float) -> tuple[np.ndarray, np.ndarray]:
        """What the edges enclose, and the edges: where the smoothed image is steep."""
        check_number("sigma", sigma, above=0, most=100)
        image = self.scene.as_given(self.image)
        sigmas = np.divide(sigma, self.scene.spacing[-image.ndim :])
        slope = ndimage.gaussian_gradient_magnitude(image, sigmas)
        edges = slope > self._otsu(slope.reshape(self.image.shape))
        # An edge is a band, whose bright half belongs to what it encloses.
        outer_half = edges & (ndimage.gaussian_laplace(image, sigmas) > 0)
        mask = (ndimage.binary_fill_holes(edges) & ~outer_half).reshape(self.image.shape)
        parts = self._components(-edges.reshape(mask.shape).astype(np.int8))
        return self._answer(mask, self._nearest(parts, parts > 0)), edges
