"""What the command says, and how it stops."""

import os
import signal
import sys
from functools import cache
from types import FrameType
from typing import Any

from pulseseg.io.outputs import abandon_drafts

_SHOW_CURSOR = "\x1b[?25h"


def say(line: str) -> None:
    """Print one line to standard error. A file's name cannot add lines or steer the terminal."""
    text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
    sys.stderr.write(text + "\n")
    sys.stderr.flush()


def reason(error: BaseException) -> str:
    """An error as one line for the user."""
    if isinstance(error, MemoryError):
        return "there is not enough memory for it"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    kind = "" if isinstance(error, ValueError | OSError) else f"{type(error).__name__}: "
    return kind + " ".join(line.strip() for line in str(error).splitlines())


def _stop(number: int, frame: FrameType | None) -> None:
    # A KeyboardInterrupt would wait for every thread, and can get lost inside the compiler.
    try:
        abandon_drafts()
        start = f"{_SHOW_CURSOR}\n" if os.isatty(2) else ""
        os.write(2, f"{start}Interrupted. Finished files are kept; none is partial.\n".encode())
    finally:
        os._exit(128 + number)


def exit_on_signals() -> None:
    """Make Ctrl-C, `kill` and a closed terminal end the process at once, and cleanly."""
    for number in (signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _stop)


@cache
def announce_compiling() -> None:
    """From now on, explain the wait when a kernel is not in Numba's cache."""
    from numba.core import event

    class Notice(event.Listener):
        given = False

        def on_start(self, event: Any) -> None:
            if not self.given:
                self.given = True
                say("Compiling for this machine. Later runs start at once.")

        def on_end(self, event: Any) -> None:
            pass

    event.register("numba:compile", Notice())
