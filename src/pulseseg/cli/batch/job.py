"""The work on one input: read, segment, save and measure. Jobs and outcomes can be pickled."""

import errno
import math
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from pulseseg._measure import Columns, measure
from pulseseg._ops.label import label
from pulseseg.cli.batch.chunking import in_chunks, takes_chunks
from pulseseg.cli.console import reason
from pulseseg.io._discover import Source
from pulseseg.io._formats import suffix_of
from pulseseg.io._pixels import Picture
from pulseseg.io._read import ImageFile, ReadOptions, open_image
from pulseseg.io._write import check_format, write_results

Estimates = dict[str, float | str]

_STAMP = "pulseseg run "
_SAMPLED_BYTES = 2**16


@dataclass(frozen=True)
class Recipe:
    """What is done to every input of a run."""

    task: str
    options: Mapping[str, Any]  # the task's, as far as the user gave them
    reading: ReadOptions
    overwrite: bool = False
    skip_existing: bool = False
    wants_table: bool = False
    wants_report: bool = False
    chunked: bool = False  # even if the image would fit in memory
    scheduler: str | None = None

    def segment(self, picture: Picture) -> tuple[np.ndarray, Estimates]:
        options = dict(self.options)
        if "in_range" in options:
            options["in_range"] = picture.seen(options["in_range"])
        return import_module(f"pulseseg._{self.task}").segment(
            picture.pixels,
            mask=picture.mask,
            spacing=picture.spacing,
            channel_axis=picture.channel_axis,
            **options,
        )


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    source: Source
    output: Path
    overlay: Path | None = None


@dataclass
class Finding:
    """What was found in one picture."""

    shape: tuple[int, ...]
    unit: str
    amount: int  # labels, or a mask's pixels
    estimates: Estimates
    columns: Columns | None = None
    thumbnails: tuple[bytes, bytes] | None = None


@dataclass
class Outcome:
    job: Job
    findings: list[Finding] = field(default_factory=list)
    is_kept: bool = False  # the result is from an earlier run
    is_put_off: bool = False  # nothing was done: it has more pixels than allowed, or needs chunks
    error: str | None = None
    is_disk_full: bool = False


