"""A file read in chunks gives the picture that it gives when read whole."""

import pickle

import dask.array as da
import numpy as np
import pytest
import tifffile
from samples import ome_zarr, pictures_in

from pulseseg.io import _lazy as lazy
from pulseseg.io._discover import source_at
from pulseseg.io._header import Layout
from pulseseg.io._read import ReadOptions, open_image
from pulseseg.io._write import write_results

RGBA = np.random.default_rng(0).integers(256, size=(150, 203, 4), dtype=np.uint8)
RGB, GRAY, STACK = RGBA[..., :3], RGBA[..., 0], np.moveaxis(RGBA, -1, 0).astype(np.uint16)
TILED = {"tile": (32, 48), "compression": "zlib"}
PLANAR = {"photometric": "rgb", "planarconfig": "separate"}
TIFFS = {
    "tiles": (GRAY, TILED),
    "uncompressed tiles": (GRAY, {"tile": (32, 48)}),
    "strips": (STACK[0], {"rowsperstrip": 7, "compression": "lzw", "predictor": True}),
    "uncompressed, big-endian": (STACK[0], {"byteorder": ">"}),
    "JPEG": (RGB, {"tile": (32, 48), "compression": "jpeg"}),
    "planar": (STACK[:3], TILED | PLANAR),
    "planar strips": (STACK[:3], {"rowsperstrip": 7, "compression": "zlib"} | PLANAR),
    "alpha": (RGBA, TILED | {"extrasamples": ["assocalpha"]}),
    "gray as RGB": (np.dstack([GRAY] * 3), TILED),
    "palette": (GRAY, TILED | {"colormap": 256 * STACK[:3].reshape(3, -1)[:, :256]}),
    "white is zero": (GRAY, TILED | {"photometric": "miniswhite"}),
    "one bit": (GRAY > 99, TILED),
    "turned": (GRAY, TILED | {"extratags": [(274, "H", 1, 6)]}),
    "volume": (STACK, TILED | {"ome": True, "metadata": {"axes": "ZYX"}}),
    "time": (STACK, {"imagej": True, "metadata": {"axes": "TYX"}}),
    "deep tiles": (STACK, {"tile": (3, 32, 48), "photometric": "minisblack", "volumetric": True}),
}


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(lazy, "_CHUNK_PIXELS", 6000)


def assert_reads_alike(path, **reading):
    with open_image(source_at(path), ReadOptions(**reading)) as image:
        assert image.has_chunks
        image.is_chunked = True
        pictures = pickle.loads(pickle.dumps(list(image.pictures())))
    for picture, whole in zip(pictures, pictures_in(path, **reading), strict=True):
        assert picture.pixels.npartitions > 2 and picture.channel_axis == whole.channel_axis
        for name in ("pixels", "intensities", "mask"):
            found, wanted = getattr(picture, name), getattr(whole, name)
            np.testing.assert_array_equal(found, wanted, strict=True)


@pytest.mark.parametrize("form", TIFFS)
def test_tiff(tmp_path, form):
    array, options = TIFFS[form]
    tifffile.imwrite(tmp_path / "a.tif", array, **options)
    assert_reads_alike(tmp_path / "a.tif", axes="ZYX" if form == "deep tiles" else None)


def test_one_channel_of_each_format(tmp_path):
    np.save(tmp_path / "a.npy", RGBA)
    assert_reads_alike(tmp_path / "a.npy", axes="YXC", channel="2")
    assert_reads_alike(ome_zarr(tmp_path / "a.zarr", STACK, "cyx"), channel="2")
    tifffile.imwrite(tmp_path / "a.tif", STACK, ome=True, metadata={"axes": "CYX"}, **TILED)
    assert_reads_alike(tmp_path / "a.tif", channel="2")


def test_a_mask(tmp_path):
    np.save(tmp_path / "a.npy", GRAY)
    tifffile.imwrite(tmp_path / "mask.tif", GRAY // 128, **TILED)
    assert_reads_alike(tmp_path / "a.npy", mask=tmp_path / "mask.tif")


@pytest.mark.parametrize("ending", ["tif", "ome.tif", "npy", "zarr"])
@pytest.mark.parametrize("shape", [(2, 1100, 1300), (2, 5, 70, 600)])
def test_lazy_results_are_saved_whole(tmp_path, monkeypatch, ending, shape):
    monkeypatch.setattr(lazy, "_BAND_PIXELS", 100_000)
    labels = np.random.default_rng(0).integers(99_999, size=shape[:-1], dtype=np.int32)
    labels = labels[..., np.newaxis] + np.arange(shape[-1], dtype=np.int32)
    path, layout = tmp_path / f"a.{ending}", Layout(shape[1:], 2)
    write_results(path, da.from_array(labels, 333), [layout], overwrite=False)
    saved = pictures_in(path, axes=layout.axes if ending == "npy" else None)
    np.testing.assert_array_equal([picture.pixels for picture in saved], labels)
    if ending == "zarr" and len(shape) == 3:
        coarser = [picture.pixels for picture in pictures_in(path / "1")]
        np.testing.assert_array_equal(coarser, labels[:, ::2, ::2])
