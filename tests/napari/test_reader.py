import nibabel
import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from npe2 import PluginManager, PluginManifest
from PIL import Image
from samples import ome_zarr, save_series

from pulseseg import io
from pulseseg.io._formats import READ
from pulseseg.napari import _reader
from pulseseg.napari._stack import has_time_axis, stack_of

VALUES = np.random.default_rng(0).integers(0, 250, (3, 2, 5, 24, 32), np.uint8)
PLANE, VOLUME = VALUES[0, 0, 0], VALUES[0, 0]


def layers_of(path):
    PluginManager.instance().discover()
    return ViewerModel().open(str(path), plugin="pulseseg")


def test_the_manifest_names_every_ending_that_the_command_reads():
    (reader,) = PluginManifest.from_distribution("pulseseg").contributions.readers
    assert set(reader.filename_patterns) == {f"*{e}" for e in READ if not e.startswith(".ome.")}


def test_a_film_of_channels_keeps_names_and_units(tmp_path):
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2}
    metadata = {"axes": "TCZYX", "Channel": {"Name": ["DAPI", "GFP"]}} | sizes
    tifffile.imwrite(tmp_path / "well.ome.tif", VALUES, metadata=metadata)
    layers = layers_of(tmp_path / "well.ome.tif")
    assert [layer.name for layer in layers] == ["well DAPI", "well GFP"]
    for channel, layer in enumerate(layers):
        assert np.array_equal(layer.data.compute(), VALUES[:, channel])
        stack = stack_of(layer, None, planes_alone=has_time_axis(layer))
        assert (stack.spacing, stack.unit, len(stack.frames)) == ((2, 0.5, 0.5), "μm", 3)


def save_nifti(path):
    nibabel.save(nibabel.Nifti1Image(VOLUME.T, np.diag([0.8, 0.8, 3, 1])), path)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.png", Image.fromarray(PLANE).save),
        ("a.jpg", Image.fromarray(np.moveaxis(VOLUME[:3], 0, 2)).save),
        ("clear.png", Image.fromarray(np.dstack([PLANE, (PLANE > 3) * np.uint8(255)])).save),
        ("a.pdf", Image.fromarray(PLANE).save),
        ("a.nii.gz", save_nifti),
        ("series", lambda path: save_series(path, VOLUME.astype(np.int16))),
        ("a.ome.zarr", lambda path: ome_zarr(path, VOLUME, "zyx", [2, 1, 1])),
    ],
)
def test_a_layer_is_what_the_command_would_segment(tmp_path, name, save):
    save(tmp_path / name)
    (layer,), picture = layers_of(tmp_path / name), io.read(tmp_path / name)
    stack = stack_of(layer, None, planes_alone=has_time_axis(layer))
    assert np.array_equal(stack.pixels_of(()), picture.pixels)
    assert np.array_equal(stack.mask_of(()), picture.mask)
    assert stack.layout["channel_axis"] == picture.channel_axis
    assert stack.spacing == pytest.approx(picture.spacing or (1, 1))


def test_pages_of_one_size_share_a_layer_though_one_is_gray(tmp_path):
    colour = np.moveaxis(VOLUME[:3], 0, 2)
    pages = [np.dstack([PLANE] * 3), colour, colour[:20]]
    first, *others = map(Image.fromarray, pages)
    first.save(tmp_path / "book.tif", save_all=True, append_images=others)
    film, odd = layers_of(tmp_path / "book.tif")
    assert np.array_equal(film.data.compute(), pages[:2]) and film.rgb and has_time_axis(film)
    assert np.array_equal(odd.data, pages[2]) and not odd.visible


def test_unnamed_axes_become_sliders(tmp_path):
    np.save(tmp_path / "bare.npy", VALUES[:, 0])
    assert np.array_equal(layers_of(tmp_path / "bare.npy")[0].data.compute(), VALUES[:, 0])


def test_a_large_picture_is_a_lazy_pyramid(tmp_path, monkeypatch):
    monkeypatch.setattr(_reader, "_LARGEST_EAGER", 100)
    monkeypatch.setattr(_reader, "_LARGEST_SHOWN", 8)
    ome_zarr(tmp_path / "slide.ome.zarr", PLANE, "yx", chunks=16)
    (layer,) = layers_of(tmp_path / "slide.ome.zarr")
    assert np.array_equal(layer.data[0].compute(), PLANE) and layer.data[-1].shape == (6, 8)


def test_our_results_open_as_labels(tmp_path):
    save_nifti(tmp_path / "ct.nii")
    io.write(tmp_path / "labels.nii", VOLUME // 100, like=io.read(tmp_path / "ct.nii"))
    (layer,) = layers_of(tmp_path / "labels.nii")
    assert type(layer).__name__ == "Labels" and np.array_equal(layer.data, VOLUME // 100)
    assert layer.scale == pytest.approx((3, 0.8, 0.8))


def test_a_damaged_file_is_named_and_a_folder_of_pictures_is_left_to_others(tmp_path):
    for name in ("a.png", "b.png"):
        (tmp_path / name).write_bytes(b"not a picture")
    with pytest.raises(ValueError, match=r"a\.png"):
        layers_of(tmp_path / "a.png")
    assert _reader.reader_for(str(tmp_path)) is None
