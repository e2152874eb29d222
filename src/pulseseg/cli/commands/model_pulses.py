"""The commands that run a pulse network."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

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
lazy from pulseseg import models, viz
lazy from pulseseg.cli.commands.model_files import PLOTS, Files
lazy from pulseseg.viz._plots import number_map

Output = Annotated[Path | None, output_option("The first-fire map, unless stated above")]
FirstFire = Annotated[
    Path | None, file_option("The step of each pixel's first pulse, 0 for never.")
]
Counts = Annotated[Path | None, file_option("The number of pulses of each pixel.")]
BestFrame = Annotated[Path | None, file_option("The frame that best splits the image in two.")]
Criterion = Annotated[
    Literal["cross-entropy", "entropy"], Option(help="What --best-frame goes by.")
]
Signature = Annotated[
    list[Path] | None,
    file_option("The pulses in each step, as a table (.csv) or a plot (.png). May be repeated."),
]


def run_network(
    model: Model,
    options: dict[str, Any],
    /,
    *,
    input: Input,
    output: Output = None,
    plot: Plot = None,
    frames: Frames = None,
    gif: Gif = None,
    signature: Signature = None,
    first_fire: FirstFire = None,
    counts: Counts = None,
    best_frame: BestFrame = None,
    criterion: Criterion = "cross-entropy",
    plane: Plane = None,
    overwrite: Overwrite = False,
    channel: Channel = None,
    axes: Axes = None,
    mask: Mask = None,
    spacing: Spacing = None,
) -> None:
    picture = read_input(input, channel=channel, axes=axes, mask=mask, spacing=spacing)
    files, (output, gif) = Files(picture, overwrite, plane), split_gif(output, gif)
    others = [(gif, (".gif",)), (plot, PLOTS), *((at, (".csv", *PLOTS)) for at in signature or ())]
    arrays = [output, first_fire, counts, best_frame]
    files.check([input, mask], arrays=arrays, frames=frames, others=others)
    pulses = getattr(models, model.name)(
        picture.gray(),
        mask=picture.mask,
        spacing=picture.spacing,
        **as_seen(picture, options),
    )

    images = {
        "first_fire": lambda: pulses.first_fire,
        "best_frame": lambda: pulses.best_frame(criterion),
    }
    files.array(output, images[model.shows])
    files.array(first_fire, images["first_fire"])
    files.array(counts, lambda: pulses.counts)
    files.array(best_frame, images["best_frame"])
    files.frames(frames, pulses.frames(), pulses.steps)
    files.gif(gif, pulses)
    if model.shows == "first_fire":
        files.plot(plot, lambda ax: viz.first_fire(pulses, plane=plane, ax=ax))
    else:
        files.plot(plot, lambda ax: number_map(pulses.counts, "pulses", plane=plane, ax=ax))
    rows = "".join(f"{step},{count}\n" for step, count in enumerate(pulses.signature, 1))
    for path in signature or ():
        if path.suffix.lower() == ".csv":
            files.other(path, lambda draft: draft.write_text("step,pulses\n" + rows))
        else:
            files.plot(path, lambda ax: viz.signature(pulses, ax=ax))

    used = (
        f"{name} {value:.4g}"
        for name, value in pulses.parameters.items()
        if isinstance(value, float)
    )
    chose = best_frame or (output and model.shows == "best_frame")
    best = f"; the best frame is step {pulses.best_step(criterion)}" if chose else ""
    say(f"{summary_of(pulses)} ({', '.join(used)}){best}")
    if output and output.suffix.lower() == ".png" and model.shows == "first_fire" and not plot:
        say(f"{output} holds step numbers, which look dark; --plot draws them in colour.")
