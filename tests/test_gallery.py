import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).parents[1]


def run_script(name, folder):
    """The pictures that a script draws. Each must show something, and be named in its output."""
    said = subprocess.check_output([sys.executable, ROOT / "gallery" / name, folder], text=True)
    for path in folder.iterdir():
        with Image.open(path) as picture:
            assert np.array(picture.convert("L")).std() > 10
        assert str(path.resolve()) in said
    return {path.name for path in folder.iterdir()}


def test_the_demo_draws_its_pictures_and_says_where(tmp_path):
    assert len(run_script("demo.py", tmp_path / "new folder")) == 4


def test_one_command_remakes_the_figures(tmp_path):
    kept = {path.name for path in (ROOT / "docs" / "figures").iterdir()}
    assert run_script("figures.py", tmp_path) == kept - {"napari.png", "accuracy-time.png"}
