"""The command `model`, with a subcommand for each network."""

import typer

from pulseseg._catalog.models import MODELS
from pulseseg.cli.commands import model_oscillators, model_pulses
from pulseseg.cli.signatures import Command, command_for

app = typer.Typer()


@app.callback(invoke_without_command=True)
def model(context: typer.Context) -> None:
    """Run one of the papers' networks, and save its dynamics."""
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


_RUNNERS: dict[str, Command] = {
    "Pulses": model_pulses.run_network,
    "GrayClasses": model_oscillators.run_multiscale,
    "Oscillation": model_oscillators.run_oscillators,
}
for entry in MODELS.values():
    app.command()(command_for(entry, _RUNNERS[entry.result]))
