"""What the command and the napari plugin are built from: each task and model, with its options.

Nothing here imports NumPy, so that `--help` stays instant.
"""

from dataclasses import dataclass
from typing import Any, Literal

# A "range" is two numbers, low and high.
Kind = Literal["number", "integer", "switch", "choice", "range"]
# A "length" is in the units of `spacing`, and "levels" are the image's own intensities.
Unit = Literal["", "length", "levels", "pixels", "steps"]


@dataclass(frozen=True)
class Option:
    """A keyword argument that a user may set."""

    name: str
    kind: Kind
    help: str  # whole sentences, for `--help` and as a tooltip
    default: Any = None
    unit: Unit = ""
    choices: tuple[str, ...] = ()
    limits: tuple[float, float] | None = None  # only where both ends are fixed, as for a slider
    unset: str = "estimated"  # what a default of None stands for


@dataclass(frozen=True)
class Entry:
    """A public function. Its image, `mask`, `spacing` and `channel_axis` come from the file."""

    name: str
    summary: str  # one sentence
    options: tuple[Option, ...]
    details: str = ""
