"""The command `measure`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from pulseseg.cli.commands.batch_options import paired_option, start
from pulseseg.cli.signatures import with_options_of

Labels = Annotated[
    list[Path],
    paired_option("The labels or mask. Repeat it for nested sets, from the outside in."),
]
Thin = Annotated[
    bool, Option("--thin", help="Add the length and mean width of vessels, cracks or fibres.")
]


@with_options_of(start)
def measure(*, labels: Labels, thin: Thin = False, **shared: Any) -> None:
    """Measure existing or corrected labels on their images.

    With --labels cells --labels nuclei --labels foci, the table has rows for all three, and each
    set is the parents of the next.
    """
    if not any(shared[name] for name in ("table", "image_table", "report", "overlay", "outlines")):
        raise ValueError("name a file to write, as with --table")
    if labels[1:] and (shared["overlay"] or shared["outlines"]):
        raise ValueError("--overlay and --outlines take one set of --labels")
    start({"task": None, "options": {}, "thin": thin}, {"labels": labels}, {}, **shared)
