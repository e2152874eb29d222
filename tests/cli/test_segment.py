"""The three segmenting commands, on one input."""

from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from outputs import rows_of
from PIL import Image
from samples import cells, dicom, save_dicom, save_series
from scipy import ndimage

import pulseseg as library

IMAGE, TRUTH = cells()
DEEP = IMAGE.astype(np.uint16) * 16
TASKS = ["foreground", "objects", "regions"]


def as_saved(result):
    return result * 255 if result.dtype == bool else result


@pytest.mark.parametrize(
    ("task", "line", "options"),
    [
        *((task, "", {}) for task in TASKS),
        ("foreground", "--polarity dark --scale 20", {"polarity": "dark", "scale": 20}),
        ("objects", "--size 9 --noise 4 --no-linking", {"size": 9, "noise": 4, "linking": False}),
        ("regions", "--n-regions 3 --epsilon 9", {"n_regions": 3, "epsilon": 9}),
        ("regions", "--detail 1 --min-size 4", {"detail": 1, "min_size": 4}),
        (
            "regions",
            "--method oscillators --in-range -10,90",
            {"method": "oscillators", "in_range": (-10, 90)},
        ),
    ],
)
def test_the_command_gives_the_librarys_result(pulseseg, task, line, options):
    Image.fromarray(IMAGE).save("a.png")
    *_, said = pulseseg(f"{task} a.png -o b.png --overlay c.png {line}")
    assert said.endswith("saved as b.png")
    expected = getattr(library, task)(IMAGE, **options)
    np.testing.assert_array_equal(Image.open("b.png"), as_saved(expected))
    if "in_range" not in options:
        np.testing.assert_array_equal(Image.open("c.png"), library.viz.overlay_rgb(IMAGE, expected))


def with_hot_pixels():
    narrow = IMAGE.astype(np.uint16) + 1000
    narrow[[1, 63, 94], [2, 64, 31]] = 65535
    return narrow


FORMS = {
    "12 bits.tif": lambda path: tifffile.imwrite(path, DEEP),
    "hot pixels.tif": lambda path: tifffile.imwrite(path, with_hot_pixels()),
    "signed.tif": lambda path: tifffile.imwrite(path, DEEP.astype(np.int16) - 3000),
    "float.npy": lambda path: np.save(path, IMAGE * 1e-6 - 1),
    "white is zero.tif": lambda path: tifffile.imwrite(path, ~IMAGE, photometric="miniswhite"),
    "cmyk.tif": lambda path: Image.fromarray(IMAGE).convert("CMYK").save(path),
    "rescaled.dcm": lambda path: save_dicom(
        path, dicom(4095 - DEEP, "MONOCHROME1", RescaleSlope=0.5, RescaleIntercept=-1024)
    ),
}


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", FORMS)
def test_the_same_picture_gives_the_same_result(pulseseg, task, name):
    FORMS[name](Path(name))
    pulseseg(f"{task} -o b.npy", name)
    assert np.mean(np.load("b.npy") == as_saved(getattr(library, task)(IMAGE))) > 0.995


