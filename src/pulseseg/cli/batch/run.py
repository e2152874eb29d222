"""Run the jobs, tell the user how they go, and gather the table and the report."""

import math
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import fields
from importlib.util import find_spec

import numpy as np

from pulseseg.cli.batch.job import Finding, Job, Outcome, Recipe
from pulseseg.cli.batch.plan import Paths, plan
from pulseseg.cli.batch.processes import outcomes_of
from pulseseg.cli.batch.report import Card, Report
from pulseseg.cli.batch.table import Table
from pulseseg.cli.console import announce_compiling, say
from pulseseg.cli.progress import counting_files
from pulseseg.io._formats import missing_extra
from pulseseg.io._header import Geometry
from pulseseg.io._pixels import Picture

_NOUNS = {"foreground": "patch", "objects": "object", "regions": "region"}


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("ch") else "s")


def _outcomes(recipe: Recipe, jobs: Sequence[Job]) -> Generator[Outcome]:
    if recipe.scheduler is None:
        return outcomes_of(jobs)
    if not find_spec("distributed"):
        raise ValueError(missing_extra("clusters", "large"))
    from pulseseg.cli.batch.cluster import outcomes_on

    return outcomes_on(recipe.scheduler, jobs)


def _card(outcome: Outcome, frame: int, finding: Finding) -> Card:
    assert finding.columns is not None
    task, areas = outcome.job.recipe.task, finding.columns["area"]
    facts: dict[str, float | str] = {_counted(0, _NOUNS[task])[2:]: len(areas)}
    if task != "regions":
        facts["covered, %"] = 100 * finding.columns["num_pixels"].sum() / math.prod(finding.shape)
    if len(areas):
        size = "area, {}²" if len(finding.shape) == 2 else "volume, {}³"
        facts["median " + size.format(finding.unit.replace("um", "µm"))] = float(np.median(areas))
    title = f"{outcome.job.source.name}" + f", frame {frame}" * (len(outcome.findings) > 1)
    return Card(title, finding.shape, facts | finding.estimates, outcome.is_kept)


def _described(outcome: Outcome) -> str:
    """The line that a run on one input ends with."""
    job, findings = outcome.job, outcome.findings
    if outcome.is_kept:
        return f"{job.source.name}: kept {job.output}"
    amount = sum(finding.amount for finding in findings)
    if job.recipe.task == "foreground":
        found = f"{amount / sum(math.prod(finding.shape) for finding in findings):.1%} foreground"
    else:
        found = _counted(amount, _NOUNS[job.recipe.task])
    if len(findings) > 1:
        found += f" in {len(findings):,} frames"
    elif len(findings[0].shape) == 3:
        found += f" in a volume of {findings[0].shape[0]:,} planes"
    return f"{job.source.name}: {found}, saved as {job.output}"


def _settings(recipe: Recipe) -> str:
    read = {field.name: getattr(recipe.reading, field.name) for field in fields(recipe.reading)}
    given = [
        f"{name} {value}" for name, value in {**recipe.options, **read}.items() if value is not None
    ]
    return f"with {', '.join(given)}" if given else "with its defaults"


def _check_options(recipe: Recipe) -> None:
    """Let the task judge its options once, on one pixel, and not once a file."""
    if recipe.options:
        pixel = np.zeros((1, 1), np.uint8)
        recipe.segment(Picture(pixel, pixel, None, None, Geometry()))


def run_batch(recipe: Recipe, paths: Paths) -> int:
    """Segment every input, and return the exit status."""
    announce_compiling()
    _check_options(recipe)
    jobs = plan(recipe, paths)
    failures, kept = [], 0
    with ExitStack() as spools:
        table = Table(paths.table) if paths.table else None
        report = Report(paths.report) if paths.report else None
        for summary in (table, report):
            if summary:
                spools.callback(summary.spool.close)

        with (
            closing(_outcomes(recipe, jobs)) as outcomes,
            closing(counting_files(outcomes, len(jobs))) as shown,
        ):
            for outcome in shown:
                if outcome.is_disk_full and len(jobs) > 1:
                    raise OSError(f"{outcome.error}; make room, and resume with --skip-existing")
                if outcome.error:
                    failures.append(outcome.error)
                    say(f"Error: {outcome.error}")
                kept += outcome.is_kept
                for frame, finding in enumerate(outcome.findings):
                    if table and finding.columns:
                        name = str(outcome.job.source.name)
                        table.add(name, frame, finding.unit, finding.columns)
                    if report and finding.thumbnails:
                        report.add(_card(outcome, frame, finding), finding.thumbnails)

        done = len(jobs) - len(failures)
        tally = f"{_counted(done - kept, 'file')} segmented"
        tally += f", {kept:,} kept" * bool(kept) + f", {len(failures):,} failed" * bool(failures)
        replacing = recipe.overwrite or recipe.skip_existing
        if table and done:
            table.write(overwrite=replacing)
        if report and done:
            title = f"pulseseg {recipe.task}"
            report.write(title, f"{tally}.", _settings(recipe), failures, overwrite=replacing)
    if len(jobs) > 1:
        say(f"{tally}." + f" Results are in {paths.output}" * bool(done))
    elif done:
        say(_described(outcome))
    return 1 if failures else 0
