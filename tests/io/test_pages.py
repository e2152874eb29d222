"""Bilevel results, and PDF in both directions."""

import subprocess
import sys
import zlib

import dask.array as da
import imagecodecs
import numpy as np
import pypdfium2 as pdfium
import pytest
from PIL import Image, ImageSequence
from samples import cells

from pulseseg import io
from pulseseg.io._discover import find_sources
from pulseseg.io._header import Geometry, Layout
from pulseseg.io._read import ReadOptions, opened
from pulseseg.io._write import write_results

GRAY = cells(shape=(101, 139))[0]
INK = GRAY > 99


def save_pdf(path, content, *, page="/MediaBox [0 0 33.36 24.24]", image=None, trailer=""):
    """One page that may draw GRAY as /Scan, or as /Form at half its size."""
    kind, data = image or ("FlateDecode", zlib.compress(GRAY.tobytes()))
    resources = "/Resources << /XObject << /Scan 5 0 R /Form 6 0 R >> >>"
    scan = "/Width 139 /Height 101 /ColorSpace /DeviceGray /BitsPerComponent 8"
    objects = [
        ("/Type /Catalog /Pages 2 0 R", None),
        ("/Type /Pages /Count 1 /Kids [3 0 R]", None),
        (f"/Type /Page /Parent 2 0 R {page} /Contents 4 0 R {resources}", None),
        ("", content.encode()),
        (f"/Subtype /Image {scan} /Filter /{kind}", data),
        (f"/Subtype /Form /BBox [-1 -1 2 2] /Matrix [.5 0 0 .5 0 0] {resources}", b"/Scan Do"),
    ]
    whole, table = b"%PDF-1.4\n", b"xref\n0 7\n0000000000 65535 f \n"
    for number, (entries, stream) in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(whole)
        whole += f"{number} 0 obj << {entries} /Length {len(stream or b'')} >>".encode()
        whole += (b"" if stream is None else b"stream\n%b\nendstream" % stream) + b" endobj\n"
    ending = f"trailer << /Size 7 /Root 1 0 R {trailer} >>\nstartxref\n{len(whole)}\n%%EOF"
    path.write_bytes(whole + table + ending.encode())
    return path


WHOLE = "33.36 0 0 24.24 0 0 cm /Scan Do"


@pytest.mark.parametrize(
    ("content", "page", "expected"),
    [
        (WHOLE, "/MediaBox [0 0 33.36 24.24]", GRAY),
        (WHOLE, "/MediaBox [0 0 33.4 24.2]", GRAY),
        (WHOLE, "/MediaBox [0 0 33.36 24.24] /Rotate 90", np.rot90(GRAY, -1)),
        (WHOLE, "/MediaBox [0 0 33.36 24.24] /CropBox [2.4 0 33.36 24.24]", GRAY[:, 10:]),
        ("33.36 0 0 -24.24 0 24.24 cm /Scan Do", "/MediaBox [0 0 33.36 24.24]", GRAY[::-1]),
        ("0 33.36 -24.24 0 24.24 0 cm /Scan Do", "/MediaBox [0 0 24.24 33.36]", np.rot90(GRAY)),
        ("66.72 0 0 48.48 0 0 cm /Form Do", "/MediaBox [0 0 33.36 24.24]", GRAY),
        (
            "33.36 0 0 24.24 2.45 2.33 cm /Scan Do",
            "/MediaBox [0 0 38.16 29.04]",
            np.pad(GRAY, 10, constant_values=255),
        ),
    ],
)
def test_a_scan_comes_back_pixel_for_pixel(tmp_path, content, page, expected):
    picture = io.read(save_pdf(tmp_path / "a.pdf", content, page=page))
    np.testing.assert_array_equal(picture.pixels, expected)
    assert picture.geometry.dpi == pytest.approx((300, 300), rel=0.002)


def test_a_page_without_a_scan_is_drawn_at_300_dpi(tmp_path):
    content = "0 0 72 36 re f 9 0 0 9 0 60 cm /Scan Do"
    picture = io.read(save_pdf(tmp_path / "a.pdf", content, page="/MediaBox [0 0 144 72]"))
    assert picture.shape == (300, 600)
    assert not picture.pixels[150:, :300].any() and picture.pixels[:, 300:].min() == 255


