"""A Labels layer's features: the columns of `measure`, kept true through every edit."""

from collections.abc import Mapping
from functools import partial
from weakref import WeakSet

import numpy as np
from napari.layers import Labels
from napari.utils.notifications import show_warning

from pulseseg._measure import Columns, measure
from pulseseg.napari._follow import Follower, checksum
from pulseseg.napari._stack import Frame, Stack

_MEASURED: WeakSet[Labels] = WeakSet()


def table_of(stack: Stack, is_thin: bool, frame: Frame, labels: np.ndarray) -> Columns:
    table = measure(labels, stack.pixels_of(frame), thin=is_thin, **stack.layout)
    if len(frames := stack.frames) > 1:
        table["frame"] = np.full(len(table["label"]), frames.index(frame))
    return table | {"index": table["label"]}  # the column by which napari finds a label's row


def keep_measured(
    layer: Labels, stack: Stack, *, is_thin: bool = False, tables: Mapping[Frame, Columns] = {}
) -> None:
    """`tables` are those of the layer as it is now, if they have been made."""
    if layer in _MEASURED:
        return
    _MEASURED.add(layer)
    latest: dict[Frame, Columns] = {}

    def show(changed: Mapping[Frame, Columns]) -> None:
        latest.update(changed)
        parts = [latest[frame] for frame in stack.frames]
        layer.features = {name: np.concatenate([own[name] for own in parts]) for name in parts[0]}

    def fail(error: Exception) -> None:
        follower.stop()
        _MEASURED.discard(layer)
        layer.features = {}
        show_warning(f"{layer.name} can no longer be measured: {error}")

    checksums = [checksum(layer.data[frame]) for frame in tables]
    follower = Follower(layer, stack, partial(table_of, stack, is_thin), show, fail, checksums)
    if tables:
        show(tables)
    else:
        follower.update()
