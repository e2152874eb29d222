"""The commands that run multi-scaling and the chaotic neurons."""

import warnings
from pathlib import Path
from typing import Annotated, Any

from typer import Option
lazy import numpy as np

from pulseseg._catalog.models import Model
from pulseseg.cli.commands.model_options import (
    Frames,
    Gif,
    Plane,
    Plot,
    as_seen,
    file_option,
    output_option,
    split_gif,
    summary_of,
)
from pulseseg.cli.console import say
from pulseseg.cli.options import Axes, Channel, Input, Mask, Overwrite, Spacing, read_input
lazy import pulseseg
lazy from pulseseg import models, viz
lazy from pulseseg.cli.commands.model_files import PLOTS, Files
lazy from pulseseg.viz._animation import MOST_REGIONS

Convergence = Annotated[Path | None, file_option("A plot of the gray levels converging.", ".png")]


def run_multiscale(
    model: Model,
    options: dict[str, Any],
    /,
    *,
    input: Input,
    output: Annotated[Path | None, output_option("The image, each class in one gray")] = None,
    classes: Annotated[Path | None, file_option("The classes, from 1 for the darkest.")] = None,
    convergence: Convergence = None,
    overwrite: Overwrite = False,
    channel: Channel = None,
    axes: Axes = None,
    mask: Mask = None,
) -> None:
    picture = read_input(input, channel=channel, axes=axes, mask=mask)
    files, gray = Files(picture, overwrite), picture.gray()
    files.check([input, mask], arrays=[output, classes], others=[(convergence, PLOTS)])
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        found = models.multiscale(gray, mask=picture.mask, **as_seen(picture, options))

    def quantised() -> np.ndarray:
        if gray.dtype.kind == "f":
            return found.quantised
        return np.append(found.grays.round(), 0).astype(gray.dtype)[found.classes]

    files.array(output, quantised)
    files.array(classes, lambda: (found.classes + 1).astype(np.min_scalar_type(found.levels.size)))
    files.plot(convergence, lambda ax: viz.convergence(found, ax=ax))
    say(f"{summary_of(found)}, at {', '.join(f'{gray:.4g}' for gray in found.grays)}")
    if not found.converged:
        say("The levels were still moving: raise --max-steps.")


def run_oscillators(
    model: Model,
    options: dict[str, Any],
    /,
    *,
    input: Input,
    output: Annotated[Path | None, output_option("The regions, from 1 in scan order")] = None,
    plot: Plot = None,
    frames: Frames = None,
    gif: Gif = None,
    traces: Annotated[
        Path | None, file_option("A plot of the first eight neurons and the inhibitor.", ".png")
    ] = None,
    convergence: Convergence = None,
    plane: Plane = None,
    overwrite: Overwrite = False,
    channel: Channel = None,
    axes: Axes = None,
    mask: Mask = None,
    spacing: Spacing = None,
    denoise: Annotated[
        bool,
        Option(
            "--denoise",
            help="Take the regions of `regions --method oscillators`: tens, not thousands. The "
            "radius then follows the noise.",
        ),
    ] = False,
    k_f: Annotated[float, Option(help="The fraction of x that outlasts a step.")] = 0.5,
    k_r: Annotated[float, Option(help="The fraction of y that outlasts a step.")] = 0.89,
    alpha: Annotated[float, Option(help="What a neuron's output takes from y.")] = 4.0,
    a: Annotated[float, Option(help="What each step adds to y.")] = 0.5,
    w: Annotated[float, Option(help="The couplings' strength, and the firing level.")] = 15.0,
    epsilon: Annotated[float, Option(help="The width of the sigmoid.")] = 0.1,
    phi: Annotated[float, Option(help="The inhibitor's gain.")] = 0.8,
) -> None:
    if denoise and convergence:
        raise ValueError("--convergence shows the raw image's levels, so it excludes --denoise")
    neuron = models.ChaoticNeuron(k_f=k_f, k_r=k_r, alpha=alpha, a=a, w=w, epsilon=epsilon, phi=phi)
    picture = read_input(input, channel=channel, axes=axes, mask=mask, spacing=spacing)
    files, (output, gif) = Files(picture, overwrite, plane), split_gif(output, gif)
    others = [(gif, (".gif",)), (plot, PLOTS), (traces, PLOTS), (convergence, PLOTS)]
    files.check([input, mask], arrays=[output], frames=frames, others=others)

    gray, options = picture.gray(), {"mask": picture.mask, **as_seen(picture, options)}
    where: Any = {name: options.get(name) for name in ("mask", "in_range")}
    if denoise:
        tolerance = options.pop("radius", None)
        options["labels"] = pulseseg.regions(
            gray, method="oscillators", epsilon=tolerance, spacing=picture.spacing, **where
        )
    found = models.oscillate(gray, neuron=neuron, **options)

    files.array(output, lambda: found.labels)
    files.frames(frames, found.frames(), found.order.size)
    files.gif(gif, found)
    files.plot(plot, lambda ax: viz.first_fire(found, plane=plane, ax=ax))
    files.plot(traces, lambda ax: viz.traces(found.traces(), ax=ax))
    where["radius"] = options.get("radius")
    files.plot(convergence, lambda ax: viz.convergence(models.multiscale(gray, **where), ax=ax))
    say(summary_of(found))
    if gif and found.order.size > MOST_REGIONS:
        advice = "" if denoise else "; --denoise gives fewer"
        say(
            f"Only the {MOST_REGIONS} largest regions have a frame of their own in the GIF{advice}."
        )
