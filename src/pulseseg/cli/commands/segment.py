"""The commands `foreground`, `objects` and `regions`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

from pulseseg.cli.options import (
    Axes,
    Channel,
    Epsilon,
    Mask,
    Noise,
    Overwrite,
    Spacing,
    Unit,
    numbers_in,
    reading_from,
)
from pulseseg.cli.sharing import command_through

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
Polarity = Annotated[
    Literal["auto", "bright", "dark"],
    Option(help="Whether objects are brighter or darker than their background."),
]
Scale = Annotated[
    float | None,
    Option(metavar="LENGTH", help="A stroke's width, or a blob's radius.  [default: estimated]"),
]
Size = Annotated[
    float | None, Option(metavar="LENGTH", help="An object's diameter.  [default: estimated]")
]
Linking = Annotated[bool, Option(help="Let neurons recruit their neighbours.")]
Method = Annotated[Literal["waves", "oscillators"], Option(help="The network to use.")]
Detail = Annotated[
    float | None, Option(metavar="0..1", help="From coarse (0) to fine (1).  [default: 0.5]")
]
Count = Annotated[int | None, Option(metavar="N", help="Ask for this many regions.")]
InRange = Annotated[
    str | None,
    Option(metavar="LOW,HIGH", help="The range of intensities to tell apart, as in CT."),
]
MinSize = Annotated[
    int | None, Option(metavar="PIXELS", help="The smallest region.  [default: estimated]")
]


def _run(
    task: str,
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

    if "in_range" in options:
        options["in_range"] = numbers_in("--in-range", options["in_range"], 2)
    reading = reading_from(channel=channel, axes=axes, mask=mask, spacing=spacing, unit=unit)
    recipe = Recipe(
        task,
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


_command = command_through(_run)


@_command
def foreground(
    *,
    polarity: Polarity = "auto",
    scale: Scale = None,
    noise: Noise = None,
    epsilon: Epsilon = None,
    linking: Linking = True,
) -> None:
    """Separate ink, cells or parts from their background.

    The mask is saved as 0 and 255. A LENGTH is in the file's unit if it is calibrated, and
    otherwise in pixels. LEVELS are the file's own intensities.
    """


@_command
def objects(
    *,
    polarity: Polarity = "auto",
    size: Size = None,
    scale: Scale = None,
    noise: Noise = None,
    epsilon: Epsilon = None,
    linking: Linking = True,
) -> None:
    """Label each object, and split those that touch.

    Background is 0, and objects count from 1. A LENGTH is in the file's unit if it is
    calibrated, and otherwise in pixels. LEVELS are the file's own intensities.
    """


@_command
def regions(
    *,
    method: Method = "waves",
    detail: Detail = None,
    n_regions: Count = None,
    in_range: InRange = None,
    min_size: MinSize = None,
    noise: Noise = None,
    epsilon: Epsilon = None,
    linking: Linking = True,
) -> None:
    """Divide the whole image into regions.

    Regions count from 1; only pixels outside the mask are 0. LEVELS are the file's own
    intensities.
    """
