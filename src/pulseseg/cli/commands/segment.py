"""A command for each task of the catalog."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Exit, Option

from pulseseg._catalog.tasks import TASKS, Task
from pulseseg.cli.commands import batch_options as shared
from pulseseg.cli.options import Axes, Channel, Overwrite, Spacing, Unit, numbers_in, reading_from
from pulseseg.cli.signatures import Command, command_for
lazy from pulseseg.cli.batch.plan import Paths
lazy from pulseseg.cli.batch.records import JobConfig
lazy from pulseseg.cli.batch.run import run_batch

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
Mask = Annotated[Path | None, shared.paired_option("An image that is 0 on pixels to leave out.")]
Seeds = Annotated[Path | None, shared.paired_option("Labels to grow from.")]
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


def _run(
    task: Task,
    options: dict[str, Any],
    /,
    *,
    inputs: shared.Inputs,
    output: Output,
    seeds: Seeds = None,
    point: Points = None,
    bilevel: Bilevel = False,
    overlay: shared.Overlay = None,
    outlines: shared.Outlines = None,
    table: shared.Table = None,
    image_table: shared.ImageTable = None,
    report: shared.Report = None,
    parents: shared.Parents = None,
    children: shared.Children = None,
    pattern: shared.Pattern = None,
    format: Format = None,
    outline_format: shared.OutlineFormat = None,
    recursive: shared.Recursive = False,
    overwrite: Overwrite = False,
    skip_existing: SkipExisting = False,
    channel: Channel = None,
    axes: Axes = None,
    mask: Mask = None,
    spacing: Spacing = None,
    unit: Unit = None,
    chunked: shared.Chunked = False,
    scheduler: shared.Scheduler = None,
    estimate_from: EstimateFrom = None,
) -> None:
    if task.takes_seeds and bool(seeds) == bool(point):
        raise ValueError(f"{task.name} takes either --seeds or --point")
    if (parents or children) and not table:
        raise ValueError("--parents and --children add columns to --table, which is not given")
    config = JobConfig(
        task,
        options,
        reading_from(channel=channel, axes=axes, spacing=spacing, unit=unit),
        points=_points(point or []),
        bilevel=bilevel,
        thin=task.is_thin,
        overwrite=overwrite,
        skip_existing=skip_existing,
        table=table,
        image_table=image_table,
        report=report,
        chunked=chunked,
        scheduler=scheduler,
    )
    paths = Paths(
        inputs,
        shared.given(mask=mask, seeds=seeds, parents=parents, children=children),
        output=output or ".",
        overlay=overlay,
        outlines=outlines,
        format=format,
        outline_format=outline_format,
        recursive=recursive,
        pattern=pattern,
        estimate_from=estimate_from,
    )
    raise Exit(run_batch(config, paths))


def _command(task: Task) -> Command:
    applies = {
        "seeds": task.takes_seeds,
        "point": task.takes_seeds,
        "bilevel": task.result == "mask",
        "estimate_from": task.takes_estimate,
    }
    return command_for(task, _run, without=[name for name in applies if not applies[name]])


COMMANDS = [_command(task) for task in TASKS.values()]
