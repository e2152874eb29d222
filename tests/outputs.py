"""Read what the command wrote."""

import csv
from collections import Counter
from pathlib import Path


def rows_of(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def listing(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*.*"))


def counts():
    """The rows of t.csv for each file."""
    return Counter(row["file"] for row in rows_of("t.csv"))
