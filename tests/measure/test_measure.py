import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import regionprops_table
from tilings import InSmallTiles

from pulseseg import measure

ALWAYS = (
    *("label", "area", "num_pixels", "centroid", "bbox", "extent", "equivalent_diameter_area"),
    *("axis_major_length", "axis_minor_length", "solidity"),
    *("intensity_mean", "intensity_std", "intensity_min", "intensity_max"),
)


def blobs(shape, rng):
    """Objects that touch each other and the border, some in several pieces."""
    field = ndimage.gaussian_filter(rng.normal(size=shape), 2)
    return ndimage.label(field > 0)[0] % 7 * 3 + (field > field.std())


def intensity_sum(inside, image):
    return image[inside].sum()


def intensity_median(inside, image):
    return np.median(image[inside])


def table_of(labels, image, properties, spacing=None):
    extra = (intensity_sum, intensity_median)
    table = regionprops_table(labels, image, properties, extra_properties=extra, spacing=spacing)
    edges = [labels.take([0, -1], axis).ravel() for axis in range(labels.ndim)]
    return table | {"touches_border": np.isin(table["label"], np.concatenate(edges))}


def assert_same(ours, theirs):
    assert ours.keys() == theirs.keys()
    for name in ours:
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-7, atol=1e-6, err_msg=name)


@pytest.mark.filterwarnings("ignore:Failed to get convex hull", "ignore:divide by zero")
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
    theirs = table_of(labels, image, ALWAYS + flat * (len(shape) == 2), spacing=spacing)
    if spacing == (2, 0.5):
        theirs["perimeter"] = np.full(len(theirs["label"]), np.nan)
    axis = -1 if channels else None
    ours = measure(labels, image, spacing=spacing, channel_axis=axis)
    # scikit-image finds no hull for a flat object in a volume.
    theirs["solidity"] = np.where(
        np.isinf(theirs["solidity"]), ours["solidity"], theirs["solidity"]
    )
    assert_same(ours, theirs)
    assert_same(measure(InSmallTiles(labels), image, spacing=spacing, channel_axis=axis), theirs)


def test_perimeters_of_specks_and_threads():
    labels = np.random.default_rng(0).integers(0, 3, (80, 140))
    theirs = regionprops_table(labels, properties=["perimeter"])["perimeter"]
    np.testing.assert_allclose(measure(InSmallTiles(labels))["perimeter"], theirs)


def test_points_lines_and_squares():
    labels = np.zeros((12, 12), np.uint8)
    labels[0, 0], labels[2, 1:6], labels[4:9, 0], labels[8:11, 8:11] = 1, 2, 3, 4
    labels[[4, 5, 6], [3, 4, 5]] = 5
    theirs = table_of(labels, labels, (*ALWAYS, "eccentricity", "orientation", "perimeter"))
    assert_same(measure(labels, labels), theirs)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32])
def test_solidity_and_medians_of_many_small_objects(seed, dtype):
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=(70, 140)), 0.5 + seed / 4)
    labels, image = ndimage.label(field > 0.5 * field.std())[0], rng.uniform(0, 9, field.shape)
    theirs = table_of(labels, image.astype(dtype), ("label", "solidity"))
    ours = measure(InSmallTiles(labels), image.astype(dtype))
    for name in ("solidity", "intensity_median", "touches_border"):
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-6, err_msg=name)


@pytest.mark.parametrize("seed", range(8))
def test_medians_stay_exact_when_histograms_must_be_small(seed, monkeypatch):
    monkeypatch.setattr("pulseseg._measure.totals._MOST_BINS", 0)
    rng = np.random.default_rng(seed)
    labels = blobs((70, 150), rng) if seed % 2 else np.ones((70, 150), int)
    noise = rng.normal(size=labels.shape)
    gap = noise + 1e6 * (np.arange(150) < 75)
    spoilt = np.where(noise > 3.3, np.nan, noise)
    image = np.dstack([noise, np.exp(30 * noise), noise.clip(0), np.rint(9 * noise), gap, spoilt])
    table = measure(InSmallTiles(labels), image, channel_axis=-1)
    found = np.column_stack([table[f"intensity_median-{channel}"] for channel in range(6)])
    medians = [np.median(image[labels == label], axis=0) for label in table["label"]]
    np.testing.assert_array_equal(found, medians)


