"""What goes to a worker and what comes back. All of it can be pickled."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pulseseg._catalog.tasks import Task
from pulseseg._measure import Columns
from pulseseg.cli.batch.spool import Spool
from pulseseg.io._axes import ReadOptions
from pulseseg.io._discover import Source


@dataclass(frozen=True)
class JobConfig:
    """What is done to every input of a run."""

    task: Task | None  # None if existing labels are only measured
    options: Mapping[str, Any]  # the task's, as far as the user gave them
    reading: ReadOptions  # without a mask, which is each job's own
    points: tuple[tuple[int, ...], ...] = ()
    bilevel: bool = False
    thin: bool = False
    overwrite: bool = False
    skip_existing: bool = False
    table: Path | None = None
    image_table: Path | None = None
    report: Path | None = None
    chunked: bool = False  # even if the image would fit in memory
    scheduler: str | None = None

    @property
    def summaries(self) -> list[Path]:
        """The files that are about the whole run."""
        return [path for path in (self.table, self.image_table, self.report) if path]


@dataclass(frozen=True)
class Input:
    """An image, and what its file's name says about it."""

    source: Source
    fields: Mapping[str, str] = field(default_factory=dict)  # the pattern's groups
    channel_files: Mapping[str, Source] = field(default_factory=dict)  # `source` is one of them


@dataclass(frozen=True)
class Job:
    config: JobConfig
    input: Input
    companions: Mapping[str, Path]  # by option: "mask", "seeds", "parents", "children"
    labels: Mapping[str, Path]  # to be measured, by name; each set is the next one's parents
    output: Path | None = None
    overlay: Path | None = None
    outlines: Path | None = None

    @property
    def name(self) -> Path:
        return self.input.source.name


class Thumbnail(NamedTuple):
    image: bytes  # a JPEG
    outlines: bytes  # a clear PNG to lay over it
    colour: str  # of the outlines, for CSS


@dataclass
class FrameResult:
    """What was found in one picture."""

    frame: int
    shape: tuple[int, ...]
    unit: str
    amount: int  # labels, or a mask's pixels
    estimates: dict[str, Any]
    doubts: tuple[str, ...]
    labels_name: str = ""  # where several sets of labels are measured
    columns: Columns | None = None
    thumbnail: Thumbnail | None = None


@dataclass
class Outcome:
    results: list[FrameResult] | Spool = field(default_factory=list)
    frames: int = 0
    are_pages: bool = False  # which people count from 1
    is_kept: bool = False  # the result is from an earlier run
    is_put_off: bool = False  # nothing was done: it is too large for a worker, or needs chunks
    error: str | None = None
    is_disk_full: bool = False
