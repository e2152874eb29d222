"""Options that the segmenting commands and `measure` share."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option


def paired_option(help: str) -> Any:
    return Option(
        metavar="FILE|FOLDER", help=f"{help} A folder has a file for each input, by name."
    )


def given(**paths: Path | None) -> dict[str, Path]:
    return {name: path for name, path in paths.items() if path is not None}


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
