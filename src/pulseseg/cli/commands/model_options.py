"""Options that the `model` commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

lazy from pulseseg.io._pixels import Picture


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


def as_seen(picture: Picture, options: dict[str, Any]) -> dict[str, Any]:
    """The options, with the file's intensities turned into those of the picture's pixels."""
    seen = dict(options)
    if "in_range" in seen:
        seen["in_range"] = picture.seen(seen["in_range"])
    if "background" in seen:
        (seen["background"],) = picture.seen((seen["background"],))
    return seen


def split_gif(output: Path | None, gif: Path | None) -> tuple[Path | None, Path | None]:
    """The array's path and the animation's, where -o may name either."""
    if output and output.suffix.lower() == ".gif" and not gif:
        return None, output
    return output, gif


def summary_of(result: object) -> str:
    return repr(result).strip("<>")