def test_regions_uses_a_photographs_colour(pulseseg):
    colours = np.array([(200, 60, 100), (60, 200, 100)], np.uint8)[np.indices((64, 64))[1] // 32]
    Image.fromarray(colours).save("a.png")
    pulseseg("regions a.png -o b.npy --table t.csv")
    np.testing.assert_array_equal(np.load("b.npy"), 1 + np.indices((64, 64))[1] // 32)
    assert [float(row["intensity_mean-0"]) for row in rows_of("t.csv")] == [200, 60]


@pytest.mark.parametrize("by_alpha", [True, False])
def test_masked_pixels_get_no_label(pulseseg, by_alpha):
    inside = np.where(np.indices(IMAGE.shape)[1] < 64, 255, 0).astype(np.uint8)
    Image.fromarray(np.dstack([IMAGE, inside]) if by_alpha else IMAGE).save("a.png")
    Image.fromarray(inside).save("mask.png")
    pulseseg("regions a.png -o b.npy" + " --mask mask.png" * (not by_alpha))
    np.testing.assert_array_equal(np.load("b.npy") > 0, inside > 0)


def test_time_points_of_one_channel_are_segmented_and_measured_one_by_one(pulseseg):
    frames = [cells(count, count=count)[0] for count in (2, 5)]
    stack = np.stack([np.zeros_like(frames), frames], axis=1)
    metadata = {"axes": "TCYX", "unit": "um"}
    tifffile.imwrite("a.tif", stack, imagej=True, resolution=(2, 2), metadata=metadata)
    assert pulseseg("objects a.tif -o b.tif --channel 1 --table t.csv") == [
        "a.tif: 7 objects in 2 frames, saved as b.tif"
    ]
    labels, rows = tifffile.imread("b.tif"), rows_of("t.csv")
    assert [(row["frame"], row["unit"]) for row in rows] == [("0", "um")] * 2 + [("1", "um")] * 5
    for row in rows:
        inside = labels[int(row["frame"])] == int(row["label"])
        assert float(row["area"]) == inside.sum() / 4
        assert float(row["intensity_max"]) == frames[int(row["frame"])][inside].max()


def ball():
    """A ball of radius 8 mm in voxels of 2.5 by 0.5 by 0.75 mm, and its noisy image."""
    z, y, x = np.ogrid[-20:20:2.5, -20:20:0.5, -21:21:0.75]
    inside = z**2 + y**2 + x**2 < 8**2
    noise = np.random.default_rng(0).normal(0, 20, inside.shape)
    return inside, (1000 + 400 * inside + noise).astype(np.uint16)


def test_a_dicom_series_is_one_volume_measured_in_its_own_units(pulseseg):
    inside, volume = ball()
    save_series(Path("ct"), volume, RescaleSlope=1, RescaleIntercept=-1024)
    pulseseg("objects ct -o out --table t.csv --overlay o.png")
    found = nibabel.load("out/ct.nii.gz").get_fdata().T == 1
    assert np.mean(found == inside) > 0.995
    (row,) = rows_of("t.csv")
    assert row["unit"] == "mm"
    assert float(row["area"]) == pytest.approx(4 / 3 * np.pi * 8**3, rel=0.1)
    assert float(row["intensity_mean"]) == pytest.approx(volume[found].mean() - 1024)
    assert Image.open("o.png").size == (56, 80)


@pytest.mark.parametrize("task", TASKS)
def test_a_nifti_volume_comes_back_with_its_affine(pulseseg, task):
    volume = ball()[1]
    affine = np.array([[0, -0.5, 0, 9], [0.75, 0, 0, -8], [0, 0, 2.5, 7], [0, 0, 0, 1]])
    nibabel.Nifti1Image(volume.T, affine).to_filename("a.nii.gz")
    pulseseg(f"{task} a.nii.gz -o b.nii.gz")
    result, expected = (
        nibabel.load("b.nii.gz"),
        getattr(library, task)(volume, spacing=(2.5, 0.5, 0.75)),
    )
    np.testing.assert_array_equal(result.affine, affine)
    np.testing.assert_array_equal(result.get_fdata().T, as_saved(expected))


def test_spacing_can_be_given(pulseseg):
    Image.fromarray(IMAGE).save("a.png")
    pulseseg("foreground a.png -o b.ome.tif --spacing 0.5 --unit µm --table t.csv")
    rows = rows_of("t.csv")
    assert [float(row["area"]) * 4 for row in rows] == [int(row["num_pixels"]) for row in rows]
    assert (len(rows), rows[0]["unit"]) == (6, "um")
    assert 'PhysicalSizeX="0.5"' in tifffile.tiffcomment("b.ome.tif")


@pytest.mark.parametrize("shape", [(1, 1), (20, 30)])
def test_a_blank_image_has_a_trivial_answer(pulseseg, shape):
    np.save("a.npy", np.full(shape, 7))
    for task, value in zip(TASKS, (0, 0, 1), strict=True):
        pulseseg(f"{task} a.npy -o b.npy --table t.csv --report r.html --overwrite")
        np.testing.assert_array_equal(np.load("b.npy"), np.full(shape, value))
        assert len(rows_of("t.csv")) == value


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("objects missing.png -o b.png", 1, "missing.png: No such file"),
        ("objects empty.png -o b.png", 1, "empty.png: the file is empty"),
        ("objects text.png -o b.png --table t.csv --report r.html", 1, "not an image"),
        ("objects cut.png -o b.png", 1, "cut.png: it cannot be decoded"),
        ("objects nan.npy -o b.png", 1, "NaN"),
        ("objects volume.npy -o b.png", 1, "cannot hold a volume"),
        ("objects a.png -o b.jpg", 1, "saved exactly"),
        ("objects a.png -o a.png --overwrite", 1, "a.png is an input"),
        ("objects a.png -o b.png --overlay a.png --overwrite", 1, "a.png is an input"),
        ("objects a.png -o cut.png --mask cut.png --overwrite", 1, "cut.png is an input"),
        ("objects a.png -o text.png", 1, "--overwrite"),
        ("objects a.png -o b.png --overlay b.png", 1, "two outputs"),
        ("objects a.png -o b.png --overlay c.npy", 1, "an overlay is saved as"),
        ("objects a.png -o b.png --table t.xlsx", 1, ".csv"),
        ("objects a.png -o text.png/b.png", 1, "not a folder"),
        ("objects a.png -o b.png --mask missing.png", 1, "missing.png"),
        ("objects a.png -o b.png --size -1", 1, "size must be"),
        ("objects a.png -o b.png --size 20 --spacing 353 --unit cm", 1, "less than a pixel"),
        ("objects a.png -o b.pdf", 1, "holds a mask"),
        ("foreground a.png -o b.npy --bilevel", 1, "b.npy"),
        ("objects a.png -o b.png --outlines c.txt", 1, ".geojson"),
        ("objects a.png -o b.png --parents a.png", 1, "--table"),
        ("objects a.png -o b.png --bilevel", 2, "--bilevel"),
        ("grow a.png -o b.png", 1, "either --seeds or --point"),
        ("grow a.png -o b.png --point 5,128", 1, "not in its shape"),
        ("grow a.png -o b.png --point -1,5", 1, "not in its shape"),
        ("grow a.png -o b.png --point 1,5,5", 1, "a point is Y,X"),
        ("grow a.png -o b.png --point 5,5 --point 5,5", 1, "twice"),
        ("grow a.png -o b.png --seeds volume.npy", 1, "volume.npy: its shape"),
        ("grow a.png -o cut.png --seeds cut.png --overwrite", 1, "cut.png is an input"),
        ("measure a.png --labels a.png", 1, "name a file to write"),
        ("measure a.png --labels volume.npy --table t.csv", 1, "volume.npy: its shape"),
        ("objects a.png -o b.png --noise nan", 1, "noise must be"),
        ("objects a.png -o b.png --spacing 1,2,3", 1, "it has 2 axes"),
        ("objects a.png -o b.png --spacing 0", 1, "above 0"),
        ("objects a.png -o b.png --axes XYQ", 1, "--axes takes"),
        ("objects a.png -o b.png --channel 1", 1, "no channel"),
        ("regions a.png -o b.png --detail 2", 1, "detail must be"),
        ("regions a.png -o b.png --in-range 5", 1, "--in-range takes 2 numbers"),
        ("objects a.png -o b.png --polarity up", 2, "--polarity"),
        ("objects a.png", 2, "--output"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(pulseseg, line, status, message):
    Image.fromarray(IMAGE).save("a.png")
    Path("empty.png").touch()
    Path("text.png").write_text("notes")
    Path("cut.png").write_bytes(Path("a.png").read_bytes()[:-900])
    np.save("nan.npy", np.where(TRUTH == 1, np.nan, IMAGE))
    np.save("volume.npy", np.stack([IMAGE] * 2))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    (said,) = pulseseg(line, status=status)
    assert message in said
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("more", ["", "--chunked"])
def test_points_are_seeds_numbered_in_order(pulseseg, more):
    np.save("a.npy", IMAGE)
    places = [np.argwhere(label == TRUTH).mean(axis=0).astype(int) for label in (4, 2)]
    pulseseg(f"grow a.npy -o b.npy {more} " + " ".join(f"--point {y},{x}" for y, x in places))
    seeds = np.zeros(IMAGE.shape, int)
    seeds[*np.transpose(places)] = 1, 2
    np.testing.assert_array_equal(np.load("b.npy"), library.grow(IMAGE, seeds))
    assert np.mean((np.load("b.npy") == 1) == (TRUTH == 4)) > 0.995


@pytest.mark.parametrize("as_mask", [False, True])
@pytest.mark.parametrize("options", [{}, {"fill": True, "max_distance": 12}])
def test_seeds_are_read_as_labels_or_as_a_mask(pulseseg, as_mask, options):
    seeds = (ndimage.grey_erosion(TRUTH, 9) * 3).astype(np.uint8)
    seeds = seeds > 0 if as_mask else seeds
    Image.fromarray(IMAGE).save("a.png")
    Image.fromarray(seeds).save("seeds.png")
    line = "grow a.png --seeds seeds.png -o b.npy" + " --fill --max-distance 12" * bool(options)
    assert "6 objects" in pulseseg(line)[-1]
    np.testing.assert_array_equal(np.load("b.npy"), library.grow(IMAGE, seeds, **options))
    Image.fromarray(seeds[::-1]).save("seeds.png")
    assert "or seeds" in pulseseg(line + " --skip-existing", status=1)[0]
