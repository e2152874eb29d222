"""Options that several commands share."""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pulseseg.cli.console import announce_compiling
lazy from pulseseg.io._axes import ReadOptions
lazy from pulseseg.io._pixels import Picture
lazy from pulseseg.io._read import read_picture

Input = Annotated[Path, Argument(metavar="INPUT", help="An image, or a folder of DICOM slices.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace outputs that exist.")]
Channel = Annotated[
    str | None,
    Option(metavar="N|NAME", help="The channel to use: a number from 0, or a name (DAPI, red)."),
]
Axes = Annotated[
    str | None,
    Option(
        metavar="LETTERS",
        help="The file's axes where it does not say, such as ZYX (a volume) or TYX (pages or "
        "time points). C is channels and S is RGB.",
    ),
]
Mask = Annotated[
    Path | None,
    Option(metavar="FILE", help="An image that is 0 where pixels are to be left out."),
]
Spacing = Annotated[
    str | None,
    Option(metavar="[Z,]Y,X", help="A pixel's sides, in place of the file's own."),
]
Unit = Annotated[str | None, Option(metavar="NAME", help="The unit of --spacing: nm, um, mm...")]


def numbers_in(option: str, text: str, *counts: int) -> tuple[float, ...]:
    """The values of an option such as `--spacing 2,0.5,0.5`."""
    try:
        numbers = tuple(float(part) for part in text.split(","))
    except ValueError:
        numbers = ()
    if len(numbers) not in counts or not all(map(math.isfinite, numbers)):
        how_many = f"{counts[0]} to {counts[-1]}" if counts[1:] else counts[0]
        raise ValueError(f"{option} takes {how_many} numbers with commas between, not {text!r}")
    return numbers


def reading_from(
    *,
    channel: str | None = None,
    axes: str | None = None,
    mask: Path | None = None,
    spacing: str | None = None,
    unit: str | None = None,
) -> ReadOptions:
    """Check the options that say how to read files."""
    sides = None if spacing is None else numbers_in("--spacing", spacing, 1, 2, 3)
    return ReadOptions(channel, axes, sides, unit, mask)


def read_input(
    path: Path,
    *,
    channel: str | None = None,
    axes: str | None = None,
    mask: Path | None = None,
    spacing: str | None = None,
) -> Picture:
    """The picture for a command that takes just one."""
    picture = read_picture(
        path, reading_from(channel=channel, axes=axes, mask=mask, spacing=spacing)
    )
    announce_compiling()
    return picture
