"""From many files to one table: channels, names, paired folders and `measure`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import roifile
import tifffile
from outputs import listing, rows_of
from PIL import Image
from samples import cells
from scipy import ndimage

import pulseseg as library
from pulseseg._catalog.tasks import TASKS

PATTERN = r"_(?P<well>[A-P]\d\d)_s(?P<site>\d+)_(?P<channel>\w+)\.tif"
SITES = {"A01_s1": 2, "A01_s2": 3, "B07_s1": 4}
OLD_COLUMNS = (
    "file,frame,unit,label,area,num_pixels,centroid-0,centroid-1,bbox-0,bbox-1,bbox-2,bbox-3,"
    "extent,equivalent_diameter_area,axis_major_length,axis_minor_length,eccentricity,"
    "orientation,perimeter,intensity_mean,intensity_std,intensity_min,intensity_max,"
)


def marker(labels):
    return (1000 + 100 * labels).astype(np.uint16)


def column(name, path="t.csv", kind=float):
    return [kind(row[name]) for row in rows_of(path)]


@pytest.fixture
def wells(pulseseg):
    """Two channels in files of their own, and true labels under the first one's name."""
    for folder in ("wells", "truth"):
        Path(folder).mkdir()
    for site, count in SITES.items():
        image, labels = cells(count, count=count)
        tifffile.imwrite(f"wells/p_{site}_dapi.tif", image)
        tifffile.imwrite(f"wells/p_{site}_gfp.tif", marker(labels))
        Image.fromarray(labels.astype(np.uint8)).save(f"truth/p_{site}_dapi.png")


@pytest.mark.parametrize("more", ["", "--chunked"])
def test_the_table_measures_every_channel(pulseseg, more):
    image, labels = cells()
    metadata = {"axes": "CYX", "Channel": {"Name": ["GFP", "DAPI", "a;=b"]}}
    stack = np.stack([marker(labels), image, image * 0], dtype=np.uint16)
    tifffile.imwrite("a.ome.tif", stack, metadata=metadata, tile=(64, 64))
    pulseseg(f"objects a.ome.tif -o b.tif --channel DAPI --table t.csv {more}")
    assert Path("t.csv").read_text().startswith(OLD_COLUMNS)
    found, numbers = tifffile.imread("b.tif"), range(1, 7)
    assert column("intensity_sum") == ndimage.sum(image, found, numbers).tolist()
    assert column("intensity_median-GFP") == ndimage.median(stack[0], found, numbers).tolist()
    assert column("intensity_max-a_=b") == column("touches_border") == [0] * 6

    pulseseg(f"measure a.ome.tif --labels b.tif --table all.csv {more}")
    assert column("intensity_mean-DAPI", "all.csv") == column("intensity_mean")
    assert column("intensity_mean-GFP", "all.csv") == column("intensity_mean-GFP")
    assert "intensity_mean" not in rows_of("all.csv")[0]


def test_channel_files_are_one_image_with_columns_from_its_name(pulseseg, wells):
    said = pulseseg("objects wells -o out --channel DAPI --table t.csv --pattern", PATTERN)
    assert said == ["3 images segmented. Results are in out"]
    assert listing("out") == [f"p_{site}_dapi.tif" for site in SITES]
    sites = [f"{row['well']}_s{row['site']}" for row in rows_of("t.csv")]
    assert sites == [site for site, count in SITES.items() for _ in range(count)]
    assert sorted(column("intensity_median-gfp")[-4:]) == [1100, 1200, 1300, 1400]


def test_channels_in_folders_of_their_own(pulseseg, wells):
    for path in Path("wells").iterdir():
        name, _, channel = path.stem.rpartition("_")
        Path("by", channel).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, f"by/{channel}/{name}.tif")
    pulseseg(r"objects by -r -o out --channel dapi --table t.csv --pattern by/(?P<channel>\w+)/")
    assert sorted(column("intensity_median-gfp")[:2]) == [1100, 1200]


def test_corrected_labels_are_measured_and_paired_through_the_pattern(pulseseg, wells):
    pulseseg("measure wells --labels truth --channel gfp --table t.csv --pattern", PATTERN)
    assert column("intensity_mean") == [1000 + 100 * label for label in column("label")]
    assert len(column("intensity_mean-dapi")) == 9


def test_nested_sets_of_labels_share_a_table(pulseseg):
    image, nuclei = cells(count=3)
    foci = np.zeros(nuclei.shape, bool)
    for count, (y, x) in enumerate(ndimage.center_of_mass(nuclei, nuclei, [1, 2, 3])):
        foci[int(y), int(x) : int(x) + 2 * count : 2] = True
    foci[0, 0] = True
    Image.fromarray(image).save("a.png")
    np.save("nuclei.npy", nuclei)
    np.save("cells.npy", 7 * ndimage.grey_dilation(nuclei, 5))
    Image.fromarray(foci).save("foci.png")
    pulseseg("measure a.png --labels cells.npy --labels nuclei.npy --labels foci.png --table t.csv")
    found = [(row["labels"], row["parent"], row["children"]) for row in rows_of("t.csv")]
    assert found[:6] == [("cells", "", "1")] * 3 + [
        ("nuclei", f"{7 * n}", f"{n - 1}") for n in (1, 2, 3)
    ]
    assert sorted(found[6:]) == [("foci", parent, "") for parent in "0233"]
    pulseseg("objects a.png -o b.png --parents cells.npy --children foci.png --table n.csv")
    assert sorted(zip(column("parent", "n.csv"), column("children", "n.csv"), strict=True)) == [
        (7, 0),
        (14, 1),
        (21, 2),
    ]


