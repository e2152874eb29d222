import nibabel
import nrrd
import numpy as np
import pytest
import tifffile
from PIL import Image
from samples import pictures_in, save_series

from pulseseg.io._atomic import atomic, check_outputs
from pulseseg.io._header import Geometry, Layout
from pulseseg.io._read import ReadOptions, opened, read_picture
from pulseseg.io._write import write_array, write_results

CALIBRATED = Geometry({"Z": 2.0, "Y": 0.5, "X": 0.25}, "um")
ENDINGS = ["tif", "ome.tif", "npy", "nii", "nii.gz", "nrrd"]


def labels_up_to(most, shape):
    return np.linspace(0, most, np.prod(shape)).astype(np.int32).reshape(shape)


def load(path):
    """Read with each format's own library."""
    if path.suffix == ".nrrd":
        return nrrd.read(str(path), index_order="C")[0]
    if ".nii" in path.name:
        return np.asarray(nibabel.load(path).dataobj).T.squeeze()
    return {".tif": tifffile.imread, ".npy": np.load, ".png": Image.open}[path.suffix](path)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("most", [255, 256, 65_535, 65_536, 2**24 + 1])
@pytest.mark.parametrize("shape", [(20, 3), (3, 20, 4)])
def test_labels_never_wrap(tmp_path, ending, most, shape):
    path, labels = tmp_path / f"a.{ending}", labels_up_to(most, shape)
    write_array(path, labels, CALIBRATED, overwrite=False)
    np.testing.assert_array_equal(load(path), labels)
    if ending != "npy":
        picture = read_picture(path)
        np.testing.assert_array_equal(picture.pixels, labels)
        assert (picture.spacing, picture.geometry.unit) == ((2, 0.5, 0.25)[-len(shape) :], "um")


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("shape", [(20, 30), (3, 20, 30)])
def test_a_later_frame_may_have_larger_labels(tmp_path, ending, shape):
    path, frames = tmp_path / f"a.{ending}", [labels_up_to(most, shape) for most in (9, 99_999)]
    write_results(path, iter(frames), [Layout(shape, 2, CALIBRATED)], overwrite=False)
    np.testing.assert_array_equal(load(path), frames)
    if ending != "npy":
        np.testing.assert_array_equal([each.pixels for each in pictures_in(path)], frames)


@pytest.mark.parametrize("ending", ["png", *ENDINGS])
def test_masks_are_0_and_255(tmp_path, ending):
    mask = np.eye(5, 7, dtype=bool)
    write_array(tmp_path / f"a.{ending}", mask, Geometry(), overwrite=False)
    np.testing.assert_array_equal(load(tmp_path / f"a.{ending}"), mask * np.uint8(255), strict=True)


@pytest.mark.parametrize("shapes", [[(20, 30), (30, 20), (20, 30)], [(5, 6)] * 3, [(3, 5, 6)] * 2])
def test_pages_and_positions_stay_apart(tmp_path, shapes):
    pages = [labels_up_to(9 + number, shape) for number, shape in enumerate(shapes)]
    write_results(tmp_path / "a.tif", pages, list(map(Layout, shapes)), overwrite=False)
    for picture, page in zip(pictures_in(tmp_path / "a.tif"), pages, strict=True):
        np.testing.assert_array_equal(picture.pixels, page)


@pytest.mark.parametrize(
    ("name", "labels", "message"),
    [
        ("a.png", labels_up_to(65_536, (9, 9)), "up to 65,535"),
        ("a.png", labels_up_to(9, (3, 9, 9)), "cannot hold a volume"),
        ("a.jpg", labels_up_to(9, (9, 9)), "saved exactly"),
    ],
)
def test_a_format_that_cannot_hold_the_result_is_refused(tmp_path, name, labels, message):
    with pytest.raises(ValueError, match=message):
        write_array(tmp_path / name, labels, Geometry(), overwrite=False)
    assert not list(tmp_path.iterdir())


def carry(source, output):
    picture = read_picture(source)
    write_array(output, picture.pixels > 9, picture.geometry, overwrite=False)


def test_fijis_calibration_is_carried(tmp_path):
    metadata = {"unit": "um", "spacing": 2.5, "xorigin": 12}
    volume = np.zeros((5, 6, 7), np.uint8)
    options = {"imagej": True, "resolution": (4, 2), "metadata": {"axes": "ZYX", **metadata}}
    tifffile.imwrite(tmp_path / "a.tif", volume, **options)
    carry(tmp_path / "a.tif", tmp_path / "b.tif")
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        assert file.imagej_metadata.items() >= (metadata | {"slices": 5}).items()
        assert file.pages.first.resolution == (4, 2)


def test_a_calibration_in_the_resolution_tags_stays_there(tmp_path):
    tags = {"resolution": (4000, 2000), "resolutionunit": tifffile.RESUNIT.CENTIMETER}
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((6, 7), np.uint8), **tags)
    carry(tmp_path / "a.tif", tmp_path / "b.tif")
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        assert {name: getattr(file.pages.first, name) for name in tags} == tags


