import errno
import json
import threading
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
import zarr
from ome_zarr_models.v05 import Image, ImageLabel
from samples import cells, ome_zarr, pictures_in

from pulseseg import io
from pulseseg.io._header import Geometry, Layout
from pulseseg.io._write import write_array, write_results

GRAY = cells()[0]
VOLUME = np.stack([GRAY, GRAY // 2, GRAY // 3])


@pytest.mark.parametrize("version", ["0.4", "0.5", "0.6"])
def test_axes_channels_and_scale(tmp_path, version):
    array = np.stack([[VOLUME, 255 - VOLUME]] * 2)
    units = ["second", None, "nanometer", "micrometer", "micrometer"]
    path = ome_zarr(tmp_path / "a.zarr", array, "tczyx", [5, 1, 2000, 0.5, 0.25], units, version)
    first, _ = pictures_in(path, channel="gfp")
    np.testing.assert_array_equal(first.pixels, 255 - VOLUME)
    assert first.spacing == pytest.approx((2, 0.5, 0.25)) and first.geometry.unit == "um"
    with pytest.raises(ValueError, match=r"0 \(DAPI\), 1 \(GFP\)"):
        pictures_in(path)


@pytest.mark.parametrize("more", [{}, {"axes": list("tczyx")}])
def test_versions_before_scales(tmp_path, more):
    group = zarr.create_group(tmp_path / "a.zarr", zarr_format=2)
    group.create_array("s0", data=GRAY[None, None, None])
    group.attrs["multiscales"] = [{"datasets": [{"path": "s0"}], **more}]
    (picture,) = pictures_in(tmp_path / "a.zarr")
    np.testing.assert_array_equal(picture.pixels, GRAY)
    assert picture.spacing is None


def test_a_plain_array_goes_by_its_dimension_names(tmp_path):
    zarr.create_array(tmp_path / "named", data=VOLUME.T, dimension_names=["x", "y", "z"])
    zarr.create_array(tmp_path / "bare.zarr", data=VOLUME, zarr_format=2)
    for name in ("named", "bare.zarr"):
        np.testing.assert_array_equal(pictures_in(tmp_path / name)[0].pixels, VOLUME)
    zarr.create_array(tmp_path / "colour.zarr", data=VOLUME.T)
    with pytest.raises(ValueError, match='axes="YXS"'):
        pictures_in(tmp_path / "colour.zarr")


def test_a_collection_of_one_is_opened_and_of_more_is_asked_about(tmp_path):
    path = tmp_path / "a.zarr"
    zarr.create_group(path, attributes={"ome": {"version": "0.5", "bioformats2raw.layout": 3}})
    zarr.create_group(path / "OME")
    ome_zarr(path / "0", GRAY, "yx")
    np.testing.assert_array_equal(pictures_in(path)[0].pixels, GRAY)
    ome_zarr(path / "1", GRAY, "yx")
    with pytest.raises(ValueError, match="name one of the images"):
        pictures_in(path)
    zarr.open_group(path).attrs["ome"] = {"plate": {}}
    with pytest.raises(ValueError, match="fields of view"):
        pictures_in(path)


def test_the_result_lies_on_the_image(tmp_path):
    units = ["second", "micrometer", "micrometer"]
    path = ome_zarr(tmp_path / "a.zarr", VOLUME, "tyx", [5, 0.5, 0.25], units)
    group = zarr.open_group(path)
    ome = group.attrs["ome"]
    (multiscale,) = ome["multiscales"]
    shift = {"type": "translation", "translation": [0, 10, 20]}
    multiscale["datasets"][0]["coordinateTransformations"].append(shift)
    multiscale["coordinateTransformations"] = [{"type": "scale", "scale": [1, 2, 2]}, shift]
    group.attrs["ome"] = ome

    frames = np.random.default_rng(0).integers(70_000, size=(2, 9, 2051), dtype=np.int32)
    layout = Layout((9, 2051), 2, pictures_in(path)[0].geometry)
    write_results(out := tmp_path / "b.ome.zarr", frames, [layout], overwrite=False)
    ome = json.loads((out / "zarr.json").read_text())["attributes"]["ome"]
    (multiscale,) = ome["multiscales"]
    assert ome["version"] == "0.5" and "image-label" in ome
    assert multiscale["axes"] == [
        {"name": "t", "type": "time", "unit": "second"},
        {"name": "y", "type": "space", "unit": "micrometer"},
        {"name": "x", "type": "space", "unit": "micrometer"},
    ]
    for step, dataset in zip((1, 2, 4), multiscale["datasets"], strict=True):
        assert dataset["coordinateTransformations"] == [
            {"type": "scale", "scale": [5, step, step / 2]},
            {"type": "translation", "translation": [0, 30, 60]},
        ]
        level = zarr.open_array(out / dataset["path"])
        assert level.metadata.dimension_names == ("t", "y", "x")
        np.testing.assert_array_equal(level, frames[:, ::step, ::step])


def test_an_unknown_scale_stays_unknown(tmp_path):
    (picture,) = pictures_in(ome_zarr(tmp_path / "a.zarr", GRAY, "yx"))
    write_array(tmp_path / "b.zarr", GRAY, picture.geometry, overwrite=False)
    assert picture.spacing is pictures_in(tmp_path / "b.zarr")[0].spacing is None


@pytest.mark.parametrize("geometry", [Geometry(), Geometry({"Z": 2, "Y": 0.5, "X": 0.5}, "um")])
@pytest.mark.parametrize("frames", [1, 2])
@pytest.mark.parametrize("shape", [(9, 2051), (3, 9, 140)])
def test_our_stores_are_valid(tmp_path, shape, frames, geometry):
    results, layout = np.ones((frames, *shape), np.int32), Layout(shape, frames, geometry)
    write_results(tmp_path / "a.zarr", results, [layout], overwrite=False)
    for model in (Image, ImageLabel):
        found = model.from_zarr(zarr.open_group(tmp_path / "a.zarr", mode="r"))
        assert found.members["0"].shape == layout.whole_shape


def test_only_a_store_that_is_wholly_ours_is_replaced(tmp_path):
    raw = ome_zarr(tmp_path / "raw.zarr", GRAY, "yx")
    for name in ("ours.zarr", "added.zarr", "earlier.zarr"):
        io.write(tmp_path / name, GRAY)
    zarr.open_group(tmp_path / "added.zarr").create_array("notes", data=GRAY)
    zarr.open_group(tmp_path / "earlier.zarr").attrs["pulseseg"] = "pulseseg run 0badcafe"
    for path in (raw, tmp_path / "added.zarr"):
        for overwrite in (False, True):
            with pytest.raises(ValueError, match="did not write") as raised:
                io.write(path, GRAY // 2, overwrite=overwrite)
            assert "overwrite" not in str(raised.value).removeprefix(str(path))
        with pytest.raises(ValueError, match="did not write"):
            write_array(path, GRAY // 2, Geometry(), overwrite=True)
        np.testing.assert_array_equal(io.read(path).pixels, GRAY)
    for name in ("ours.zarr", "earlier.zarr"):
        io.write(tmp_path / name, GRAY // 2, overwrite=True)
        np.testing.assert_array_equal(io.read(tmp_path / name).pixels, GRAY // 2)


def test_a_full_disk_leaves_no_draft_though_other_chunks_are_under_way(tmp_path, monkeypatch):
    begun, failed, ended = (threading.Event() for _ in range(3))
    mkdir = Path.mkdir

    def make(path, *arguments, **options):
        if "c" not in path.relative_to(tmp_path).parts or failed.is_set():
            return mkdir(path, *arguments, **options)
        if begun.is_set():
            raise OSError(errno.ENOSPC, "No space left on device")
        begun.set()
        failed.wait(20)
        try:
            return mkdir(path, *arguments, **options)
        finally:
            ended.set()

    monkeypatch.setattr(Path, "mkdir", make)
    labels = da.ones((2048, 1024), dtype=np.uint8, chunks=1024)
    with dask.config.set(num_workers=2), pytest.raises(OSError, match="No space"):
        write_array(tmp_path / "a.zarr", labels, Geometry(), overwrite=False)
    failed.set()
    assert ended.wait(20) and not list(tmp_path.iterdir())
