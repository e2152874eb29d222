"""The widget that corrects a Labels layer by clicks: add an object, split one, merge two."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from magicgui.widgets import RadioButtons
from napari.layers import Labels
from scipy import ndimage

from pulseseg._grow import Prepared
from pulseseg.napari._features import keep_measured
from pulseseg.napari._panel import Panel
from pulseseg.napari._seeded import preparer_of
from pulseseg.napari._stack import Frame, Stack, check_shape, stack_of

Point = tuple[int, ...]
# The pixels of one frame that change, their new label, and what to tell the user.
Edit = tuple[np.ndarray, int, str]

_PROMPTS = {
    "off": "Choose a tool, and click in the image. Ctrl+Z undoes an edit.",
    "add": "Click in an object that was missed.",
    "split": "Click in each of the two parts of an object.",
    "merge": "Click on each of two objects.",
    "delete": "Click on an object.",
}
_CLICKS = {"add": 1, "split": 2, "merge": 2, "delete": 1}
_MOST_SLIP = 4  # screen pixels that the mouse may move in a click; more is a pan


def _added(prepared: Prepared, labels: np.ndarray, point: Point, new: int) -> Edit:
    """The new object competes with those that are there, and takes none of their pixels."""
    seeds = labels.astype(np.int32)
    seeds[point] = new
    return (prepared.grow(seeds)[0] == new) & (labels == 0), new, f"Added object {new}."


def _split(
    prepared: Prepared, labels: np.ndarray, points: list[Point], new: int, spacing: Sequence[float]
) -> Edit:
    """Both clicks grow, and what neither takes of the object goes to the nearer part."""
    old = labels[points[0]]
    inside, seeds = labels == old, np.zeros(labels.shape, np.uint8)
    seeds[points[0]], seeds[points[1]] = 1, 2
    (box,) = ndimage.find_objects(inside.view(np.uint8))
    parts = prepared.grow(seeds)[0][box] * inside[box]
    nearest = ndimage.distance_transform_edt(parts == 0, spacing, False, return_indices=True)
    inside[box] &= parts[*nearest] == 2
    return inside, new, f"Split object {new} from {old}."


class CorrectWidget(Panel):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self._target = self._choice_of(Labels, "target", "The layer to correct.", label="labels")
        tooltip = "\n".join(f"{tool}: {_PROMPTS[tool]}" for tool in _CLICKS)
        self._tool = RadioButtons(name="tool", choices=list(_PROMPTS), tooltip=tooltip)
        self._tool.value = "off"
        self._session: tuple[Stack, Callable[[Frame], Prepared]] | None = None
        self._clicks: list[Point] = []
        self._waiting: deque[Point] = deque()
        self._lay_out([self._target, self._planes, self._tool])
        for field in (self._image, self._target, self._planes):
            field.changed.connect(self._put_down_tool)
        self._tool.changed.connect(self._take_up_tool)
        self._target.changed.connect(self._follow_target)
        self._follow_target()
        self._status.value = _PROMPTS["off"]

    def _follow_target(self) -> None:
        """A result of ours says which image it was made from, and whether plane by plane."""
        record = self._target.value.metadata.get("pulseseg") if self._target.value else None
        for layer in filter(None, self._image.choices):
            if record and layer.name == record["image"]:
                self._image.value = layer
                self._planes.value = layer.ndim > len(record["spacing"]) == 2

    def _put_down_tool(self) -> None:
        self._session, self._tool.value = None, "off"

    def _take_up_tool(self) -> None:
        self._clicks.clear()
        self._waiting.clear()
        self._status.value = _PROMPTS[self._tool.value]
        callbacks = self._viewer.mouse_drag_callbacks
        if self._on_mouse in callbacks:
            callbacks.remove(self._on_mouse)
        if self._tool.value == "off":
            self._session = None
            return
        try:
            self._session = self._session or self._open_session()
        except ValueError as error:
            self._put_down_tool()
            self._fail(error)
            return
        callbacks.append(self._on_mouse)
        self._viewer.layers.selection.active = self._target.value  # for Ctrl+Z
        self._target.value.mode = "pan_zoom"

    def _open_session(self) -> tuple[Stack, Callable[[Frame], Prepared]]:
        layer = self._target.value
        stack = stack_of(self._image.value, None, planes_alone=self._planes.value)
        if layer is None:
            raise ValueError("there is no Labels layer to correct")
        if not isinstance(layer.data, np.ndarray):
            raise ValueError("only labels that are in memory can be corrected")
        check_shape("the labels", layer.data.shape, stack.shape)
        if layer.features.empty:  # those of another tool are not ours to replace
            keep_measured(layer, stack)
        return stack, preparer_of(stack)

    def _on_mouse(self, viewer: Any, event: Any) -> Iterator[None]:
        layer, start, position = self._target.value, np.array(event.pos), event.position
        is_in_sight = not self.native.visibleRegion().isEmpty()
        is_ours = is_in_sight and event.button == 1 and layer.mode == "pan_zoom"
        yield
        while event.type == "mouse_move":
            is_ours &= np.abs(event.pos - start).max() <= _MOST_SLIP
            yield
        if is_ours and viewer.dims.ndisplay == 3:
            self._status.value = "Switch to the 2-D view to click."
        elif is_ours:
            self.click(tuple(np.rint(layer.world_to_data(position)).astype(int).tolist()))

    def click(self, point: Point) -> None:
        """Use the tool at a pixel of the labels. Clicks made during an edit wait their turn."""
        shape = self._target.value.data.shape
        if all(0 <= at < length for at, length in zip(point, shape, strict=True)):
            self._waiting.append(point)
            self._set_busy(self.is_busy)

    def _set_busy(self, is_busy: bool = False) -> None:
        super()._set_busy(is_busy)
        while self._waiting and not self.is_busy:
            try:
                self._use_tool(self._waiting.popleft())
            except ValueError as error:
                self._clicks.clear()
                self._fail(error)

    def _use_tool(self, point: Point) -> None:
        assert self._session
        (stack, prepared), layer, tool = self._session, self._target.value, self._tool.value
        if (label := layer.data[point]) and tool == "add":
            raise ValueError(f"object {label} is there already")
        if not label and tool != "add":
            raise ValueError("there is no object there")
        self._clicks.append(point)
        if len(self._clicks) < _CLICKS[tool]:
            self._status.value = f"Object {label}. Now the second click."
            return
        clicks, self._clicks, ndim = self._clicks, [], len(stack.spacing)
        frame, first = point[:-ndim], layer.data[clicks[0]]
        if clicks[0][:-ndim] != frame:
            raise ValueError("both clicks must be in one frame")
        labels, points = layer.data[frame].copy(), [click[-ndim:] for click in clicks]
        new, apply = int(layer.data.max()) + 1, partial(self._apply, layer, frame)
        if tool == "delete":
            apply((labels == label, 0, f"Deleted object {label}."))
        elif tool == "merge":
            if first == label:
                raise ValueError(f"both clicks are on object {label}")
            apply((labels == label, int(first), f"Merged object {label} into {first}."))
        elif new > np.iinfo(labels.dtype).max:
            raise ValueError(f"the layer's type, {labels.dtype}, has no room for label {new}")
        elif tool == "add":
            self._run_off_thread(
                lambda: _added(prepared(frame), labels, points[0], new), apply, "Adding."
            )
        elif first != label or points[0] == points[1]:
            raise ValueError("the clicks must be at two places in one object")
        else:
            self._run_off_thread(
                lambda: _split(prepared(frame), labels, points, new, stack.spacing),
                apply,
                "Splitting.",
            )

    def _apply(self, layer: Labels, frame: Frame, edit: Edit) -> None:
        changed, label, self._status.value = edit
        places = np.nonzero(changed)
        layer.data_setitem((*(np.full(places[0].size, at) for at in frame), *places), label)
