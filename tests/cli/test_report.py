"""The page for checking a run by eye."""

import os
from base64 import b64decode
from html.parser import HTMLParser
from io import BytesIO
from pathlib import Path

import nibabel
import numpy as np
import pytest
from PIL import Image
from samples import cells, dicom, save_dicom

from pulseseg import __version__


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.texts = [], [], []
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append((self.tags and self.tags[-1], text))

    def within(self, tag):
        return [text for parent, text in self.texts if parent == tag and text.strip()]


@pytest.mark.skipif(os.name != "posix", reason="needs names that only POSIX allows")
def test_the_report_shows_unusual_images_first_and_names_as_text(pulseseg, plate):
    for seed in range(5):
        Image.fromarray(cells(seed, count=4)[0]).save(plate / f"usual {seed}.png")
    Image.fromarray(cells(count=12)[0]).save(plate / "x<script>.png")
    Image.fromarray(cells(count=0)[0]).save(plate / "y blank.png")
    (plate / "z<b>\n.png").touch()
    pulseseg("objects plate -o out --report r.html", status=1)
    page = Page("r.html")
    assert page.within("h3")[:3] == ["y blank.png", "x<script>.png", "3.png"]
    assert page.within("li") == ["plate/z<b>\n.png: the file is empty"]
    assert not {"script", "b", "link"} & set(page.tags)
    assert [source[:11] for source in page.sources] == ["data:image/"] * 20
    assert {"objects", "noise"} <= set(page.within("dt"))
    assert "objects is 12, usually 4" in " ".join(page.within("p"))
    assert any(text.startswith("Empty: ") for text in page.within("p"))
    assert __version__ in " ".join(page.within("p"))


def pictures_on(path):
    """The first card's image, and its outlines as a mask."""
    files = (BytesIO(b64decode(source.partition(",")[2])) for source in Page(path).sources[:2])
    plain, lines = map(Image.open, files)
    return np.array(plain.convert("L")), np.array(lines.convert("RGBA"))[..., 3] > 0


def test_outlines_leave_the_objects_in_view(pulseseg):
    image, labels = cells()
    Image.fromarray(image).save("a.png")
    np.save("labels.npy", labels)
    pulseseg("measure a.png --labels labels.npy --report r.html")
    lines = pictures_on("r.html")[1]
    inside = np.array(Image.fromarray(labels).resize(lines.shape[::-1], Image.Resampling.NEAREST))
    assert 0.02 < lines[inside > 0].mean() < 0.1
    assert lines[inside == 0].mean() < 0.001


def test_the_range_that_was_asked_for_is_shown(pulseseg):
    np.save("a.npy", np.repeat([[0, 100, 150, 200, 4000]], 32, axis=1).repeat(64, axis=0))
    pulseseg("regions a.npy -o b.npy --in-range 100,200 --report r.html")
    np.testing.assert_allclose(pictures_on("r.html")[0][32, 16::32], [0, 0, 128, 255, 255], atol=3)


@pytest.mark.parametrize("axes", ["RAS", "LPS", "LAS", "ARS", "PLI"])
def test_ct_is_shown_as_radiologists_view_it(pulseseg, axes):
    # The patient's front is at the top, and their right is on the left. Rows are 2 mm apart.
    seen = np.full((32, 64), -1000, np.int16)
    seen[4:28, 8:56], seen[4:12, 8:24], seen[20:28, 8:24] = 40, 900, -160
    stored = nibabel.Nifti1Image(np.stack([seen.T] * 3, axis=-1), np.diag([-1.0, -2, 3, 1]))
    turns = nibabel.orientations
    turn = turns.ornt_transform(turns.axcodes2ornt("LPS"), turns.axcodes2ornt(axes))
    stored.as_reoriented(turn).to_filename("ct.nii")
    pulseseg("regions ct.nii -o b.nii --report r.html")
    plain, lines = pictures_on("r.html")
    assert plain.shape == (64, 64) and lines.shape[0] == lines.shape[1]
    np.testing.assert_allclose(plain[[16, 48, 32], [16, 16, 44]], [255, 0, 128], atol=6)


@pytest.mark.parametrize(
    ("values", "shades"),
    [({}, [0, 102, 230]), ({"WindowCenter": 200, "WindowWidth": 1000}, [0, 77, 128])],
)
def test_dicom_ct_is_shown_in_its_window(pulseseg, values, shades):
    plane = np.repeat(np.int16([[-500, 0, 200]]), 32, axis=1).repeat(32, axis=0)
    save_dicom(Path("a.dcm"), dicom(plane, Modality="CT", **values))
    pulseseg("regions a.dcm -o b.npy --report r.html")
    np.testing.assert_allclose(pictures_on("r.html")[0][16, 16::32], shades, atol=3)
