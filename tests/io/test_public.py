"""A script keeps units and orientation as the command does."""

import subprocess
import sys

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from samples import cells

from pulseseg import io

GRAY, LABELS = cells()
CHANNELS = np.stack([GRAY, GRAY // 2])


@pytest.fixture
def stack(tmp_path):
    sizes = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5}
    metadata = {"axes": "TCYX", "Channel": {"Name": ["DAPI", "GFP"]}, **sizes}
    tifffile.imwrite(tmp_path / "a.ome.tif", [CHANNELS, CHANNELS + 1], metadata=metadata)
    return str(tmp_path / "a.ome.tif")


def test_a_frame_and_a_channel_are_chosen(stack):
    picture = io.read(stack, frame=1, channel="gfp")
    np.testing.assert_array_equal(picture.pixels, CHANNELS[1] + 1)
    assert (picture.channel, picture.unit) == ("GFP", "um")
    assert picture.options == {"mask": None, "spacing": (0.5, 0.25), "channel_axis": None}
    frames = [each.pixels for each in io.read_frames(stack, channel=0)]
    np.testing.assert_array_equal(frames, [GRAY, GRAY + 1])
    assert io.read(stack, frame=0, channel=0, spacing=2, unit="micron").spacing == (2, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"frame": 0}, r"`channel` 0 \(DAPI\), 1 \(GFP\)"),
        ({"channel": 0}, "2 pages or time points.*`frame`"),
        ({"channel": 0, "frame": 2}, "`frame` must be from 0 to 1"),
        ({"axes": "ZYX"}, '`axes="ZYX"` does not fit'),
        ({"axes": "ABC"}, "`axes` takes"),
        ({"spacing": (1, 2, 3)}, "`spacing` has 3"),
        ({"spacing": 0}, "`spacing` must be"),
        ({"unit": "um"}, "`unit` goes with"),
    ],
)
def test_errors_name_arguments(stack, arguments, message):
    with pytest.raises(ValueError, match=message) as raised:
        io.read(stack, **arguments)
    assert " --" not in str(raised.value)


def test_a_result_lies_on_its_image(tmp_path):
    affine = np.array([[0, 0.6, 0, -90], [-0.7, 0, 0, 12], [0, 0, 1.8, 4], [0, 0, 0, 1]])
    nibabel.Nifti1Image(CHANNELS.T, affine).to_filename(tmp_path / "a.nii")
    picture = io.read(tmp_path / "a.nii")
    io.write(path := tmp_path / "new" / "b.nii.gz", [LABELS, LABELS], like=picture)
    np.testing.assert_allclose(nibabel.load(path).affine, affine, atol=1e-6)
    np.testing.assert_array_equal(io.read_labels(path, like=picture), [LABELS, LABELS])


def test_writing_loses_nothing(tmp_path):
    Image.fromarray(GRAY).save(tmp_path / "a.png")
    picture = io.read(tmp_path / "a.png")
    with pytest.raises(ValueError, match="is an input"):
        io.write(tmp_path / "a.png", LABELS, like=picture, overwrite=True)
    with pytest.raises(ValueError, match="shape of labels"):
        io.write(tmp_path / "b.png", LABELS.T, like=picture)
    io.write(tmp_path / "b.png", LABELS)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        io.write(tmp_path / "b.png", LABELS > 0)
    io.write(tmp_path / "b.png", LABELS > 0, overwrite=True)
    np.testing.assert_array_equal(io.read_labels(tmp_path / "b.png"), 255 * (LABELS > 0))


def test_a_plain_picture_loads_no_extra(tmp_path):
    Image.fromarray(GRAY).save(tmp_path / "a.png")
    code = "import pulseseg, sys; pulseseg.io.read(sys.argv[1]); print(*sys.modules)"
    said = subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.png"], text=True)
    assert not {*said.split()} & {"dask", "zarr", "nibabel", "pydicom", "tifffile", "numba"}
