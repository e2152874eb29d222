"""Tesseract reads our output no worse than Sauvola's."""

import difflib
import os
import shutil
import subprocess

import numpy as np
import ordinary
import pytest
from PIL import Image
from skimage.filters import threshold_sauvola

from pulseseg import foreground

pytestmark = pytest.mark.skipif(not shutil.which("tesseract"), reason="needs Tesseract")


def errors_in(ink, text, dpi, path):
    """The fraction of characters that Tesseract gets wrong."""
    Image.fromarray(~ink).save(path, dpi=(dpi, dpi))
    command = ["tesseract", path, "-", "--psm", "6"]
    read = subprocess.check_output(command, text=True, env=os.environ | {"OMP_THREAD_LIMIT": "1"})
    read, text = (" ".join(each.split()) for each in (read, text))
    edits = difflib.SequenceMatcher(None, text, read, autojunk=False).get_opcodes()
    return sum(max(b - a, d - c) for kind, a, b, c, d in edits if kind != "equal") / len(text)


def page_of(dpi, light, seed=0):
    rng = np.random.default_rng(seed)
    ink, _, text = ordinary.typeset(rng, round(11 * dpi / 72), (380, 4 * dpi))
    shade = 1 - 0.6 / (1 + np.exp(-np.clip((np.arange(4 * dpi) - 2.3 * dpi) / 4, -30, 30)))
    page = {
        "clean": 240 - 215 * ink,
        "gray": 235 - 100 * ink,
        "shadowed": (240 - 215 * ink) * shade,
    }
    return ordinary.photographed(rng, page[light], 0.4, 2), text


@pytest.mark.parametrize("dpi", [100, 300])
def test_text_is_read_no_worse_than_after_sauvola(dpi, tmp_path):
    ours = theirs = 0
    for light in ("clean", "gray", "shadowed"):
        page, text = page_of(dpi, light)
        ours += errors_in(foreground(page), text, dpi, tmp_path / "ours.png")
        sauvola = page < threshold_sauvola(page, 25, 0.2)
        theirs += errors_in(sauvola, text, dpi, tmp_path / "theirs.png")
    assert ours <= theirs
