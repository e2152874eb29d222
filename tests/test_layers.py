"""Imports point down only, and nothing heavy loads before it is needed."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "src" / "pulseseg"
# The package's own names ("") lie above the tasks that they stand for.
LAYERS = ["kernels", "models", "tasks", "", "viz", "tiled", "io", "cli", "napari"]
FRONT_ENDS = {"cli", "napari"}


def imported_by(path):
    """The dotted names in a file's import statements, those within functions too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_every_folder_is_a_layer():
    assert {path.parent.name for path in PACKAGE.glob("*/*.py")} == set(LAYERS) - {""}


@pytest.mark.parametrize("layer", [layer for layer in LAYERS if layer])
def test_imports_point_down(layer):
    allowed = set(LAYERS[: LAYERS.index(layer)]) - FRONT_ENDS | {layer}
    for path in (PACKAGE / layer).rglob("*.py"):
        for name in imported_by(path):
            package, below, *_ = [*name.split("."), ""]
            if package == "pulseseg":
                assert (below if below in LAYERS else "") in allowed, f"{path} imports {name}"


@pytest.mark.parametrize(
    "arguments",
    [
        ["-c", "import pulseseg; pulseseg.models"],
        ["-m", "pulseseg", "--help"],
        ["-m", "pulseseg", "objects", "--help"],
        ["-m", "pulseseg", "model", "pcnn", "--help"],
        ["-m", "pulseseg", "--version"],
    ],
    ids=" ".join,
)
def test_starting_loads_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "pulseseg" in loaded
    assert not loaded & {"numpy", "numba", "scipy", "rich", "PIL", "matplotlib", "dask"}
