"""The manual's examples run, its links lead somewhere, and its reference is the public API."""

import inspect
import re
import shlex
import shutil
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
import typer
from PIL import Image
from samples import cells, ome_zarr, save_series
from scenes import paper_scene
from skimage import data

import pulseseg
from pulseseg import models, viz
from pulseseg.cli.app import app, run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks_in(page, *languages):
    return [code for language, code in FENCE.findall(text_of(page)) if language in languages]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A folder with the files that the examples name."""
    folder = tmp_path_factory.mktemp("inputs")
    field, (shapes, truth) = cells()[0], paper_scene("ramp, noise 15", side=96)
    pictures = {
        "scan.jpg": data.page(),
        "photo.jpg": data.astronaut()[::4, ::4],
        "slice.png": data.camera()[::8, ::8],
        "cells.png": field,
        "nuclei.tif": field,
        "slide.tif": field,
        "shapes.png": shapes,
        "truth.png": truth > 0,
        **{f"plate/{well}.tif": cells(well)[0] for well in range(3)},
    }
    (folder / "plate").mkdir()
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
    for code in blocks_in(page, "sh", "console"):
        for line in re.findall(r"^(?:\$ )?pulseseg (.*)", code.replace("\\\n", ""), re.MULTILINE):
            words = shlex.split(line, comments=True)
            if "--scheduler" not in words:  # that address is the reader's own cluster
                assert run(words) == 0, line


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
    return {name: re.findall("`(.*?)`", items) for name, items in rows}


def spelled(parameter):
    if parameter.default is parameter.empty:
        return parameter.name
    is_usual = parameter.default == models.ChaoticNeuron()
    default = "ChaoticNeuron()" if is_usual else repr(parameter.default).replace("'", '"')
    return f"{parameter.name}={default}"


@pytest.mark.parametrize("module", [pulseseg, models, viz], ids=lambda module: module.__name__)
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


@pytest.mark.parametrize("task", ["foreground", "objects", "regions"])
def test_a_command_has_the_librarys_options_and_the_manual_lists_them(task):
    options = typer.main.get_command(app).commands[task].params[1:]
    library = set(inspect.signature(getattr(pulseseg, task)).parameters)
    assert library - {each.name for each in options} == {"image", "channel_axis"}
    listed = set(re.findall(r"`(--[\w-]+)", text_of(ROOT / "docs" / "command.md")))
    for each in options:
        assert listed & {*each.opts, *each.secondary_opts}, each.name
