"""The `pulseseg` command. Its modules import NumPy and the library only when a command runs."""

import gc
import os

from pulseseg.cli.console import exit_on_signals
lazy from pulseseg.cli.app import run


def main() -> None:
    exit_on_signals()
    # BLAS has next to nothing to do here, and its idle threads spin on the cores that we need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    status = run()
    gc.freeze()  # sweeping Numba's objects on the way out can take longer than the work did
    raise SystemExit(status)
