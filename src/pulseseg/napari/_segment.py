"""The widget that runs a task."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox
from napari.layers import Labels

from pulseseg._catalog.tasks import TASKS, Task
from pulseseg._measure import Columns
from pulseseg._ops.label import label
from pulseseg.napari._features import keep_measured, table_of
from pulseseg.napari._form import in_words
from pulseseg.napari._panel import Runner
from pulseseg.napari._seeded import LiveGrowth, new_seeds_layer
from pulseseg.napari._stack import Frame, Stack, check_shape


@dataclass(frozen=True)
class Outcome:
    labels: np.ndarray
    tables: dict[Frame, Columns]
    estimates: list[dict[str, Any]]  # for each frame


def segment_stack(task: Task, stack: Stack, options: dict[str, Any]) -> Outcome:
    """Labels count on from one frame to the next, so that each has one row of features."""
    outcome, count = Outcome(np.zeros(stack.shape, np.int32), {}, []), 0
    for frame in stack.frames:
        pixels, mask = stack.pixels_of(frame), stack.mask_of(frame)
        found, estimates = task.segment(pixels, mask=mask, **stack.layout, **options)
        found = label(found) if task.result == "mask" else found
        np.add(found, count, out=outcome.labels[frame], where=found != 0)
        count += int(found.max())
        outcome.tables[frame] = table_of(stack, task.is_thin, frame, outcome.labels[frame])
        outcome.estimates.append(estimates)
    return outcome


def _summed_up(frames: Sequence[dict[str, Any]]) -> tuple[dict[str, str], list[str]]:
    """The estimates and the doubts of all the frames."""
    names = dict.fromkeys(name for own in frames for name in own if own[name] is not None)
    estimates = {
        name: in_words([own[name] for own in frames if own.get(name) is not None])
        for name in names
        if name != "doubts"
    }
    doubts = Counter(doubt for own in frames for doubt in own.get("doubts", ()))
    where = f" in {{}} of {len(frames)} frames" * (len(frames) > 1)
    return estimates, [f"Doubtful{where.format(n)}: {doubt}" for doubt, n in doubts.items()]


class SegmentWidget(Runner):
    def __init__(self, napari_viewer: Any) -> None:
        self._growth: LiveGrowth | None = None
        super().__init__(napari_viewer, "task", TASKS)
        tooltip = "The Labels layer of clicks and strokes. If none is chosen, Run adds one."
        self._seeds = self._choice_of(Labels, "seeds", tooltip, nullable=True)
        self._advance = CheckBox(
            name="advance",
            text="a new label for each click",
            value=True,
            tooltip="Untick it to give one object several strokes.",
        )
        choices = self._mask, self._entry, self._seeds, self._advance, self._planes
        self._lay_out(choices, self._form, self._run)
        self._entry.value = "objects"
        self._show_entry()
        napari_viewer.layers.events.removed.connect(self._on_removal)

    def _show_entry(self) -> None:
        super()._show_entry()
        self._seeds.visible = self._advance.visible = TASKS[self._entry.value].takes_seeds

    def _start(self, stack: Stack, record: dict[str, Any]) -> None:
        task = TASKS[record["task"]]
        if task.takes_seeds:
            self._start_growth(task, stack, record)
        else:
            work = partial(segment_stack, task, stack, record["options"])
            self._run_off_thread(work, partial(self._add, task, stack, record), "Running.")

    def _new_layer(self, labels: np.ndarray, stack: Stack, record: dict[str, Any]) -> Labels:
        name, metadata = f"{stack.name} {record['task']}", {"pulseseg": record}
        return self._viewer.add_labels(labels, name=name, metadata=metadata, **stack.placement)

    def _add(self, task: Task, stack: Stack, record: dict[str, Any], outcome: Outcome) -> None:
        layer = self._new_layer(outcome.labels, stack, record | {"estimates": outcome.estimates})
        keep_measured(layer, stack, is_thin=task.is_thin, tables=outcome.tables)
        count = len(layer.features)
        summary = f"{count} {task.noun}{'s' * (count != 1)}"
        if task.result == "mask":
            summary += f", over {np.count_nonzero(layer.data) / layer.data.size:.1%} of the image"
        estimates, doubts = _summed_up(outcome.estimates)
        unset = {name for name, value in record["options"].items() if value in (None, "auto")}
        given = record["options"].keys() - unset
        estimates = {name: words for name, words in estimates.items() if name not in given}
        if self._entry.value == task.name:
            self._form.show_estimates(estimates)
        others = [f"{name}: {words}" for name, words in estimates.items() if name not in unset]
        self._status.value = "\n".join([summary, *others, *doubts])

    def _start_growth(self, task: Task, stack: Stack, record: dict[str, Any]) -> None:
        seeds = self._seeds.value or new_seeds_layer(self._viewer, stack)
        self._seeds.value, record["seeds"] = seeds, seeds.name
        check_shape("the seeds", seeds.data.shape, stack.shape)
        self._stop_growth()
        result = self._new_layer(np.zeros(stack.shape, np.int32), stack, record)
        keep_measured(result, stack, is_thin=task.is_thin)
        self._growth = LiveGrowth(seeds, result, stack, record["options"], self._grown, self._fail)
        self._status.value = "Preparing the image. A first run also compiles."
        seeds.events.paint.connect(self._next_label)
        layers = self._viewer.layers
        layers.move(layers.index(seeds), len(layers))
        layers.selection.active = seeds
        seeds.mode = "paint"

    def _grown(self) -> None:
        self._status.value = "Click or draw on the seeds layer. The result follows."

    def _next_label(self, event: Any) -> None:
        seeds = event.source
        if self._advance.value and seeds.mode == "paint":
            highest = max(int(seeds.data.max()), int(seeds.selected_label))
            seeds.selected_label = min(highest + 1, np.iinfo(seeds.data.dtype).max)

    def _on_removal(self, event: Any) -> None:
        if self._growth and event.value in (self._growth.seeds, self._growth.result):
            self._stop_growth()
            self._status.value = "Stopped. Press Run to grow from seeds again."

    def _stop_growth(self) -> None:
        if self._growth:
            self._growth.stop()
            self._growth.seeds.events.paint.disconnect(self._next_label)
            self._growth = None
