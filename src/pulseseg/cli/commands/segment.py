"""The commands `foreground`, `objects` and `regions`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

from pulseseg._catalog.tasks import TASKS, Task
from pulseseg.cli.options import (
    Axes,
    Channel,
    Mask,
    Overwrite,
    Spacing,
    Unit,
    reading_from,
)
from pulseseg.cli.signatures import command_for

Inputs = Annotated[list[Path], Argument(metavar="INPUT", help="Image files, or folders of them.")]
Output = Annotated[
    str,
    Option(
        "--output",
        "-o",
        metavar="FILE|FOLDER",
        help="A .png, .tif, .ome.tif, .ome.zarr, .npy, .nii or .nii.gz file; for many images, a "
        "folder.",
    ),
]
Overlay = Annotated[
    str | None, Option(metavar="FILE|FOLDER", help="Also draw the result on the image.")
]
Table = Annotated[
    Path | None, Option(metavar="FILE.csv", help="Also measure: a row for each object.")
]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Also write a page for checking by eye.")
]
Format = Annotated[
    Literal["png", "tif", "ome.tif", "ome.zarr", "npy", "nii", "nii.gz"] | None,
    Option(metavar="ENDING", help="The format of a folder's results.  [default: by input]"),
]
Recursive = Annotated[bool, Option("--recursive", "-r", help="Look in subfolders too.")]
SkipExisting = Annotated[
    bool, Option("--skip-existing", help="Resume: keep the results that an earlier run saved.")
]
Chunked = Annotated[
    bool, Option("--chunked", help="Work in chunks, even on an image that would fit in memory.")
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Run on a Dask cluster whose workers see the same files."),
]


def _run(
    task: Task,
    options: dict[str, Any],
    /,
    *,
    inputs: Inputs,
    output: Output,
    overlay: Overlay = None,
    table: Table = None,
    report: Report = None,
    format: Format = None,
    recursive: Recursive = False,
    overwrite: Overwrite = False,
    skip_existing: SkipExisting = False,
    channel: Channel = None,
    axes: Axes = None,
    mask: Mask = None,
    spacing: Spacing = None,
    unit: Unit = None,
    chunked: Chunked = False,
    scheduler: Scheduler = None,
) -> None:
    from pulseseg.cli.batch.job import Recipe
    from pulseseg.cli.batch.plan import Paths
    from pulseseg.cli.batch.run import run_batch

    reading = reading_from(channel=channel, axes=axes, mask=mask, spacing=spacing, unit=unit)
    recipe = Recipe(
        task.name,
        options,
        reading,
        overwrite,
        skip_existing,
        bool(table),
        bool(report),
        chunked,
        scheduler,
    )
    raise Exit(run_batch(recipe, Paths(inputs, output, overlay, table, report, format, recursive)))


COMMANDS = [command_for(task, _run) for task in TASKS.values()]
