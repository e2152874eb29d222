"""A list kept on disk, so that memory does not grow with the number of files."""

import pickle
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pulseseg.io._atomic import writing_to


class Spool:
    """Items on their way into the file at `path`. They wait beside it, in a file with no name."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = tempfile.TemporaryFile(dir=path.parent, buffering=0)  # noqa: SIM115
        self._ends = [0]

    def __len__(self) -> int:
        return len(self._ends) - 1

    def append(self, item: Any) -> None:
        rest = memoryview(pickle.dumps(item))
        self._file.seek(self._ends[-1])
        with writing_to(self._path):
            while rest:
                rest = rest[self._file.write(rest) :]
        self._ends.append(self._file.tell())

    def __getitem__(self, place: int) -> Any:
        self._file.seek(self._ends[place])
        return pickle.loads(self._file.read(self._ends[place + 1] - self._ends[place]))

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def close(self) -> None:
        self._file.close()
