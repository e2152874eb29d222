"""A command for each task of the catalog."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from pulseseg._catalog.tasks import TASKS, Task
from pulseseg.cli.commands.batch_options import paired_option, start
from pulseseg.cli.options import numbers_in
from pulseseg.cli.signatures import Command, command_for, with_options_of

Output = Annotated[
    str,
    Option(
        "--output",
        "-o",
        metavar="FILE|FOLDER",
        help="A .png, .tif, .ome.tif, .ome.zarr, .npy, .nii, .nii.gz or .nrrd file, or for a mask "
        "also .pdf or .pbm; for many images, a folder.",
    ),
]
Format = Annotated[
    Literal["png", "tif", "ome.tif", "ome.zarr", "npy", "nii", "nii.gz", "nrrd", "pdf", "pbm"]
    | None,
    Option(metavar="ENDING", help="The format of a folder's results.  [default: by input]"),
]
Bilevel = Annotated[
    bool, Option("--bilevel", help="Save black on white at one bit a pixel, as OCR programs want.")
]
SkipExisting = Annotated[
    bool, Option("--skip-existing", help="Resume: keep the results that this run has saved.")
]
Mask = Annotated[Path | None, paired_option("An image that is 0 on pixels to leave out.")]
Seeds = Annotated[Path | None, paired_option("Labels to grow from.")]
Points = Annotated[
    list[str] | None,
    Option(metavar="[Z,]Y,X", help="A seed's place, in pixels from 0. Repeat it for more seeds."),
]
EstimateFrom = Annotated[
    Path | None,
    Option(metavar="FILE", help="Treat all inputs alike, with what is estimated from this image."),
]


def _points(texts: list[str]) -> tuple[tuple[int, ...], ...]:
    points = tuple(tuple(map(round, numbers_in("--point", text, 2, 3))) for text in texts)
    if len(set(points)) < len(points):
        raise ValueError("--point names one pixel twice")
    return points


@with_options_of(start)
def _run(
    task: Task,
    options: dict[str, Any],
    /,
    *,
    output: Output,
    seeds: Seeds = None,
    point: Points = None,
    bilevel: Bilevel = False,
    format: Format = None,
    skip_existing: SkipExisting = False,
    mask: Mask = None,
    estimate_from: EstimateFrom = None,
    **shared: Any,
) -> None:
    if task.takes_seeds and bool(seeds) == bool(point):
        raise ValueError(f"{task.name} takes either --seeds or --point")
    config = {
        "task": task,
        "options": options,
        "points": _points(point or []),
        "bilevel": bilevel,
        "thin": task.is_thin,
        "skip_existing": skip_existing,
    }
    paths = {"output": output or ".", "format": format, "estimate_from": estimate_from}
    start(config, paths, {"mask": mask, "seeds": seeds}, **shared)


def _command(task: Task) -> Command:
    applies = {
        "seeds": task.takes_seeds,
        "point": task.takes_seeds,
        "bilevel": task.result == "mask",
        "estimate_from": task.takes_estimate,
    }
    return command_for(task, _run, without=[name for name in applies if not applies[name]])


COMMANDS = [_command(task) for task in TASKS.values()]
