"""The files that are about a whole run: the two tables and the report."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

import numpy as np

from pulseseg.cli.batch.plan import Paths
from pulseseg.cli.batch.records import FrameResult, Job, JobConfig, Outcome
from pulseseg.cli.batch.resume import checksum, options_checksum
from pulseseg.cli.batch.table import Table
from pulseseg.cli.batch.tally import facts_of, title_of
from pulseseg.cli.console import shown
lazy from pulseseg.cli.batch.report import Card, Report


def _totals(result: FrameResult) -> dict[str, Any]:
    assert result.columns is not None
    areas = result.columns["area"]
    totals = {
        "count": len(areas),
        "covered": int(result.columns["num_pixels"].sum()) / math.prod(result.shape),
        "total_area": float(areas.sum()),
        "median_area": float(np.median(areas)) if len(areas) else None,
    }
    if "length" in result.columns:
        totals["total_length"] = float(result.columns["length"].sum())
    return totals


def _card(job: Job, outcome: Outcome, result: FrameResult) -> Card:
    task, totals, unit = job.config.task, _totals(result), result.unit.replace("um", "µm")
    unit = "unit" if unit == "unstated" else unit
    facts = {f"{task.noun if task else 'object'}s": totals["count"]}
    if not (task and task.fills_image):
        facts["covered (%)"] = 100 * totals["covered"]
    if totals["count"]:
        size = f"area ({unit}²)" if len(result.shape) == 2 else f"volume ({unit}³)"
        facts[f"median {size}"] = totals["median_area"]
    if "total_length" in totals:
        facts[f"length ({unit})"] = totals["total_length"]
    # Each set of labels is compared with its own kind.
    if result.labels_name:
        facts = {f"{result.labels_name}: {name}": value for name, value in facts.items()}
    title = title_of(job, outcome, result)
    return Card(title, result.shape, facts | facts_of(result), result.doubts, not result.amount)


def _settings(config: JobConfig, paths: Paths) -> str:
    given = {**config.options, **asdict(config.reading), **paths.companions}
    given |= {"estimate": paths.estimate_from, "points": config.points or None}
    words = [
        f"{name.replace('_', ' ')} {shown(value) if isinstance(value, float) else value}"
        for name, value in given.items()
        if value is not None
    ]
    return f"with {', '.join(words)}" if words else "with its defaults"


class Summaries:
    def __init__(self, config: JobConfig, paths: Paths, closing: ExitStack) -> None:
        self._config, self._paths = config, paths
        self._table = Table(config.table) if config.table else None
        self._image_table = Table(config.image_table) if config.image_table else None
        run = checksum(options_checksum(config), paths.inputs, paths.companions, paths.output)
        self._report = Report(config.report, run) if config.report else None
        self._all = [each for each in (self._table, self._image_table, self._report) if each]
        for summary in self._all:
            closing.callback(summary.spool.close)

    def check(self, jobs: Sequence[Job]) -> None:
        """Before any work: resuming completes the run's own summaries, and replaces no others."""
        if self._config.overwrite:
            return
        names = [str(job.name) for job in jobs]
        is_resuming = any(job.output and job.output.exists() for job in jobs)
        for summary in self._all:
            if summary.path.exists():
                is_own = (
                    summary.may_be_from(names)
                    if isinstance(summary, Table)
                    else summary.is_this_runs()
                )
                if not (is_resuming and is_own):
                    raise ValueError(
                        f"{summary.path} exists, and is not this run's; replace with --overwrite"
                    )

    def add(self, job: Job, outcome: Outcome, result: FrameResult) -> None:
        shared = {"frame": result.frame, "unit": result.unit, **job.input.fields}
        shared |= {"labels": result.labels_name} if result.labels_name else {}
        if self._table:
            self._table.add(str(job.name), shared, result.columns)
        if self._image_table:
            estimates = {f"estimated_{name}": value for name, value in facts_of(result).items()}
            doubts = {"doubts": " ".join(result.doubts)} if job.config.task else {}
            self._image_table.add(str(job.name), shared | _totals(result) | doubts | estimates)
        if self._report and result.thumbnail:
            self._report.add(_card(job, outcome, result), result.thumbnail)

    def write(self, tally: str, failures: Sequence[str]) -> Iterator[ValueError]:
        """Write each that may be written, and yield why the others may not."""
        config = self._config
        for table in filter(None, (self._table, self._image_table)):
            try:
                table.write(overwrite=config.overwrite)
            except ValueError as error:
                yield error
        if self._report:
            title = f"pulseseg {config.task.name if config.task else 'measure'}"
            replacing = config.overwrite or config.skip_existing
            settings = _settings(config, self._paths)
            self._report.write(title, tally, settings, failures, overwrite=replacing)
