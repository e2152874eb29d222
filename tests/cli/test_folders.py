"""Many inputs: names, failures, resuming, the table and the report."""

import csv
import errno
import multiprocessing
import os
import re
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import tifffile
from outputs import counts, listing, rows_of
from PIL import Image
from samples import cells

from pulseseg.cli.batch import job
from pulseseg.cli.batch import processes as workers
from pulseseg.io._formats import tiff

RUN = "objects plate -o out --table t.csv"


def test_a_folder_gives_a_result_a_file_and_one_table(pulseseg, plate):
    (plate / "notes.txt").write_text("not an image")
    Image.new("L", (9, 9)).save(plate / "protocol.pdf")
    (plate / "._3.png").write_text("macOS leaves these")
    assert pulseseg(RUN + " --overlay seen") == [
        f"Left out, as not images: {plate / 'notes.txt'}, {plate / 'protocol.pdf'}",
        "3 files segmented. Results are in out",
    ]
    assert listing("out") == ["3.tif", "4.tif", "5.tif"]
    assert listing("seen") == ["3.overlay.png", "4.overlay.png", "5.overlay.png"]
    assert list(counts().items()) == [(str(plate / f"{n}.png"), n) for n in (3, 4, 5)]
    assert [tifffile.imread(f"out/{n}.tif").max() for n in (3, 4, 5)] == [3, 4, 5]


@pytest.fixture
def many(plate, monkeypatch):
    """A run that goes to workers from its third file, with a larger one that they pass back."""
    monkeypatch.setattr(workers, "_SECONDS_WORTH_SHARING", 0)
    monkeypatch.setattr(workers, "_SHARED_PIXELS", 2 * 20_000)
    for number in range(6, 12):
        shape = (160, 160) if number == 8 else (96, 128)
        Image.fromarray(cells(number, shape, number)[0]).save(plate / f"n{number}.png")


def test_results_do_not_depend_on_the_number_of_workers(pulseseg, many, monkeypatch):
    monkeypatch.delattr(os, "fork", raising=False)  # this process has threads
    tables = []
    for threads in "12":
        monkeypatch.setenv("PULSESEG_THREADS", threads)
        pulseseg(RUN + " --overwrite")
        tables.append(Path("t.csv").read_bytes())
    assert tables[0] == tables[1] and len(counts()) == 9
    assert not multiprocessing.active_children()


def test_a_killed_worker_gets_one_line(pulseseg, many, monkeypatch):
    def start_and_kill(allowance, closing, start=workers._start_worker):
        pipe = start(allowance, closing)
        for worker in multiprocessing.active_children():
            worker.kill()
        return pipe

    monkeypatch.setenv("PULSESEG_THREADS", "2")
    monkeypatch.setattr(workers, "_start_worker", start_and_kill)
    (said,) = pulseseg(RUN, status=1)
    assert "--skip-existing" in said
    assert listing("out") == ["3.tif", "4.tif"]


def test_a_bad_file_is_reported_and_the_rest_go_on(pulseseg, plate):
    (plate / "4.png").write_bytes((plate / "4.png").read_bytes()[:500])
    (plate / "gone.png").symlink_to("nowhere")
    *errors, tally = pulseseg(RUN, status=1)
    assert [re.search(r"\w+\.png", error)[0] for error in errors] == ["4.png", "gone.png"]
    assert tally.startswith("2 files segmented, 2 failed.")
    assert listing("out") == ["3.tif", "5.tif"]
    assert list(counts().values()) == [3, 5]


def test_inputs_never_share_an_output(pulseseg, plate):
    Image.open(plate / "4.png").save(plate / "3.TIF")
    shutil.copytree(plate, "other")
    pulseseg("objects plate plate/5.png -o one")
    assert listing("one") == ["3.TIF.tif", "3.png.tif", "4.tif", "5.tif"]
    assert tifffile.imread("one/3.TIF.tif").max() == 4
    pulseseg("foreground plate/4.png other/4.png -o two")
    assert listing("two") == ["other/4.png", "plate/4.png"]


def test_subfolders_are_mirrored_and_results_are_no_inputs(pulseseg, plate):
    (plate / "day 2").mkdir()
    (plate / "5.png").rename(plate / "day 2/3.png")
    assert "--recursive" in pulseseg("objects plate -o flat")[0]
    for _ in range(2):
        pulseseg("objects plate -r -o plate/out --format npy --overwrite")
        assert listing("plate/out") == ["3.npy", "4.npy", "day 2/3.npy"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("objects plate -o plate", "would mix"),
        ("objects plate -o out.tif", "takes a folder"),
        ("objects plate -o out --size 0", "size must be"),
        ("foreground plate/3.png plate/4.png -o plate --overwrite", "is an input"),
        ("objects . -o out", "no images in .; --recursive"),
    ],
)
def test_a_run_that_cannot_work_is_refused_once(pulseseg, plate, line, message):
    (said,) = pulseseg(line, status=1)
    assert message in said
    assert listing(".") == ["plate/3.png", "plate/4.png", "plate/5.png"]


