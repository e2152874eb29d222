"""Run jobs side by side on threads, which share one start-up. Kernels release the GIL."""

import threading
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

from pulseseg.cli.job import Job, Outcome, run_job
from pulseseg.kernels.threads import serial, thread_count

# Pixels in work at once: about 4 GB. A larger picture runs alone.
_BUDGET = 2**27
_JOBS_AHEAD_A_THREAD = 8


class _Gate:
    def __init__(self, workers: int, threads: int) -> None:
        self._share = _BUDGET // threads if workers == threads else 0
        self._in_work = 0
        self._change = threading.Condition()

    @contextmanager
    def admit(self, pixels: int) -> Iterator[None]:
        with self._change:
            self._change.wait_for(lambda: not self._in_work or self._in_work + pixels <= _BUDGET)
            self._in_work += pixels
        try:
            # Where there is room for a file a core, splitting each file only adds overhead.
            with serial() if pixels <= self._share else nullcontext():
                yield
        finally:
            with self._change:
                self._in_work -= pixels
                self._change.notify_all()


def outcomes_of(jobs: Sequence[Job]) -> Generator[Outcome, None, None]:
    """Each job's outcome, in order. Closing this drops the jobs that have not begun."""
    threads = thread_count()
    workers = min(threads, len(jobs))
    gate = _Gate(workers, threads)
    pool = ThreadPoolExecutor(workers)
    waiting: deque[Future[Outcome]] = deque()
    try:
        for job in jobs:
            waiting.append(pool.submit(run_job, job, gate.admit))
            if len(waiting) > _JOBS_AHEAD_A_THREAD * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
