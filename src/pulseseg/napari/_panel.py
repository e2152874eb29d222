"""What all the widgets are: a choice of layers, a status line, and work off the UI thread."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from magicgui.widgets import CheckBox, ComboBox, Container, Label, PushButton
from napari.layers import Image, Labels, Layer
from napari.qt.threading import create_worker
from qtpy.QtCore import Qt

import pulseseg
from pulseseg._catalog import Entry
from pulseseg.napari._form import OptionsForm
from pulseseg.napari._stack import Stack, has_time_axis, length_unit, stack_of


class Panel(Container):
    def __init__(self, viewer: Any) -> None:
        self._viewer, self.is_busy = viewer, False
        self._layer_fields: list[ComboBox] = []
        self._image = self._choice_of(Image, "image", "The image layer to work on.")
        self._planes = CheckBox(
            name="planes",
            text="each plane alone",
            tooltip="The planes are time points or pages, not the slices of a volume.",
        )
        self._status = Label(name="status", label="")
        self._status.native.setTextFormat(Qt.TextFormat.PlainText)
        self._status.native.setWordWrap(True)
        super().__init__(labels=False)
        events = viewer.layers.events
        for event in (events.inserted, events.removed, events.renamed):
            event.connect(self.reset_choices)
        self._image.changed.connect(self._follow_image)

    def _lay_out(self, choices: Sequence[Any], *others: Any) -> None:
        head = Container(name="choices", widgets=[self._image, *choices])
        head.margins = 0, 0, 0, 0
        self.extend([head, *others, self._status])
        self.native.layout().addStretch()
        self._follow_image()

    def _choice_of(self, kind: type[Layer], name: str, tooltip: str, **more: Any) -> ComboBox:
        layers = self._viewer.layers
        field = ComboBox(
            name=name,
            tooltip=tooltip,
            choices=lambda _: [(layer.name, layer) for layer in layers if isinstance(layer, kind)],
            **more,
        )
        self._layer_fields.append(field)
        return field

    def reset_choices(self, *_: Any) -> None:
        """Only layers come and go. To rebuild the other fields would wipe what they show."""
        for field in self._layer_fields:
            field.reset_choices()

    def _follow_image(self) -> None:
        self._planes.value = self._image.value is not None and has_time_axis(self._image.value)

    def _run_off_thread[Outcome](
        self, work: Callable[[], Outcome], finish: Callable[[Outcome], None], doing: str
    ) -> None:
        self._set_busy(True)
        self._status.value = f"{doing} A first run also compiles."
        slots = {"returned": finish, "errored": self._fail, "finished": self._set_busy}
        create_worker(work, _connect=slots)

    def _set_busy(self, is_busy: bool = False) -> None:
        self.is_busy = is_busy

    def _fail(self, error: BaseException) -> None:
        self._status.value = f"Error: {error}"
        if not isinstance(error, ValueError):
            raise error  # napari shows the traceback


class Runner(Panel):
    """A panel that runs one entry of the catalog. Subclasses say how in `_start`."""

    def __init__(self, viewer: Any, kind: str, entries: Mapping[str, Entry]) -> None:
        super().__init__(viewer)
        self._entries = entries
        tooltip = "Work only where this Labels layer is not 0."
        self._mask = self._choice_of(Labels, "mask", tooltip, nullable=True)
        self._entry = ComboBox(name=kind, choices=list(entries))
        self._form = OptionsForm()
        self._run = PushButton(name="run", text="Run", tooltip="Add the result as a new layer.")
        self._entry.changed.connect(self._show_entry)
        self._run.changed.connect(self._on_run)

    def _show_entry(self) -> None:
        entry = self._entries[self._entry.value]
        self._entry.tooltip = self._status.value = entry.summary
        self._form.show_options(entry.options)
        self._form.show_units(length_unit(self._image.value))

    def _follow_image(self) -> None:
        super()._follow_image()
        self._form.show_units(length_unit(self._image.value))
        self._form.show_estimates({})

    def _set_busy(self, is_busy: bool = False) -> None:
        super()._set_busy(is_busy)
        self._run.enabled = not is_busy

    def _on_run(self) -> None:
        try:
            stack = stack_of(self._image.value, self._mask.value, planes_alone=self._planes.value)
            self._form.show_units(stack.unit)
            record = {
                self._entry.name: self._entry.value,
                "options": self._form.values(),
                "image": stack.name,
                "mask": self._mask.value and self._mask.value.name,
                "spacing": stack.spacing,
                "unit": stack.unit,
                "version": pulseseg.__version__,
            }
            self._start(stack, record)
        except ValueError as error:
            self._fail(error)

    def _start(self, stack: Stack, record: dict[str, Any]) -> None:
        """`record` has the settings, for the new layer's metadata."""
        raise NotImplementedError
