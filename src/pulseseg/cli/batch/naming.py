"""Name the results of many inputs, so that no two share a file."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pulseseg.io._atomic import folded
from pulseseg.io._discover import Source, absolute
from pulseseg.io._formats import READ, suffix_of

OVERLAY_ENDING = ".overlay.png"
_WITH_OME_METADATA = ("czi", "nd2", "lif")


def usual_suffix(source: Source, *, is_mask: bool, bilevel: bool) -> str:
    """The format nearest to the input's that is sure to hold the result."""
    suffix = suffix_of(source.files[0])
    kind = READ.get(suffix)
    if is_mask and kind == "pdf":
        return ".pdf"
    if is_mask and kind in ("bitmap", "netpbm", "jpeg2000") and suffix != ".gif":
        return ".png"
    if bilevel:
        return ".tif"
    if source.is_dicom or kind in ("dicom", "nifti"):
        return ".nii" if suffix == ".nii" else ".nii.gz"
    if source.files[0].is_dir():
        return ".ome.zarr"
    if kind in _WITH_OME_METADATA or suffix.startswith(".ome.tif"):
        return ".ome.tif"
    return f".{kind}" if kind in ("npy", "nrrd") else ".tif"


def stem_of(path: Path) -> str:
    """The name without an image format's ending."""
    return path.name[: len(path.name) - len(suffix_of(path))] or path.name


def distinct_stems(sources: Sequence[Source], root: Path | None = None) -> list[str]:
    """A relative path without an ending for each source.

    It is the input's stem, under its folders from `root` if that is given. Inputs of one name
    keep their folders anyway, and inputs of one stem keep their endings.
    """
    paths = [absolute(source.name) for source in sources]
    places = {(folded(path.name), path.parent) for path in paths}
    if root is None and len({name for name, _ in places}) < len(places):
        root = Path(os.path.commonpath([path.parent for path in paths]))
    names = [path.name if root in (None, path) else os.path.relpath(path, root) for path in paths]
    stems = [
        name.removesuffix(path.name) + stem_of(path)
        for name, path in zip(names, paths, strict=True)
    ]
    uses = Counter(map(folded, stems))
    distinct: dict[str, str] = {}
    for name, stem in zip(names, stems, strict=True):
        chosen = stem if uses[folded(stem)] == 1 else name
        while folded(chosen) in distinct:  # names that differ only in case
            chosen += "_"
        distinct[folded(chosen)] = chosen
    return list(distinct.values())
