"""Imports point down only, and nothing heavy loads before it is needed."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "src" / "pulseseg"
# From the bottom up. The package's own names ("") lie above the methods that they stand for.
LAYERS = [
    {"_core", "_catalog"},
    {"_ops"},
    {"models"},
    {"_foreground", "_objects", "_regions", "_ridges", "_grow", "_measure"},
    {""},
    {"viz", "_dask"},
    {"io"},
    {"cli", "napari"},
]
FOLDERS = set().union(*LAYERS) - {""}
# `tiling_of` loads this lazily for a Dask array, so that no method has to.
UPWARD = {("tiling.py", "pulseseg._dask.tiling.DaskTiling")}


def imported_by(path):
    """The dotted names in a file's import statements, those within functions too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_every_folder_is_a_layer():
    assert {path.parent.name for path in PACKAGE.glob("*/*.py")} <= FOLDERS


@pytest.mark.parametrize("layer", sorted(FOLDERS))
def test_imports_point_down(layer):
    rank = next(rank for rank, folders in enumerate(LAYERS) if layer in folders)
    allowed = set().union(*LAYERS[: rank + 1]) - LAYERS[-1] | {layer}
    for path in (PACKAGE / layer).rglob("*.py"):
        for name in imported_by(path):
            package, below, *_ = [*name.split("."), ""]
            if package == "pulseseg" and (path.name, name) not in UPWARD:
                assert (below if below in FOLDERS else "") in allowed, f"{path} imports {name}"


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
