"""Find the images among the files and folders that the user named."""

import errno
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pulseseg.io._formats import READ, format_of, is_store, module_for, suffix_of


@dataclass(frozen=True, slots=True)
class Source:
    """A file, or the files of a DICOM series. A series is named after its folder."""

    name: Path
    files: tuple[Path, ...]
    is_dicom: bool = False


@dataclass
class Listing:
    sources: list[Source] = field(default_factory=list)
    ignored: list[Path] = field(default_factory=list)  # other files, and folders not entered


def absolute(path: Path) -> Path:
    """Without following links: a link's own name is the one that the user knows."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _is_dicom(path: Path) -> bool:
    if READ.get(suffix := suffix_of(path), "dicom") != "dicom":
        return False
    with suppress(OSError, ValueError):
        return format_of(path) == "dicom"
    return bool(suffix)


def is_plain_folder(path: Path) -> bool:
    """A folder of files, and not a Zarr store, whole or unfinished."""
    return path.is_dir() and READ.get(suffix_of(path)) != "ome_zarr" and not is_store(path)


def _walk(folder: Path, recursive: bool, avoid: Collection[Path]) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        # Hidden files include the "._a.tif" that macOS leaves beside each image.
        if path.name.startswith(".") or (not suffix_of(path) and path.resolve() in avoid):
            continue
        if recursive and is_plain_folder(path) and not path.is_symlink():
            yield from _walk(path, recursive, avoid)
        else:
            yield path


def find_sources(
    paths: Sequence[Path],
    *,
    recursive: bool = False,
    avoid: Collection[Path] = (),
    wants_pages: bool = True,
) -> Listing:
    """List each image once. `avoid` has the resolved paths of the run's own outputs.

    Unless pages are wanted, a PDF in a folder is taken for a protocol or a figure, and left out.
    """
    found = Listing()
    slices: dict[Path, list[Path]] = {}
    seen = set()
    for given in paths:
        if not given.exists():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), given)
        for path in _walk(given, recursive, avoid) if is_plain_folder(given) else [given]:
            if (whole := str(absolute(path))) in seen:
                continue
            seen.add(whole)
            # A broken link stays in, to be reported. Reading a pipe would never end.
            if path.is_dir() and not is_plain_folder(path):
                found.sources.append(Source(path, (path,)))
            elif path.exists() and not path.is_file():
                found.ignored.append(path)
            elif _is_dicom(path):
                slices.setdefault(path.parent, []).append(path)
            elif path is given or (suffix_of(path) and (wants_pages or suffix_of(path) != ".pdf")):
                found.sources.append(Source(path, (path,)))
            else:
                found.ignored.append(path)
    for folder, files in slices.items():
        _add_dicom(found, folder, files)
    return found


def _add_dicom(found: Listing, folder: Path, files: list[Path]) -> None:
    try:
        series, others = module_for("dicom").sort_into_series(files)
    except ValueError:  # the extra is missing, which opening them will report
        series, others = {"": files}, []
    found.ignored += others
    volumes = sum(len(members) > 1 for members in series.values())
    for title, members in series.items():
        name = members[0] if len(members) == 1 else folder if volumes == 1 else folder / title
        found.sources.append(Source(name, tuple(members), is_dicom=True))


def source_at(path: Path) -> Source:
    """The one image at a path."""
    sources = find_sources([path]).sources
    if len(sources) != 1:
        raise ValueError(f"it holds {len(sources)} images, and one is needed")
    return sources[0]
