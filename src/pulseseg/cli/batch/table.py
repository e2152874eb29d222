"""One CSV file for many images: a row for each object, or for each image."""

import csv
import os
import re
from collections.abc import Collection, Generator, Iterable, Mapping
from contextlib import closing
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from pulseseg.cli.batch.spool import Spool
from pulseseg.io._atomic import atomic

_LEADING = ("file", "frame", "unit")
_OWN_NAMES = re.compile(
    r"file|frame|unit|labels?|area|num_pixels|extent|equivalent_diameter_area|axis_m..or_length"
    r"|eccentricity|orientation|perimeter|solidity|touches_border|length|mean_width|parent|children"
    r"|count|covered|doubts|(intensity|estimated|total|median)_.*"
)
# Columns that only some rows have, and that stay together whichever comes first.
_FAMILIES = {"parent": "children"} | {
    f"{name}-{axis}": name for name in ("centroid", "bbox") for axis in range(6)
}
_ROWS_AT_ONCE = 10_000


def check_column_names(names: Iterable[str]) -> None:
    for name in filter(_OWN_NAMES.fullmatch, names):
        raise ValueError(f"the table has its own column {name}; rename that group of --pattern")


def path_as_text(name: str) -> str:
    """The same path, spelled so that no spreadsheet takes it for a formula, number or date."""
    is_safe = re.match(r"[^-+=@\s].*\.[a-z][a-z0-9]{2,}$", name, re.IGNORECASE | re.DOTALL)
    return name if is_safe or Path(name).is_absolute() else os.curdir + os.sep + name


def _as_text(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that prevents it."""
    is_formula = isinstance(value, str) and re.match(r"(?![-+][\d.]+\Z)[-+=@\s]", value)
    return f"'{value}" if is_formula else value


def _cells(values: np.ndarray | None) -> Iterable[Any]:
    if values is None:
        return repeat(None)
    cells: Any = values.view(np.uint8) if values.dtype == bool else values
    missing = np.isnan(values)
    return (np.where(missing, np.array(None), cells) if missing.any() else cells).tolist()


def _rows_in(path: Path) -> Generator[list[str]]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        try:
            yield from csv.reader(file)
        except csv.Error:
            yield []  # which is no table's row


def _holds_all_of(new: Path, old: Path) -> bool:
    """Whether each row of one table is in another, in the same order."""
    with closing(_rows_in(new)) as news, closing(_rows_in(old)) as olds:
        names, old_names = next(news), next(olds, [""])
        if not set(old_names) <= set(names):
            return False
        places = [names.index(name) for name in old_names]
        rows = ([row[place] for place in places] for row in news)
        return all(row in rows for row in olds)


class Table:
    """Collects rows, and writes them when all are in: only then are the columns known."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.spool = Spool(path)
        self._columns: dict[str, set[str]] = {}  # "bbox" to "bbox-0", "bbox-1"...
        self._is_ascii = True

    def may_be_from(self, names: Collection[str]) -> bool:
        """Whether the file that exists is a table of these inputs and no others."""
        own = {path_as_text(name).encode(errors="backslashreplace").decode() for name in names}
        with closing(_rows_in(self.path)) as rows:
            is_table = next(rows, [])[: len(_LEADING)] == list(_LEADING)
            return is_table and all(row and row[0] in own for row in rows)

    def add(
        self, name: str, shared: Mapping[str, Any], columns: Mapping[str, np.ndarray] | None = None
    ) -> None:
        """A row for each item of the columns, or without them one. All get the `shared` cells."""
        cells = {"file": path_as_text(name)} | {key: _as_text(cell) for key, cell in shared.items()}
        for column in (*cells, *(columns or ())):
            self._columns.setdefault(_FAMILIES.get(column, column), set()).add(column)
        self._is_ascii &= all(str(cell).isascii() for cell in cells.values())
        for start in range(0, len(columns["label"]) if columns else 1, _ROWS_AT_ONCE):
            rows = {
                key: each[start : start + _ROWS_AT_ONCE] for key, each in (columns or {}).items()
            }
            self.spool.append((cells, rows))

    def write(self, *, overwrite: bool) -> None:
        """Without `overwrite`, a table is replaced only by one that has all its rows."""
        names = [name for family in self._columns.values() for name in sorted(family)]
        # Excel needs the byte order mark to read other scripts; without them, nobody does.
        encoding = "ascii" if self._is_ascii and "".join(names).isascii() else "utf-8-sig"
        with atomic(self.path, overwrite=True) as draft:
            with draft.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
                # A channel's name must stay one cell also where the separator is taken to be ";".
                csv.writer(file).writerow(re.sub(r"[;\t\r\n]", "_", name) for name in names)
                writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
                for shared, rows in self.spool:
                    count = len(rows["label"]) if rows else 1
                    cells = (
                        repeat(shared[name], count) if name in shared else _cells(rows.get(name))
                        for name in names
                    )
                    writer.writerows(zip(*cells, strict=False))
            if not overwrite and self.path.exists() and not _holds_all_of(draft, self.path):
                raise ValueError(
                    f"{self.path} has rows or columns that this run would not write, and is left "
                    "as it is; name another table, or replace it with --overwrite"
                )