@pytest.mark.parametrize("ending", ["png", "tif"])
def test_a_scans_dpi_is_carried(tmp_path, ending):
    Image.new("L", (9, 9)).save(tmp_path / "a.jpg", dpi=(300, 600))
    carry(tmp_path / "a.jpg", tmp_path / f"b.{ending}")
    with Image.open(tmp_path / f"b.{ending}") as image:
        assert image.info["dpi"] == pytest.approx((300, 600), abs=0.01)


@pytest.mark.parametrize("shape", [(5, 6, 7), (5, 6, 1), (5, 6), (5, 6, 7, 1)])
def test_nifti_keeps_both_its_transforms_and_nothing_private(tmp_path, shape):
    oblique = np.array([[0, 0.6, 2.4, -90], [-0.7, 0, 0, 12], [0, -0.8, 1.8, 4], [0, 0, 0, 1]])
    image = nibabel.Nifti1Image(np.arange(np.prod(shape), dtype="f4").reshape(shape), None)
    image.set_qform(oblique, "scanner")
    image.set_sform(oblique + np.eye(4, k=3), "mni")
    image.header["descrip"], image.header["cal_max"] = "a patient's name", 3000
    image.to_filename(tmp_path / "a.nii.gz")
    carry(tmp_path / "a.nii.gz", tmp_path / "b.nii")
    before, after = (nibabel.load(tmp_path / name) for name in ("a.nii.gz", "b.nii"))
    np.testing.assert_array_equal(after.dataobj, (before.get_fdata() > 9) * 255)
    for form in ("get_qform", "get_sform"):
        np.testing.assert_equal(getattr(after, form)(coded=True), getattr(before, form)(coded=True))
    assert after.header["cal_max"] == 0
    assert b"patient" not in (tmp_path / "b.nii").read_bytes()


def test_a_dicom_series_comes_back_as_nifti_in_its_place(tmp_path):
    save_series(tmp_path / "ct", np.zeros((4, 5, 6), np.uint16))
    carry(tmp_path / "ct", tmp_path / "b.nii.gz")
    image = nibabel.load(tmp_path / "b.nii.gz")
    assert image.shape == (6, 5, 4)
    expected = [[-0.75, 0, 0, -10], [0, -0.5, 0, -20], [0, 0, 2.5, 30], [0, 0, 0, 1]]
    np.testing.assert_allclose(image.affine, expected)


def test_a_failed_write_leaves_what_was_there(tmp_path):
    path = tmp_path / "a.png"
    path.write_text("before")
    with pytest.raises(ZeroDivisionError), atomic(path, overwrite=True) as draft:
        draft.write_text("half")
        raise ZeroDivisionError
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "before")]


def test_a_file_that_appears_meanwhile_is_not_replaced(tmp_path):
    path = tmp_path / "a.png"
    with pytest.raises(ValueError, match="overwrite=True"), atomic(path, overwrite=False) as draft:
        draft.write_text("ours")
        path.write_text("theirs")
    assert path.read_text() == "theirs"


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_an_input_is_known_under_any_name(tmp_path, link):
    (tmp_path / "a.png").touch()
    getattr(tmp_path / "b.png", link)(tmp_path / "a.png")
    with pytest.raises(ValueError, match="is an input"):
        check_outputs([tmp_path / "b.png"], [tmp_path / "a.png"], overwrite=True)


@pytest.mark.parametrize("ending", ["png", "pbm", "pdf", "zarr", *ENDINGS])
@pytest.mark.parametrize("note", ["pulseseg run 0badcafe", "pulseseg " + '{"a": "(b\\)"} #' * 130])
def test_every_format_keeps_the_writers_note(tmp_path, ending, note):
    path, mask = tmp_path / f"a.{ending}", np.eye(5, 7, dtype=bool)
    write_results(path, [mask], [Layout(mask.shape)], overwrite=False, software=note)
    with opened(path, ReadOptions()) as image:
        assert image.software == note
        np.testing.assert_array_equal(image.labels(0) > 0, mask)


def test_a_given_spacing_replaces_a_niftis_own(tmp_path):
    affine = np.array([[0, 1, 0, -90], [-1, 0, 0, 12], [0, 0, 1, 4], [0, 0, 0, 1]])
    nibabel.Nifti1Image(np.ones((5, 6, 7), "u1"), affine).to_filename(tmp_path / "a.nii")
    (picture,) = pictures_in(tmp_path / "a.nii", spacing=(3, 2, 0.5), mask=tmp_path / "a.nii")
    write_array(tmp_path / "b.nii", picture.pixels, picture.geometry, overwrite=False)
    np.testing.assert_allclose(nibabel.load(tmp_path / "b.nii").affine, affine * [0.5, 2, 3, 1])
