"""The `pulseseg` command. Its modules import NumPy and the library only when a command runs."""

import gc

from pulseseg.cli.console import exit_on_signals
lazy from pulseseg.cli.app import run


def main() -> None:
    exit_on_signals()
    status = run()
    gc.freeze()  # sweeping Numba's objects on the way out can take longer than the work did
    raise SystemExit(status)
