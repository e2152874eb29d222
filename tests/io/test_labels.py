"""Masks and labels come back as their numbers, however they were drawn and saved."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from samples import cells, pictures_in

from pulseseg import io
from pulseseg.io._read import ReadOptions, opened

GRAY, LABELS = cells()
INDICES = LABELS.astype(np.uint8)
COLOURS = np.random.default_rng(0).integers(1, 256, (256, 3), np.uint8)


def indexed(**options):
    def save(path):
        image = Image.fromarray(INDICES)
        image.putpalette(COLOURS.tobytes())
        image.save(path, **options)

    return save


def layer(*planes):
    return lambda path: Image.fromarray(np.dstack(planes).astype(np.uint8)).save(path)


FORMS = {
    **{f"palette.{ending}": (indexed(), LABELS) for ending in ("png", "bmp", "tif")},
    "palette.gif": (indexed(optimize=False), LABELS),
    "palette, clear.png": (indexed(transparency=0), LABELS),
    "palette, 4 bits.png": (indexed(bits=4), LABELS),
    "float.tif": (lambda path: tifffile.imwrite(path, LABELS.astype("f4")), LABELS),
    "inverted table.tif": (
        lambda path: tifffile.imwrite(path, INDICES, photometric="miniswhite"),
        LABELS,
    ),
    "gray as colour.png": (layer(*[LABELS] * 3), LABELS),
    "colours.png": (layer(LABELS // 3 * 99, LABELS % 3 * 99, 0 * LABELS), LABELS),
    "black on clear.png": (layer(*[0 * LABELS] * 3, 255 * (LABELS > 0)), LABELS > 0),
    "white on clear.png": (layer(0 * LABELS + 255, 90 * (LABELS > 0)), 255 * (LABELS > 0)),
}


@pytest.mark.parametrize("name", FORMS)
def test_forms(tmp_path, name):
    save, expected = FORMS[name]
    save(tmp_path / name)
    labels = io.read_labels(tmp_path / name)
    np.testing.assert_array_equal(labels, expected)
    assert labels.dtype.kind in "ui"
    Image.fromarray(GRAY).save(tmp_path / "a.png")
    (picture,) = pictures_in(tmp_path / "a.png", mask=tmp_path / name)
    np.testing.assert_array_equal(picture.mask, LABELS > 0)


@pytest.mark.parametrize("values", [LABELS / 2, -LABELS, np.where(LABELS, 1, np.nan)])
def test_labels_are_whole_numbers(tmp_path, values):
    np.save(tmp_path / "a.npy", values)
    with pytest.raises(ValueError, match="whole numbers"):
        io.read_labels(tmp_path / "a.npy")


@pytest.mark.parametrize("name", ["b.npy", "b.tif"])
def test_labels_take_their_images_axes(tmp_path, name):
    tifffile.imwrite(
        tmp_path / "a.tif", np.stack([GRAY] * 2), imagej=True, metadata={"axes": "TYX"}
    )
    save = np.save if name == "b.npy" else tifffile.imwrite
    with opened(tmp_path / "a.tif", ReadOptions()) as image:
        for saved, expected in [([LABELS, 2 * LABELS],) * 2, (LABELS, [LABELS] * 2)]:
            save(tmp_path / name, np.array(saved))
            np.testing.assert_array_equal(list(image.labels_from(tmp_path / name)), expected)
        save(tmp_path / name, np.array([LABELS] * 5))
        with pytest.raises(ValueError, match=r"shape|frames"):
            next(image.labels_from(tmp_path / name))
