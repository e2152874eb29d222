"""Plots of results. Each draws on `ax`, or on a new pyplot figure, and returns the axes."""

from typing import Any

import numpy as np
lazy from matplotlib import pyplot
lazy from matplotlib.axes import Axes
lazy from matplotlib.collections import LineCollection
lazy from matplotlib.colors import ListedColormap
lazy from matplotlib.ticker import MaxNLocator

from pulseseg.viz._colours import PALETTE, overlay_rgb, plane_of
lazy from pulseseg.models import GrayClasses, Oscillation, Pulses, Traces
lazy from pulseseg.models._recording import flat_indices
lazy from pulseseg.models._thumbnail import step_colours

_LANE_NAMES = 24


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    return pyplot.subplots(layout="constrained")[1]


def _count_steps(ax: Axes) -> None:
    ax.set_xlabel("step")
    ax.locator_params(axis="x", integer=True)
    ax.spines[["top", "right"]].set_visible(False)


def _dark_colour(index: int | np.integer) -> tuple[float, ...]:
    return tuple(PALETTE[index % 255 + 1] / 340)


def overlay(
    image: np.ndarray,
    labels: np.ndarray,
    *,
    channel_axis: int | None = None,
    plane: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Show a mask or labels on their image, as `overlay_rgb` draws them.

    Parameters
    ----------
    image : array, shape ([planes,] rows, columns), and any channels
    labels : array of bool or int, shape ([planes,] rows, columns)
    channel_axis : int, optional
        The image's axis of channels.
    plane : int, optional
        The plane of a volume to show: by default the middle one.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> overlay(np.eye(4), np.eye(4) > 0, ax=Figure().subplots()).images[0].get_array().shape
    (4, 4, 3)
    """
    image, labels = np.asarray(image), np.asarray(labels)
    if channel_axis is not None:
        image, channel_axis = np.moveaxis(image, channel_axis, -1), -1
    if image.shape[:channel_axis] != labels.shape:
        raise ValueError(f"the labels' shape {labels.shape} is not the image's, {image.shape}")
    shown = plane_of(labels.shape, plane)
    picture = overlay_rgb(image[shown], labels[shown], channel_axis=channel_axis)
    ax = _axes(ax)
    ax.imshow(picture)
    ax.set_axis_off()
    return ax


def first_fire(
    result: Pulses | Oscillation,
    *,
    plane: int | None = None,
    colorbar: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Show when each pixel first fired: pale is early, dark is late, and black is never.

    Parameters
    ----------
    result : Pulses or Oscillation
        Of an Oscillation, the regions' turns are shown.
    plane : int, optional
        The plane of a volume to show: by default the middle one.
    colorbar : bool
        Add a scale beside the picture.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    times, unit = (
        (result.first_fire, "step") if isinstance(result, Pulses) else (result.turns, "turn")
    )
    return number_map(times, unit, plane=plane, colorbar=colorbar, ax=ax)


def number_map(
    times: np.ndarray, unit: str, *, plane: int | None, colorbar: bool = True, ax: Axes | None
) -> Axes:
    """Small whole numbers from pale to dark, with 0 in black."""
    last = max(1, int(times.max()))
    colours = step_colours(np.linspace(1, last, min(last, 256)), last) / 255
    ax = _axes(ax)
    drawn = ax.imshow(
        times[plane_of(times.shape, plane)],
        cmap=ListedColormap(colours).with_extremes(under="black"),
        vmin=0.5,
        vmax=last + 0.5,
        interpolation_stage="rgba",
    )
    ax.set_axis_off()
    if colorbar:
        bar = ax.inset_axes((1.03, 0, 0.04, 1))
        ax.figure.colorbar(drawn, cax=bar, label=unit, ticks=MaxNLocator(6, integer=True))
    return ax


def signature(pulses: Pulses, *, ax: Axes | None = None) -> Axes:
    """Plot the time signature: the number of pulses in each step.

    Parameters
    ----------
    pulses : Pulses
    ax : matplotlib.axes.Axes, optional
        Draw several runs on one to compare them. Each line is labelled with its model's name.

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax = _axes(ax)
    ax.plot(np.arange(1, pulses.steps + 1), pulses.signature, ".-", label=pulses.model)
    ax.set_ylabel("pulses")
    _count_steps(ax)
    return ax


def states(pulses: Pulses, pixel: Any = None, *, ax: Axes | None = None) -> Axes:
    """Plot one neuron's recorded variables against the step, and shade the steps at which it fired.

    Parameters
    ----------
    pulses : Pulses
        From a run with `record`.
    pixel : coordinates, optional
        By default the first of `record_at`, or else the middle of the image.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    if not pulses.states:
        raise ValueError('the run has no states: give it record=("U", "theta"), or record=True')
    chosen = pulses.recorded_pixels
    if pixel is None:
        pixel = np.array(pulses.shape) // 2 if chosen is None or not len(chosen) else chosen[0]
    place = np.unravel_index(flat_indices("pixel", [pixel], pulses.shape)[0], pulses.shape)
    index: Any = place
    if chosen is not None:
        index = np.flatnonzero((chosen == place).all(axis=1))[:1]
        if index.size == 0:
            raise ValueError(f"the pixel {tuple(map(int, place))} is not one of record_at")
    ax, steps = _axes(ax), np.arange(1, pulses.steps + 1)
    for name, values in pulses.states.items():
        ax.plot(steps, values[:, *index], ".-", label=name)
    for step in steps[[frame[place] for frame in pulses.frames()]]:
        ax.axvspan(step - 0.5, step + 0.5, color="0.88", linewidth=0, zorder=0)
    ax.set_title(f"pixel {tuple(map(int, place))}")
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    _count_steps(ax)
    return ax


def traces(traces: Traces, *, ax: Axes | None = None) -> Axes:
    """Plot each neuron's activity in a lane of its own, with the inhibitor's below.

    A lane is filled where its neuron fires, and blank while it takes no part.

    Parameters
    ----------
    traces : Traces
        From ``Oscillation.traces()`` or ``GridPulses.traces``.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax = _axes(ax)
    steps = np.arange(1, traces.inhibitor.size + 1)
    known = np.append(traces.activity[np.isfinite(traces.activity)], (0, traces.threshold))
    low, lane = known.min(), np.ptp(known) / 0.9
    for row, activity in enumerate(traces.activity.T):
        height, level = ((u - low) / lane - row for u in (activity, traces.threshold))
        ax.axhline(level, color="0.8", linewidth=0.5)
        ax.plot(steps, height, color=_dark_colour(row), linewidth=0.9)
        bars = [(step - 0.5, 1) for step in steps[activity > traces.threshold]]
        ax.broken_barh(bars, (-row, 0.9), facecolors=[_dark_colour(row)], alpha=0.45)
    rows = len(traces.names)
    ax.plot(
        steps, traces.inhibitor / abs(traces.inhibitor).max(initial=1e-9) * 0.9 - rows, "k", lw=0.9
    )
    named = [*range(0, rows, rows // _LANE_NAMES + 1), rows]
    names = (*traces.names, "inhibitor")
    ax.set_yticks([0.45 - row for row in named], [names[row] for row in named])
    _count_steps(ax)
    return ax


def convergence(classes: GrayClasses, *, ax: Axes | None = None) -> Axes:
    """Plot how each gray level moved to its class. Common grays have heavier lines.

    Parameters
    ----------
    classes : GrayClasses
        From `models.multiscale`.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax = _axes(ax)
    low, high = classes.in_range
    paths = low + classes.trajectories.T * (high - low)
    lines = [np.column_stack([np.arange(path.size), path]) for path in paths]
    colours = [_dark_colour(np.argmin(abs(classes.grays - path[-1]))) for path in paths]
    widths = 0.3 + 1.5 * np.sqrt(classes.counts / classes.counts.max(initial=1))
    ax.add_collection(LineCollection(lines, colors=colours, linewidths=widths))
    ax.plot(np.full(classes.grays.size, classes.steps), classes.grays, "ko", markersize=4)
    ax.set_ylabel("gray level")
    _count_steps(ax)
    return ax
