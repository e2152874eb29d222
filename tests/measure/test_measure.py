import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import regionprops_table
from tilings import InSmallTiles

from pulseseg import measure

ALWAYS = (
    *("label", "area", "num_pixels", "centroid", "bbox", "extent", "equivalent_diameter_area"),
    *("axis_major_length", "axis_minor_length"),
    *("intensity_mean", "intensity_std", "intensity_min", "intensity_max"),
)


def blobs(shape, rng):
    """Objects that touch each other and the border, some in several pieces."""
    field = ndimage.gaussian_filter(rng.normal(size=shape), 2)
    return ndimage.label(field > 0)[0] % 7 * 3 + (field > field.std())


def assert_same(ours, theirs):
    assert ours.keys() == theirs.keys()
    for name in ours:
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-7, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("shape", "spacing"),
    [((70, 150), None), ((70, 150), 0.3), ((90, 67), (2, 0.5)), ((35, 40, 70), (3, 1, 0.5))],
)
@pytest.mark.parametrize("channels", [(), (3,)])
def test_agrees_with_scikit_image_on_any_tiles(seed, shape, spacing, channels):
    rng = np.random.default_rng(seed)
    labels, image = blobs(shape, rng), rng.integers(0, 4096, shape + channels, np.uint16)
    flat = ("eccentricity", "orientation") + ("perimeter",) * (np.ndim(spacing) == 0)
    theirs = regionprops_table(labels, image, ALWAYS + flat * (len(shape) == 2), spacing=spacing)
    if spacing == (2, 0.5):
        theirs["perimeter"] = np.full(len(theirs["label"]), np.nan)
    axis = -1 if channels else None
    assert_same(measure(labels, image, spacing=spacing, channel_axis=axis), theirs)
    assert_same(measure(InSmallTiles(labels), image, spacing=spacing, channel_axis=axis), theirs)


def test_perimeters_of_specks_and_threads():
    labels = np.random.default_rng(0).integers(0, 3, (80, 140))
    theirs = regionprops_table(labels, properties=["perimeter"])["perimeter"]
    np.testing.assert_allclose(measure(InSmallTiles(labels))["perimeter"], theirs)


def test_points_lines_and_squares():
    labels = np.zeros((12, 12), np.uint8)
    labels[0, 0], labels[2, 1:6], labels[4:9, 0], labels[8:11, 8:11] = 1, 2, 3, 4
    labels[[4, 5, 6], [3, 4, 5]] = 5
    theirs = regionprops_table(
        labels, labels, (*ALWAYS, "eccentricity", "orientation", "perimeter")
    )
    assert_same(measure(labels, labels), theirs)


def test_huge_labels_cost_nothing_and_stay_exact():
    table = measure(np.array([[2**63 + 1, 0, 5]], np.uint64))
    assert table["label"].tolist() == [5, 2**63 + 1]


def test_a_large_offset_does_not_spoil_the_deviation():
    image = 1e9 + np.random.default_rng(0).normal(size=(100, 200))
    table = measure(InSmallTiles(np.ones(image.shape, int)), image)
    assert table["intensity_std"][0] == pytest.approx(image.std(), rel=1e-6)


@pytest.mark.parametrize("shape", [(1, 1), (100, 200), (3, 4, 5)])
def test_no_objects_give_every_column_and_no_rows(shape):
    labels = np.zeros(shape, int)
    table = measure(InSmallTiles(labels), labels)
    assert table.keys() == measure(labels + 1, labels).keys()
    assert {len(column) for column in table.values()} == {0}


def test_nan_spoils_only_the_object_that_covers_it():
    table = measure([[0, 1, 1, 2]], [[np.nan, np.nan, 1, 2]])
    for name in ("intensity_mean", "intensity_min", "intensity_max"):
        np.testing.assert_array_equal(table[name], [np.nan, 2])


def test_a_volume_of_one_plane_has_its_depth():
    assert measure(np.ones((1, 2, 2), int), spacing=(5, 1, 1))["area"] == [20]


def test_channels_on_the_first_axis():
    table = measure([[1, 1]], [[[1, 3]], [[10, 30]]], channel_axis=0)
    assert (table["intensity_mean-0"], table["intensity_mean-1"]) == (2, 20)


@pytest.mark.parametrize(
    ("labels", "image", "options", "message"),
    [
        ([[True]], None, {}, "must be integers"),
        ([[1.0]], None, {}, "must be integers"),
        ([[-1]], None, {}, "or above"),
        ([1, 2], None, {}, "2 or 3 spatial axes"),
        ([[1]], [[1, 2]], {}, "not the labels'"),
        ([[1]], [[[1, 2, 3]]], {}, "channel_axis"),
        ([[1]], [[1j]], {}, "real numbers"),
        ([[1]], None, {"spacing": (1, 0)}, "spacing"),
    ],
)
def test_bad_input(labels, image, options, message):
    with pytest.raises(ValueError, match=message):
        measure(labels, image, **options)
