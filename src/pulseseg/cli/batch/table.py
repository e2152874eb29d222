"""One CSV file of the objects in many images."""

import csv
import os
import re
from collections.abc import Iterable, Mapping
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from pulseseg.cli.batch.spool import Spool
from pulseseg.io._atomic import atomic

_LEADING = ("file", "frame", "unit")
_ROWS_AT_ONCE = 10_000


def as_text(name: str) -> str:
    """The same path, spelled so that no spreadsheet takes it for a formula, number or date."""
    is_safe = re.match(r"[^-+=@\s].*\.[a-z][a-z0-9]{2,}$", name, re.IGNORECASE | re.DOTALL)
    return name if is_safe or Path(name).is_absolute() else os.curdir + os.sep + name


def _cells(values: np.ndarray | None) -> Iterable[Any]:
    if values is None:
        return repeat(None)
    missing = np.isnan(values)
    return (np.where(missing, None, values) if missing.any() else values).tolist()  # type: ignore[call-overload]


class Table:
    """Collects rows, and writes them when all are in: only then are the columns known."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.spool = Spool(path)
        self._columns: dict[str, set[str]] = {}  # "bbox" to "bbox-0", "bbox-1"...
        self._is_ascii = True

    @staticmethod
    def wrote(path: Path) -> bool:
        """Whether a file looks like one of these tables."""
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(100).startswith(",".join((*_LEADING, "label")))

    def add(self, name: str, frame: int, unit: str, columns: Mapping[str, np.ndarray]) -> None:
        for column in columns:
            self._columns.setdefault(column.partition("-")[0], set()).add(column)
        self._is_ascii &= name.isascii()
        for start in range(0, len(columns["label"]), _ROWS_AT_ONCE):
            rows = {key: values[start : start + _ROWS_AT_ONCE] for key, values in columns.items()}
            self.spool.append(((as_text(name), frame, unit), rows))

    def write(self, *, overwrite: bool) -> None:
        names = [name for family in self._columns.values() for name in sorted(family)]
        # Excel needs the byte order mark to read other scripts; without them, nobody does.
        encoding = "ascii" if self._is_ascii else "utf-8-sig"
        with (
            atomic(self.path, overwrite=overwrite) as draft,
            draft.open("w", encoding=encoding, errors="backslashreplace", newline="") as file,
        ):
            csv.writer(file).writerow([*_LEADING, *names])
            # Quoted, a name stays one cell also where the separator is taken to be a semicolon.
            writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
            for place in range(len(self.spool)):
                leading, rows = self.spool[place]
                cells = (_cells(rows.get(name)) for name in names)
                writer.writerows(zip(*map(repeat, leading), *cells, strict=False))
