"""Divide an image into connected regions."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from pulseseg.kernels.absorbing import absorb_small
from pulseseg.kernels.coherence import coherent_feeding, feeding_halo, float_block, window_of
from pulseseg.kernels.components import find_patches
from pulseseg.kernels.noise import survey_levels
from pulseseg.models._scene import check_choice, scene_of


def regions(
    image: Any,
    *,
    method: str = "waves",
    detail: float = 0.5,
    n_regions: int | None = None,
    window: tuple[float, float] | None = None,
    min_size: int | None = None,
    mask: Any = None,
    spacing: Sequence[float] | float | None = None,
    channel_axis: int | None = None,
    noise: float | None = None,
    epsilon: float | None = None,
    linking: bool = True,
) -> Any:
    """Label connected regions from 1, in scan order."""
    return segment(**locals())[0]


def segment(image: Any, **options: Any) -> tuple[Any, dict[str, float | str]]:
    """The labels that `regions` gives for these options, and what it estimated on the way."""
    options = (regions.__kwdefaults__ or {}) | options
    check_choice("method", options["method"], ("waves", "oscillators"))
    scene = scene_of(image, **{name: options[name] for name in ("mask", "spacing", "channel_axis")})
    gray = scene.image if scene.image.ndim == 3 else scene.image.mean(axis=3)
    levels = survey_levels(scene.tiling, gray, scene.mask)
    ball = window_of(scene.tiling.shape, scene.spacing)
    tiles = scene.tiling.cut(feeding_halo(ball))
    classes = scene.tiling.paint(
        partial(_classes, levels, ball), tiles, gray, scene.mask, dtype="i4"
    )
    patches = find_patches(scene.tiling, classes)
    numbers, _ = absorb_small(patches, options["min_size"] or 50, np.arange(4))
    return scene.as_given(patches.paint(numbers + 1)), {"noise": levels.noise}


def _classes(levels: Any, ball: Any, tile: Any, image: Any, mask: Any) -> np.ndarray:
    fed = coherent_feeding(float_block(image, mask), 1.5 * levels.noise, ball)[0][tile.inner]
    return np.where(
        np.isnan(fed), -1, np.digitize(fed, np.linspace(levels.low, levels.high, 5)[1:4])
    )
