"""Grow seeds on an image that is held whole."""

from collections.abc import Sequence

import numpy as np
lazy from scipy import ndimage

from pulseseg._core.tiling import Tiling
from pulseseg._grow.filling import fill_from
from pulseseg._grow.membranes import add_membranes, are_nuclei
from pulseseg._grow.painting import paint_waves, tidied
from pulseseg._grow.pyramid import Level, build_pyramid
from pulseseg._grow.stops import choose_stops, run_waves
from pulseseg._ops.label import find_components


def _clip_to_reach(
    labels: np.ndarray, seeds: np.ndarray, reach: float, spacing: Sequence[float]
) -> None:
    """Clear the pixels that lie further than `reach` from every seed of their own label."""
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        if box:
            depths = ndimage.distance_transform_edt(seeds[box] != label, spacing)
            labels[box][(labels[box] == label) & (depths > reach)] = 0


class Grower:
    """A normalised (channel, plane, row, column) image, ready for any seeds."""

    def __init__(self, values: np.ndarray, spacing: Sequence[float]) -> None:
        self._spacing = spacing
        self.pyramid: list[Level] = build_pyramid(values, np.array(spacing, float))
        outside = np.isnan(values[0])
        self._outside = outside if outside.any() else None

    def grow(
        self, seeds: np.ndarray, *, fill: bool, reach: float | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The int32 labels; the seeds' values; and for each, how well its object is outlined."""
        flat = np.flatnonzero(seeds != 0)
        if not flat.size:
            return np.zeros(seeds.shape, np.int32), np.zeros(0, np.int32), np.zeros(0)
        places = np.array(np.unravel_index(flat, seeds.shape))
        names, ranks = np.unique(seeds[*places], return_inverse=True)
        numbers, scores = ranks.astype(np.int32) + 1, np.full(names.size + 1, -np.inf)
        numbered = np.zeros(seeds.shape, np.int32)
        numbered[*places] = numbers

        if fill:
            labels = np.ascontiguousarray(fill_from(self.pyramid, places, numbers))
        else:
            # Each click or stroke is a wave of its own, as one label may mark several things.
            parts = find_components(Tiling(seeds.shape), numbered - 1)
            runs = run_waves(self.pyramid, places, parts.at(places) + 1)
            stops, each = choose_stops(runs)
            of_waves = np.append(np.int32(0), parts.classes + 1)
            labels = of_waves.take(paint_waves(self.pyramid, runs, stops))
            if are_nuclei(parts.sizes):
                add_membranes(labels, self.pyramid[0], self._spacing)
            np.maximum.at(scores, of_waves, each)
        labels[*places] = numbers
        labels = tidied(self._masked(labels), places, fill=fill)

        if reach is not None:
            _clip_to_reach(labels, numbered, reach, self._spacing)
            if fill:  # what a far seed has won goes to a near one
                depths, nearest = ndimage.distance_transform_edt(
                    numbered == 0, self._spacing, return_indices=True
                )
                labels = np.where((labels == 0) & (depths <= reach), numbered[*nearest], labels)
            labels = tidied(self._masked(labels), places, fill=False, largest_hole=0)
        return np.append(0, names).astype(np.int32).take(labels), names, scores[1:]

    def _masked(self, labels: np.ndarray) -> np.ndarray:
        if self._outside is not None:
            labels[self._outside] = -1
        return labels
