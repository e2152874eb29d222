"""Run jobs side by side.

Small images spend much of their time in Python, where threads take turns, so they go to worker
processes. Large images run in this process, one at a time and on all threads, which bounds memory.

Workers are spawned, as this process has threads and must not fork. Each has a plain pipe: the
standard pools use named semaphores, which Python reports as leaked after an interrupt.
"""

import gc
import multiprocessing
import signal
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import wait
from typing import Any

from pulseseg._core.threads import serial, thread_count
from pulseseg.cli.batch.job import Allowance, run_job
from pulseseg.cli.batch.records import Job, Outcome
from pulseseg.cli.console import become_worker

# What all workers together may hold: about 4 GB.
_SHARED_PIXELS = 2**27
_MOST_FRAMES_A_WORKER = 32
# A worker takes most of a second to start.
_SECONDS_WORTH_SHARING = 4.0
_JOBS_AHEAD_A_WORKER = 8
_MOST_WORKERS = 60  # Windows can wait for no more


def _serve(pipe: Any, allowance: Allowance) -> None:
    become_worker()
    with serial(), suppress(EOFError, ConnectionError):
        while True:
            pipe.send(run_job(pipe.recv(), allowance))
    gc.freeze()


def _start_worker(allowance: Allowance, closing: ExitStack) -> Any:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    worker = context.Process(target=_serve, args=(theirs, allowance))
    # It inherits this, so that a Ctrl-C while it starts is left to the main process.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        worker.start()
    finally:
        signal.signal(signal.SIGINT, handler)
    theirs.close()
    closing.callback(worker.join)
    closing.callback(ours.close)
    return ours


def _shared_out(jobs: Sequence[Job], workers: int) -> Iterator[Outcome]:
    allowance = Allowance(_SHARED_PIXELS // workers, _MOST_FRAMES_A_WORKER)
    busy: dict[Any, int] = {}
    finished: dict[int, Outcome] = {}
    sent = 0
    with ExitStack() as closing:
        idle = [_start_worker(allowance, closing) for _ in range(workers)]
        for place, job in enumerate(jobs):
            try:
                while True:
                    while idle and sent < min(len(jobs), place + _JOBS_AHEAD_A_WORKER * workers):
                        idle[-1].send(jobs[sent])
                        busy[idle.pop()], sent = sent, sent + 1
                    if place in finished:
                        break
                    ready: Any = wait(list(busy))
                    finished |= {busy.pop(pipe): pipe.recv() for pipe in ready}
                    idle += ready
            except EOFError, ConnectionError:
                raise OSError(
                    "a worker process was killed, perhaps for lack of memory; resume with "
                    "--skip-existing, and PULSESEG_THREADS=1 to use less"
                ) from None
            outcome = finished.pop(place)
            yield run_job(job) if outcome.is_put_off else outcome


def outcomes_of(jobs: Sequence[Job]) -> Generator[Outcome]:
    """Each job's outcome, in order. Closing this drops the jobs that have not begun."""
    seconds = 0.0
    for done, job in enumerate(jobs):
        left = len(jobs) - done
        workers = min(thread_count(), left, _MOST_WORKERS)
        if done > 1 and workers > 1 and seconds / (done - 1) * left > _SECONDS_WORTH_SHARING:
            yield from _shared_out(jobs[done:], workers)
            return
        start = time.perf_counter()
        outcome = run_job(job)
        seconds += (time.perf_counter() - start) * (done > 0)  # the first loads the kernels
        yield outcome