def test_flat_objects_in_a_volume_have_a_solidity():
    labels = np.zeros((3, 5, 5), int)
    labels[0, 0, 0], labels[1], labels[1, 2, 2], labels[2, 1, ::2] = 1, 2, 0, 3
    assert measure(labels)["solidity"].tolist() == [1, 24 / 25, 3 / 5]


@pytest.mark.parametrize("shape", [(70, 150), (35, 40, 70)])
def test_a_masks_parts_are_connected_through_faces(shape):
    mask = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), 1.5) > 0.1
    assert_same(measure(InSmallTiles(mask)), measure(ndimage.label(mask)[0]))
    assert measure(np.eye(3, dtype=bool))["label"].tolist() == [1, 2, 3]


@pytest.mark.parametrize("seed", range(3))
def test_parents_and_children_agree_with_a_count_of_pixels(seed):
    rng = np.random.default_rng(seed)
    cells = blobs((70, 150), rng)
    spots = ndimage.gaussian_filter(rng.normal(size=cells.shape), 1) > 0.2
    foci, count = ndimage.label(spots)
    shared = [np.bincount(cells[foci == n], minlength=2) for n in range(1, count + 1)]
    parents = [each[1:].argmax() + 1 if each[1:].any() else 0 for each in shared]
    assert 0 in parents
    assert measure(InSmallTiles(foci), parents=cells)["parent"].tolist() == parents
    table = measure(InSmallTiles(cells), children=spots)
    assert table["children"].tolist() == [parents.count(label) for label in table["label"]]


@pytest.mark.parametrize("degrees", [0, 20, 45, 75])
@pytest.mark.parametrize("spacing", [(1, 1), (1, 0.5), (1, 1, 1), (1.5, 0.75, 0.75)])
def test_the_length_and_width_of_a_bar(degrees, spacing):
    shape = [
        round(side / step) for side, step in zip((20, 120, 120), (1, *spacing)[-3:], strict=False)
    ]
    axes = np.ogrid[*map(slice, shape[-len(spacing) :])]
    *z, y, x = [
        (axis - axis.size / 2 + 0.25) * step for axis, step in zip(axes, spacing, strict=True)
    ]
    turn = np.radians(degrees)
    along, across = y * np.sin(turn) + x * np.cos(turn), y * np.cos(turn) - x * np.sin(turn)
    bar = (abs(along) < 50) & (np.hypot(across, sum(z)) < 4)
    table = measure(InSmallTiles(bar), spacing=spacing, thin=True)
    assert table["length"] == pytest.approx([100], rel=0.15 if z else 0.1)
    assert table["mean_width"] == pytest.approx([8], rel=0.1)


def test_the_length_of_a_ring_with_a_spoke():
    y, x = np.ogrid[-60:60, -60:60]
    wheel = (abs(np.hypot(y, x) - 50) < 1.5) | ((abs(y) < 2) & (abs(x) < 50))
    assert measure(wheel, thin=True)["length"] == pytest.approx([100 * np.pi + 100], rel=0.04)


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
    more = {"parents": labels, "children": labels, "thin": True}
    table = measure(InSmallTiles(labels), labels, **more)
    assert table.keys() == measure(labels + 1, labels, **more).keys()
    assert {len(column) for column in table.values()} == {0}


def test_nan_spoils_only_the_object_that_covers_it():
    table = measure([[0, 1, 1, 2]], [[np.nan, np.nan, 1, 2]])
    for name in ("intensity_mean", "intensity_min", "intensity_max", "intensity_median"):
        np.testing.assert_array_equal(table[name], [np.nan, 2])


def test_a_volume_of_one_plane_has_its_depth():
    assert measure(np.ones((1, 2, 2), int), spacing=(5, 1, 1))["area"] == [20]


def test_channels_on_the_first_axis():
    table = measure([[1, 1]], [[[1, 3]], [[10, 30]]], channel_axis=0)
    assert (table["intensity_mean-0"], table["intensity_mean-1"]) == (2, 20)


@pytest.mark.parametrize(
    ("labels", "image", "options", "message"),
    [
        ([[1]], None, {"parents": [[1.0]]}, "parents must be integers"),
        ([[1]], None, {"children": [[1, 2]]}, "shape of children"),
        ([[1]], None, {"parents": [[-1]]}, "or above"),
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