def test_a_full_disk_stops_the_run_and_keeps_what_is_done(pulseseg, plate, monkeypatch):
    room = iter([True])

    def write(path, contents, write=tiff.write):
        write(path, contents)
        if not next(room, False):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setenv("PULSESEG_THREADS", "1")
        patch.setattr(tiff, "write", write)
        (said,) = pulseseg(RUN, status=1)
    assert re.search(r"4\.tif: No space left.*--skip-existing", said)
    assert listing("out") == ["3.tif"]
    assert not Path("t.csv").exists()
    pulseseg(RUN + " --skip-existing")
    assert list(counts().values()) == [3, 4, 5]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_an_unwritable_folder_is_refused_before_any_work(pulseseg, plate):
    pulseseg("objects plate -o warm")  # so that nothing is imported as another user
    Path("out").mkdir(0o555)
    Path().chmod(0o755)
    user = os.geteuid()
    os.seteuid(user or 65534)  # root may write anywhere
    try:
        said = pulseseg("objects plate -o out", status=1)
    finally:
        os.seteuid(user)
    assert said == ["Error: out: Permission denied"]


def test_file_names_stay_text(pulseseg, plate):
    names = ["=1+1.png", "-2.png", "@x.png", "a;=b,c.png", "細胞 é.png", "0012", "MAR1", "1.5e10"]
    for name in names:
        shutil.copy(plate / "3.png", name)
    pulseseg("objects -o out --table t.csv --", *names)
    assert [Path(cell).name for cell in counts()] == names
    assert [cell[0] for cell in counts()] == list("...a細...")
    assert Path("t.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def test_mixed_images_share_a_table(pulseseg, plate):
    gray = cells()[0]
    Image.fromarray(np.dstack([gray, gray, gray // 2])).save(plate / "colour.png")
    pulseseg(RUN)
    with Path("t.csv").open(newline="") as file:
        first, *_, last = csv.DictReader(file)
    assert (first["intensity_mean-2"], last["intensity_mean"]) == ("", "")
    assert float(last["intensity_mean-2"]) == pytest.approx(float(first["intensity_mean"]) / 2, 0.1)


@pytest.mark.parametrize("as_frames", [False, True])
def test_memory_does_not_grow_with_the_results(pulseseg, plate, monkeypatch, as_frames):
    # Every pixel an object: each file's measurements take about 0.2 MB.
    labels = np.arange(1, 1025).reshape(32, 32)
    monkeypatch.setattr(job, "segmented", lambda config, picture, seeds: (labels, {}))
    monkeypatch.setenv("PULSESEG_THREADS", "1")
    monkeypatch.setattr("pulseseg.cli.batch.table.Table.write", lambda self, overwrite: None)
    peaks = []
    for count in (2, 15, 60):
        Path(f"{count}").mkdir()
        for number in range(1 if as_frames else count):
            np.save(f"{count}/{number}.npy", np.stack([labels] * count) if as_frames else labels)
        tracemalloc.start()
        pulseseg(f"objects {count} -o out{count} --table t.csv --axes TYX")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 2e6


def test_empty_and_doubtful_results_are_counted_and_named(pulseseg, plate, monkeypatch):
    def doubting(config, picture, seeds, segmented=job.segmented):
        labels, estimates = segmented(config, picture, seeds)
        return labels, estimates | {"doubts": ("A close call.",) * int(labels.max() in (0, 4))}

    monkeypatch.setattr(job, "segmented", doubting)
    for name in "ab":
        Image.new("L", (64, 64), 7).save(plate / f"{name}.png")
    notes = [
        f"Empty: {plate / 'a.png'}, {plate / 'b.png'}",
        f"Doubtful: {plate / '4.png'}: A close call.",
    ]
    line = "objects plate -o out --image-table i.csv --report r.html --skip-existing"
    for tally in ("5 files segmented", "0 files segmented, 5 kept"):
        assert pulseseg(line) == [*notes, f"{tally}, 2 empty, 1 doubtful. Results are in out"]
        assert "Doubtful: A close call." in Path("r.html").read_text("utf-8")
    rows = rows_of("i.csv")
    assert [row["count"] for row in rows] == list("34500")
    assert [bool(row["doubts"]) for row in rows] == [False, True, False, True, True]
    assert rows[0]["estimated_polarity"] == "bright"
    assert float(rows[0]["total_area"]) == np.count_nonzero(tifffile.imread("out/3.tif"))
