"""The commands, and the one place where errors become a line and an exit status."""

import logging
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from pulseseg import __version__
from pulseseg.cli.commands import compare, measure, model, segment
from pulseseg.cli.console import reason, say

_DECODERS = (
    *("PIL", "tifffile", "imagecodecs", "nibabel", "pydicom"),
    *("czifile", "liffile", "nd2", "mrcfile", "pypdfium2"),
)

# Plain help: Rich's takes longer to load than all the rest.
app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in segment.COMMANDS:
    app.command()(command)
app.command()(measure.measure)
app.command()(compare.compare)
app.add_typer(model.app, name="model")


@app.callback(invoke_without_command=True)
def pulseseg(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """Segment images with networks of pulsing neurons: no training, no settings."""
    if version or context.invoked_subcommand is None:
        typer.echo(f"pulseseg {__version__}" if version else context.get_help())
        raise typer.Exit


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    # Decoders remark on harmless oddities in files. What matters is raised.
    for library in (*_DECODERS, "nibabel.global"):
        logging.getLogger(library).disabled = True
    warnings.filterwarnings("ignore", module=rf"({'|'.join(_DECODERS)})\b")
    try:
        return app(arguments, prog_name="pulseseg", standalone_mode=False) or 0
    except typer.TyperException as error:
        say(f"Error: {' '.join(error.format_message().split())}")
        return 2
    except (ValueError, OSError, MemoryError) as error:
        say(f"Error: {reason(error)}")
        return 1
