"""The widget that runs a network and adds its pulses along a time axis."""

from collections.abc import Callable
from typing import Any
from uuid import uuid4

import dask.array
import numpy as np
from napari.types import FullLayerData
from scipy.linalg import block_diag

from pulseseg import models
from pulseseg._core.colour import gray_of
from pulseseg.napari._runner import Request, Runner

_MODELS = ("pcnn", "nipcnn", "spcnn", "icm", "scm", "unit_linking", "oscillate")


def _movie(frame_at: Callable[[int], np.ndarray], count: int, shape: tuple[int, ...]) -> Any:
    """Frames along a new first axis, each made only when the slider reaches it.

    Frame 0 is the silent start, so that the slider reads as the step.
    """

    def block(block_id: tuple[int, ...]) -> np.ndarray:
        step = block_id[0]
        return (frame_at(step) if step else np.zeros(shape, bool))[np.newaxis].view(np.uint8)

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
        "units": ("pixel", *placement["units"]),
    }


class NetworkWidget(Runner):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, "model", models, _MODELS)

    def work(self, request: Request) -> tuple[FullLayerData, str]:
        image, shape = gray_of(np.asarray(request.image), request.channel_axis), request.shape
        if request.name == "oscillate":
            run = request.function(image, mask=request.mask, **request.options)
            if run.order.size == 0:
                raise ValueError("no region fired")
            movie = _movie(lambda turn: run.labels == run.order[turn - 1], run.order.size, shape)
        else:
            spacing = request.spacing(len(shape))
            run = request.function(image, mask=request.mask, spacing=spacing, **request.options)
            movie = _movie(run.frame, run.steps, shape)
        settings = {
            "name": f"{request.layer_name} {request.name}",
            "rgb": False,
            "colormap": {"name": "pulses", "colors": [(1, 0.5, 0, 0), (1, 0.5, 0, 1)]},
            "opacity": 0.7,
            "contrast_limits": (0, 1),
            "metadata": {"result": run},
        }
        return (movie, settings | _with_time_axis(request.placement), "image"), repr(run)[1:-1]
