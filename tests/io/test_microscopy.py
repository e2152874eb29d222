"""CZI, ND2, LIF, MRC and NRRD come with their axes, channel names and spacing."""

import mrcfile
import nibabel
import nrrd
import numpy as np
import pytest
from instruments import save_czi, save_lif, save_nd2
from samples import pictures_in, save_series

from pulseseg import io
from pulseseg.io._read import ReadOptions, opened

SCENES = np.random.default_rng(0).integers(4096, size=(2, 2, 5, 20, 30), dtype=np.uint16)
VOLUME = SCENES[0, 0]
METRES = {"Z": 2e-6, "Y": 0.3e-6, "X": 0.3e-6}
each_maker = pytest.mark.parametrize(
    ("name", "save"), [("a.czi", save_czi), ("a.lif", save_lif), ("a.nd2", save_nd2)]
)


@each_maker
def test_positions_channels_and_spacing(tmp_path, name, save):
    save(tmp_path / name, SCENES, ["DAPI", "GFP"], METRES)
    pictures = pictures_in(tmp_path / name, channel="gfp")
    np.testing.assert_array_equal([each.pixels for each in pictures], SCENES[:, 1])
    assert {(each.spacing, each.unit) for each in pictures} == {((2, 0.3, 0.3), "um")}
    with opened(tmp_path / name, ReadOptions()) as image:
        np.testing.assert_equal(
            dict(image.channels(1)), {"DAPI": SCENES[1, 0], "GFP": SCENES[1, 1]}
        )


@each_maker
def test_one_plane_that_is_not_calibrated(tmp_path, name, save):
    save(tmp_path / name, SCENES[:1, :1, :1].copy(), ["DAPI"], dict.fromkeys("XYZ", 0.0))
    picture = io.read((tmp_path / name).rename(tmp_path / "no ending"))
    np.testing.assert_array_equal(picture.pixels, VOLUME[0])
    assert picture.spacing is None


@each_maker
@pytest.mark.parametrize("share", [0.001, 0.3, 0.9])
def test_a_file_that_is_cut_short_is_refused(tmp_path, name, save, share):
    save(path := tmp_path / name, SCENES, ["DAPI", "GFP"], METRES)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=r"cut short|damaged"):
        pictures_in(path, channel="1")


def test_planes_that_were_never_taken_are_not_made_up(tmp_path):
    save_nd2(tmp_path / "a.nd2", SCENES, ["DAPI", "GFP"], METRES, taken=7)
    with pytest.raises(ValueError, match="7 of 10 planes"):
        pictures_in(tmp_path / "a.nd2", channel="0")


def test_an_mrc_volume_and_stack(tmp_path):
    mrcfile.write(path := tmp_path / "a.mrc", VOLUME, voxel_size=(1.35, 2.5, 7))
    picture = io.read(path)
    np.testing.assert_array_equal(picture.pixels, VOLUME)
    assert (picture.spacing, picture.unit) == (pytest.approx((7, 2.5, 1.35)), "A")
    with mrcfile.open(path, "r+") as file:
        file.set_image_stack()
    with pytest.raises(ValueError, match="volume or a stack"):
        io.read(path)
    path = path.rename(tmp_path / "a.mrcs")
    assert len(pictures_in(path)) == 5
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match=r"cut short|damaged"):
        io.read(path)


def test_imods_bytes_are_unsigned(tmp_path):
    values = VOLUME[0].astype(np.uint8)
    mrcfile.write(path := tmp_path / "a.mrc", values.view(np.int8))
    whole = path.read_bytes()
    path.write_bytes(whole[:152] + b"IMOD" + whole[156:])
    picture = io.read(path)
    np.testing.assert_array_equal(picture.pixels, values)
    assert picture.spacing is None


@pytest.mark.parametrize("ending", ["nrrd", "nhdr"])
@pytest.mark.parametrize(("space", "signs"), [("LPS", [-1, -1, 1]), ("RAS", [1, 1, 1])])
def test_nrrd_keeps_its_place(tmp_path, ending, space, signs):
    placed = np.array([[0, 0.5, 0], [-0.25, 0, 0], [0, 0, 2], [10, 20, 30]])
    header = {"space": space, "space directions": placed[:3], "space origin": placed[3]}
    nrrd.write(str(tmp_path / f"a.{ending}"), VOLUME.T, header)
    picture = io.read(tmp_path / f"a.{ending}")
    np.testing.assert_array_equal(picture.pixels, VOLUME)
    assert (picture.spacing, picture.unit) == ((2, 0.25, 0.5), "mm")
    assert sorted(picture.files) == sorted(tmp_path.iterdir())
    io.write(tmp_path / "b.nii", VOLUME, like=picture)
    np.testing.assert_allclose(nibabel.load(tmp_path / "b.nii").affine[:3].T, placed * signs)
    io.write(tmp_path / "b.nrrd", VOLUME, like=picture)
    saved = nrrd.read_header(str(tmp_path / "b.nrrd"))
    assert saved["space"] == "left-posterior-superior"
    found = [*saved["space directions"], saved["space origin"]]
    np.testing.assert_allclose(found, placed * signs * [-1, -1, 1])


def test_nrrd_holds_a_tilted_series(tmp_path):
    save_series(tmp_path / "ct", VOLUME, directions=(1, 0, 0, 0, 0.8, 0.6), step=(0, 0, 3.125))
    io.write(tmp_path / "a.nrrd", VOLUME, like=io.read(tmp_path / "ct"))
    directions = nrrd.read_header(str(tmp_path / "a.nrrd"))["space directions"]
    np.testing.assert_allclose(directions, [[0.75, 0, 0], [0, 0.4, 0.3], [0, 0, 3.125]])
    assert io.read(tmp_path / "a.nrrd").spacing == (2.5, 0.5, 0.75)


def test_nrrd_kinds(tmp_path):
    path, colours = tmp_path / "a.nrrd", VOLUME[:3].T.swapaxes(0, 1)
    header = {"spacings": [np.nan, 0.5, 2], "units": ["", "um", "um"]}
    nrrd.write(str(path), colours.T, header | {"kinds": ["RGB-color", "space", "space"]})
    np.testing.assert_array_equal(io.read(path).pixels, colours)
    assert (io.read(path).spacing, io.read(path).unit) == ((2, 0.5), "um")
    nrrd.write(str(path), colours.T, {"kinds": ["vector", "domain", "domain"]})
    np.testing.assert_array_equal(io.read(path, channel=2).pixels, VOLUME[2])
    nrrd.write(str(path), colours.T)
    with pytest.raises(ValueError, match="`axes"):
        io.read(path)
