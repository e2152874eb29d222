"""Save a figure as a small PNG."""

import io
import sys
from pathlib import Path

from PIL import Image


def output_folder():
    """The folder named on the command line, or else the current one."""
    folder = Path(sys.argv[1] if sys.argv[1:] else ".")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def save_picture(picture, name):
    path = output_folder() / name
    picture.convert("RGB").quantize(256, dither=Image.Dither.NONE).save(path, optimize=True)
    print(path.resolve())


def save(figure, name):
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=90)
    save_picture(Image.open(buffer), name)
