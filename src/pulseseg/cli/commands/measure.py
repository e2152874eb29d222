"""The command `measure`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from pulseseg.cli.commands import batch_options as shared
from pulseseg.cli.options import Axes, Channel, Overwrite, Spacing, Unit, reading_from
lazy from pulseseg.cli.batch.plan import Paths
lazy from pulseseg.cli.batch.records import JobConfig
lazy from pulseseg.cli.batch.run import run_batch

Labels = Annotated[
    list[Path],
    shared.paired_option("The labels or mask. Repeat it for nested sets, from the outside in."),
]
Thin = Annotated[
    bool, Option("--thin", help="Add the length and mean width of vessels, cracks or fibres.")
]


def measure(
    *,
    inputs: shared.Inputs,
    labels: Labels,
    table: shared.Table = None,
    image_table: shared.ImageTable = None,
    report: shared.Report = None,
    overlay: shared.Overlay = None,
    outlines: shared.Outlines = None,
    parents: shared.Parents = None,
    children: shared.Children = None,
    thin: Thin = False,
    pattern: shared.Pattern = None,
    outline_format: shared.OutlineFormat = None,
    recursive: shared.Recursive = False,
    overwrite: Overwrite = False,
    channel: Channel = None,
    axes: Axes = None,
    spacing: Spacing = None,
    unit: Unit = None,
    chunked: shared.Chunked = False,
    scheduler: shared.Scheduler = None,
) -> None:
    """Measure existing or corrected labels on their images.

    With --labels cells --labels nuclei --labels foci, the table has rows for all three, and each
    set is the parents of the next.
    """
    if not (table or image_table or report or overlay or outlines):
        raise ValueError("name a file to write, as with --table")
    if labels[1:] and (overlay or outlines):
        raise ValueError("--overlay and --outlines take one set of --labels")
    config = JobConfig(
        None,
        {},
        reading_from(channel=channel, axes=axes, spacing=spacing, unit=unit),
        thin=thin,
        overwrite=overwrite,
        table=table,
        image_table=image_table,
        report=report,
        chunked=chunked,
        scheduler=scheduler,
    )
    paths = Paths(
        inputs,
        shared.given(parents=parents, children=children),
        labels,
        overlay=overlay,
        outlines=outlines,
        outline_format=outline_format,
        recursive=recursive,
        pattern=pattern,
    )
    raise Exit(run_batch(config, paths))
