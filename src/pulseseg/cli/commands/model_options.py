"""Options that the `model` commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from pulseseg.cli.options import numbers_in

if TYPE_CHECKING:
    from pulseseg.io._pixels import Picture


def output_option(what: str) -> Any:
    help = f"{what}: .png, .tif, .npy, .nii or .nii.gz."
    return Option("--output", "-o", metavar="FILE", help=help)


def file_option(help: str, ending: str = "") -> Any:
    return Option(metavar=f"FILE{ending}", help=help)


Plot = Annotated[Path | None, file_option("When each pixel fired, in colour with a scale.", ".png")]
Frames = Annotated[Path | None, file_option("Every frame, as a time series of masks.", ".tif")]
Gif = Annotated[Path | None, file_option("An animation; -o takes a .gif name too.", ".gif")]
Plane = Annotated[
    int | None,
    Option(metavar="N", help="The plane of a volume that pictures show.  [default: the middle]"),
]
InRange = Annotated[
    str | None,
    Option(
        metavar="LOW,HIGH",
        help="The intensities that become 0 and 1.  [default: 0,255 for 8 bits; 0,1 for floats "
        "within that; else the image's own]",
    ),
]


def range_of(picture: Picture, in_range: str | None) -> Any:
    return None if in_range is None else picture.seen(numbers_in("--in-range", in_range, 2))


def split_gif(output: Path | None, gif: Path | None) -> tuple[Path | None, Path | None]:
    """The array's path and the animation's, where -o may name either."""
    if output and output.suffix.lower() == ".gif" and not gif:
        return None, output
    return output, gif


def summary_of(result: object) -> str:
    return repr(result).strip("<>")
