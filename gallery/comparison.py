"""`pulseseg compare` on noisy shapes under a lighting ramp, after figure 7 of Cheng et al."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from saving import save_picture

y, x = np.mgrid[:200, :260]
disc, box = np.hypot(y - 60, x - 60) < 40, (abs(y - 60) < 35) & (abs(x - 195) < 40)
truth = disc | box | ((y < 185) & (y - 105 > abs(x - 130)))
image = 15 + x / 260 * 165 + 60 * truth + np.random.default_rng(0).normal(0, 15, truth.shape)

with TemporaryDirectory() as folder:
    Image.fromarray(image.clip(0, 255).astype(np.uint8)).save(Path(folder, "shapes.png"))
    Image.fromarray(truth).save(Path(folder, "truth.png"))
    command = ["compare", "shapes.png", "--truth", "truth.png", "-o", "sheet.png"]
    subprocess.run([sys.executable, "-m", "pulseseg", *command], cwd=folder, check=True)
    with Image.open(Path(folder, "sheet.png")) as sheet:
        save_picture(sheet.reduce(2), "comparison.png")
