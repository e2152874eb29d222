"""`grow`, run again after each click or stroke on a layer of seeds."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from napari.layers import Labels

from pulseseg._grow import Prepared, prepare
from pulseseg.napari._follow import Follower
from pulseseg.napari._stack import Frame, Stack

_BRUSH = 3  # pixels: small enough for a nucleus, and still visible


def preparer_of(stack: Stack) -> Callable[[Frame], Prepared]:
    """Prepares a frame for `grow`, and keeps the latest."""

    @lru_cache(1)
    def prepared(frame: Frame) -> Prepared:
        return prepare(stack.pixels_of(frame), mask=stack.mask_of(frame), **stack.layout)

    return prepared


def new_seeds_layer(viewer: Any, stack: Stack) -> Labels:
    name = f"{stack.name} seeds"
    seeds = viewer.add_labels(np.zeros(stack.shape, np.int32), name=name, **stack.placement)
    seeds.brush_size, seeds.opacity = _BRUSH, 1
    return seeds


class LiveGrowth:
    def __init__(
        self,
        seeds: Labels,
        result: Labels,
        stack: Stack,
        options: dict[str, Any],
        report: Callable[[], None],
        fail: Callable[[Exception], None],
    ) -> None:
        self.seeds, self.result, self._report = seeds, result, report
        prepared, first = preparer_of(stack), stack.frames[0]

        def grown(frame: Frame, marks: np.ndarray) -> np.ndarray:
            # The first frame is prepared at once, so that the first click need not wait.
            if frame != first and not marks.any():
                return marks
            return prepared(frame).grow(marks, **options)[0]

        self._follower = Follower(seeds, stack, grown, self._show, fail)
        self._follower.update()

    @property
    def is_busy(self) -> bool:
        return self._follower.is_busy

    def stop(self) -> None:
        self._follower.stop()

    def _show(self, frames: dict[Frame, np.ndarray]) -> None:
        for frame, labels in frames.items():
            self.result.data[frame] = labels
        self.result.refresh(extent=False)
        self._report()
