"""Which module of this package reads or writes a file."""

import json
import os
import re
from importlib import import_module
from pathlib import Path
from types import ModuleType

# Longer endings come first.
WRITTEN = {
    ".ome.tif": "tiff",
    ".ome.tiff": "tiff",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".png": "bitmap",
    ".npy": "npy",
    ".nii.gz": "nifti",
    ".nii": "nifti",
    ".nrrd": "nrrd",
    ".pbm": "netpbm",
    ".pdf": "pdf",
    ".ome.zarr": "ome_zarr",
    ".zarr": "ome_zarr",
}
READ = {
    **WRITTEN,
    **dict.fromkeys([".btf", ".tf8", ".lsm", ".stk", ".svs", ".ndpi", ".qptiff"], "tiff"),
    **dict.fromkeys([".jpg", ".jpeg", ".bmp", ".webp", ".gif"], "bitmap"),
    **dict.fromkeys([".pgm", ".ppm", ".pnm"], "netpbm"),
    **dict.fromkeys([".jp2", ".j2k", ".j2c", ".jpf", ".jpx", ".jph"], "jpeg2000"),
    **dict.fromkeys([".mrc", ".mrcs", ".rec"], "mrc"),
    ".dcm": "dicom",
    ".nhdr": "nrrd",
    ".czi": "czi",
    ".nd2": "nd2",
    ".lif": "lif",
}
BILEVEL_ONLY = (".pbm", ".pdf")
# How each format's files begin.
_MARKS = {
    "dicom": rb".{128}DICM",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "npy": rb"\x93NUMPY",
    "netpbm": rb"P[1-7fF]\s",
    "jpeg2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "nrrd": rb"NRRD000",
    "czi": rb"ZISRAWFILE",
    "nd2": rb"\xda\xce\xbe\x0a",
    "lif": rb"p\0\0\0.{4}\*",
    "mrc": rb".{208}MAP ",
    "pdf": rb"[^\0]{0,123}%PDF-",
}
_STORE_MARKS = ("zarr.json", ".zgroup", ".zarray")
_EXTRAS = {
    "nibabel": ("NIfTI files", "medical"),
    "pydicom": ("DICOM files", "medical"),
    "czifile": ("CZI files", "microscopy"),
    "liffile": ("LIF files", "microscopy"),
    "mrcfile": ("MRC files", "microscopy"),
    "nd2": ("ND2 files", "microscopy"),
    "nrrd": ("NRRD files", "microscopy"),
    "pypdfium2": ("PDF files", "pdf"),
    "zarr": ("Zarr stores", "large"),
}


def suffix_of(path: Path) -> str:
    """The image format's ending in lower case, both parts of `.nii.gz`; or else nothing."""
    name = path.name.lower()
    return next((suffix for suffix in READ if name.endswith(suffix)), "")


def is_store(path: Path) -> bool:
    """Whether a path is a Zarr store, which is a folder that stands for one file."""
    return any(os.access(path / mark, os.F_OK) for mark in _STORE_MARKS)


def is_own_store(path: Path) -> bool:
    """Whether pulseseg wrote a store, and nothing has been added to it."""
    try:
        attributes = json.loads((path / "zarr.json").read_bytes())["attributes"]
        levels = {level["path"] for level in attributes["ome"]["multiscales"][0]["datasets"]}
    except OSError, ValueError, LookupError, TypeError:
        return False
    # A file browser's hidden files are nobody's work.
    members = {each.name for each in path.iterdir() if each.is_dir() or each.name[0] != "."}
    return "pulseseg" in attributes and members <= {"zarr.json", *levels}


def format_of(path: Path) -> str:
    """Go by the content: scanners leave endings off, and people change them."""
    if is_store(path):
        return "ome_zarr"
    if path.is_dir():
        raise ValueError("it has no Zarr metadata: the store is unfinished or damaged")
    with path.open("rb") as file:
        start = file.read(256)
    if not start:
        raise ValueError("the file is empty")
    found = next((name for name in _MARKS if re.match(_MARKS[name], start, re.DOTALL)), "bitmap")
    named = READ.get(suffix_of(path), "")
    # NIfTI may be zipped, MRC often lacks its mark, and old ND2 begins as JPEG 2000 does.
    is_unmarked = (named, found) in (("nifti", "bitmap"), ("mrc", "bitmap"), ("nd2", "jpeg2000"))
    return named if is_unmarked else found


def missing_extra(what: str, extra: str) -> str:
    return (
        f"{what} need the extra '{extra}': pip install 'pulseseg[{extra}]', "
        f"or in a clone, pip install '.[{extra}]'"
    )


def module_for(name: str) -> ModuleType:
    """Load a format's module, and with it the library that only that format needs."""
    try:
        return import_module(f"pulseseg.io._formats.{name}")
    except ModuleNotFoundError as error:
        if (library := str(error.name).partition(".")[0]) not in _EXTRAS:
            raise
        raise ValueError(missing_extra(*_EXTRAS[library])) from None
