"""Turn a command line's inputs and outputs into jobs, and refuse it early if it is unsafe."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pulseseg.cli.batch.job import Job, Recipe
from pulseseg.cli.batch.naming import distinct_stems, usual_suffix
from pulseseg.cli.batch.report import Report
from pulseseg.cli.batch.table import Table
from pulseseg.cli.console import say
from pulseseg.io._atomic import check_outputs
from pulseseg.io._discover import Listing, absolute, find_sources, is_plain_folder
from pulseseg.io._formats import WRITTEN, suffix_of
from pulseseg.io._write import check_format


@dataclass(frozen=True)
class Paths:
    """As the user typed them. An ending slash, which `Path` drops, makes an output a folder."""

    inputs: Sequence[Path]
    output: str
    overlay: str | None = None
    table: Path | None = None
    report: Path | None = None
    format: str | None = None
    recursive: bool = False


def _is_folder(option: str, text: str, count: int) -> bool:
    path = Path(text)
    is_zarr = WRITTEN.get(suffix_of(path)) == "ome_zarr"
    if not is_zarr and (text.endswith(("/", os.sep)) or path.is_dir()):
        return True
    if count > 1 and suffix_of(path):
        raise ValueError(f"there are {count:,} images, so {option} takes a folder, not {text}")
    return count > 1 or not path.suffix


def _find(paths: Paths) -> Listing:
    own = (paths.output, paths.overlay, paths.table, paths.report)
    avoid = {Path(path).resolve() for path in own if path}
    for folder in paths.inputs:
        if is_plain_folder(folder) and folder.resolve() in avoid:
            raise ValueError(f"results in {folder} would mix with its images; name another folder")
    found = find_sources(paths.inputs, recursive=paths.recursive, avoid=avoid)
    ignored = found.ignored
    advice = "; --recursive looks in folders" * any(path.is_dir() for path in ignored)
    if not found.sources:
        raise ValueError(f"no images in {', '.join(map(str, paths.inputs[:3]))}{advice}")
    if ignored:
        more = f" and {len(ignored) - 3:,} more" * (len(ignored) > 3)
        say(f"Left out, as not images: {', '.join(map(str, ignored[:3]))}{more}{advice}")
    return found


def _jobs(recipe: Recipe, paths: Paths) -> list[Job]:
    sources = _find(paths).sources
    root = None
    if paths.recursive:
        folders = (
            absolute(path if is_plain_folder(path) else path.parent) for path in paths.inputs
        )
        root = Path(os.path.commonpath(list(folders)))
    stems = distinct_stems(sources, root)

    outputs = [Path(paths.output)]
    if _is_folder("-o", paths.output, len(sources)):
        is_mask, chosen = recipe.task == "foreground", paths.format and f".{paths.format}"
        outputs = [
            Path(paths.output, stem + (chosen or usual_suffix(source, is_mask=is_mask)))
            for stem, source in zip(stems, sources, strict=True)
        ]
    elif paths.format:
        raise ValueError("--format is for a folder of results; a file's ending gives its format")
    else:
        check_format(outputs[0])

    overlays: Sequence[Path | None] = [None] * len(sources)
    if paths.overlay and _is_folder("--overlay", paths.overlay, len(sources)):
        overlays = [Path(paths.overlay, f"{stem}.overlay.png") for stem in stems]
    elif paths.overlay:
        from pulseseg.cli.batch.previews import check_overlay

        check_overlay(Path(paths.overlay))
        overlays = [Path(paths.overlay)]
    return [Job(recipe, *each) for each in zip(sources, outputs, overlays, strict=True)]


def plan(recipe: Recipe, paths: Paths) -> list[Job]:
    """The jobs, once every output is known to be free and writable."""
    if paths.table and paths.table.suffix.lower() != ".csv":
        raise ValueError(f"{paths.table}: --table writes a .csv file")
    if paths.report and paths.report.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"{paths.report}: --report writes an .html file")
    jobs = _jobs(recipe, paths)
    inputs = [recipe.reading.mask, *(file for job in jobs for file in job.source.files)]
    outputs = [path for job in jobs for path in (job.output, job.overlay)]
    summaries = [paths.table, paths.report]
    try:
        check_outputs(
            outputs + summaries, inputs, overwrite=recipe.overwrite or recipe.skip_existing
        )
    except FileExistsError as error:
        if error.errno or len(jobs) == 1:
            raise
        raise ValueError(f"{error}, or resume with --skip-existing") from None
    if not recipe.overwrite:
        # Resuming completes the run's own table and report, and replaces nothing else.
        is_resuming = any(job.output.exists() for job in jobs)
        for path, wrote in zip(summaries, (Table.wrote, Report.wrote), strict=True):
            if path and path.exists() and not (is_resuming and wrote(path)):
                raise ValueError(f"{path} exists, and is not this run's; replace with --overwrite")
    return jobs
