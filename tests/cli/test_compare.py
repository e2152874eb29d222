import numpy as np
import pytest
from PIL import Image
from scenes import paper_scene
from skimage.filters import threshold_otsu

import pulseseg
from pulseseg.cli.app import run
from pulseseg.metrics import pixel_f

IMAGE, LABELS = paper_scene("ramp, noise 15", side=128)
CLEAN = (60 + 120 * (LABELS > 0) + np.random.default_rng(0).normal(0, 3, LABELS.shape)).astype("u1")


@pytest.fixture
def scores(tmp_path, monkeypatch, capsys):
    """Run the command on arrays, and return its printed lines as {method: (measure, score)}."""
    monkeypatch.chdir(tmp_path)

    def scores(image, truth, *options):
        np.save("in.npy", image)
        np.save("truth.npy", truth)
        assert run(["compare", "in.npy", "--truth", "truth.npy", "-o", "s.svg", *options]) == 0
        rows = [line.split("  ") for line in capsys.readouterr().out.splitlines()]
        sheet = (tmp_path / "s.svg").read_text()
        assert len(rows) == 5 and all(text in sheet for row in rows for text in row)
        return {name.split()[0]: (figure[:-6], float(figure[-5:])) for figure, name in rows}

    return scores


@pytest.mark.parametrize("dark", [False, True])
@pytest.mark.parametrize(
    ("truth", "measure"), [(LABELS > 0, "F"), (LABELS * 7, "object F1"), (LABELS + 1, "covering")]
)
def test_every_method_solves_an_easy_scene(scores, truth, measure, dark):
    for method, found in scores(255 - CLEAN if dark else CLEAN, truth).items():
        assert found[0] == measure and found[1] > 0.8, method


def test_the_scores_are_those_of_the_methods(scores):
    truth = LABELS > 0
    found = scores(IMAGE, truth)
    assert found["pulseseg"][1] == round(pixel_f(pulseseg.foreground(IMAGE), truth), 3)
    assert found["Otsu's"][1] == pytest.approx(
        pixel_f(threshold_otsu(IMAGE) < IMAGE, truth), abs=0.01
    )


def test_a_given_threshold_is_in_the_files_levels(scores):
    found = scores(255 - IMAGE, LABELS > 0, "--threshold", "100", "--polarity", "dark")
    assert found["threshold"][1] == round(pixel_f(255 - IMAGE < 100, LABELS), 3)


def test_a_volume_is_scored_within_its_mask(scores):
    z, y, x = np.mgrid[:32, :48, :48]
    truth = np.sqrt((z - 16) ** 2 + (y - 24) ** 2 + (x - 24) ** 2) < 11
    volume = truth * 100 + np.random.default_rng(0).normal(0, 2, truth.shape)
    np.save("mask.npy", x > 4)
    options = "--axes", "ZYX", "--mask", "mask.npy"
    found = scores(np.where(x > 4, volume, np.nan), truth | (x <= 4), *options)
    assert min(score for _, score in found.values()) > 0.9


@pytest.mark.parametrize("image", [np.dstack([IMAGE, IMAGE // 2, IMAGE]), np.uint8([[7]])])
def test_without_truth_there_is_only_a_sheet(image, tmp_path, capsys):
    Image.fromarray(image).save(tmp_path / "in.png")
    assert run(["compare", str(tmp_path / "in.png"), "-o", str(tmp_path / "sheet.png")]) == 0
    with Image.open(tmp_path / "sheet.png") as sheet:
        assert sheet.width > 1000 and capsys.readouterr().out == ""


def test_a_truth_of_another_shape_is_refused(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.save("in.npy", IMAGE)
    np.save("truth.npy", LABELS[1:])
    assert run(["compare", "in.npy", "--truth", "truth.npy", "-o", "sheet.png"]) == 1
    assert "truth's shape" in capsys.readouterr().err and not (tmp_path / "sheet.png").exists()


def test_a_given_polarity_holds_when_foreground_finds_nothing(scores):
    noise = np.random.default_rng(0).normal(size=(64, 64))
    assert not pulseseg.foreground(noise, polarity="dark").any()
    found = scores(noise, noise < -1, "--polarity", "dark", "--threshold", "-1")
    assert found["threshold"] == ("F", 1)
