"""From a scanned book to pages that an OCR program reads."""

import re
from pathlib import Path

import numpy as np
import pypdfium2 as pdfium
import pytest
from books import save_book
from outputs import listing, rows_of
from PIL import Image
from samples import cells

from pulseseg import foreground


def test_a_pdf_comes_back_bilevel_with_its_page_sizes_and_blank_pages_named(pulseseg):
    save_book(Path("book.pdf"), [True, False, True, False, False])
    *_, blank, last = pulseseg("foreground book.pdf -o out/ --image-table pages.csv")
    assert blank == "Blank pages of book.pdf: 2, 4-5"
    assert re.search(r"in 5 pages, 3 empty.*saved as out.book\.pdf$", last)
    assert [row["count"] == "0" for row in rows_of("pages.csv")] == [0, 1, 0, 1, 1]
    with pdfium.PdfDocument("book.pdf") as old, pdfium.PdfDocument("out/book.pdf") as new:
        for before, after in zip(old, new, strict=True):
            assert after.get_size() == pytest.approx(before.get_size(), abs=0.01)
            (scan,) = after.get_objects()
            assert scan.get_metadata().bits_per_pixel == 1


@pytest.mark.parametrize(("ending", "usual"), [("png", "png"), ("jpg", "png"), ("tif", "tif")])
def test_bilevel_pages_are_black_on_white_and_keep_their_dpi(pulseseg, ending, usual):
    save_book(Path(f"a.{ending}"), [True])
    pulseseg(f"foreground a.{ending} -o out/ --bilevel")
    assert listing("out") == [f"a.{usual}"]
    with Image.open(f"out/a.{usual}") as page, Image.open(f"a.{ending}") as scan:
        assert page.mode == "1" and page.info["dpi"] == pytest.approx((300, 300), abs=0.01)
        np.testing.assert_array_equal(page, ~foreground(np.array(scan)))


def test_a_tiffs_blank_pages_count_from_1_and_a_films_empty_frames_from_0(pulseseg):
    save_book(Path("book.tif"), [True, False])
    assert pulseseg("foreground book.tif -o a.tif")[0] == "Blank pages of book.tif: 2"
    np.save("film.npy", [cells()[0], np.zeros((96, 128))])
    assert pulseseg("objects film.npy --axes TYX -o b.tif")[0] == "Empty frames of film.npy: 1"
