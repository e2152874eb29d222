"""What the command says, and how it stops."""

import io
import multiprocessing
import os
import re
import signal
import sys
import threading
from collections.abc import Sequence
from functools import cache
from types import FrameType
from typing import Any

from pulseseg.io._atomic import abandon_drafts
lazy from pulseseg._core.numba_internals import on_compiling

_SHOW_CURSOR = "\x1b[?25h"
_SECONDS_TO_TIDY_UP = 10
# The library's errors name an argument as `channel`, `axes="ZYX"` or `overwrite=True`.
_ARGUMENT = re.compile(r'`([a-z_]+)(?:=True|="(\w+)")?`')


def say(line: str) -> None:
    """Print one line to standard error. A file's name cannot add lines or steer the terminal."""
    text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
    sys.stderr.write(text + "\n")
    sys.stderr.flush()


def listed(items: Sequence[object], most: int = 3) -> str:
    """The first few, and how many more there are."""
    return ", ".join(map(str, items[:most])) + f" and {len(items) - most:,} more" * (
        len(items) > most
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def shown(value: float | str) -> str:
    """A figure to three digits, or in whole numbers."""
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _as_flag(mention: re.Match[str]) -> str:
    name, value = mention.groups()
    return f"--{name.replace('_', '-')}" + (f" {value}" if value else "")


def reason(error: BaseException) -> str:
    """An error as one line for the user."""
    if isinstance(error, MemoryError):
        return "there is not enough memory for it"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    kind = "" if isinstance(error, ValueError | OSError) else f"{type(error).__name__}: "
    text = " ".join(line.strip() for line in str(error).splitlines())
    return kind + _ARGUMENT.sub(_as_flag, text)


def _stop(number: int, frame: FrameType | None) -> None:
    # A KeyboardInterrupt would wait for every thread, and can get lost inside the compiler.
    try:
        abandon_drafts()
        if multiprocessing.parent_process() is None:
            for worker in (workers := multiprocessing.active_children()):
                worker.terminate()
            for worker in workers:
                worker.join(_SECONDS_TO_TIDY_UP)
            line = "Interrupted. Finished files are kept; none is partial.\n"
            os.write(2, (f"{_SHOW_CURSOR}\n" * os.isatty(2) + line).encode())
    finally:
        os._exit(128 + number)


def exit_on_signals() -> None:
    """Make Ctrl-C, `kill` and a closed terminal end the process at once, and cleanly."""
    for number in (signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _stop)


def become_worker() -> None:
    """Leave the talking to the main process, and never outlive it."""

    def watch(parent: Any) -> None:
        parent.join()
        _stop(signal.SIGTERM, None)

    exit_on_signals()
    sys.stderr = io.StringIO()
    threading.Thread(target=watch, args=[multiprocessing.parent_process()], daemon=True).start()


@cache
def announce_compiling() -> None:
    """From now on, explain the wait when a kernel is not in Numba's cache."""
    on_compiling(cache(lambda: say("Compiling for this machine. Later runs start at once.")))
