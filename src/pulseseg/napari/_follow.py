"""Keep something up to date with a Labels layer while the user edits it."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from napari.layers import Labels
from napari.qt.threading import create_worker
from qtpy.QtCore import QThreadPool, QTimer

from pulseseg.napari._stack import Frame, Stack, check_shape


def checksum(labels: np.ndarray) -> int:
    return zlib.crc32(np.ascontiguousarray(labels).data)


class Follower:
    """After an edit, runs `work` off the UI thread on each frame that has changed.

    `show` then gets the results by frame. Edits made in the meantime are taken together. It lives
    as long as its layer, or until it is stopped.
    """

    def __init__(
        self,
        layer: Labels,
        stack: Stack,
        work: Callable[[Frame, np.ndarray], Any],
        show: Callable[[dict[Frame, Any]], None],
        fail: Callable[[Exception], None],
        checksums: Sequence[int] = (),
    ) -> None:
        self._layer, self._stack = layer, stack
        self._work, self._show, self._fail = work, show, fail
        self._checksums = dict(zip(stack.frames, checksums, strict=False))
        self._is_due = self._is_stopped = self.is_busy = False
        # napari holds a method weakly, but a plain function firmly.
        self._on_edit = lambda event: self.update()
        # Undo and redo give no sign but a redrawing, which is `set_data`.
        self._events = layer.events.paint, layer.events.data, layer.events.set_data
        for event in self._events:
            event.connect(self._on_edit)

    def update(self) -> None:
        self._is_due = self.is_busy
        if not (self.is_busy or self._is_stopped):
            self.is_busy = True
            QTimer.singleShot(0, self._start)  # napari may announce an edit before making it

    def _start(self) -> None:
        self._is_due, slots = False, {"returned": self._finish, "errored": self._finish}
        data = self._layer.data
        self._worker = create_worker(self._changes, data, _connect=slots, _start_thread=False)
        # The worker's own `start` would wait until the edit has been drawn.
        pool = QThreadPool.globalInstance()
        assert pool
        pool.start(self._worker)

    def stop(self) -> None:
        self._is_stopped = True
        for event in self._events:
            event.disconnect(self._on_edit)

    def _changes(self, data: Any) -> dict[Frame, tuple[int, Any]]:
        check_shape("the labels", data.shape, self._stack.shape)
        changes = {}
        for frame in self._stack.frames:
            if checksum(data[frame]) != self._checksums.get(frame):
                labels = np.array(data[frame])  # the user may go on painting
                changes[frame] = checksum(labels), self._work(frame, labels)
        return changes

    def _finish(self, outcome: dict[Frame, tuple[int, Any]] | Exception) -> None:
        self.is_busy = False
        if self._is_stopped:
            return
        if isinstance(outcome, Exception):
            self._fail(outcome)
        elif outcome:
            self._checksums |= {frame: own for frame, (own, _) in outcome.items()}
            self._show({frame: result for frame, (_, result) in outcome.items()})
        if self._is_due:
            self.update()
