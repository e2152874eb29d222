"""Tell whether a file that exists is this run's own.

A result carries a stamp: checksums of the method's code, of the options and of all input bytes.
Any other output is made again and compared.
"""

import filecmp
import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pulseseg
from pulseseg.cli.batch.records import Job, JobConfig
from pulseseg.io._atomic import atomic
from pulseseg.io._read import software_of

_START = "pulseseg run "
_LONGEST = 1900  # characters that every format keeps
_FRONT_ENDS = ("cli", "napari", "viz")


def checksum(*values: object, length: int = 12) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:length]


def _contents(paths: Iterable[Path]) -> Iterator[tuple[str, str]]:
    """A checksum for each file. Only within a store does a file's name matter."""
    for path in paths:
        for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
            if file == path or file.name != ".DS_Store":
                with file.open("rb") as opened:
                    digest = hashlib.file_digest(opened, "sha256").hexdigest()
                yield file.relative_to(path).as_posix(), digest


@cache
def _code_checksum() -> str:
    """A method may change between two releases, so the version number would not do."""
    package = Path(pulseseg.__file__).parent
    files = sorted(package.rglob("*.py"))
    own = (file for file in files if file.relative_to(package).parts[0] not in _FRONT_ENDS)
    return checksum(*(file.read_bytes().replace(b"\r", b"") for file in own))


def options_checksum(config: JobConfig) -> str:
    task, options = config.task and config.task.name, sorted(config.options.items())
    return checksum(task, options, config.reading, config.points, config.bilevel)


@dataclass(frozen=True)
class Stamp:
    method: str
    options: str
    inputs: str

    @classmethod
    def of(cls, job: Job, files: Iterable[Path]) -> Stamp:
        read = [sorted(files)]
        read += (
            [job.companions[name]] if name in job.companions else [] for name in ("mask", "seeds")
        )
        return cls(
            checksum(pulseseg.__version__, _code_checksum()),
            options_checksum(job.config),
            checksum(*(list(_contents(paths)) for paths in read), length=32),
        )

    def text(self, estimates: Mapping[str, Any] | None) -> str:
        """With what was estimated, if there is room, so that a resumed run can report it."""
        bare = f"{_START}{self.method} {self.options} {self.inputs}"
        whole = f"{bare} {json.dumps(estimates, default=lambda value: value.tolist())}"
        return whole if estimates is not None and len(whole) <= _LONGEST else bare


class NotOursError(ValueError):
    """A file that pulseseg's command did not write, which resuming never replaces."""


def saved_estimates(path: Path, stamp: Stamp) -> dict[str, Any] | None:
    """Those in the result's stamp, if any. A ValueError says why it is not this job's result."""
    if path.is_file() and path.stat().st_size == 0:
        raise ValueError("it is empty")
    software = ""
    with suppress(ValueError):
        software = software_of(path)
    if not software.startswith(_START):
        raise NotOursError("it has no stamp of a run, so it may be an image or an edited result")
    method, options, inputs, estimates, *_ = [
        *software.removeprefix(_START).split(" ", 3),
        *[""] * 3,
    ]
    if method != stamp.method:
        raise ValueError("it was made by another version of pulseseg")
    if options != stamp.options:
        raise ValueError("it was made by another command, or with other options")
    if inputs != stamp.inputs:
        raise ValueError("it was made from another image, mask or seeds")
    return json.loads(estimates) if estimates else None


@contextmanager
def new_or_same(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield a draft, which may take the place of a file only if it has the same bytes."""
    with atomic(path, overwrite=True) as draft:
        yield draft
        if not overwrite and path.exists() and not filecmp.cmp(draft, path, shallow=False):
            raise ValueError(f"{path} exists, and is not this run's; replace with --overwrite")
