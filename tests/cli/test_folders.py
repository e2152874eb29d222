"""Many inputs: names, failures, resuming, the table and the report."""

import csv
import errno
import os
import re
import shutil
import sys
import tracemalloc
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from samples import cells

from pulseseg import __version__
from pulseseg.cli.batch import job
from pulseseg.cli.batch import processes as workers
from pulseseg.io._formats import tiff

RUN = "objects plate -o out --table t.csv"


def listing(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*.*"))


def counts():
    with Path("t.csv").open(encoding="utf-8-sig", newline="") as file:
        return Counter(row["file"] for row in csv.DictReader(file))


def test_a_folder_gives_a_result_a_file_and_one_table(pulseseg, plate):
    (plate / "notes.txt").write_text("not an image")
    (plate / "._3.png").write_text("macOS leaves these")
    assert pulseseg(RUN + " --overlay seen") == [
        f"Left out, as not images: {plate / 'notes.txt'}",
        "3 files segmented. Results are in out",
    ]
    assert listing("out") == ["3.tif", "4.tif", "5.tif"]
    assert listing("seen") == ["3.overlay.png", "4.overlay.png", "5.overlay.png"]
    assert list(counts().items()) == [(str(plate / f"{n}.png"), n) for n in (3, 4, 5)]
    assert [tifffile.imread(f"out/{n}.tif").max() for n in (3, 4, 5)] == [3, 4, 5]


def test_results_do_not_depend_on_the_number_of_threads(pulseseg, plate, monkeypatch):
    monkeypatch.setattr(workers, "_FEWEST_JOBS_TO_SHARE", 0)
    tables = []
    for threads, budget in [("1", 2**27), ("3", 2**27), ("3", 100)]:
        monkeypatch.setenv("PULSESEG_THREADS", threads)
        monkeypatch.setattr(workers, "_SHARED_PIXELS", budget)
        pulseseg(RUN + " --overwrite")
        tables.append(Path("t.csv").read_bytes())
    assert tables[0] == tables[1] == tables[2]


@pytest.mark.skipif(sys.platform != "linux", reason="only forked workers get the patch")
def test_a_killed_worker_gets_one_line(pulseseg, plate, monkeypatch):
    def run_job(one, most_pixels=None):
        return os._exit(9) if most_pixels else job.run_job(one)

    monkeypatch.setenv("PULSESEG_THREADS", "2")
    monkeypatch.setattr(workers, "_FEWEST_JOBS_TO_SHARE", 0)
    monkeypatch.setattr(workers, "run_job", run_job)
    (said,) = pulseseg(RUN, status=1)
    assert "--skip-existing" in said
    assert listing("out") == ["3.tif"]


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


@pytest.mark.parametrize("task", ["foreground", "objects"])
@pytest.mark.parametrize("ending", ["tif", "png", "npy", "nii.gz"])
def test_resuming_ends_with_the_complete_table(pulseseg, plate, task, ending):
    line = f"{task} plate -o out --table t.csv --report r.html --overlay out --format {ending}"
    pulseseg(line)
    table, files, kept = Path("t.csv").read_bytes(), listing("out"), Path(f"out/3.{ending}")
    written = kept.stat().st_ino
    for lost in (f"4.{ending}", "4.overlay.png", "5.overlay.png"):
        Path("out", lost).unlink()
    assert "--skip-existing" in pulseseg(line, status=1)[0]
    assert pulseseg(line + " --skip-existing")[0].startswith("1 file segmented, 2 kept.")
    assert (Path("t.csv").read_bytes(), listing("out"), kept.stat().st_ino) == (
        table,
        files,
        written,
    )


@pytest.mark.parametrize("ending", ["tif", "npy", "nii"])
def test_resuming_a_time_series(pulseseg, plate, ending):
    frames = [np.array(Image.open(path)) for path in sorted(plate.iterdir())]
    tifffile.imwrite("a.tif", np.array(frames), imagej=True, metadata={"axes": "TYX"})
    pulseseg(f"objects a.tif -o b.{ending} --table first.csv")
    pulseseg(f"objects a.tif -o b.{ending} --table t.csv --skip-existing")
    assert Path("t.csv").read_bytes() == Path("first.csv").read_bytes()


@pytest.mark.parametrize("ending", ["tif", "png", "nii"])
def test_resuming_does_not_take_another_runs_results(pulseseg, plate, ending):
    line = f"{RUN} --format {ending} --skip-existing"
    pulseseg(line)
    assert "other options" in pulseseg(line + " --polarity dark", status=1)[0]
    shutil.copy(plate / "5.png", plate / "3.png")
    assert "another image" in pulseseg(line, status=1)[0]
    assert pulseseg(line + " --overwrite")[0].startswith("1 file segmented, 2 kept.")
    assert list(counts().values()) == [5, 4, 5]


def test_resuming_measures_a_corrected_result(pulseseg, plate):
    pulseseg(RUN)
    tifffile.imwrite("out/5.tif", tifffile.imread("out/5.tif") % 5)
    pulseseg(RUN + " --skip-existing")
    assert list(counts().values()) == [3, 4, 4]


def test_resuming_replaces_no_other_table(pulseseg, plate):
    pulseseg(RUN)
    assert (
        "--overwrite" in pulseseg("objects plate -o new --table t.csv --skip-existing", status=1)[0]
    )
    Path("t.csv").write_text("my,own\n")
    assert "--overwrite" in pulseseg(RUN + " --skip-existing", status=1)[0]
    assert Path("t.csv").read_text() == "my,own\n"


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


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.texts = [], [], []
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append((self.tags and self.tags[-1], text))

    def within(self, tag):
        return [text for parent, text in self.texts if parent == tag and text.strip()]


@pytest.mark.skipif(os.name != "posix", reason="needs names that only POSIX allows")
def test_the_report_shows_unusual_images_first_and_names_as_text(pulseseg, plate):
    for seed in range(5):
        Image.fromarray(cells(seed, count=4)[0]).save(plate / f"usual {seed}.png")
    Image.fromarray(cells(count=12)[0]).save(plate / "x<script>.png")
    Image.fromarray(cells(count=0)[0]).save(plate / "y blank.png")
    (plate / "z<b>\n.png").touch()
    assert len(pulseseg("objects plate -o out --report r.html", status=1)) == 2
    page = Page("r.html")
    assert page.within("h3")[:3] == ["y blank.png", "x<script>.png", "3.png"]
    assert page.within("li") == ["plate/z<b>\n.png: the file is empty"]
    assert not {"script", "b", "link"} & set(page.tags)
    assert [source[:11] for source in page.sources] == ["data:image/"] * 20
    assert {"objects", "noise"} <= set(page.within("dt"))
    assert "objects is 12, usually 4" in " ".join(page.within("p"))
    assert __version__ in " ".join(page.within("p"))


def test_memory_does_not_grow_with_the_results(pulseseg, plate, monkeypatch):
    # Every pixel an object: each file's measurements take about 0.2 MB.
    labels = np.arange(1, 1025).reshape(32, 32)
    monkeypatch.setattr(job.Recipe, "segment", lambda self, picture: (labels, {}))
    monkeypatch.setenv("PULSESEG_THREADS", "1")
    monkeypatch.setattr("pulseseg.cli.batch.table.Table.write", lambda self, overwrite: None)
    peaks = []
    for count in (1, 15, 90):
        Path(f"{count}").mkdir()
        for number in range(count):
            np.save(f"{count}/{number}.npy", labels)
        tracemalloc.start()
        pulseseg(f"objects {count} -o out{count} --table t.csv")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 3e6
