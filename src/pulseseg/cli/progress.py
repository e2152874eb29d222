"""Show how far a run has come: bars on a terminal, and now and then a line in a log."""

import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

lazy from rich import console, progress

from pulseseg.cli.console import say
lazy from pulseseg._dask.compute import watched_by

_SECONDS_BETWEEN_LINES = 30
_SECONDS_BETWEEN_DRAWS = 0.1

# A terminal has room for one live display, which the files' bar and the chunks' bar share.
_display: ContextVar[Any] = ContextVar("display", default=None)


@contextmanager
def _bar() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a function that sets a new bar's title, count and total."""
    with ExitStack() as closer:
        if (display := _display.get()) is None:
            display = progress.Progress(
                progress.TextColumn("{task.description}"),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeRemainingColumn(),
                console=console.Console(stderr=True, soft_wrap=True),
                transient=True,
                auto_refresh=False,
            )
            closer.callback(_display.reset, _display.set(closer.enter_context(display)))
            task = display.add_task("", total=None)
        else:
            closer.callback(display.remove_task, task := display.add_task("", total=None))
        drawn = 0.0

        def update(title: str, done: int, total: int) -> None:
            nonlocal drawn
            change = display.update if done else display.reset
            change(task, description=title, completed=done, total=total)
            if (now := time.monotonic()) > drawn + _SECONDS_BETWEEN_DRAWS:
                display.refresh()
                drawn = now

        yield update


def counting_files[Item](items: Iterable[Item], total: int) -> Generator[Item]:
    if total == 1 or not sys.stderr.isatty():
        yield from items
        return
    with _bar() as update:
        update("files", 0, total)
        for done, item in enumerate(items, 1):
            yield item
            update("files", done, total)


@contextmanager
def counting_chunks(name: str) -> Iterator[None]:
    """Follow the passes over one image."""
    passes, last_line = 0, time.monotonic()

    def log(title: str, done: int, total: int) -> None:
        nonlocal last_line
        if time.monotonic() > last_line + _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            say(f"{name}: {title}, {done:,} of {total:,} chunks")

    def watch(done: int, total: int) -> None:
        nonlocal passes
        passes += done == 0
        update(f"pass {passes}", done, total)

    with _bar() if sys.stderr.isatty() else nullcontext(log) as update, watched_by(watch):
        yield
