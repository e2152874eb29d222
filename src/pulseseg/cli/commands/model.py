"""The command `model`, with a subcommand for each network."""

import typer

from pulseseg.cli.commands import model_oscillators, model_pulses

app = typer.Typer()


@app.callback(invoke_without_command=True)
def model(context: typer.Context) -> None:
    """Run one of the papers' networks, and save its dynamics."""
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


for command in (
    model_pulses.pcnn,
    model_pulses.nipcnn,
    model_pulses.spcnn,
    model_pulses.icm,
    model_pulses.scm,
    model_pulses.unit_linking,
    model_oscillators.multiscale,
    model_oscillators.oscillate,
):
    app.command()(command)
