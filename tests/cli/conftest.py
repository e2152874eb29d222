from pathlib import Path

import pytest
from PIL import Image
from samples import cells

from pulseseg.cli.app import run


@pytest.fixture
def pulseseg(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder, check its status, and return what it said."""
    monkeypatch.chdir(tmp_path)

    def command(line, *more, status=0):
        found = run([*line.split(), *more])
        said = capsys.readouterr().err
        assert found == status, said
        return [line for line in said.splitlines() if not line.startswith("Compiling")]

    return command


@pytest.fixture
def plate(pulseseg):
    """A folder in which `3.png` has three objects, and so on."""
    folder = Path("plate")
    folder.mkdir()
    for count in (3, 4, 5):
        Image.fromarray(cells(count, count=count)[0]).save(folder / f"{count}.png")
    return folder
