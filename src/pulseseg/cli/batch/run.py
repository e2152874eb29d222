"""Run the jobs, tell the user how they go, and gather the tables and the report."""

from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import pulseseg
from pulseseg._core.inputs import check_number
from pulseseg.cli.batch.frames import segmented
from pulseseg.cli.batch.plan import Paths, plan
from pulseseg.cli.batch.processes import outcomes_of
from pulseseg.cli.batch.records import Job, JobConfig, Outcome
from pulseseg.cli.batch.spool import Spool
from pulseseg.cli.batch.summaries import Summaries
from pulseseg.cli.batch.tally import Tally
from pulseseg.cli.console import announce_compiling, say
from pulseseg.cli.progress import counting_files
from pulseseg.io._formats import missing_extra
from pulseseg.io._header import Geometry
from pulseseg.io._pixels import Picture
from pulseseg.io._read import opened
lazy from pulseseg.cli.batch.cluster import outcomes_on


def _outcomes(config: JobConfig, jobs: Sequence[Job]) -> Generator[Outcome]:
    if config.scheduler is None:
        return outcomes_of(jobs)
    if not find_spec("distributed"):
        raise ValueError(missing_extra("clusters", "large"))
    return outcomes_on(config.scheduler, jobs)


def _check_options(config: JobConfig) -> None:
    """Let the task judge its options once, on one pixel, and not once a file."""
    assert config.task
    options = dict(config.options)
    for option in config.task.options:
        # Whether a length suits depends on each file's pixels.
        if option.unit == "length" and option.name in options:
            check_number(option.name, options.pop(option.name), above=0)
    if options:
        pixel = np.ones((1, 1), np.uint8)
        picture = Picture(pixel, pixel, None, None, Geometry())
        segmented(replace(config, options=options, points=()), picture, pixel)


def _with_estimate(config: JobConfig, path: Path, job: Job, paths: Paths) -> JobConfig:
    """Take the estimate for all inputs from one file's first frame."""
    assert config.task
    mask = job.companions.get("mask")
    reading = replace(config.reading, mask=mask if mask == paths.companions.get("mask") else None)
    with opened(
        path, replace(reading, channel=None) if job.input.channel_files else reading
    ) as image:
        picture = image.picture(0)
        stated = {"polarity", "size", "scale", "noise"} & config.options.keys()
        given = {name: config.options[name] for name in stated}
        estimate = pulseseg.estimate(
            picture.pixels, task=config.task.name, **picture.options, **given
        )
    if estimate.doubts:
        say(f"Doubtful: {path}: {' '.join(estimate.doubts)}")
    return replace(config, options={**config.options, "estimate": estimate})


def _tally_of(config: JobConfig, jobs: Sequence[Job], summaries: Summaries) -> Tally:
    tally = Tally(len(jobs))
    with (
        closing(_outcomes(config, jobs)) as outcomes,
        closing(counting_files(outcomes, len(jobs))) as counted,
    ):
        for job, outcome in zip(jobs, counted, strict=True):
            if outcome.is_disk_full and len(jobs) > 1:
                raise OSError(f"{outcome.error}; make room, and resume with --skip-existing")
            if outcome.error:
                tally.failures.append(outcome.error)
                say(f"Error: {outcome.error}")
            tally.kept += outcome.is_kept
            for result in outcome.results:
                tally.add(job, outcome, result)
                summaries.add(job, outcome, result)
            if isinstance(outcome.results, Spool):
                outcome.results.close()
    return tally


def run_batch(config: JobConfig, paths: Paths) -> int:
    """Segment or measure every input, and return the exit status."""
    announce_compiling()
    if config.task:
        _check_options(config)
    jobs = plan(config, paths)
    if paths.estimate_from:
        config = _with_estimate(config, paths.estimate_from, jobs[0], paths)
        jobs = [replace(job, config=config) for job in jobs]
    with ExitStack() as spools:
        summaries = Summaries(config, paths, spools)
        summaries.check(jobs)
        tally = _tally_of(config, jobs, summaries)
        refusals = list(summaries.write(tally.of_all(config), tally.failures)) if tally.done else []
    for line in (*(f"Error: {refusal}" for refusal in refusals), *tally.notes()):
        say(line)
    if len(jobs) > 1:
        say(
            tally.of_all(config)
            + f" Results are in {paths.output}" * bool(tally.done and paths.output)
        )
    elif tally.done:
        say(tally.of_one())
    return 1 if tally.failures or refusals else 0
