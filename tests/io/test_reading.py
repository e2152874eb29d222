"""The same picture comes back from every form in which it can be saved."""

import struct
import subprocess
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


def interlaced(values):
    """A PNG of 16-bit colour in Adam7's passes: (first row, first column, row step, step)."""
    passes = "0088", "0488", "4084", "0244", "2042", "0122", "1021"
    parts = (values[y::down, x::across] for y, x, down, across in (map(int, p) for p in passes))
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for part in parts for row in part)
    header = b"IHDR" + struct.pack(">II5B", *values.shape[1::-1], 16, 2, 0, 0, 1)
    chunks = (
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (header, b"IDAT" + zlib.compress(rows), b"IEND")
    )
    return raw(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))


def raw(data):
    return lambda path: path.write_bytes(data)


DEEP_RGB = RGB * np.uint16(16)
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
    "interlaced.png": (interlaced(DEEP_RGB), DEEP_RGB),
    "16 bits.ppm": (raw(b"P6 128 96 65535\n" + DEEP_RGB.astype(">u2").tobytes()), DEEP_RGB),
    "12 bits.pgm": (raw(b"P5\n# camera\n128 96\n4095\n" + DEEP.astype(">u2").tobytes()), DEEP),
    "text.pgm": (raw(f"P2\r\n128 96\r\n4095\r\n{' '.join(map(str, DEEP.flat))}".encode()), DEEP),
    "bilevel.pbm": (pillow("1", GRAY > 99), (GRAY > 99) * 255),
    "12 bits.jp2": (raw(imagecodecs.jpeg2k_encode(DEEP, bitspersample=12)), DEEP),
    "colour.j2k": (raw(imagecodecs.jpeg2k_encode(DEEP_RGB, codecformat="j2k")), DEEP_RGB),
    "high throughput.j2c": (raw(imagecodecs.htj2k_encode(DEEP)), DEEP),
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
    whole = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) // 2])
    with pytest.raises(ValueError, match=r"cut short|damaged"):
        read_picture(tmp_path / name)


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
        ("a.jp2", pillow("RGBA", np.dstack([RGB, ALPHA])), RGB),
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


@pytest.mark.parametrize(
    ("name", "start", "library", "extra"),
    [
        ("nifti.nii", b"?", "nibabel", "medical"),
        ("dicom", bytes(128) + b"DICM", "pydicom", "medical"),
        ("pdf", b"%PDF-", "pypdfium2", "pdf"),
        ("czi", b"ZISRAWFILE", "czifile", "microscopy"),
        ("nd2", b"\xda\xce\xbe\x0a", "nd2", "microscopy"),
        ("lif", b"p\0\0\0....*", "liffile", "microscopy"),
        ("mrc.mrc", b"?", "mrcfile", "microscopy"),
        ("nrrd", b"NRRD0004", "nrrd", "microscopy"),
    ],
)
def test_a_missing_extra_comes_with_its_command(tmp_path, monkeypatch, name, start, library, extra):
    (tmp_path / name).write_bytes(start)
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"pulseseg.io._formats.{name.split('.')[0]}", raising=False)
    with pytest.raises(ValueError, match=rf"pip install 'pulseseg\[{extra}\]'"):
        read_picture(tmp_path / name)


def claim_size(path, side):
    """Save a small file whose header says that it is `side` pixels each way."""
    if path.suffix == ".png":
        whole = imagecodecs.png_encode(GRAY)
        header = b"IHDR" + struct.pack(">II", side, side) + whole[24:29]
        path.write_bytes(whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:])
    elif path.suffix == ".tif":
        tifffile.imwrite(path, GRAY, metadata=None, compression="zlib", rowsperstrip=96)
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


def claim_tiles(path, side, **options):
    tifffile.imwrite(path, GRAY, metadata=None, tile=(32, 32), **options)
    with tifffile.TiffFile(path, mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength"):
            file.pages.first.tags[tag].overwrite(side)


BILLION_PLANES = (
    '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"><Image>'
    '<Pixels DimensionOrder="XYZCT" Type="uint8" SizeX="128" SizeY="96" SizeZ="1000000000" '
    'SizeC="1" SizeT="1"><TiffData/></Pixels></Image></OME>'
)


def claim_volume(path, side):
    header = nibabel.Nifti1Header()
    header.set_data_shape((side,) * 3)
    with nibabel.openers.Opener(path, "wb") as file:
        header.write_to(file)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.tif", lambda path: claim_tiles(path, 10**6)),
        ("a.tif", lambda path: claim_tiles(path, 25_000)),
        ("a.tif", lambda path: claim_tiles(path, 25_000, compression="zlib")),
        ("a.tif", lambda path: claim_size(path, 25_000)),
        ("a.tif", tiff(GRAY, metadata=None, description=BILLION_PLANES)),
        ("a.png", lambda path: claim_size(path, 25_000)),
        ("a.nii", lambda path: claim_volume(path, 800)),
        ("a.nii.gz", lambda path: claim_volume(path, 800)),
        ("a.pgm", raw(b"P5 25000 25000 255\n...")),
    ],
)
def test_a_file_too_small_for_what_it_declares_is_refused_at_once(tmp_path, name, save):
    save(tmp_path / name)
    tracemalloc.start()
    with (
        pytest.raises(ValueError, match="cut short"),
        open_image(source_at(tmp_path / name), ReadOptions()) as image,
    ):
        image.is_chunked = image.has_chunks
        image.picture(0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6


def test_pillows_size_guard_is_neither_changed_nor_in_the_way(tmp_path):
    names = [tmp_path / f"a.{ending}" for ending in ("png", "jpg", "bmp")]
    for name in names:
        Image.fromarray(GRAY).save(name)
    code = """if True:
        import sys, PIL.Image
        PIL.Image.MAX_IMAGE_PIXELS = 100
        import pulseseg
        print({pulseseg.io.read(name).shape for name in sys.argv[1:]}, PIL.Image.MAX_IMAGE_PIXELS)
    """
    said = subprocess.check_output([sys.executable, "-W", "error", "-c", code, *names], text=True)
    assert said.strip() == "{(96, 128)} 100"


STROKES = cells()[1] > 0


@pytest.mark.parametrize(
    ("ink", "seen"), [(0, 255 * ~STROKES), (255, 255 * STROKES), (60, np.where(STROKES, 60, 255))]
)
@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.webp"])
def test_a_drawing_in_the_alpha_channel_is_laid_on_paper(tmp_path, name, ink, seen):
    layer = Image.new("RGBA", (128, 96), (ink,) * 3)
    layer.putalpha(Image.fromarray(STROKES))
    layer.save(tmp_path / name, lossless=True)
    picture = read_picture(tmp_path / name)
    np.testing.assert_array_equal(picture.pixels, seen)
    assert picture.mask is None


def test_a_drawing_in_two_inks_keeps_its_colours(tmp_path):
    inks = np.array([[0, 0, 0, 0], [200, 0, 0, 255], [0, 0, 90, 255]], np.uint8)
    layer = inks[np.where(STROKES, 1 + cells()[1] % 2, 0)]
    Image.fromarray(layer).save(tmp_path / "a.png")
    seen = np.where(STROKES[..., None], layer[..., :3], 255)
    np.testing.assert_array_equal(read_picture(tmp_path / "a.png").pixels, seen)