def test_a_pdf_result_keeps_the_page_sizes(tmp_path):
    with pdfium.PdfDocument.new() as book:
        for number, page in enumerate(["[0 0 33.4 24.2]", "[0 0 40 30] /Rotate 270"]):
            path = save_pdf(tmp_path / f"{number}.pdf", WHOLE, page=f"/MediaBox {page}")
            book.import_pages(pdfium.PdfDocument(path))
        book.save(tmp_path / "a.pdf")
    with opened(tmp_path / "a.pdf", ReadOptions()) as image:
        masks = [picture.pixels < 99 for picture in image.pictures()]
        write_results(tmp_path / "b.pdf", masks, image.layouts, overwrite=False)
    with pdfium.PdfDocument(tmp_path / "b.pdf") as result:
        assert pdfium.raw.FPDF_DocumentHasValidCrossReferenceTable(result)
        np.testing.assert_allclose([p.get_size() for p in result], [(33.4, 24.2), (30, 40)], 1e-5)
        for page, mask in zip(result, masks, strict=True):
            (scan,) = page.get_objects()
            assert scan.get_filters() == ["CCITTFaxDecode"]
            np.testing.assert_array_equal(scan.get_bitmap().to_numpy().squeeze() == 0, mask)


JPEG = imagecodecs.jpeg_encode(GRAY)
LOCKED = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'1' * 64}> /U <{'2' * 64}> >>"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trailer": LOCKED + " /ID [<00> <00>]"}, "encrypted"),
        ({"image": ("DCTDecode", JPEG[: len(JPEG) // 2])}, "page 1 of the PDF is damaged"),
        ({"image": ("DCTDecode", bytes(99))}, "page 1 of the PDF is damaged"),
        ({"image": ("JPXDecode", bytes(99))}, "page 1 of the PDF is damaged"),
        ({"image": ("FlateDecode", zlib.compress(GRAY)[:999])}, "page 1 of the PDF is damaged"),
    ],
)
def test_a_pdf_that_cannot_be_shown_whole_is_refused(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        io.read(save_pdf(tmp_path / "a.pdf", WHOLE, **options))


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_a_long_pdf_is_read_in_flat_memory(tmp_path):
    noise = np.random.default_rng(0).random((600, 800)) < 0.5  # 130 kB a page
    write_results(tmp_path / "a.pdf", [noise], [Layout(noise.shape)], overwrite=False)
    peaks = []
    for count in (10, 200):
        path = tmp_path / f"{count}.pdf"
        with pdfium.PdfDocument.new() as book:
            for _ in range(count):
                book.import_pages(pdfium.PdfDocument(tmp_path / "a.pdf"))
            book.save(path)
        code = "import sys, pulseseg; next(pulseseg.io.read_frames(sys.argv[1])); "
        code += "print(open('/proc/self/status').read())"
        status = subprocess.check_output([sys.executable, "-c", code, path], text=True)
        peaks.append(1024 * int(status.split("VmHWM:")[1].split()[0]))
    assert peaks[1] - peaks[0] < path.stat().st_size / 4


@pytest.mark.parametrize("ending", ["tif", "png", "pbm", "pdf"])
def test_bilevel_is_black_on_white_and_opens_as_its_mask(tmp_path, ending):
    Image.fromarray(GRAY).save(tmp_path / "scan.jpg", dpi=(300, 600))
    io.write(
        path := tmp_path / f"a.{ending}", INK, like=io.read(tmp_path / "scan.jpg"), bilevel=True
    )
    if ending != "pdf":
        with Image.open(path) as image:
            np.testing.assert_array_equal(image, ~INK, strict=True)
            assert ending != "tif" or image.info["compression"] == "group4"
            assert ending == "pbm" or image.info["dpi"] == pytest.approx((300, 600), abs=0.01)
    np.testing.assert_array_equal(io.read(path).pixels, 255 * ~INK)
    np.testing.assert_array_equal(io.read_labels(path), 255 * INK)


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
def test_a_bilevel_tiff_has_a_page_a_frame(tmp_path, wrap):
    pages = [INK, ~INK, np.tile(INK, (12, 1))]
    layouts = [Layout(INK.shape, 2), Layout(pages[2].shape, 1, Geometry(dpi=(200, 200)))]
    write_results(tmp_path / "a.tif", map(wrap, pages), layouts, overwrite=False, bilevel=True)
    with Image.open(tmp_path / "a.tif") as image:
        for saved, page in zip(ImageSequence.Iterator(image), pages, strict=True):
            np.testing.assert_array_equal(saved, ~page)


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("a.pdf", GRAY, "a mask, not labels"),
        ("a.tif", [INK, INK], "cannot hold a volume"),
        ("a.npy", INK, "a bilevel result is saved as"),
    ],
)
def test_what_bilevel_cannot_hold_is_refused(tmp_path, name, values, message):
    with pytest.raises(ValueError, match=message):
        io.write(tmp_path / name, values, bilevel=True)
    assert not list(tmp_path.iterdir())


def test_a_pdf_in_a_folder_is_taken_only_as_pages(tmp_path):
    path = save_pdf(tmp_path / "protocol.pdf", WHOLE)
    assert find_sources([tmp_path], wants_pages=False).ignored == [path]
    assert find_sources([tmp_path]).sources == find_sources([path], wants_pages=False).sources
