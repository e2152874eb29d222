import numpy as np
import pytest
import tifffile
from PIL import Image
from scenes import paper_scene

import pulseseg
from pulseseg import models
from pulseseg.cli.app import run
from pulseseg.cli.commands import model_oscillators

IMAGE, _ = paper_scene("ramp, noise 2", side=48)
PULSE_MODELS = ["pcnn", "nipcnn", "spcnn", "icm", "scm", "unit_linking"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(IMAGE).save("in.png")
    return tmp_path


def model(line):
    return run(["model", *line.split()])


def read(name):
    with Image.open(name) as image:
        return np.array(image)


@pytest.mark.parametrize("name", PULSE_MODELS)
def test_the_output_shows_something(name):
    assert model(f"{name.replace('_', '-')} in.png -o out.png --first-fire first.png") == 0
    pulses = getattr(models, name)(IMAGE)
    assert np.array_equal(read("first.png"), pulses.first_fire)
    shown = 255 * pulses.best_frame() if name == "spcnn" else pulses.first_fire
    assert np.array_equal(read("out.png"), shown) and shown.std() > 0.3


def test_the_neurons_constants_have_the_librarys_defaults():
    options = model_oscillators.run_oscillators.__kwdefaults__
    assert vars(models.ChaoticNeuron()).items() <= options.items()


def test_every_output_of_a_pulse_network(folder, capsys):
    outputs = (
        "-o waves.gif --plot map.png --frames frames.tif --counts counts.png --best-frame best.png "
        "--signature signature.csv --signature signature.svg"
    )
    assert model(f"pcnn in.png {outputs} --beta 0.05 --fast-linking --in-range 10,240") == 0
    pulses = models.pcnn(IMAGE, beta=0.05, fast_linking=True, in_range=(10, 240))
    assert np.array_equal(tifffile.imread("frames.tif") == 255, list(pulses.frames()))
    assert np.array_equal(read("counts.png"), pulses.counts)
    assert np.array_equal(read("best.png") == 255, pulses.best_frame())
    table = np.genfromtxt("signature.csv", delimiter=",", names=True)
    assert np.array_equal(table["pulses"], pulses.signature) and table["step"][0] == 1
    with Image.open("waves.gif") as gif:
        assert gif.n_frames > 5
    assert "pulses" in (folder / "signature.svg").read_text() and read("map.png").ndim == 3
    assert f"best frame is step {pulses.best_step()}" in capsys.readouterr().err


def test_colour_keeps_the_scale_of_its_type():
    rgb = np.stack([IMAGE // 2 + 1, IMAGE // 2 + 2, IMAGE // 2], axis=-1)
    Image.fromarray(rgb).save("rgb.png")
    assert model("icm rgb.png -o out.png") == 0
    assert np.array_equal(read("out.png"), models.icm(IMAGE // 2 + 1).first_fire)


def test_a_volume_with_its_spacing():
    volume = np.stack([IMAGE, IMAGE.T, IMAGE[::-1]])
    np.save("volume.npy", volume)
    line = "pcnn volume.npy --axes ZYX --spacing 2,1,1 --steps 12 --frames f.npy --gif g.gif"
    assert model(line) == 0
    frames = list(models.pcnn(volume, spacing=(2, 1, 1), steps=12).frames())
    assert np.array_equal(np.load("f.npy") == 255, frames)
    assert model("oscillate volume.npy --axes ZYX -o labels.tif --plot p.png --plane 0") == 0
    assert np.array_equal(tifffile.imread("labels.tif"), models.oscillate(volume).labels)


@pytest.mark.parametrize(
    "stored", [IMAGE, IMAGE.astype(np.int16) * 8 - 1024, IMAGE / np.float32(7)]
)
def test_the_quantised_image_keeps_the_type_and_the_grays(stored):
    tifffile.imwrite("in.tif", stored)
    assert model("multiscale in.tif -o out.tif --classes classes.png --convergence c.png") == 0
    found, quantised = models.multiscale(stored), tifffile.imread("out.tif")
    assert quantised.dtype == stored.dtype and abs(quantised - found.quantised).max() <= 0.5
    assert np.array_equal(read("classes.png"), found.classes + 1) and read("c.png").ndim == 3


def test_every_output_of_the_oscillators():
    outputs = "-o labels.png --frames frames.tif --gif a.gif --traces t.png"
    assert model(f"oscillate in.png {outputs} --denoise --background 60 --seed 3") == 0
    labels = pulseseg.regions(IMAGE, method="oscillators")
    found = models.oscillate(IMAGE, labels=labels, background=60, seed=3)
    assert np.array_equal(read("labels.png"), found.labels) and found.labels.min() == 0
    assert np.array_equal(tifffile.imread("frames.tif") == 255, list(found.frames()))
    with Image.open("a.gif") as gif:
        assert gif.n_frames == found.order.size
    assert read("t.png").ndim == 3


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("pcnn in.png", "name a file"),
        ("pcnn in.png -o in.png --overwrite", "is an input"),
        ("pcnn in.png -o a.png --counts a.png", "two outputs"),
        ("pcnn in.png -o a.png --frames b.png", "time series"),
        ("pcnn in.png -o a.png --signature b.txt", ".csv"),
        ("pcnn in.png -o a.png --beta -1", "beta"),
        ("pcnn in.png -o a.png --plane 1", "plane"),
        ("pcnn missing.png -o a.png", "missing.png"),
        ("icm in.png -o a.png --beta 1", "--beta"),
        ("multiscale in.png -o a.png --radius 0", "radius"),
        ("oscillate in.png -o a.png --k-r 0.8", "k_r=0.8"),
        ("oscillate in.png --frames a.tif --background 255", "nothing fired"),
        ("hopfield in.png -o a.png", "hopfield"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(line, words, folder, capsys):
    assert model(line) != 0
    lines = [each for each in capsys.readouterr().err.splitlines() if "Compiling" not in each]
    assert len(lines) == 1 and words in lines[0]
    assert [path.name for path in folder.iterdir()] == ["in.png"]


def test_an_output_is_replaced_only_when_asked(folder):
    (folder / "a.gif").write_text("mine")
    assert model("scm in.png -o a.gif") == 1 and (folder / "a.gif").read_text() == "mine"
    assert model("scm in.png -o a.gif --overwrite") == 0 and read("a.gif").size
