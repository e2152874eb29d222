"""The manual's examples run, its links lead somewhere, and its reference is the public API."""

import inspect
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import nibabel
import numpy as np
import pypdfium2 as pdfium
import pytest
import tifffile
import typer
from books import LINES, save_book
from outputs import rows_of
from PIL import Image
from samples import cells, ome_zarr, save_series
from scenes import paper_scene
from scipy import ndimage
from skimage import data

import pulseseg
from pulseseg import io, models, viz
from pulseseg._catalog.tasks import TASKS
from pulseseg.cli.app import app, run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SITES = {"D03f00": 3, "D03f01": 2, "E11f00": 0}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks_in(page, *languages):
    return [code for language, code in FENCE.findall(text_of(page)) if language in languages]


def commands_in(text):
    """The words of each line in the shell blocks, with the variables that the blocks set."""
    blocks = (code for language, code in FENCE.findall(text) if language in ("sh", "console"))
    variables = {}
    for line in "".join(blocks).replace("\\\n", "").splitlines():
        if setting := re.fullmatch(r"(\w+)='(.*)'", line):
            variables[f"${setting[1]}"] = setting[2]
        elif re.match(r"(\$ )?(pulseseg|tesseract) ", line):
            words = shlex.split(line.removeprefix("$ "), comments=True)
            yield [variables.get(word, word) for word in words]


def follow_recipe(title):
    section = text_of(ROOT / "docs" / "recipes.md").split(f"## {title}\n")[1].split("\n## ")[0]
    commands = list(commands_in(section))
    assert len(commands) <= 4
    for words in commands:
        assert (run(words[1:]) if words[0] == "pulseseg" else subprocess.call(words)) == 0


def stained_cells(count):
    """Nuclei, foci and cell bodies. The first nucleus has one focus, the second two, and so on."""
    y, x = np.indices((96, 64 * 3))
    channels = np.zeros((3, *y.shape))
    for cell in range(count):
        across = x - 32 - 64 * cell
        channels[0] += np.hypot(y - 48, across) < 14
        channels[2] += np.hypot(y - 48, across) < 27
        for down, right in [(-7, 0), (5, -6), (5, 6)][: cell + 1]:
            channels[1] += np.hypot(y - 48 - down, across - right) < 2.5
    noise = np.random.default_rng(count).normal(0, 4, channels.shape)
    return (30 + 150 * ndimage.gaussian_filter(channels, (0, 0.7, 0.7)) + noise).astype(np.uint8)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A folder with the files that the examples name."""
    folder = tmp_path_factory.mktemp("inputs")
    field, (shapes, truth) = cells()[0], paper_scene("ramp, noise 15", side=96)
    pictures = {
        "scan.jpg": data.page(),
        "photo.jpg": data.astronaut()[::4, ::4],
        "retina.jpg": data.retina()[::4, ::4],
        "membranes.png": ndimage.gaussian_filter(
            np.uint8(200) * (np.indices((96, 96)) % 16 > 1).all(0), 1
        ),
        "slice.png": data.camera()[::8, ::8],
        "cells.png": field,
        "nuclei.tif": field,
        "slide.tif": field,
        "shapes.png": shapes,
        "truth.png": truth > 0,
        "strokes.png": np.pad(np.uint8([[1], [2]]).repeat(4, axis=1), ((60, 66), (60, 64))),
        **{f"plate/{well}.tif": cells(well)[0] for well in range(3)},
    }
    for name, count in SITES.items():
        channels = enumerate(stained_cells(count))
        pictures |= {f"wells/plate_{name}d{number}.tif": pixels for number, pixels in channels}
    for name in ("plate", "wells"):
        (folder / name).mkdir()
    save_book(folder / "book.pdf", [True, False])
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(folder / name)
    metadata = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}}
    tifffile.imwrite(folder / "stack.ome.tif", np.stack([field, field // 2]), metadata=metadata)
    ome_zarr(folder / "slide.ome.zarr", field, "yx")
    ct = np.stack([field.astype(np.int16) * 2 - 180] * 6)
    nibabel.save(nibabel.Nifti1Image(ct.T, np.diag([0.8, 0.8, 3, 1])), folder / "ct.nii.gz")
    save_series(folder / "ct", ct)
    return folder


@each_page
def test_the_python_examples_run(page, inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))
    names = {"__name__": "__main__"}
    for number, code in enumerate(blocks_in(page, "python"), 1):
        exec(compile(code, f"{page.name}, block {number}", "exec"), names)


@each_page
def test_the_commands_run(page, inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))
    for program, *words in commands_in(text_of(page)):
        # A scheduler's address is the reader's own cluster.
        if program == "pulseseg" and "--scheduler" not in words:
            assert run(words) == 0, words


def test_the_plate_recipe_gives_cells_nuclei_and_foci_by_well(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))
    follow_recipe("A plate to one table")
    for site, count in SITES.items():
        rows = [row for row in rows_of("plate.csv") if f"{row['well']}f{row['site']}" == site]
        cells, nuclei, foci = (
            [row for row in rows if row["labels"] == name] for name in ("cells", "nuclei", "foci")
        )
        assert [float(row["area"]) for row in cells] == pytest.approx([np.pi * 27**2] * count, 0.1)
        assert sorted(int(row["children"]) for row in nuclei) == list(range(1, count + 1))
        assert all(row["parent"] == row["label"] for row in nuclei)
        assert all(float(row["intensity_mean-d0"]) > 170 for row in foci)
    assert [row["count"] for row in rows_of("wells.csv")] == list("336223000")


@pytest.mark.skipif(not shutil.which("tesseract"), reason="needs the system package tesseract-ocr")
def test_the_book_recipe_gives_pages_that_tesseract_reads(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))
    monkeypatch.setenv("OMP_THREAD_LIMIT", "1")
    follow_recipe("A scanned book to OCR")
    with pdfium.PdfDocument("clean.pdf") as clean:
        clean[0].render(scale=300 / 72).to_pil().save("rendered.png")
    subprocess.run(["tesseract", "rendered.png", "rendered"], check=True)
    for name in ("searchable.txt", "rendered.txt"):
        assert Path(name).read_text("utf-8").split() == " ".join(LINES).split()


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", FENCE.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@each_page
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!\w+:)([^)]+)\)", FENCE.sub("", text_of(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors_of(target)), link


def reference_of(module):
    """From the module's section of the reference: each row's first cell, and its second's items."""
    manual = "\n## ".join(map(text_of, PAGES))
    section = manual.split(f"## `{module.__name__}`\n")[1]
    rows = re.findall(r"^\| `(.*?)` \| (.*?) \|", section.split("\n## ")[0], re.MULTILINE)
    named = ((name, items) for name, items in rows if "(" in name or name[0].isupper())
    return {name: re.findall("`(.*?)`", items) for name, items in named}