def test_all_front_ends_count_a_masks_parts_through_faces(pulseseg):
    mask = np.kron(np.eye(3), np.ones((9, 9))) > 0
    Image.fromarray(mask).save("a.png")
    pulseseg("measure a.png --labels a.png --table t.csv --thin")
    table = library.measure(mask, thin=True)
    assert column("label") == table["label"].tolist() == [1, 2, 3]
    assert column("length") == table["length"].tolist()


def test_masks_are_paired_by_name_and_folder(pulseseg, plate):
    for folder in ("plate/b", "masks/b"):
        Path(folder).mkdir(parents=True)
    shutil.copy(plate / "3.png", plate / "b/3.png")
    widths = {"3": 10, "4": 20, "5": 30, "b/3": 40, "spare": 50}
    for name, width in widths.items():
        np.save(f"masks/{name}.npy", np.indices((96, 128))[1] < width)
    note, _ = pulseseg("regions plate -r -o out --mask masks")
    assert "spare.npy" in note
    for name in ("3", "4", "5", "b/3"):
        assert np.count_nonzero(tifffile.imread(f"out/{name}.tif")) == 96 * widths[name]
    pulseseg("regions plate/b/3.png -o one.tif --mask masks")
    assert np.count_nonzero(tifffile.imread("one.tif")) == 96 * 40


@pytest.mark.parametrize(
    ("copy", "remove", "message"),
    [
        (None, "truth/p_A01_s2_dapi.png", "has no file for wells/p_A01_s2_dapi.tif"),
        (None, "wells/p_A01_s2_gfp.tif", "no file of channel gfp goes with wells/p_A01_s2_dapi"),
        ("truth/p_A01_s2_dapi.tif", None, "several files for wells/p_A01_s2_dapi.tif"),
        ("wells/thumbnail.tif", None, "does not match wells/thumbnail.tif"),
        ("wells/p_A01_s1_gfp.tiff", None, "p_A01_s1_gfp.tiff are both channel gfp"),
    ],
)
def test_an_unpaired_or_ambiguous_file_is_named(pulseseg, wells, copy, remove, message):
    if copy:
        shutil.copy("wells/p_A01_s1_dapi.tif", copy)
    else:
        Path(remove).unlink()
    (said,) = pulseseg("measure wells --labels truth --table t.csv --pattern", PATTERN, status=1)
    assert message in said.replace("\\", "/")
    assert not Path("t.csv").exists()


@pytest.mark.parametrize(
    ("pattern", "more", "message"),
    [
        ("(", "", "not a regular expression"),
        (r"\d+", "", "needs a named group"),
        (r"(?P<frame>\d+)", "", "its own column frame"),
        (PATTERN, "", "channels are dapi, gfp: choose one with --channel"),
        (r"(?P<well>[A-P]\d\d)_s\d_(?P<channel>\w+)", "--channel 0", "tells them apart"),
    ],
)
def test_a_pattern_that_cannot_work_is_refused(pulseseg, wells, pattern, more, message):
    (said,) = pulseseg(f"objects wells -o out {more} --pattern", pattern, status=1)
    assert message in said and not Path("out").exists()


def test_one_mask_is_not_taken_for_two_images_of_one_name(pulseseg, plate):
    shutil.copytree(plate, "masks")
    shutil.copytree(plate, "other")
    assert "would serve both" in pulseseg("regions plate other -o out --mask masks", status=1)[0]


def test_a_channel_of_another_shape_is_named(pulseseg, wells):
    tifffile.imwrite("wells/p_A01_s2_gfp.tif", np.zeros((5, 5), np.uint8))
    said = pulseseg("objects wells -o out --channel dapi --pattern", PATTERN, status=1)
    assert "p_A01_s2_gfp.tif: its shape" in said[0] and "1 failed" in said[1]


def test_parts_of_names_stay_text(pulseseg, plate):
    for name in ("=1+1", "-2", "@x"):
        shutil.copy(plate / "3.png", f"{name}.png")
    pulseseg(r"objects . -o out --image-table t.csv --pattern (?P<name>.*)\.png")
    assert column("name", kind=str) == ["-2", "'=1+1", "'@x"]


def test_outlines_of_a_folder_and_of_existing_labels(pulseseg, plate):
    pulseseg("foreground plate -o out --outlines out")
    shapes = [json.loads(Path(f"out/{n}.geojson").read_text()) for n in (3, 4, 5)]
    assert [len(each["features"]) for each in shapes] == [3, 4, 5]
    pulseseg("measure plate --labels out --outlines rois --outline-format roi")
    assert [len(roifile.roiread(f"rois/{n}.zip")) for n in (3, 4, 5)] == [3, 4, 5]


@pytest.mark.parametrize("task", [name for name, task in TASKS.items() if task.takes_estimate])
def test_one_images_estimate_serves_a_whole_plate(pulseseg, plate, task):
    images = {n: np.array(Image.open(plate / f"{n}.png")) for n in (3, 4, 5)}
    images[5] = ~images[5]
    Image.fromarray(images[5]).save(plate / "5.png")
    line = f"{task} plate -o out --format npy --image-table t.csv --skip-existing --estimate-from "
    pulseseg(line + "plate/3.png")
    assert column("estimated_polarity", kind=str) == ["bright"] * 3
    estimate = library.estimate(images[3], task=task)
    for n, image in images.items():
        expected = getattr(library, task)(image, estimate=estimate)
        np.testing.assert_array_equal(np.load(f"out/{n}.npy") > 0, expected > 0)
    assert "3 kept" in pulseseg(line + "plate/3.png")[-1]
    assert "other options" in " ".join(pulseseg(line + "plate/5.png", status=1))
