"""Run jobs side by side.

Small images spend much of their time in Python, where threads take turns, so they go to worker
processes. On Linux these are forked once the first job has loaded everything, and start at no
cost. Large images run in this process, one at a time and on all threads, which bounds memory.
"""

import multiprocessing
import sys
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from itertools import islice

from pulseseg._core.threads import serial, thread_count
from pulseseg.cli.batch.job import Job, Outcome, run_job
from pulseseg.cli.console import become_worker

# What all workers together may hold: about 4 GB.
_SHARED_PIXELS = 2**27
_FEWEST_JOBS_TO_SHARE = 8
_JOBS_AHEAD_A_WORKER = 8
_MOST_WORKERS = 60  # Windows allows no more


def _run_on_one_core(job: Job, most_pixels: int) -> Outcome:
    with serial():
        return run_job(job, most_pixels=most_pixels)


def _shared_out(jobs: Sequence[Job], workers: int) -> Iterator[Outcome]:
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(workers, context, initializer=become_worker)
    try:
        futures = (pool.submit(_run_on_one_core, job, _SHARED_PIXELS // workers) for job in jobs)
        waiting = deque(islice(futures, _JOBS_AHEAD_A_WORKER * workers))
        while waiting:
            outcome = waiting.popleft().result()
            waiting.extend(islice(futures, 1))
            yield run_job(outcome.job) if outcome.is_put_off else outcome
    except BrokenExecutor:
        raise OSError(
            "a worker process was killed, perhaps for lack of memory; resume with "
            "--skip-existing, and PULSESEG_THREADS=1 to use less"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def outcomes_of(jobs: Sequence[Job]) -> Generator[Outcome]:
    """Each job's outcome, in order. Closing this drops the jobs that have not begun."""
    workers = min(thread_count(), len(jobs) - 1, _MOST_WORKERS)
    if workers < 2 or len(jobs) < _FEWEST_JOBS_TO_SHARE:
        yield from map(run_job, jobs)
    else:
        yield run_job(jobs[0])
        yield from _shared_out(jobs[1:], workers)
