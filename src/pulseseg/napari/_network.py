"""The widget that runs a network and adds its pulses along a time axis."""

from collections.abc import Callable
from functools import partial
from typing import Any
from uuid import uuid4

import dask.array
import numpy as np
from scipy.linalg import block_diag

from pulseseg import models
from pulseseg._catalog.models import MODELS
from pulseseg._core.colour import gray_of
from pulseseg.napari._form import in_words
from pulseseg.napari._panel import Runner
from pulseseg.napari._stack import Stack


def _movie(frame_at: Callable[[int], np.ndarray], count: int, shape: tuple[int, ...]) -> Any:
    """Frames along a new first axis, each made only when the slider reaches it.

    Frame 0 is the silent start, so that the slider reads as the step.
    """

    def block(block_id: tuple[int, ...]) -> np.ndarray:
        step = block_id[0]
        return (frame_at(step) if step else np.zeros(shape, bool)).reshape(1, *shape).view(np.uint8)

    # A name spares Dask from hashing the whole run.
    name = f"pulses-{uuid4().hex}"
    chunks, meta = ((1,) * (count + 1), *shape), np.empty((0,) * (len(shape) + 1), np.uint8)
    return dask.array.map_blocks(block, name=name, chunks=chunks, meta=meta)


def _with_time_axis(placement: dict[str, Any]) -> dict[str, Any]:
    """napari lines layers up on their last axes, and pads a smaller shear or affine by itself."""
    return placement | {
        "scale": (1, *placement["scale"]),
        "translate": (0, *placement["translate"]),
        "rotate": block_diag(1, placement["rotate"]),
        "axis_labels": ("step", *placement["axis_labels"]),
        "units": ("pixel", *placement["units"]),
    }


def _watch(stack: Stack, record: dict[str, Any]) -> tuple[Any, Any]:
    """The model's result, and its movie."""
    model, (frame, *others) = MODELS[record["model"]], stack.frames
    if others:
        raise ValueError("a network takes one picture or volume, and this layer has several")
    image = gray_of(stack.pixels_of(frame), stack.layout["channel_axis"])
    run = partial(
        getattr(models, model.name), image, mask=stack.mask_of(frame), **record["options"]
    )
    if model.result == "Pulses":
        pulses = run(spacing=stack.spacing)
        return pulses, _movie(pulses.frame, pulses.steps, stack.shape)
    turns = run()
    if turns.order.size == 0:
        raise ValueError("no region fired")
    return turns, _movie(
        lambda n: turns.labels == turns.order[n - 1], turns.order.size, stack.shape
    )


class NetworkWidget(Runner):
    def __init__(self, napari_viewer: Any) -> None:
        pulsing = {name: model for name, model in MODELS.items() if model.result != "GrayClasses"}
        super().__init__(napari_viewer, "model", pulsing)
        self._lay_out([self._mask, self._entry], self._form, self._run)
        self._show_entry()

    def _start(self, stack: Stack, record: dict[str, Any]) -> None:
        work, add = partial(_watch, stack, record), partial(self._add, stack, record)
        self._run_off_thread(work, add, "Running.")

    def _add(self, stack: Stack, record: dict[str, Any], outcome: tuple[Any, Any]) -> None:
        result, movie = outcome
        self._viewer.add_image(
            movie,
            name=f"{stack.name} {record['model']}",
            rgb=False,
            colormap={"name": "pulses", "colors": [(1, 0.5, 0, 0), (1, 0.5, 0, 1)]},
            opacity=0.7,
            contrast_limits=(0, 1),
            metadata={"result": result, "pulseseg": record},
            **_with_time_axis(stack.placement),
        )
        if self._entry.value == record["model"]:
            used, unset = getattr(result, "parameters", {}), record["options"]
            blank = [name for name in unset if unset[name] is None and used.get(name) is not None]
            self._form.show_estimates({name: in_words([used[name]]) for name in blank})
        self._status.value = repr(result)[1:-1]
