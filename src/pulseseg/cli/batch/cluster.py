"""Run jobs on a Dask cluster whose workers see the same files."""

import logging
import math
from collections import deque
from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import dask
from distributed import Client, KilledWorker

from pulseseg import __version__
from pulseseg._core.threads import serial
from pulseseg.cli.batch.job import Allowance, run_job
from pulseseg.cli.batch.records import Job, Outcome
from pulseseg.cli.console import say
from pulseseg.io._discover import Source
from pulseseg.io._read import MOST_PIXELS

_JOBS_AHEAD = 256  # beyond two for each of the cluster's threads


def _on_worker(job: Job, version: str) -> Outcome:
    if version != __version__:
        return Outcome(error=f"a worker has pulseseg {__version__}, not {version}")
    with serial():
        return run_job(job, Allowance(MOST_PIXELS, math.inf))


def _anywhere(job: Job) -> Job:
    """The job with paths that do not depend on the working folder."""

    def placed(source: Source) -> Source:
        return replace(source, files=tuple(map(Path.absolute, source.files)))

    channel_files = {name: placed(source) for name, source in job.input.channel_files.items()}
    return Job(
        job.config,
        replace(job.input, source=placed(job.input.source), channel_files=channel_files),
        {name: path.absolute() for name, path in job.companions.items()},
        {name: path.absolute() for name, path in job.labels.items()},
        *(path and path.absolute() for path in (job.output, job.overlay, job.outlines)),
    )


def _outcome(job: Job, future: Any) -> Outcome:
    try:
        outcome = future.result()
    except KilledWorker:
        return Outcome(error=f"{job.name}: each worker that tried it died")
    except Exception as error:
        raise OSError(f"the cluster failed: {type(error).__name__}: {error}") from error
    return run_job(_anywhere(job)) if outcome.is_put_off else outcome


def outcomes_on(address: str, jobs: Sequence[Job]) -> Generator[Outcome]:
    """Each job's outcome, in order. A small image goes to one worker, and a large one to all."""
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # what matters is raised
    # The graphs carry the tiles' tables on purpose: a worker's copy would die with it.
    quiet = dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"})
    with quiet, Client(address) as client:
        if not (threads := sum(client.nthreads().values())):
            say(f"Waiting for workers to join {address}")
        waiting: deque[tuple[Job, Any]] = deque()
        for job in jobs:
            waiting.append(
                (job, client.submit(_on_worker, _anywhere(job), __version__, pure=False))
            )
            if len(waiting) > _JOBS_AHEAD + 2 * threads:
                yield _outcome(*waiting.popleft())
        while waiting:
            yield _outcome(*waiting.popleft())
