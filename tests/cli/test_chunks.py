"""The command on Zarr stores, and on images that it takes in chunks."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image
from samples import cells, ome_zarr, pictures_in

from pulseseg.cli import progress
from pulseseg.cli.batch import chunking
from pulseseg.io import _lazy as lazy
from pulseseg.io import _read as reading

IMAGE = cells(shape=(640, 2112), count=500)[0]


def saved(path):
    return pictures_in(Path(path))[0]


def listing(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


def rows(path):
    return Path(path).read_text().splitlines()


@pytest.fixture
def store(pulseseg, monkeypatch):
    monkeypatch.setattr(lazy, "_CHUNK_PIXELS", 2**18)
    return ome_zarr(Path("a.ome.zarr"), IMAGE, "yx", [0.5, 0.5], ["micrometer"] * 2, chunks=256)


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(chunking, "_SURELY_FITS", 10**5)
    for module in (chunking, reading):
        monkeypatch.setattr(module, "MOST_PIXELS", 10**6)


@pytest.mark.parametrize("task", ["foreground", "objects", "regions"])
def test_chunks_give_the_same_files(pulseseg, store, task):
    line = (
        f"{task} {store} " + "-o {0}.ome.zarr --table {0}.csv --overlay {0}.png --report {0}.html"
    )
    whole = pulseseg(line.format("whole"))
    assert pulseseg(line.format("parts"), "--chunked") == [whole[0].replace("whole", "parts")]
    for name in ("{}.ome.zarr", "{}.png"):
        np.testing.assert_array_equal(*(saved(name.format(x)).pixels for x in ("parts", "whole")))
    assert saved("parts.ome.zarr").spacing == (0.5, 0.5)
    assert rows("parts.csv") == rows("whole.csv") and len(rows("parts.csv")) > 1


@pytest.mark.parametrize("output", ["b.zarr", "b.tif", "b.npy"])
def test_an_image_that_would_not_fit_goes_in_chunks(pulseseg, output):
    tifffile.imwrite("a.tif", IMAGE, tile=(128, 128), compression="zstd")
    pulseseg("objects a.tif -o whole.npy")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunking, "_SURELY_FITS", 10**5)
        patch.setattr("distributed.system.MEMORY_LIMIT", 10**6)
        pulseseg(f"objects a.tif -o {output}")
    assert saved(output).pixels.dtype == np.int32  # which only chunks leave as it is
    np.testing.assert_array_equal(saved(output).pixels, np.load("whole.npy"))


def test_what_stands_in_the_way_of_chunks_is_named(pulseseg, store, little_memory, monkeypatch):
    Image.fromarray(IMAGE).save("a.png")
    assert "only OME-Zarr, NPY and TIFF" in pulseseg("objects a.png -o b.zarr", status=1)[0]
    assert "saved as .ome.zarr" in pulseseg(f"objects {store} -o b.png", status=1)[0]
    monkeypatch.setitem(sys.modules, "distributed", None)
    for more in ("", "--scheduler tcp://127.0.0.1:1"):
        assert "the extra 'large'" in pulseseg(f"objects {store} -o b.tif {more}", status=1)[0]
    monkeypatch.setitem(sys.modules, "zarr", None)
    monkeypatch.delitem(sys.modules, "pulseseg.io._formats.ome_zarr")
    assert "the extra 'large'" in pulseseg(f"objects {store} -o b.tif", status=1)[0]
    assert listing() == ["a.ome.zarr", "a.png"]


def test_a_store_is_replaced_only_when_asked_and_when_safe(pulseseg, store):
    pulseseg(f"foreground {store} -o b.zarr/")
    assert "--overwrite" in pulseseg(f"objects {store} -o b.zarr", status=1)[0]
    pulseseg(f"objects {store}/ -o b.zarr --overwrite")
    assert saved("b.zarr").pixels.max() > 255
    Path("notes.zarr").mkdir()
    for line, reason in (
        (f"{store} -o {store}", "is an input"),
        (f"{store}/0 -o {store}", "lies within"),
        (f"{store} -o {store}/labels.zarr", "lies within"),
        (f"{store} -o b.zarr --table b.zarr/t.csv", "lies within"),
        (f"{store} -o notes.zarr", "not a Zarr store"),
        ("notes.zarr -o c.zarr", "unfinished or damaged"),
    ):
        assert reason in pulseseg(f"objects {line} --overwrite", status=1)[0]
    np.testing.assert_array_equal(saved(store).pixels, IMAGE)
    assert listing() == ["a.ome.zarr", "b.zarr", "notes.zarr"]


def test_a_folder_of_stores_resumes(pulseseg):
    for name in "ab":
        ome_zarr(Path("in", f"{name}.zarr"), IMAGE[:256, :256], "yx", chunks=256)
    line = "objects in -r -o out --chunked --table t.csv --skip-existing"
    pulseseg(line)
    table = rows("t.csv")
    assert listing("out") == ["a.ome.zarr", "b.ome.zarr"]
    assert "2 kept" in pulseseg(line)[0] and rows("t.csv") == table
    zarr.open_array("in/b.zarr/0")[:] = IMAGE[256:512, :256]
    assert "made from another image" in pulseseg(line, status=1)[0]


def test_a_damaged_chunk_is_reported_and_leaves_nothing(pulseseg, store):
    (store / "0/c/1/7").write_bytes(b"damaged")
    (said,) = pulseseg(f"objects {store} -o b.zarr --chunked", status=1)
    assert "may be damaged" in said and listing() == [store.name]


def test_progress(pulseseg, store, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", -1)
    assert "a.ome.zarr: pass 2, 1 of" in "".join(pulseseg(f"objects {store} -o b.zarr --chunked"))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_DRAWS", -1)
    monkeypatch.setenv("TERM", "xterm")
    np.save("c.npy", IMAGE[:99, :99])
    shown = "".join(pulseseg(f"objects {store} c.npy -o out --chunked"))
    assert "pass 2" in shown and "files" in shown


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("names", ["SIGINT", "SIGINT SIGTERM", "SIGKILL"])
def test_an_interrupted_run_leaves_no_store(pulseseg, names):
    np.save("a.npy", np.stack([IMAGE] * 20))
    line = "objects a.npy -o out/b.zarr --axes TYX --chunked"
    process = subprocess.Popen(
        [sys.executable, "-m", "pulseseg", *line.split()],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not any(Path("out").glob(".*/b.zarr/0/c/*")):
        assert process.poll() is None
        time.sleep(0.001)
    for name in names.split():
        process.send_signal(getattr(signal, name))
        time.sleep(0.05)
    assert "Traceback" not in process.communicate()[1] and process.returncode
    if names != "SIGKILL":
        assert not listing("out")
    else:
        (draft,) = Path("out").glob("*/b.zarr")
        assert draft.parent.name.startswith(".") and not Path("out/b.zarr").exists()
        with pytest.raises(FileNotFoundError):
            zarr.open(draft, mode="r")
