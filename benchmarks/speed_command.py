"""Time the command: start-up, the first run, a warm run, and memory on many files and pages.

python benchmarks/speed_command.py DATA_FOLDER [start|folders|books]...
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from unittest import mock

import numpy as np
import tifffile
from datasets import enlarged_by_mirroring, labelled
from PIL import Image
from timing import print_header, print_row

from pulseseg import measure, objects
from pulseseg._catalog.tasks import TASKS

# Files, and their side.
FOLDERS = ((100, 256), (1000, 256))
PAGES, PAGE_SIDE = (50, 500), 1000

# A child's peak memory would include ours, were it not started from a small process.
LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024 ** (1 + (sys.platform == "darwin")))
sys.exit(bool(status))
"""


def python(*arguments, repeats=1, **environment):
    """The best seconds of a new Python process, and its peak megabytes."""
    command = [sys.executable, "-c", LAUNCHER, *map(str, arguments)]
    options = {"env": os.environ | environment, "capture_output": True, "check": True}
    return min(
        tuple(map(float, subprocess.run(command, **options).stdout.split())) for _ in range(repeats)
    )


def pulseseg(*arguments, **options):
    return python("-m", "pulseseg", *arguments, **options)


def start_up(data_folder, scratch):
    _, image, _ = next(iter(labelled(data_folder, "nuclei")))
    print_header("start-up", "seconds")
    print_row("`import pulseseg`", f"{python('-c', 'import pulseseg', repeats=5)[0]:.2f}")
    print_row("`pulseseg --help`", f"{pulseseg('--help', repeats=5)[0]:.2f}")

    Image.fromarray(enlarged_by_mirroring(image, 1000)).save(scratch / "image.png")
    pulseseg("objects", scratch / "image.png", "-o", scratch / "seeds.png")
    print_header("command, 1 megapixel", "very first run, s", "warm, s")
    for task, entry in TASKS.items():
        line = (task, scratch / "image.png", "-o", scratch / "result.png", "--overwrite")
        line += ("--seeds", scratch / "seeds.png") * entry.takes_seeds
        cache = {"NUMBA_CACHE_DIR": str(scratch / f"cache of {task}")}
        first, warm = pulseseg(*line, **cache), pulseseg(*line, repeats=3, **cache)
        print_row(f"`{task}`", f"{first[0]:.1f}", f"{warm[0]:.2f}")


def plain_loop(folder, scratch):
    """Seconds for the library calls and the file I/O alone, with everything already loaded."""

    def work(paths):
        with (scratch / "loop.csv").open("w", newline="") as file:
            for path in paths:
                with Image.open(path) as opened:
                    image = np.array(opened)
                labels = objects(image)
                result = scratch / "loop" / f"{path.stem}.tif"
                tifffile.imwrite(result, labels.astype(np.uint16), compression="zlib")
                columns = (column.tolist() for column in measure(labels, image).values())
                csv.writer(file).writerows(zip(*columns, strict=True))

    (scratch / "loop").mkdir(exist_ok=True)
    paths = sorted(folder.iterdir())
    work(paths[:5])
    start = time.perf_counter()
    work(paths)
    return time.perf_counter() - start


def folders(data_folder, scratch):
    images = [image for _, image, _ in labelled(data_folder, "nuclei")]
    print_header(
        "`objects --table` on", "command, s", "plain loop, s", "ratio", "peak MB a process"
    )
    for count, side in FOLDERS:
        folder = scratch / f"{count} of {side}"
        folder.mkdir()
        for number, image in zip(range(count), cycle(images), strict=False):
            Image.fromarray(image[:side, :side]).save(folder / f"{number}.png")
        alone = plain_loop(folder, scratch)
        output = scratch / f"{count} results of {side}"
        seconds, peak = pulseseg("objects", folder, "-o", output, "--table", output / "table.csv")
        row = (f"{seconds:.1f}", f"{alone:.1f}", f"{seconds / alone:.2f}", f"{peak:.0f}")
        print_row(f"{count:,} files of {side}²", *row)


def books(data_folder, scratch):
    print_header("`foreground --report`, PDF to PDF", "seconds", "peak MB")
    scans = [
        Image.fromarray(enlarged_by_mirroring(image, PAGE_SIDE))
        for _, image, _ in islice(labelled(data_folder, "documents"), 10)
    ]
    for count in (1, *PAGES):  # the first only compiles
        book, output = scratch / f"{count}.pdf", scratch / f"{count} pages"
        first, *rest = islice(cycle(scans), count)
        first.save(
            book, dpi=(300, 300), save_all=True, append_images=[*map(Image.Image.copy, rest)]
        )
        seconds, peak = pulseseg("foreground", book, "-o", output, "--report", output / "r.html")
        if count > 1:
            print_row(f"{count} pages of {PAGE_SIDE}²", f"{seconds:.1f}", f"{peak:.0f}")


PARTS = {"start": start_up, "folders": folders, "books": books}


def run(data_folder, *parts):
    with tempfile.TemporaryDirectory() as scratch:
        # pip compiles Python files as it installs them, and other installers may not.
        bytecode = {"PYTHONPYCACHEPREFIX": f"{scratch}/bytecode", "PYTHONDONTWRITEBYTECODE": ""}
        with mock.patch.dict(os.environ, bytecode):
            for part in parts or PARTS:
                PARTS[part](data_folder, Path(scratch))


if __name__ == "__main__":
    run(*sys.argv[1:])
