"""Time our call beside a peer's, in one run."""

import time

from pulseseg._core.threads import serial


def race(*calls, seconds=1.0):
    """The best time of each call. They take turns, so that a noisy spell hits all alike."""
    best = [float("inf")] * len(calls)
    calls[0]()  # ours comes first, and compiles or loads its kernels
    deadline = time.perf_counter() + seconds
    while best[0] == float("inf") or time.perf_counter() < deadline:
        for index, call in enumerate(calls):
            start = time.perf_counter()
            call()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def on_one_thread(call, *arguments):
    with serial():
        call(*arguments)


def print_row(*cells):
    """Print a row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print_row(*["---"] * len(names))
