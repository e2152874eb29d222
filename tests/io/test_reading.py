"""The same picture comes back from every form in which it can be saved."""

import struct
import sys
import tracemalloc
import zlib

import imagecodecs
import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from PIL.ImageOps import exif_transpose
from samples import cells, dicom, pictures_in, save_dicom

from pulseseg.io._discover import source_at
from pulseseg.io._read import ReadOptions, open_image, read_picture

GRAY = cells()[0]
DEEP = GRAY.astype(np.uint16) * 16
RGB = np.stack([GRAY, GRAY // 2, 255 - GRAY], -1)
ALPHA = np.where(np.arange(128) < 30, 0, np.full_like(GRAY, 255))
SHUFFLE = np.random.default_rng(0).permutation(256).astype(np.uint8)
SHADES = np.argsort(SHUFFLE).astype(np.uint16)


def pillow(mode, values=GRAY, **options):
    return lambda path: Image.fromarray(values).convert(mode).save(path, **options)


def tiff(values, **options):
    return lambda path: tifffile.imwrite(path, values, **options)


def png(values):
    return lambda path: path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(values)))


def palette(path):
    image = Image.fromarray(SHUFFLE[GRAY])
    image.putpalette(np.repeat(SHADES, 3).tolist())
    image.save(path)


def npy(values):
    return lambda path: np.save(path, values)


def nifti(values, kind=nibabel.Nifti1Image):
    def save(path):
        kind(values, np.eye(4)).to_filename(plain := path.with_name(path.name.lower()))
        plain.rename(path)

    return save


BLACK_INK = np.dstack([0 * RGB, 255 - GRAY])
GREEN_RAMP = np.outer([0, 257, 0], np.arange(256)).astype(np.uint16)
FORMS = {
    "gray.png": (pillow("L"), GRAY),
    "gray.bmp": (pillow("L"), GRAY),
    "gray.gif": (pillow("L"), GRAY),
    "gray.pgm": (pillow("L"), GRAY),
    "gray.webp": (pillow("L", lossless=True), GRAY),
    "Ünï 細胞 (1).PNG": (pillow("L"), GRAY),
    "a png by another name.tif": (pillow("L", format="PNG"), GRAY),
    "a tiff without an ending": (tiff(GRAY), GRAY),
    "bilevel.png": (pillow("1", GRAY > 99), (GRAY > 99) * 255),
    "fax.tif": (pillow("1", GRAY > 99, compression="group4"), (GRAY > 99) * 255),
    **{f"palette.{ending}": (palette, GRAY) for ending in ("png", "bmp", "tif")},
    **{
        f"gray as {mode}.{ending}": (pillow(mode), GRAY)
        for mode in ("LA", "RGB", "RGBA")
        for ending in ("png", "tif")
    },
    "gray as CMYK.tif": (pillow("CMYK"), GRAY),
    "gray as RGB.tif": (pillow("RGB", compression="tiff_lzw"), GRAY),
    "black ink.tif": (tiff(BLACK_INK, photometric="separated"), GRAY),
    "colour.png": (pillow("RGB", RGB), RGB),
    "colour as CMYK.tif": (pillow("CMYK", RGB), RGB),
    "12 bits.png": (png(DEEP), DEEP),
    "12 bits, gray as RGB.png": (png(np.dstack([DEEP] * 3)), DEEP),
    "12 bits with alpha.png": (png(np.dstack([DEEP, 0 * DEEP + 65535])), DEEP),
    "12 bits of colour.png": (png(RGB * np.uint16(16)), RGB * np.uint16(16)),
    "packed 12 bits.tif": (tiff(DEEP, bitspersample=12), DEEP),
    "big-endian.tif": (tiff(DEEP, byteorder=">"), DEEP),
    "big.tif": (tiff(DEEP, bigtiff=True), DEEP),
    "tiled.tif": (tiff(DEEP, tile=(32, 48)), DEEP),
    **{
        f"{codec}.tif": (tiff(DEEP, compression=codec), DEEP)
        for codec in ("lzw", "zlib", "zstd", "packbits")
    },
    "signed.tif": (tiff(DEEP.astype(np.int16) - 2000), DEEP - 2000.0),
    "float.tif": (tiff(GRAY / 255), GRAY / 255),
    "half.tif": (tiff(GRAY.astype(np.float16)), GRAY),
    "planar.tif": (tiff(RGB.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"), RGB),
    "white is zero.tif": (tiff(~GRAY, photometric="miniswhite"), GRAY),
    "white is zero, 16 bits.tif": (tiff(~DEEP, photometric="miniswhite"), DEEP),
    "fiji's green table.tif": (tiff(GRAY, imagej=True, colormap=GREEN_RAMP), GRAY),
    "fiji's indexed colour.tif": (
        tiff(SHUFFLE[GRAY], imagej=True, colormap=np.stack([SHADES * 257] * 3)),
        GRAY,
    ),
    "fiji's signed.tif": (
        tiff(DEEP + 30_000, imagej=True, metadata={"cf": 0, "c0": -32768.0, "c1": 1.0}),
        DEEP - 2768.0,
    ),
    "colour.ome.tif": (tiff(RGB), RGB),
    "plain.npy": (npy(GRAY), GRAY),
    "one channel.npy": (npy(GRAY[..., None]), GRAY),
    "big-endian, by columns.npy": (npy(np.asfortranarray(DEEP, ">u2")), DEEP),
    "flat.nii": (nifti(DEEP.T), DEEP),
    "ONE SLICE.NII.GZ": (nifti(DEEP.T[..., None]), DEEP),
    "second version.nii": (nifti(DEEP.T, nibabel.Nifti2Image), DEEP),
    "colour.nii": (nifti(RGB.view([(c, "u1") for c in "RGB"]).transpose(1, 0, 2)), RGB),
    "plain.dcm": (lambda path: save_dicom(path, dicom(DEEP)), DEEP),
    "colour.dcm": (lambda path: save_dicom(path, dicom(RGB, "RGB")), RGB),
    "MONOCHROME1.DCM": (lambda path: save_dicom(path, dicom(~DEEP, "MONOCHROME1")), DEEP),
}


@pytest.mark.parametrize("name", FORMS)
def test_exact_forms(tmp_path, name):
    save, expected = FORMS[name]
    save(tmp_path / name)
    picture = read_picture(tmp_path / name)
    np.testing.assert_array_equal(picture.pixels, expected)
    assert picture.channel_axis == (-1 if expected.ndim == 3 else None)
    assert picture.mask is None
    assert picture.pixels.dtype.isnative


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("share", [0, 0.002, 0.5, 0.8])
def test_a_file_that_is_cut_short_is_refused(tmp_path, name, share):
    path = tmp_path / name
    FORMS[name][0](path)
    whole = path.read_bytes()
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(ValueError, match=r"empty|cut short|damaged|not an image"):
        read_picture(path)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.jpg", pillow("L", quality=98)),
        ("a.JPEG", pillow("RGB", quality=98, progressive=True)),
        ("a.jpg", pillow("CMYK", quality=98)),
        (
            "a.jpg",
            pillow(
                "RGB",
                quality=98,
                format="MPO",
                save_all=True,
                append_images=[Image.new("RGB", (9, 9))],
            ),
        ),
        ("a.tif", tiff(np.dstack([GRAY] * 3), compression="jpeg", compressionargs={"level": 98})),
    ],
)
def test_lossy_forms(tmp_path, name, save):
    save(tmp_path / name)
    np.testing.assert_allclose(read_picture(tmp_path / name).pixels, GRAY, atol=5)


