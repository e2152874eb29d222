"""Pictures side by side, under their titles."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pulseseg.viz._colours import overlay_rgb

_PANEL_AREA, _TITLE_HEIGHT = 8.0, 0.55  # in inches


def blank_sheet(
    rows: int, columns: int, shape: Sequence[int], area: float = _PANEL_AREA
) -> tuple[Figure, list[Axes]]:
    """A figure of frameless panels for pictures of this shape, in reading order."""
    aspect = float(np.clip(shape[1] / shape[0], 0.5, 4))
    width, height = np.sqrt(area * aspect), np.sqrt(area / aspect) + _TITLE_HEIGHT
    figure = Figure((columns * width, rows * height), layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    for ax in panels:
        ax.set_axis_off()
    return figure, panels


def show(ax: Axes, picture: np.ndarray, title: str) -> None:
    """Draw RGB bytes, gray bytes or a mask, which is white on black."""
    ax.imshow(picture, cmap="gray", vmin=0, vmax=1 if picture.dtype == bool else 255)
    ax.set_title(title, fontsize=11)


def result_sheet(picture: np.ndarray, results: dict[str, np.ndarray]) -> Figure:
    """An RGB picture, then each result: masks alone, and labels on the picture."""
    count = len(results) + 1
    rows = 1 if picture.shape[1] < picture.shape[0] else 2
    figure, panels = blank_sheet(rows, -(-count // rows), picture.shape)
    show(panels[0], picture, "input")
    for ax, (title, result) in zip(panels[1:], results.items(), strict=False):
        is_mask = result.dtype == bool
        show(ax, result if is_mask else overlay_rgb(picture, result, channel_axis=-1), title)
    return figure
