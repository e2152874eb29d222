"""The commands that run a pulse network."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from pulseseg.cli.commands.model_options import (
    Frames,
    Gif,
    InRange,
    Plane,
    Plot,
    file_option,
    output_option,
    range_of,
    split_gif,
    summary_of,
)
from pulseseg.cli.console import say
from pulseseg.cli.options import Axes, Channel, Epsilon, Input, Mask, Overwrite, Spacing, read_input
from pulseseg.cli.sharing import command_through

Output = Annotated[Path | None, output_option("The step of each pixel's first pulse, 0 for never")]
Counts = Annotated[Path | None, file_option("The number of pulses of each pixel.")]
BestFrame = Annotated[Path | None, file_option("The frame that best splits the image in two.")]
Criterion = Annotated[
    Literal["cross-entropy", "entropy"], Option(help="What --best-frame goes by.")
]
Signature = Annotated[
    list[Path] | None,
    file_option("The pulses in each step, as a table (.csv) or a plot (.png). May be repeated."),
]
Steps = Annotated[int, Option(help="The number of steps.")]
Beta = Annotated[float, Option(help="The linking strength.")]
Radius = Annotated[int, Option(metavar="PIXELS", help="The reach of the 1/r kernel.")]
TimeConstant = Annotated[float, Option(metavar="STEPS", help="A time constant.")]
Gain = Annotated[float, Option(help="A gain.")]
Decay = Annotated[float, Option(metavar="0..1", help="The share of a state that outlasts a step.")]
Start = Annotated[float, Option(help="The threshold at the start.")]
Automatic = Annotated[float | None, Option(help="[default: from the image]")]


def _run(
    model: str,
    options: dict[str, Any],
    /,
    *,
    input: Input,
    output: Output = None,
    plot: Plot = None,
    frames: Frames = None,
    gif: Gif = None,
    signature: Signature = None,
    counts: Counts = None,
    best_frame: BestFrame = None,
    criterion: Criterion = "cross-entropy",
    plane: Plane = None,
    overwrite: Overwrite = False,
    channel: Channel = None,
    axes: Axes = None,
    mask: Mask = None,
    spacing: Spacing = None,
    in_range: InRange = None,
) -> None:
    from pulseseg import models, viz
    from pulseseg.cli.commands.model_files import PLOTS, Files

    picture = read_input(input, channel=channel, axes=axes, mask=mask, spacing=spacing)
    files, (output, gif) = Files(picture, overwrite, plane), split_gif(output, gif)
    others = [(gif, (".gif",)), (plot, PLOTS), *((at, (".csv", *PLOTS)) for at in signature or ())]
    files.check([input, mask], arrays=[output, counts, best_frame], frames=frames, others=others)
    pulses = getattr(models, model)(
        picture.gray(),
        mask=picture.mask,
        spacing=picture.spacing,
        in_range=range_of(picture, in_range),
        **options,
    )

    files.array(output, lambda: pulses.first_fire)
    files.array(counts, lambda: pulses.counts)
    files.array(best_frame, lambda: pulses.best_frame(criterion))
    files.frames(frames, pulses.frames(), pulses.steps)
    files.gif(gif, pulses)
    files.plot(plot, lambda ax: viz.first_fire(pulses, plane=plane, ax=ax))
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
    best = f"; the best frame is step {pulses.best_step(criterion)}" if best_frame else ""
    say(f"{summary_of(pulses)} ({', '.join(used)}){best}")


_command = command_through(_run)


@_command
def pcnn(
    *,
    steps: Steps = 30,
    beta: Beta = 0.5,
    radius: Radius = 3,
    fast_linking: Annotated[bool, Option(help="Let a wave run to its end within a step.")] = False,
    tau_f: TimeConstant = 0.001,
    tau_l: TimeConstant = 1.0,
    tau_theta: TimeConstant = 10.0,
    v_f: Gain = 0.01,
    v_l: Gain = 1.0,
    v_theta: Gain = 2.0,
) -> None:
    """The classic pulse-coupled network.

    In the options' names, f is feeding, l is linking and theta is the threshold.
    """


@_command
def nipcnn(
    *,
    steps: Steps = 30,
    epsilon: Epsilon = None,
    beta: Beta = 0.5,
    radius: Radius = 3,
    max_substeps: Annotated[int | None, Option(help="The most rounds of capture a step.")] = None,
    tau_theta: TimeConstant = 10.0,
    v_l: Gain = 1.0,
    v_theta: Gain = 2.0,
) -> None:
    """The neighbourhood-inspired network, which resists noise.

    In the options' names, l is linking and theta is the threshold.
    """


@_command
def spcnn(
    *,
    steps: Steps = 30,
    alpha_f: Automatic = None,
    beta: Automatic = None,
    v_e: Automatic = None,
    alpha_e: Automatic = None,
) -> None:
    """The simplified network, with automatic parameters.

    Alpha-f is the activity's decay rate and beta the linking strength; v-e and alpha-e are the
    threshold's gain and decay rate.
    """


@_command
def icm(
    *, steps: Steps = 30, f: Decay = 0.9, g: Decay = 0.8, h: Gain = 20.0, theta0: Start = 1.0
) -> None:
    """The intersecting cortical model.

    The option f is for the feeding, and g and h are for the threshold.
    """


@_command
def scm(
    *, steps: Steps = 30, f: Decay = 0.2, g: Decay = 0.9, h: Gain = 20.0, theta0: Start = 1.0
) -> None:
    """The spiking cortical model.

    The option f is for the activity, and g and h are for the threshold.
    """


@_command
def unit_linking(
    *,
    steps: Steps = 200,
    beta: Beta = 0.2,
    alpha: Annotated[float, Option(help="How far the threshold falls in a step.")] = 0.005,
    v_theta: Gain = 1.0,
    theta0: Start = 1.0,
) -> None:
    """The unit-linking network: any pulse nearby links fully."""