def spelled(parameter):
    if parameter.default is parameter.empty:
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}
        return stars.get(parameter.kind, "") + parameter.name
    is_usual = parameter.default == models.ChaoticNeuron()
    default = "ChaoticNeuron()" if is_usual else repr(parameter.default).replace("'", '"')
    return f"{parameter.name}={default}"


@pytest.mark.parametrize("module", [pulseseg, io, models, viz], ids=lambda each: each.__name__)
def test_the_reference_has_exactly_the_public_names_and_their_options(module):
    listed = reference_of(module)
    public = set(module.__all__) - {"io", "metrics", "models", "viz"}
    assert sorted(title.partition("(")[0] for title in listed) == sorted(public)
    for title, items in listed.items():
        name, is_called, _ = title.partition("(")
        if is_called:
            parameters = inspect.signature(getattr(module, name)).parameters.values()
            options = [spelled(each) for each in parameters if each.kind is each.KEYWORD_ONLY]
            leading = [spelled(each) for each in parameters if each.kind is not each.KEYWORD_ONLY]
            assert title == f"{name}({', '.join(leading)})"
            assert items == [option.removesuffix("=None") for option in options]


def test_the_reference_has_exactly_the_members_of_each_result():
    image = np.eye(3)
    pulses, grid = models.pcnn(image), models.chaotic_grid(image)
    inherited = {"GridPulses": dir(pulses), "NifMaps": dir(tuple)}
    others = models.nif_maps(image), models.multiscale(image), models.oscillate(image)
    for result in (pulses, grid, grid.traces, *others):
        name = type(result).__name__
        members = {each for each in dir(result) if each[0] != "_"} - {*inherited.get(name, ())}
        assert {item.partition("(")[0] for item in reference_of(models)[name]} == members


@pytest.mark.parametrize("task", [*TASKS, "measure"])
def test_a_command_has_the_librarys_options_and_the_manual_lists_them(task):
    options = typer.main.get_command(app).commands[task].params[1:]
    library = set(inspect.signature(getattr(pulseseg, task)).parameters)
    assert library - {each.name for each in options} <= {"image", "channel_axis", "estimate"}
    listed = set(re.findall(r"`(--[\w-]+)", text_of(ROOT / "docs" / "command.md")))
    for each in options:
        assert listed & {*each.opts, *each.secondary_opts}, each.name
