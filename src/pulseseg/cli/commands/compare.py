"""The command `compare`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option, echo
lazy import numpy as np

from pulseseg.cli.commands.model_options import Plane, file_option
from pulseseg.cli.console import say
from pulseseg.cli.options import Axes, Channel, Input, Mask, Overwrite, Spacing, read_input
lazy import pulseseg
lazy from pulseseg._core.inputs import scene_of
lazy from pulseseg._foreground import segment
lazy from pulseseg.cli.commands.baselines import SCORES, Baselines, task_for
lazy from pulseseg.cli.commands.model_files import PLOTS, Files
lazy from pulseseg.io._pixels import Picture
lazy from pulseseg.io._read import ReadOptions, read_picture
lazy from pulseseg.viz._colours import backdrop, thinned_plane
lazy from pulseseg.viz._sheet import result_sheet

_LONGEST_SIDE = 1600


def _read_truth(path: Path, picture: Picture) -> np.ndarray:
    """The truth as labels from 0, which is kept for the file's own 0."""
    truth = read_picture(path, ReadOptions(axes="ZYX" if len(picture.shape) == 3 else None))
    if truth.shape != picture.shape:
        raise ValueError(f"the truth's shape {truth.shape} is not the image's, {picture.shape}")
    values = truth.intensities
    if truth.channel_axis is not None:  # a colour for each label
        values = values @ np.array([2.0**32, 2.0**16, 1])
    if not (values >= 0).all():
        raise ValueError(f"{path}: the truth has negative or NaN values")
    return np.searchsorted(np.unique(np.append(values, 0)), values)


def compare(
    input: Input,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="The sheet: .png, .jpg, .svg or .pdf.")
    ],
    truth: Annotated[
        Path | None, file_option("A mask or labels to score against; 0 is background.")
    ] = None,
    task: Annotated[
        Literal["foreground", "objects", "regions"] | None,
        Option(help="[default: what the truth looks like, or else foreground]"),
    ] = None,
    polarity: Annotated[
        Literal["auto", "bright", "dark"], Option(help="What every method looks for.")
    ] = "auto",
    epsilon: Annotated[
        float | None, Option(metavar="LEVELS", help="NIPCNN's tolerance.  [default: estimated]")
    ] = None,
    beta: Annotated[float, Option(help="Fast linking's strength.")] = 0.05,
    threshold: Annotated[
        float | None, Option(metavar="LEVEL", help="The threshold.  [default: Otsu's]")
    ] = None,
    sigma: Annotated[float, Option(metavar="PIXELS", help="The width of the Gaussian.")] = 2.0,
    plane: Plane = None,
    overwrite: Overwrite = False,
    channel: Channel = None,
    axes: Axes = None,
    mask: Mask = None,
    spacing: Spacing = None,
) -> None:
    """Draw our result beside those of four other methods.

    They are NIPCNN, fast linking, a threshold and Gaussian edges. With --truth, each is scored.
    """
    picture = read_input(input, channel=channel, axes=axes, mask=mask, spacing=spacing)
    files = Files(picture, overwrite, plane)
    files.check([input, truth, mask], others=[(output, PLOTS)])
    true = None if truth is None else _read_truth(truth, picture)
    chosen = task or ("foreground" if true is None else task_for(true))

    where: dict[str, Any] = {"mask": picture.mask, "spacing": picture.spacing}
    options = {**where, "channel_axis": picture.channel_axis}
    ours, estimates = segment(picture.pixels, polarity=polarity, **options)
    if chosen != "foreground":
        options |= {"polarity": polarity} if chosen == "objects" else {}
        ours = getattr(pulseseg, chosen)(picture.pixels, **options)
    scene = scene_of(picture.gray(), **where)
    others = Baselines(scene, chosen, dark=estimates.get("polarity", polarity) == "dark")
    enclosed, edges = others.gaussian_edges(sigma)
    level = None if threshold is None else picture.seen((threshold,))[0]
    cut = "Otsu's threshold" if threshold is None else f"threshold {threshold:g}"
    answers = {
        f"pulseseg {chosen}": ours,
        "NIPCNN": others.nipcnn(epsilon),
        f"fast linking, beta {beta:g}": others.fast_linking(beta),
        cut: others.threshold(level),
        f"Gaussian edges, sigma {sigma:g}": enclosed,
    }

    panels = {}
    if true is not None:
        panels["truth"] = true > 0 if chosen == "foreground" else true
    for name, answer in answers.items():
        if true is not None:
            measure, score = SCORES[chosen]
            counted = ... if picture.mask is None else picture.mask
            figure = f"{measure} {score(answer[counted], true[counted]):.3f}"
            echo(f"{figure}  {name}")
            name = f"{name}\n{figure}"
        panels[name] = edges if answer is enclosed else answer

    shown = thinned_plane(picture.shape, plane, _LONGEST_SIDE)
    plain = np.asarray(backdrop(picture.pixels[shown], picture.channel_axis))
    sheet = result_sheet(plain, {name: panel[shown] for name, panel in panels.items()})
    files.other(output, lambda draft: sheet.savefig(draft, dpi=150))
    say(f"{input}: {len(answers)} methods compared, saved as {output}")