@pytest.mark.parametrize("ending", ["png", "webp", "jpg", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_as_pillow_shows_it(tmp_path, ending, orientation):
    path, exif = tmp_path / f"a.{ending}", Image.Exif()
    exif[274] = orientation
    Image.fromarray(RGB).save(path, exif=exif)
    with Image.open(path) as image:
        upright = np.array(exif_transpose(image))
    assert upright.shape[0] == (128 if orientation > 4 else 96)
    np.testing.assert_array_equal(read_picture(path).pixels, upright)


KEYED = np.where(ALPHA, GRAY, 0)


@pytest.mark.parametrize(
    ("name", "save", "expected"),
    [
        ("a.png", png(np.dstack([GRAY, ALPHA])), GRAY),
        ("a.png", png(np.dstack([RGB, ALPHA])), RGB),
        ("a.png", png(np.dstack([DEEP, ALPHA * np.uint16(257)])), DEEP),
        ("a.png", pillow("L", KEYED, transparency=0), GRAY),
        ("a.png", pillow("P", KEYED, transparency=0), GRAY),
        ("a.png", pillow("I;16", KEYED * np.uint16(16), transparency=0), DEEP),
        ("a.webp", pillow("RGBA", np.dstack([RGB, ALPHA]), lossless=True), RGB),
        ("a.tif", pillow("LA", np.dstack([GRAY, ALPHA])), GRAY),
        ("a.tif", tiff(np.dstack([RGB // 2, ALPHA // 2 + ALPHA // 255]), extrasamples=[1]), RGB),
    ],
)
def test_transparent_pixels_are_outside_the_mask(tmp_path, name, save, expected):
    save(tmp_path / name)
    picture = read_picture(tmp_path / name)
    np.testing.assert_array_equal(picture.mask, ALPHA > 0)
    np.testing.assert_allclose(picture.pixels[picture.mask], expected[picture.mask], atol=2)


def test_white_is_zero_keeps_the_stored_intensities(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", GRAY, photometric="miniswhite")
    picture = read_picture(tmp_path / "a.tif")
    np.testing.assert_array_equal(picture.intensities, GRAY)
    assert picture.seen((10, 55)) == (200, 245)


@pytest.mark.parametrize(("channel", "place"), [("0", 0), ("2", 2), ("Green", 1)])
def test_one_colour_can_be_chosen(tmp_path, channel, place):
    Image.fromarray(RGB).save(tmp_path / "a.png")
    (picture,) = pictures_in(tmp_path / "a.png", channel=channel)
    np.testing.assert_array_equal(picture.pixels, RGB[..., place])


@pytest.mark.parametrize("ending", ["gif", "png", "webp"])
def test_an_animation_is_a_time_series(tmp_path, ending):
    first, second = Image.fromarray(GRAY), Image.fromarray(~GRAY)
    first.save(tmp_path / f"a.{ending}", save_all=True, append_images=[second], lossless=True)
    frames = [picture.pixels for picture in pictures_in(tmp_path / f"a.{ending}")]
    np.testing.assert_array_equal(frames, [GRAY, ~GRAY])


def test_npy_axes(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, RGB.transpose(2, 0, 1))
    assert read_picture(path).shape == (3, 96, 128)
    assert len(pictures_in(path, axes="TYX")) == 3
    np.save(path, RGB)
    with pytest.raises(ValueError, match='axes="YXS"'):
        read_picture(path)
    np.testing.assert_array_equal(read_picture(path, ReadOptions(axes="YXS")).pixels, RGB)
    np.testing.assert_array_equal(read_picture(path, ReadOptions("2", "YXC")).pixels, RGB[..., 2])
    with pytest.raises(ValueError, match="does not fit"):
        read_picture(path, ReadOptions(axes="TZYX"))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.zeros(5), "at least 2 axes"),
        (np.zeros((0, 5)), "empty"),
        (np.zeros((5, 5), complex), "not real numbers"),
        (np.array([[{}]]), "cannot be decoded"),
    ],
)
def test_arrays_that_are_no_images(tmp_path, values, message):
    np.save(tmp_path / "a.npy", values)
    with pytest.raises(ValueError, match=message):
        read_picture(tmp_path / "a.npy")


def test_nifti_scaling_and_time(tmp_path):
    stored = np.random.default_rng(0).integers(0, 99, (5, 6, 7, 2), np.int16)
    image = nibabel.Nifti1Image(stored, np.diag([0.7, 0.8, 3, 1]))
    image.header.set_slope_inter(2, -1024)
    image.to_filename(tmp_path / "a.nii.gz")
    pictures = pictures_in(tmp_path / "a.nii.gz")
    np.testing.assert_array_equal([each.pixels for each in pictures], stored.T * 2 - 1024)
    assert (pictures[0].spacing, pictures[0].geometry.unit) == ((3, 0.8, 0.7), "mm")


def test_a_mask_file_must_lie_on_the_image(tmp_path):
    volume = np.stack([GRAY] * 5).T
    nibabel.Nifti1Image(volume, np.eye(4)).to_filename(tmp_path / "a.nii")
    nibabel.Nifti1Image(volume // 99, np.eye(4)).to_filename(tmp_path / "mask.nii")
    nibabel.Nifti1Image(volume, np.diag([1, -1, 1, 1])).to_filename(tmp_path / "flipped.nii")
    Image.fromarray(GRAY).save(tmp_path / "flat.png")
    (picture,) = pictures_in(tmp_path / "a.nii", mask=tmp_path / "mask.nii")
    np.testing.assert_array_equal(picture.mask, volume.T >= 99)
    for name, message in [("flipped.nii", "affine"), ("flat.png", "shape")]:
        with pytest.raises(ValueError, match=f"the mask's {message}"):
            pictures_in(tmp_path / "a.nii", mask=tmp_path / name)


@pytest.mark.parametrize(("name", "library"), [("flat.nii", "nibabel"), ("plain.dcm", "pydicom")])
def test_a_missing_extra_is_named(tmp_path, monkeypatch, name, library):
    FORMS[name][0](tmp_path / name)
    monkeypatch.setitem(sys.modules, library, None)
    for module in ("pulseseg.io._formats.nifti", "pulseseg.io._formats.dicom"):
        monkeypatch.delitem(sys.modules, module, raising=False)
    with pytest.raises(ValueError, match="extra 'medical'"):
        read_picture(tmp_path / name)


def claim_size(path, side):
    """Save a small file whose header says that it is `side` pixels each way."""
    if path.suffix == ".png":
        whole = imagecodecs.png_encode(GRAY)
        header = b"IHDR" + struct.pack(">II", side, side) + whole[24:29]
        path.write_bytes(whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:])
    elif path.suffix == ".tif":
        tifffile.imwrite(path, GRAY, metadata=None, compression="zlib")
        with tifffile.TiffFile(path, mode="r+") as file:
            for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
                file.pages.first.tags[tag].overwrite(side)
    elif path.suffix == ".nii":
        header = nibabel.Nifti1Header()
        header.set_data_shape((side, side))
        with path.open("wb") as file:
            header.write_to(file)
    else:
        made = dicom(GRAY)
        made.Rows = made.Columns = side
        save_dicom(path, made)


@pytest.mark.parametrize("ending", ["png", "tif", "nii", "dcm"])
def test_the_size_limit_is_applied_from_the_header(tmp_path, ending):
    path = tmp_path / f"a.{ending}"
    claim_size(path, 23_000)
    with open_image(source_at(path), ReadOptions()) as image:
        image.check_size()
        assert image.largest > 500e6
    claim_size(path, 30_000)
    tracemalloc.start()
    with pytest.raises(ValueError, match="limit of 700 million pixels"):
        read_picture(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6