def _telling_file(path: Path) -> Path:
    """A file itself; of a store, a chunk in its middle."""
    while path.is_dir():
        # Chunks and levels have numbers for names, under "c" in Zarr 3.
        parts = [each for each in sorted(path.iterdir()) if each.name[-1] in "c0123456789"]
        if not parts:
            break
        path = parts[len(parts) // 2]
    return path


def _stamp(job: Job) -> str:
    """A mark of the input and the options, saved in the result so that a resumed run can tell."""
    recipe, files = job.recipe, job.source.files
    settings = recipe.task, sorted(recipe.options.items()), replace(recipe.reading, mask=None)
    mark = zlib.crc32(repr((settings, len(files))).encode())
    for path in filter(
        Path.is_file, map(_telling_file, filter(None, [min(files), recipe.reading.mask]))
    ):
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, (size - _SAMPLED_BYTES) // 2))
            mark = zlib.crc32(str(size).encode() + file.read(_SAMPLED_BYTES), mark)
    return f"{_STAMP}{mark:08x}"


def _amount(result: Any) -> int:
    """A mask's pixels, or the largest label."""
    count: Any = np.count_nonzero if result.dtype == bool else np.max
    combine = sum if result.dtype == bool else max
    if isinstance(result, np.ndarray):
        return int(count(result))
    from pulseseg._dask.compute import for_each_chunk

    return int(combine(for_each_chunk(lambda box, chunk: count(chunk), result)))


def _finding(recipe: Recipe, picture: Picture, result: np.ndarray, estimates: Estimates) -> Finding:
    is_mask = result.dtype == bool
    finding = Finding(
        picture.shape,
        unit="px" if picture.spacing is None else picture.geometry.unit or "unstated",
        amount=_amount(result),
        estimates=estimates,
    )
    if recipe.wants_table or recipe.wants_report:
        labels = label(result) if is_mask else result
        finding.columns = measure(
            labels, picture.intensities, spacing=picture.spacing, channel_axis=picture.channel_axis
        )
    if recipe.wants_report:
        from pulseseg.cli.batch.previews import thumbnails_of

        finding.thumbnails = thumbnails_of(picture, result)
    return finding


def _noted(
    outcome: Outcome, segmented: Iterator[tuple[Picture, np.ndarray, Estimates]], first: list[Any]
) -> Iterator[np.ndarray]:
    """Pass results on while noting what they show. `first` receives the overlay."""
    for picture, result, estimates in segmented:
        if outcome.job.overlay and not first:
            from pulseseg.cli.batch.previews import overlay_of

            first.append(overlay_of(picture, result))
        outcome.findings.append(_finding(outcome.job.recipe, picture, result, estimates))
        yield result
        del picture, result  # before the next is read


def _resume(outcome: Outcome, image: ImageFile, overlay: list[Any]) -> None:
    """Take an earlier run's result in place of segmenting."""
    job = outcome.job
    axes = image.layouts[0].axes if suffix_of(job.output) == ".npy" else None
    with open_image(Source(job.output, (job.output,)), ReadOptions(axes=axes)) as earlier:
        earlier.is_chunked = image.is_chunked and earlier.has_chunks
        software = earlier.series[0].software
        # A result without a stamp is an NPY, or one that the user has corrected.
        if software.startswith(_STAMP) and software != _stamp(job):
            raise ValueError("it was made from another image, or with other options")
        shapes = [[layout.whole_shape for layout in each.layouts] for each in (earlier, image)]
        if shapes[0] != shapes[1]:
            raise ValueError("its shape is not the image's")
        has_overlay = job.overlay is None or job.overlay.exists()
        if job.recipe.wants_table or job.recipe.wants_report or not has_overlay:
            results = (picture.intensities for picture in earlier.pictures())
            if job.recipe.task == "foreground":
                results = (result != 0 for result in results)
            pairs = zip(image.pictures(), results, strict=True)
            for _ in _noted(outcome, ((*pair, {}) for pair in pairs), overlay):
                pass
        if has_overlay:
            overlay.clear()


def _work(outcome: Outcome, image: ImageFile) -> None:
    job, recipe = outcome.job, outcome.job.recipe
    overlay: list[Any] = []
    if recipe.skip_existing and job.output.exists():
        try:
            _resume(outcome, image, overlay)
            outcome.is_kept = True
        except ValueError as error:
            if not recipe.overwrite:
                raise ValueError(
                    f"{job.output} cannot be kept: {error}; add --overwrite to replace it"
                ) from error
            outcome.findings, overlay = [], []
    if not outcome.is_kept:
        segmented = map(lambda picture: (picture, *recipe.segment(picture)), image.pictures())  # noqa: C417
        results = _noted(outcome, segmented, overlay)
        write_results(
            job.output, results, image.layouts, overwrite=recipe.overwrite, software=_stamp(job)
        )
    if job.overlay and overlay:
        from pulseseg.cli.batch.previews import write_overlay

        write_overlay(job.overlay, overlay[0], overwrite=recipe.overwrite)


def run_job(job: Job, *, most_pixels: float = math.inf) -> Outcome:
    """Do a job. Whatever goes wrong is in the outcome, so that other jobs go on."""
    outcome = Outcome(job)
    try:
        with open_image(job.source, job.recipe.reading) as image:
            check_format(job.output, image.layouts)
            image.is_chunked = takes_chunks(
                image, job.output, asked=job.recipe.chunked, on_cluster=bool(job.recipe.scheduler)
            )
            if (math.inf if image.is_chunked else image.largest) > most_pixels:
                return Outcome(job, is_put_off=True)
            with in_chunks(job.source.name) if image.is_chunked else nullcontext():
                _work(outcome, image)
    except Exception as error:
        name = f"{job.source.name}: "
        is_disk_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        return Outcome(
            job, error=name + reason(error).removeprefix(name), is_disk_full=is_disk_full
        )
    return outcome
