"""What both widgets are: a choice of layer and function, and a button that runs it on a thread."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from magicgui.widgets import ComboBox, Container, Label, PushButton
from napari.layers import Image, Labels, Layer
from napari.qt.threading import create_worker
from napari.types import FullLayerData
from qtpy.QtCore import Qt

from pulseseg.io._read import MOST_PIXELS
from pulseseg.napari._form import OptionsForm

_PLACEMENT = ("scale", "translate", "rotate", "shear", "affine", "units")


@dataclass(frozen=True)
class Request:
    """All that the work needs, taken from the viewer before the thread starts."""

    name: str
    function: Callable[..., Any]
    options: dict[str, Any]
    image: Any
    mask: Any
    shape: tuple[int, ...]  # without the colour axis
    layer_name: str
    placement: dict[str, Any]

    @property
    def channel_axis(self) -> int | None:
        return -1 if self.image.ndim > len(self.shape) else None

    def spacing(self, ndim: int) -> tuple[float, ...]:
        # A negative scale only flips the view.
        return tuple(abs(float(side)) for side in self.placement["scale"][-ndim:])


def _finest(layer: Any) -> Any:
    return layer.data[0] if layer.multiscale else layer.data


class Runner(Container):
    """Subclasses say in `work` what layer a request becomes, and sum it up in a few words."""

    def __init__(
        self, viewer: Any, kind: str, library: Any, names: Sequence[str], extra: Sequence[Any] = ()
    ) -> None:
        self._viewer, self._library = viewer, library
        self._image = ComboBox(name="image", choices=lambda _: self._layers(Image))
        self._mask = ComboBox(name="mask", choices=lambda _: self._layers(Labels), nullable=True)
        self._function = ComboBox(name=kind, choices=names)
        self._form = OptionsForm(name="form", label="", layout="vertical")
        self._run, self._status = PushButton(name="run", text="Run"), Label(name="status", label="")
        self._status.native.setTextFormat(Qt.TextFormat.PlainText)
        self._status.native.setWordWrap(True)
        self._form.margins = 0, 0, 0, 0
        head = Container(name="choices", widgets=[self._image, self._mask, self._function, *extra])
        head.margins = 0, 0, 0, 0
        super().__init__(widgets=[head, self._form, self._run, self._status], labels=False)

        self._function.changed.connect(self._show_options)
        self._run.changed.connect(self._start)
        for event in (viewer.layers.events.inserted, viewer.layers.events.removed):
            event.connect(self.reset_choices)
        self._show_options()

    def work(self, request: Request) -> tuple[FullLayerData, str]:
        raise NotImplementedError

    def extra_options(self) -> dict[str, Any]:
        return {}

    def _layers(self, kind: type[Layer]) -> list[tuple[str, Any]]:
        return [(layer.name, layer) for layer in self._viewer.layers if isinstance(layer, kind)]

    def _show_options(self) -> None:
        self._form.show_options_of(getattr(self._library, self._function.value))

    def _request(self) -> Request:
        layer, mask, name = self._image.value, self._mask.value, self._function.value
        if layer is None:
            raise ValueError("open an image first")
        image = _finest(layer)[..., :3] if layer.rgb else _finest(layer)  # alpha is no colour
        shape = tuple(image.shape[: layer.ndim])
        if math.prod(shape) > MOST_PIXELS:
            raise ValueError(
                f"the layer is past the limit of {MOST_PIXELS // 10**6} million pixels"
            )
        if mask is not None:
            # A copy, as the user may go on painting; a flat mask serves every plane.
            mask = np.asarray(_finest(mask)) != 0
            if mask.shape != shape[-mask.ndim :]:
                raise ValueError(f"the mask's shape {mask.shape} is not the image's, {shape}")
            mask = np.broadcast_to(mask, shape)
        placement = {key: getattr(layer, key) for key in _PLACEMENT}
        placement["affine"] = placement["affine"].affine_matrix
        options = self._form.given() | self.extra_options()
        function = getattr(self._library, name)
        return Request(name, function, options, image, mask, shape, layer.name, placement)

    def _start(self) -> None:
        try:
            request = self._request()
        except ValueError as error:
            self._fail(error)
            return
        self._run.enabled, self._status.value = False, "Running. A first run also compiles."
        slots = {"returned": self._add, "errored": self._fail, "finished": self._finish}
        create_worker(self.work, request, _connect=slots)

    def _add(self, outcome: tuple[FullLayerData, str]) -> None:
        (data, settings, kind), self._status.value = outcome
        getattr(self._viewer, f"add_{kind}")(data, **settings)

    def _fail(self, error: BaseException) -> None:
        self._status.value = f"Error: {error}"
        if not isinstance(error, ValueError):
            raise error  # napari shows the traceback

    def _finish(self) -> None:
        self._run.enabled = True
