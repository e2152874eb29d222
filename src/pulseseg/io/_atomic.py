"""Write files whole or not at all, and never over something that the user would miss."""

import os
import shutil
import tempfile
import threading
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pulseseg.io._formats import WRITTEN, is_own_store, is_store, suffix_of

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


def _check_stores(outputs: list[Path], inputs: list[Path]) -> None:
    """A store is replaced whole, so neither it nor a file may lie within the other."""
    for insiders, owners in ((outputs, inputs), (inputs + outputs, outputs)):
        stores = {path.resolve(): path for path in owners if path.is_dir() or _names_store(path)}
        for path in insiders if stores else ():
            for store in stores.keys() & path.resolve().parents:
                if is_store(store) or _names_store(store):
                    raise ValueError(f"{path} lies within {stores[store]}; keep them apart")


def _names_store(path: Path) -> bool:
    return WRITTEN.get(suffix_of(path)) == "ome_zarr"


def _check_replaceable(path: Path) -> None:
    """A folder may hold anything, so no option replaces one that is not wholly our result."""
    if not _names_store(path):
        if not path.is_file():
            raise ValueError(f"{path} exists, and is not a file")
    elif not is_store(path):
        raise ValueError(f"{path} exists, and is not a Zarr store")
    elif not is_own_store(path):
        raise ValueError(
            f"{path} holds data that pulseseg did not write, and is never replaced; "
            "name a new store"
        )


def check_outputs(
    outputs: Iterable[Path | None], inputs: Iterable[Path | None], *, overwrite: bool
) -> None:
    """Before any work: refuse outputs that clash, exist or cannot be written. Make folders."""
    paths = [path for path in outputs if path is not None]
    given = [path for path in inputs if path is not None]
    _check_stores(paths, given)
    sources = set(map(_identity, given))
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
        _check_replaceable(path)
        existing.append(path)
    if existing and not overwrite:
        more = f" and {len(existing) - 1} more outputs exist" if existing[1:] else " exists"
        raise FileExistsError(f"{existing[0]}{more}; replace with `overwrite=True`")
    for folder in folders:
        if folder.exists() and not folder.is_dir():
            raise ValueError(f"{folder} exists, and is not a folder")
        with writing_to(folder):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder, prefix=".pulseseg-").close()


def _replace(path: Path, draft: Path) -> None:
    """Put a draft in the place of an earlier result."""
    for file in filter(Path.is_file, [draft, *draft.rglob("*")]):
        with file.open("r+b") as opened:
            os.fsync(opened.fileno())
    with _lock:
        if draft.is_dir():
            # Folders swap in two steps. An interrupt between them must not sweep up both.
            _unfinished.discard(draft.parent)
            path.rename(draft.with_name("replaced"))
        draft.replace(path)
        _unfinished.add(draft.parent)


def _remove(folder: Path) -> None:
    """Remove a draft's folder, in which other threads may still be writing."""
    # A signal may start this again at any line, so each step can be repeated.
    aside = Path(f"{folder}-")
    with suppress(OSError):
        folder.rename(aside)  # their paths now lead nowhere
    # A second pass takes a file whose making had begun.
    for each in (aside, aside, folder):
        shutil.rmtree(each, ignore_errors=True)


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
            if not path.exists():
                with _lock:
                    draft.replace(path)
                return
            _check_replaceable(path)
            if not overwrite:
                raise ValueError(f"{path} appeared during the run; replace with `overwrite=True`")
            _replace(path, draft)
        finally:
            _remove(folder)
            with _lock:
                _unfinished.discard(folder)


def abandon_drafts() -> None:
    """Remove what is half written and let no other thread start more. The process must exit."""
    _lock.acquire()
    for folder in _unfinished:
        _remove(folder)
