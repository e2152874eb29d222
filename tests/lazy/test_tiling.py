from functools import partial

import dask
import dask.array as da
import numpy as np
import pytest
from dask.callbacks import Callback
from scipy import ndimage

import pulseseg
from pulseseg._core.tiling import GRAIN
from pulseseg._dask import compute as running
from pulseseg._dask.compute import watched_by
from pulseseg._dask.packing import PackedRuns
from pulseseg._dask.tiling import DaskTiling
from pulseseg._ops.label import label
from pulseseg._ops.rle import runs_of

TASKS = {
    "foreground": pulseseg.foreground,
    "objects": pulseseg.objects,
    "regions": pulseseg.regions,
    "oscillators": partial(pulseseg.regions, method="oscillators"),
}


def assert_same(lazy, whole, chunks):
    assert (lazy.chunks, lazy.dtype) == (chunks, whole.dtype)
    np.testing.assert_array_equal(lazy.compute(), whole)


@pytest.mark.parametrize("name", TASKS)
def test_any_chunks_give_the_whole_image_answer(field, name):
    whole = TASKS[name](field)
    assert whole.min() < whole.max()
    for chunks in (256, (333, 777), -1, ((1, 0, 498, 301), -1)):
        image = da.from_array(field, chunks)
        assert_same(TASKS[name](image), whole, image.chunks)


@pytest.mark.parametrize("name", TASKS)
def test_colour_and_a_mask_with_nan_outside(field, name):
    inside = np.indices(field.shape).sum(axis=0) > 500
    colour = np.where(inside, [field, field // 2, field], np.nan).astype(np.float32)
    image = da.from_array(colour, (1, 300, 700))
    whole = TASKS[name](colour, mask=inside, channel_axis=0)
    for mask in (inside, da.from_array(inside, 411)):
        assert_same(TASKS[name](image, mask=mask, channel_axis=0), whole, image.chunks[1:])


@pytest.mark.parametrize("name", TASKS)
def test_a_volume_whose_tiles_must_be_smaller_than_in_memory(name, monkeypatch):
    monkeypatch.setattr("pulseseg._core.tiling._LARGEST_TILE", 2**18)
    rng = np.random.default_rng(0)
    seeds = rng.random((70, 140, 130)) < 1e-4
    volume = 100 * (ndimage.distance_transform_edt(~seeds) < 5) + rng.normal(50, 5, seeds.shape)
    image = da.from_array(volume, (20, 64, 50))
    assert len(DaskTiling(image, image.shape).cut(16)) > 8
    assert_same(TASKS[name](image), TASKS[name](volume), image.chunks)


def test_a_page_with_a_scanners_margin(field):
    page = 300 - field
    page[:, :150] = 5
    image = da.from_array(page, 300)
    whole = pulseseg.foreground(page)
    assert whole.any() and not whole[:, :140].any()
    assert_same(pulseseg.foreground(image), whole, image.chunks)


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.parametrize("shape", [(1, 1), (40, 50), (1, 40, 50)])
def test_a_constant_image(name, shape):
    image = da.ones(shape, chunks=16)
    assert_same(TASKS[name](image), TASKS[name](np.ones(shape)), image.chunks)


def test_measure(field):
    labels = pulseseg.objects(field)
    whole = pulseseg.measure(labels, field, spacing=0.5)
    tiled = pulseseg.measure(da.from_array(labels, 300), da.from_array(field, 450), spacing=0.5)
    assert list(tiled) == list(whole)
    for column in whole:
        np.testing.assert_array_equal(tiled[column], whole[column])


@pytest.mark.parametrize("shape", [(1, 45_000, 45_000), (1024, 1024, 1024), (20, 9000, 9000)])
@pytest.mark.parametrize("halo", [0, 1, 20, 44])
def test_tiles_keep_to_the_grain_and_fit_in_memory(shape, halo):
    tiles = DaskTiling(da.zeros(shape, chunks=512), shape).cut(halo)
    assert all(span.start % GRAIN == 0 for tile in tiles for span in tile.core)
    assert max(np.prod([span.stop - span.start for span in t.outer]) for t in tiles) < 2**25


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (da.from_array(np.diag([1, 2, np.nan]), 2), "NaN"),
        (da.ma.masked_equal(da.eye(4), 0), "masked array"),
        (da.eye(4)[da.arange(4) > 1], "compute_chunk_sizes"),
        (da.ones(5), "2 or 3 spatial axes"),
    ],
)
def test_bad_input(image, message):
    with pytest.raises(ValueError, match=message):
        pulseseg.objects(image)


@pytest.mark.parametrize(("shape", "share"), [((600, 2100), 0.4), ((100, 200, 40), 0.1)])
def test_components_are_those_of_scipy(shape, share):
    mask = np.random.default_rng(0).random(shape) < share
    lazy = da.from_array(mask, 150)
    assert_same(label(lazy), ndimage.label(mask)[0], lazy.chunks)


def test_packed_runs_paint_the_same():
    block = np.random.default_rng(0).integers(70_000, size=(3, 20, 9)).repeat(300, axis=2)
    np.testing.assert_array_equal(PackedRuns(runs_of(block)).paint(), block)


def test_rounds_hold_a_bounded_part_of_the_image_and_change_nothing(field, monkeypatch):
    monkeypatch.setattr(running, "_ROUND_BYTES_A_THREAD", 1e6)
    held = []

    def note(key, result, graph, state, worker):
        held.append(sum(getattr(value, "nbytes", 0) for value in state["cache"].values()))

    image = da.ones((1, 4096, 8192), np.uint8, chunks=256).map_blocks(np.copy)
    tiled = DaskTiling(image, image.shape)
    tiles = tiled.cut(9)
    with dask.config.set(num_workers=2):
        with Callback(posttask=note):
            shapes = tiled.gather(lambda tile, block: (tile, block.sum()), tiles, image)
        labels = pulseseg.objects(da.from_array(field, 128))
    assert shapes == [(tile, image[tile.outer].size) for tile in tiles]
    assert max(held) < image.nbytes / 10
    np.testing.assert_array_equal(labels, pulseseg.objects(field))


def test_each_pass_is_counted_from_nothing_to_all(field):
    seen = []
    with watched_by(lambda *progress: seen.append(progress)):
        pulseseg.foreground(da.from_array(field, 256))
    totals = [total for done, total in seen if done == 0]
    assert len(totals) >= 2
    assert seen == [(done, total) for total in totals for done in range(total + 1)]
