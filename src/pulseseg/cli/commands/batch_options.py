"""Options that the segmenting commands and `measure` share."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

from pulseseg.cli.options import Axes, Channel, Overwrite, Spacing, Unit, reading_from
lazy from pulseseg.cli.batch.plan import Paths
lazy from pulseseg.cli.batch.records import JobConfig
lazy from pulseseg.cli.batch.run import run_batch


def paired_option(help: str) -> Any:
    return Option(
        metavar="FILE|FOLDER", help=f"{help} A folder has a file for each input, by name."
    )


Inputs = Annotated[list[Path], Argument(metavar="INPUT", help="Image files, or folders of them.")]
Overlay = Annotated[str | None, Option(metavar="FILE|FOLDER", help="Draw the result on the image.")]
Outlines = Annotated[
    str | None,
    Option(metavar="FILE|FOLDER", help="Save outlines: .geojson for QuPath, or .zip for ImageJ."),
]
OutlineFormat = Annotated[
    Literal["geojson", "roi"] | None,
    Option(help="The format of a folder's outlines.  [default: geojson]"),
]
Table = Annotated[
    Path | None, Option(metavar="FILE.csv", help="Measure every channel: a row for each object.")
]
ImageTable = Annotated[
    Path | None, Option(metavar="FILE.csv", help="Count: a row for each image, empty or not.")
]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Write a page for checking by eye.")
]
Parents = Annotated[
    Path | None, paired_option("Larger objects' labels: the table gives each object's parent.")
]
Children = Annotated[
    Path | None, paired_option("Smaller objects' labels: the table counts those in each object.")
]
Pattern = Annotated[
    str | None,
    Option(
        metavar="REGEX",
        help=r"Named groups turn parts of file names into columns: '(?P<well>[A-P]\d+)'. A group "
        "named channel joins files into one image.",
    ),
]
Recursive = Annotated[bool, Option("--recursive", "-r", help="Look in subfolders too.")]
Chunked = Annotated[
    bool, Option("--chunked", help="Work in chunks, even on an image that would fit in memory.")
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Run on a Dask cluster whose workers see the same files."),
]


def start(
    config: dict[str, Any],
    paths: dict[str, Any],
    companions: dict[str, Path | None],
    /,
    *,
    inputs: Inputs,
    overlay: Overlay = None,
    outlines: Outlines = None,
    outline_format: OutlineFormat = None,
    table: Table = None,
    image_table: ImageTable = None,
    report: Report = None,
    parents: Parents = None,
    children: Children = None,
    pattern: Pattern = None,
    recursive: Recursive = False,
    overwrite: Overwrite = False,
    channel: Channel = None,
    axes: Axes = None,
    spacing: Spacing = None,
    unit: Unit = None,
    chunked: Chunked = False,
    scheduler: Scheduler = None,
) -> None:
    """Run with these options, and a command's own fields of `JobConfig` and `Paths`."""
    if (parents or children) and not table:
        raise ValueError("--parents and --children add columns to --table, which is not given")
    companions = companions | {"parents": parents, "children": children}
    status = run_batch(
        JobConfig(
            **config,
            reading=reading_from(channel=channel, axes=axes, spacing=spacing, unit=unit),
            overwrite=overwrite,
            table=table,
            image_table=image_table,
            report=report,
            chunked=chunked,
            scheduler=scheduler,
        ),
        Paths(
            **paths,
            inputs=inputs,
            companions={name: path for name, path in companions.items() if path},
            overlay=overlay,
            outlines=outlines,
            outline_format=outline_format,
            recursive=recursive,
            pattern=pattern,
        ),
    )
    raise Exit(status)
