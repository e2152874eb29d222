"""--skip-existing keeps what is provably this run's, and leaves all else untouched."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from outputs import counts, listing
from PIL import Image, PngImagePlugin
from samples import cells, ome_zarr

from pulseseg.cli.batch import job, resume

RUN = "objects plate -o out --table t.csv"
RESUME = RUN + " --skip-existing"


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused(pulseseg, line):
    """What a line says that must fail and change nothing."""
    before = contents()
    said = pulseseg(line, status=1)
    assert contents() == before
    return " ".join(said)


@pytest.mark.parametrize("task", ["foreground", "objects"])
@pytest.mark.parametrize("ending", ["tif", "png", "npy", "nii.gz"])
def test_resuming_ends_with_the_complete_table(pulseseg, plate, task, ending):
    line = f"{task} plate -o out --table t.csv --report r.html --overlay out --format {ending}"
    line += " --image-table i.csv --outlines out"
    pulseseg(line)
    table, files, kept = Path("t.csv").read_bytes(), listing("out"), Path(f"out/3.{ending}")
    images = Path("i.csv").read_bytes()
    written = kept.stat().st_ino
    for lost in (f"4.{ending}", "4.overlay.png", "5.overlay.png", "5.geojson"):
        Path("out", lost).unlink()
    assert "--skip-existing" in pulseseg(line, status=1)[0]
    assert pulseseg(line + " --skip-existing")[0].startswith("1 file segmented, 2 kept.")
    assert (Path("t.csv").read_bytes(), listing("out"), kept.stat().st_ino) == (
        table,
        files,
        written,
    )
    assert Path("i.csv").read_bytes() == images


@pytest.mark.parametrize("ending", ["tif", "npy", "nii"])
def test_resuming_a_time_series(pulseseg, plate, ending):
    frames = [np.array(Image.open(path)) for path in sorted(plate.iterdir())]
    tifffile.imwrite("a.tif", np.array(frames), imagej=True, metadata={"axes": "TYX"})
    pulseseg(f"objects a.tif -o b.{ending} --table first.csv --image-table i.csv")
    pulseseg(f"objects a.tif -o b.{ending} --table t.csv --image-table i.csv --skip-existing")
    assert Path("t.csv").read_bytes() == Path("first.csv").read_bytes()


@pytest.mark.parametrize("how", ["pdf", "pbm", "tif --bilevel", "png --bilevel"])
def test_bilevel_results_are_kept_and_measured_by_their_ink(pulseseg, plate, monkeypatch, how):
    line = f"foreground plate -o out --format {how} --skip-existing --table "
    pulseseg(line + "first.csv")
    monkeypatch.delattr(job, "segmented")
    assert "3 kept" in pulseseg(line + "t.csv")[-1]
    assert Path("t.csv").read_bytes() == Path("first.csv").read_bytes()


@pytest.mark.parametrize("ending", ["tif", "png", "nii", "npy"])
def test_another_runs_results_are_not_kept(pulseseg, plate, ending):
    line = f"{RESUME} --format {ending}"
    pulseseg(line)
    assert "other options" in refused(pulseseg, line + " --polarity dark")
    assert "another command" in refused(pulseseg, line.replace("objects", "foreground"))
    shutil.copy(plate / "5.png", plate / "3.png")
    assert "another image" in refused(pulseseg, line)
    assert pulseseg(line + " --overwrite")[-1].startswith("1 file segmented, 2 kept.")
    assert list(counts().values()) == [5, 4, 5]


@pytest.mark.parametrize("changed", ["a.tif", "mask.tif"])
@pytest.mark.parametrize("row", [0, -1])
def test_one_changed_pixel_of_an_input_is_noticed(pulseseg, changed, row):
    image = cells(shape=(512, 512))[0]
    for name in ("a.tif", "mask.tif"):
        tifffile.imwrite(name, image)
    line = "objects a.tif -o b.tif --mask mask.tif --skip-existing"
    pulseseg(line)
    image[row, 0] += 1
    tifffile.imwrite(changed, image)
    assert "another image" in refused(pulseseg, line)


def test_any_changed_chunk_of_a_store_is_noticed(pulseseg):
    store = ome_zarr(Path("a.zarr"), cells(shape=(192, 192))[0], "yx")
    pulseseg("objects a.zarr -o b.tif")
    shutil.copy(store / "0/c/0/1", store / "0/c/0/0")
    assert "another image" in refused(pulseseg, "objects a.zarr -o b.tif --skip-existing")


def test_a_result_of_other_code_is_not_kept(pulseseg, plate, monkeypatch):
    pulseseg(RUN)
    monkeypatch.setattr(resume, "_code_checksum", lambda: "changed")
    assert "another version" in refused(pulseseg, RESUME)


def test_results_of_release_0_2_are_not_kept_but_open_as_masks_and_labels(pulseseg, plate):
    labels, stamp = cells(3, count=3)[1], "pulseseg run 5f0c9a1e"
    Path("out").mkdir()
    tifffile.imwrite("out/3.tif", labels.astype(np.uint16), software=stamp, compression="zlib")
    text = PngImagePlugin.PngInfo()
    text.add_text("Software", stamp)
    Image.fromarray((labels > 0) * np.uint8(255)).save("mask.png", pnginfo=text)
    assert "another version" in refused(pulseseg, "objects plate/3.png -o out --skip-existing")
    for earlier in ("out/3.tif", "mask.png"):
        pulseseg(f"measure plate/3.png --labels {earlier} --table t.csv --overwrite")
        assert list(counts().values()) == [3]
        pulseseg(f"regions plate/3.png --mask {earlier} -o b.npy --overwrite")
        np.testing.assert_array_equal(np.load("b.npy") > 0, labels > 0)


@pytest.mark.parametrize("more", ["", " --overwrite"])
@pytest.mark.parametrize("kind", ["raw", "stack", "corrected", "text"])
def test_a_file_without_a_stamp_is_neither_kept_nor_replaced(pulseseg, plate, kind, more):
    image, labels = cells(3, count=3)
    Path("out").mkdir()
    if kind == "text":
        Path("out/3.tif").write_text("notes")
    else:
        arrays = {"raw": image, "stack": np.stack([image] * 5), "corrected": labels}
        tifffile.imwrite("out/3.tif", arrays[kind])
    line = "objects plate/3.png -o out --table t.csv --skip-existing" + more
    assert "3.tif cannot be kept: it has no stamp" in refused(pulseseg, line)


@pytest.mark.parametrize("length", [0, -100])
def test_a_result_cut_short_is_made_again_when_asked(pulseseg, plate, length):
    line = "objects plate/3.png -o b.png --skip-existing"
    pulseseg(line)
    whole = Path("b.png").read_bytes()
    Path("b.png").write_bytes(whole[:length])
    refused(pulseseg, line)
    pulseseg(line + " --overwrite")
    assert Path("b.png").read_bytes() == whole


def test_a_table_grows_with_its_folder(pulseseg, plate):
    pulseseg(RESUME + " --report r.html")
    shutil.copy(plate / "5.png", plate / "0.png")
    pulseseg(RESUME + " --report r.html")
    assert list(counts().values()) == [5, 3, 4, 5]


@pytest.mark.parametrize("summary", ["--table s.csv", "--image-table s.csv", "--report s.html"])
@pytest.mark.parametrize("other", ["objects copy", "regions plate", "objects plate --spacing 2"])
def test_another_runs_table_or_report_is_not_replaced(pulseseg, plate, summary, other):
    shutil.copytree(plate, "copy")
    pulseseg(f"{other} -o theirs {summary}")
    pulseseg("objects plate -o out")
    assert "--overwrite" in refused(pulseseg, f"objects plate -o out --skip-existing {summary}")


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: "my,own\n",
        lambda text: "",
        lambda text: text.replace("\n", ",note\n"),
        lambda text: text.replace('"px",1,', '"px",100,'),
    ],
)
def test_an_edited_table_is_not_replaced(pulseseg, plate, edit):
    pulseseg(RUN)
    Path("t.csv").write_text(edit(Path("t.csv").read_text()))
    assert "--overwrite" in refused(pulseseg, RESUME)


@pytest.mark.parametrize(("option", "name"), [("overlay", "c.png"), ("outlines", "c.zip")])
def test_another_runs_drawing_is_neither_kept_nor_replaced(pulseseg, plate, option, name):
    pulseseg(f"objects plate/4.png -o other.tif --{option} {name}")
    pulseseg("objects plate/3.png -o b.tif")
    line = f"objects plate/3.png -o b.tif --{option} {name} --skip-existing"
    assert f"{name} exists, and is not this run's" in refused(pulseseg, line)
    pulseseg(line + " --overwrite")
    pulseseg(line)


@pytest.mark.parametrize("more", ["", "--overwrite", "--skip-existing --overwrite"])
def test_a_store_of_raw_data_is_never_replaced_nor_is_that_suggested(pulseseg, plate, more):
    ome_zarr(Path("project.zarr"), cells()[0], "yx")
    said = refused(pulseseg, f"objects plate/3.png -o project.zarr/ {more}")
    assert "project.zarr" in said and "replace with --overwrite" not in said
