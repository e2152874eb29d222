"""What only a real process shows: start-up, signals, limits and the terminal."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from samples import cells

from pulseseg import __version__

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, limits or terminals")
# The command, with workers for however little work.
COMMAND = [
    sys.executable,
    "-c",
    "from pulseseg.cli.batch import processes; processes._SECONDS_WORTH_SHARING = 0;"
    "processes._MOST_FRAMES_A_WORKER = 1000; from pulseseg.cli import main; main()",
]


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


@pytest.mark.parametrize("line", ["--help", "objects --help", "--version"])
def test_help_and_version_are_printed(line):
    said = python("-m", "pulseseg", *line.split()).stdout
    assert (__version__ if line == "--version" else "Usage: pulseseg") in said


def test_only_the_first_run_says_that_it_compiles(tmp_path):
    (tmp_path / "small.py").write_text(
        "from pulseseg.cli.console import announce_compiling\n"
        "from pulseseg._core.jit import kernel\n"
        "announce_compiling()\n"
        "@kernel\ndef twice(x): return 2 * x\n"
        "twice(1), twice(1.0)\n"
    )
    assert [python(tmp_path / "small.py").stderr.count("Compiling") for _ in range(2)] == [1, 0]


@posix
@pytest.mark.parametrize(
    ("threads", "number", "send"),
    [
        ("1", "SIGINT", "killpg"),
        ("2", "SIGINT", "killpg"),  # as Ctrl-C does
        ("2", "SIGTERM", "kill"),
        ("2", "SIGKILL", "kill"),  # the workers notice, and tidy up
    ],
)
def test_an_interrupted_run_leaves_whole_files_and_resumes(pulseseg, plate, threads, number, send):
    pulseseg("objects plate -o warm")
    for copy in range(4):
        shutil.copy(plate / "3.png", plate / f"3{copy}.png")
    # Its frames are written as they come, so its result is half written for a while.
    np.save(plate / "long.npy", np.stack([cells()[0]] * 150))
    line = "objects plate -o out --axes TYX --table t.csv"
    process = subprocess.Popen(
        [*COMMAND, *line.split()],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"PULSESEG_THREADS": threads},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        start_new_session=True,
    )
    while not any(Path("out").glob(".*/long.npy")) or len(list(Path("out").glob("*.tif"))) < 7:
        assert process.poll() is None
        time.sleep(0.001)
    getattr(os, send)(process.pid, number := signal.Signals[number])
    said = process.communicate(timeout=60)[1]  # which waits for the workers too
    assert process.returncode == (-number if number == signal.SIGKILL else 128 + number)
    assert said.count("Interrupted") == (number != signal.SIGKILL)
    assert "Traceback" not in said and "Warning" not in said
    assert [path.suffix for path in Path("out").iterdir()] == [".tif"] * 7
    assert not Path("t.csv").exists()
    pulseseg(line + " --skip-existing")
    assert len(Path("t.csv").read_text().splitlines()) == 1 + 5 * 3 + 4 + 5 + 150 * 6


@posix
@pytest.mark.parametrize("output", ["b.png", "b.tif", "b.npy", "b.nii.gz"])
def test_a_write_that_runs_out_of_room_leaves_nothing(pulseseg, output):
    import resource

    Image.fromarray(cells()[0]).save("a.png")
    pulseseg("objects a.png -o warm/")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))
    try:
        said = pulseseg(f"objects a.png -o out/{output}", status=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert said == [f"Error: a.png: out/{output}: File too large"]
    assert not list(Path("out").iterdir())


def test_a_terminal_shows_progress(pulseseg, plate, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert "3/3" in "".join(pulseseg("objects plate -o out"))
