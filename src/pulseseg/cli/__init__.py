"""The `pulseseg` command. Its modules import NumPy and the library only when a command runs."""

from pulseseg.cli.console import exit_on_signals


def main() -> None:
    exit_on_signals()
    from pulseseg.cli.app import run

    raise SystemExit(run())
