"""An outline, filled again, gives exactly its object's pixels."""

import json

import numpy as np
import pytest
import roifile
from scipy import ndimage
from skimage.measure import grid_points_in_poly

from pulseseg import io
from pulseseg.io._header import Layout
from pulseseg.io._outlines import outline_writer


def filled(rings, shape):
    """By the even-odd rule, at pixel centres."""
    masks = [grid_points_in_poly(shape, np.asarray(ring)[:, ::-1] - 0.5) for ring in rings]
    return np.sum(masks, 0) % 2 == 1


def area(ring):
    x, y = np.transpose(ring)
    return (x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def tangle(seed, shape=(13, 17)):
    """Labels with holes, islands, separate parts and diagonal contacts."""
    rng = np.random.default_rng(seed)
    return rng.choice([0, 1, 7, 70_000], shape, p=rng.dirichlet([1, 3, 1, 1]))


@pytest.mark.parametrize("seed", range(20))
def test_geojson_has_valid_polygons_around_each_label(tmp_path, seed):
    io.write(tmp_path / "a.geojson", labels := tangle(seed))
    features = json.loads((tmp_path / "a.geojson").read_text())["features"]
    assert [int(each["properties"]["name"]) for each in features] == sorted({*labels.flat} - {0})
    for feature in features:
        geometry, own = feature["geometry"], labels == int(feature["properties"]["name"])
        polygons = geometry["coordinates"]
        polygons = [polygons] if geometry["type"] == "Polygon" else polygons
        parts, count = ndimage.label(own)
        assert len(polygons) == count
        for part, (outer, *holes) in enumerate(polygons, 1):
            np.testing.assert_array_equal(filled([outer, *holes], own.shape), parts == part)
            assert area(outer) > 0 and all(area(hole) < 0 for hole in holes)
            for ring in (outer, *holes):
                assert ring[0] == ring[-1] and len({*map(tuple, ring)}) == len(ring) - 1


@pytest.mark.parametrize("seed", range(10))
def test_imagej_has_a_roi_around_each_label(tmp_path, seed):
    labels = np.pad(tangle(seed), 2, constant_values=0)
    labels[0, :3] = 3
    io.write(tmp_path / "a.zip", labels)
    again = np.zeros_like(labels)
    for roi in roifile.roiread(tmp_path / "a.zip"):
        again[filled(roi.coordinates(multi=True), labels.shape)] = int(roi.name)
    np.testing.assert_array_equal(again, labels)


@pytest.mark.parametrize("ending", ["geojson", "zip"])
def test_planes_and_frames_are_marked_and_runs_agree(tmp_path, ending):
    frames = np.zeros((2, 3, 5, 6), bool)
    frames[0, 2, 1, 1] = frames[1, 0, 2:4, 3] = frames[1, 1, 0, 0] = True
    paths = [tmp_path / f"{name}.{ending}" for name in "ab"]
    for path in paths:
        with outline_writer(path, [Layout((3, 5, 6), 2)], overwrite=False) as add:
            for frame in frames:
                add(frame)
    assert paths[0].read_bytes() == paths[1].read_bytes()
    if ending == "zip":
        found = [(r.name, r.z_position, r.t_position) for r in roifile.roiread(path)]
        assert found == [("1_z3_t1", 3, 1), ("1_z1_t2", 1, 2), ("2_z2_t2", 2, 2)]
    else:
        planes = [each["geometry"]["plane"] for each in json.loads(path.read_text())["features"]]
        assert [(plane["z"], plane["t"]) for plane in planes] == [(2, 0), (0, 1), (1, 1)]


def test_no_objects_give_an_empty_collection(tmp_path):
    io.write(tmp_path / "a.geojson", np.zeros((4, 5), int))
    assert json.loads((tmp_path / "a.geojson").read_text())["features"] == []
