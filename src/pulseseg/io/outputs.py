"""Write files whole or not at all, and never over something that the user would miss."""

import os
import shutil
import tempfile
import threading
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_unfinished: set[Path] = set()
# Re-entrant, because a signal handler may interrupt the thread that holds it.
_lock = threading.RLock()


def folded(path: Path | str) -> str:
    """A path as macOS and Windows compare it: results get copied to such disks."""
    return unicodedata.normalize("NFC", str(path)).casefold()


def _identity(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Make the system's errors name `path`, not a temporary file or nothing."""
    try:
        yield
    except OSError as error:
        if error.filename is None or ".pulseseg-" in str(error.filename):
            raise OSError(error.errno, error.strerror or str(error), str(path)) from error
        raise


def check_outputs(
    outputs: Iterable[Path | None], inputs: Iterable[Path | None], *, overwrite: bool
) -> None:
    """Before any work: refuse outputs that clash, exist or cannot be written. Make folders."""
    paths = [path for path in outputs if path is not None]
    sources = {_identity(path) for path in inputs if path is not None}
    folders = {folder: folder.resolve() for folder in {path.parent for path in paths}}
    names, existing = set(), []
    for path in paths:
        if (name := folded(folders[path.parent] / path.name)) in names:
            raise ValueError(f"{path} is named for two outputs")
        names.add(name)
        if (identity := _identity(path)) is None:
            continue
        if identity in sources:
            raise ValueError(f"{path} is an input, and is never overwritten")
        if not path.is_file():
            raise ValueError(f"{path} exists, and is not a file")
        existing.append(path)
    if existing and not overwrite:
        more = f" and {len(existing) - 1} more outputs exist" if existing[1:] else " exists"
        raise FileExistsError(f"{existing[0]}{more}; replace with --overwrite")
    for folder in folders:
        if folder.exists() and not folder.is_dir():
            raise ValueError(f"{folder} exists, and is not a folder")
        with writing_to(folder):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder, prefix=".pulseseg-").close()


@contextmanager
def atomic(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield a hidden path with the same name, which moves to `path` if the block succeeds."""
    with writing_to(path):
        with _lock:
            folder = Path(tempfile.mkdtemp(prefix=".pulseseg-", dir=path.parent))
            _unfinished.add(folder)
        try:
            draft = folder / path.name
            yield draft
            # A power cut must not cost the file that is replaced. For a new one, waiting on
            # the disk would take as long as segmenting a small image.
            if path.exists():
                if not overwrite:
                    raise ValueError(f"{path} appeared during the run; replace with --overwrite")
                with draft.open("r+b") as file:
                    os.fsync(file.fileno())
            with _lock:
                draft.replace(path)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            with _lock:
                _unfinished.discard(folder)


def abandon_drafts() -> None:
    """Remove what is half written and let no other thread start more. The process must exit."""
    _lock.acquire()
    for folder in _unfinished:
        # A second pass takes a file that a writer made during the first.
        for _ in range(2):
            shutil.rmtree(folder, ignore_errors=True)
