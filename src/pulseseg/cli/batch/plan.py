"""Turn a command line's inputs and outputs into jobs, and refuse it early if it is unsafe."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pulseseg.cli.batch.naming import OVERLAY_ENDING, distinct_stems, stem_of, usual_suffix
from pulseseg.cli.batch.pairing import NamePattern, inputs_among, paired
from pulseseg.cli.batch.previews import check_overlay
from pulseseg.cli.batch.records import Input, Job, JobConfig
from pulseseg.cli.batch.table import check_column_names
from pulseseg.cli.console import listed, say
from pulseseg.io._atomic import check_outputs
from pulseseg.io._discover import Source, absolute, find_sources, is_plain_folder
from pulseseg.io._formats import BILEVEL_ONLY, WRITTEN, suffix_of
from pulseseg.io._outlines import check_outlines
from pulseseg.io._write import check_format

_OUTLINE_ENDINGS = {"geojson": ".geojson", "roi": ".zip"}


@dataclass(frozen=True)
class Paths:
    """As the user typed them. An ending slash, which `Path` drops, makes an output a folder."""

    inputs: Sequence[Path]
    companions: Mapping[str, Path] = field(default_factory=dict)  # as in `Job`, or folders
    labels: Sequence[Path] = ()
    output: str | None = None
    overlay: str | None = None
    outlines: str | None = None
    format: str | None = None
    outline_format: str | None = None
    recursive: bool = False
    pattern: str | None = None
    estimate_from: Path | None = None


def _is_folder(option: str, text: str, count: int) -> bool:
    path = Path(text)
    is_zarr = WRITTEN.get(suffix_of(path)) == "ome_zarr"
    if not is_zarr and (text.endswith(("/", os.sep)) or path.is_dir()):
        return True
    if count > 1 and (suffix_of(path) or path.suffix.lower() in _OUTLINE_ENDINGS.values()):
        raise ValueError(f"there are {count:,} images, so {option} takes a folder, not {text}")
    return count > 1 or not path.suffix


def _find(config: JobConfig, paths: Paths) -> list[Source]:
    outputs = {Path(path).resolve() for path in (paths.output, paths.overlay) if path}
    for folder in paths.inputs:
        if is_plain_folder(folder) and folder.resolve() in outputs:
            raise ValueError(f"results in {folder} would mix with its images; name another folder")
    others = (*paths.companions.values(), *paths.labels, paths.outlines)
    avoid = outputs | {Path(path).resolve() for path in others if path}
    wants_pages = config.task is not None and config.task.name == "foreground"
    found = find_sources(
        paths.inputs, recursive=paths.recursive, avoid=avoid, wants_pages=wants_pages
    )
    advice = "; --recursive looks in folders" * any(path.is_dir() for path in found.ignored)
    if not found.sources:
        raise ValueError(f"no images in {listed(paths.inputs)}{advice}")
    if found.ignored:
        say(f"Left out, as not images: {listed(found.ignored)}{advice}")
    return found.sources


def _places(
    option: str, text: str | None, names: Sequence[str], check: Callable[[Path], object]
) -> Sequence[Path | None]:
    """For each input, the file that an output option stands for. `names` are for a folder."""
    if not text:
        return [None] * len(names)
    places = [Path(text, name) for name in names]
    places = places if _is_folder(option, text, len(names)) else [Path(text)]
    for place in {suffix_of(place): place for place in places}.values():
        check(place)
    return places


def _outputs(
    config: JobConfig, paths: Paths, inputs: Sequence[Input]
) -> list[Sequence[Path | None]]:
    """The results, the overlays and the outlines."""
    root = None
    if paths.recursive:
        folders = (
            absolute(path if is_plain_folder(path) else path.parent) for path in paths.inputs
        )
        root = Path(os.path.commonpath(list(folders)))
    stems = distinct_stems([each.source for each in inputs], root)
    for option, chosen, folder, text in (
        ("--format", paths.format, "-o", paths.output),
        ("--outline-format", paths.outline_format, "--outlines", paths.outlines),
    ):
        if chosen and not (text and _is_folder(folder, text, len(inputs))):
            raise ValueError(
                f"{option} is for a folder in {folder}; a file's ending gives its format"
            )

    is_mask, bilevel = bool(config.task and config.task.result == "mask"), config.bilevel
    endings = (
        f".{paths.format}"
        if paths.format
        else usual_suffix(each.source, is_mask=is_mask, bilevel=bilevel)
        for each in inputs
    )

    def check_result(path: Path) -> None:
        if suffix_of(path) in BILEVEL_ONLY and not is_mask:
            raise ValueError(f"{path}: this format holds a mask, and not labels; save as .tif")
        check_format(path, bilevel=bilevel)

    results = [stem + ending for stem, ending in zip(stems, endings, strict=True)]
    outline_ending = _OUTLINE_ENDINGS[paths.outline_format or "geojson"]
    return [
        _places("-o", paths.output, results, check_result),
        _places(
            "--overlay", paths.overlay, [stem + OVERLAY_ENDING for stem in stems], check_overlay
        ),
        _places(
            "--outlines", paths.outlines, [stem + outline_ending for stem in stems], check_outlines
        ),
    ]


def _label_names(labels: Sequence[Path]) -> list[str]:
    """What the table calls each set of labels."""
    if len(set(labels)) < len(labels):
        raise ValueError("--labels names one set twice")
    names = [stem_of(absolute(path)) for path in labels]
    return names if len(set(names)) == len(names) else list(map(str, labels))


def _jobs(config: JobConfig, paths: Paths) -> list[Job]:
    pattern = None if paths.pattern is None else NamePattern(paths.pattern)
    if pattern:
        check_column_names(pattern.columns)
    inputs = inputs_among(
        _find(config, paths), pattern, config.reading.channel, any_will_do=config.task is None
    )
    companions = {
        name: paired(f"--{name}", path, inputs, pattern) for name, path in paths.companions.items()
    }
    labels = {
        name: paired("--labels", path, inputs, pattern)
        for name, path in zip(_label_names(paths.labels), paths.labels, strict=True)
    }
    outputs = _outputs(config, paths, inputs)
    return [
        Job(
            config,
            each,
            {name: files[place] for name, files in companions.items()},
            {name: files[place] for name, files in labels.items()},
            *(files[place] for files in outputs),
        )
        for place, each in enumerate(inputs)
    ]


def plan(config: JobConfig, paths: Paths) -> list[Job]:
    """The jobs, once every output is known to be free and writable."""
    for option, path in (("--table", config.table), ("--image-table", config.image_table)):
        if path and path.suffix.lower() != ".csv":
            raise ValueError(f"{path}: {option} writes a .csv file")
    if config.report and config.report.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"{config.report}: --report writes an .html file")
    jobs = _jobs(config, paths)
    inputs = [paths.estimate_from]
    for job in jobs:
        sources = job.input.channel_files.values() or [job.input.source]
        inputs += [*job.companions.values(), *job.labels.values()]
        inputs += (file for source in sources for file in source.files)
    outputs = [path for job in jobs for path in (job.output, job.overlay, job.outlines)]
    try:
        check_outputs(
            [*outputs, *config.summaries],
            inputs,
            overwrite=config.overwrite or config.skip_existing,
        )
    except FileExistsError as error:
        if (
            error.errno
            or len(jobs) == 1
            or not any(job.output and job.output.exists() for job in jobs)
        ):
            raise
        raise ValueError(f"{error}, or resume with --skip-existing") from None
    return jobs
