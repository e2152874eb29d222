"""Save masks, labels and other results where they will lie on their image."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from pulseseg.io._atomic import atomic
from pulseseg.io._formats import BILEVEL_ONLY, WRITTEN, module_for, suffix_of
from pulseseg.io._header import INK_NOTE, SOFTWARE, Contents, Geometry, Layout


def check_format(path: Path, layouts: Sequence[Layout] = (), *, bilevel: bool = False) -> None:
    """Refuse a format that cannot hold pictures so laid out."""
    suffix = suffix_of(path)
    if (name := WRITTEN.get(suffix)) is None:
        raise ValueError(
            f"{path}: results are saved exactly, as .png, .tif, .ome.tif, .ome.zarr, .npy, .nii, "
            ".nii.gz or .nrrd, and masks also as .pbm or .pdf"
        )
    module_for(name)
    if bilevel and suffix not in (".tif", ".tiff", ".png", *BILEVEL_ONLY):
        raise ValueError(f"{path}: a bilevel result is saved as .tif, .png, .pbm or .pdf")
    if (bilevel or suffix in BILEVEL_ONLY) and any(len(each.shape) > 2 for each in layouts):
        raise ValueError(f"{path}: a bilevel result holds pages, and cannot hold a volume")
    if name in ("bitmap", "netpbm") and any(len(each.whole_shape) > 2 for each in layouts):
        kind = suffix[1:].upper()
        raise ValueError(f"{path}: a {kind} cannot hold a volume or a time series; save as .tif")
    if name not in ("tiff", "pdf") and len(layouts) > 1:
        raise ValueError(f"{path}: this format cannot hold pages or positions; save as .tif")


def _stored(result: np.ndarray, *, alone: bool) -> np.ndarray:
    if result.dtype == bool:
        return result * np.uint8(255)
    # To find a lazy result's largest label would take a pass of its own.
    if result.dtype.kind == "f" or result.dtype.itemsize < 4 or not isinstance(result, np.ndarray):
        return result
    # Frames are written as they come, before the largest label of all is known.
    if alone and result.min() >= 0 and result.max() < 2**16:
        return result.astype(np.uint16)
    return result.astype(np.int32, copy=False) if result.max() < 2**31 else result


def _ink(result: np.ndarray) -> np.ndarray:
    if result.dtype != bool:
        raise ValueError("a bilevel file holds a mask, not labels; save those as .tif or .png")
    return result


def write_results(
    path: Path,
    results: Iterable[np.ndarray],
    layouts: Sequence[Layout],
    *,
    overwrite: bool,
    software: str = SOFTWARE,
    bilevel: bool = False,
) -> None:
    """Save an array for each frame of each layout. Masks become 0 and 255, unless bilevel."""
    check_format(path, layouts, bilevel=bilevel)
    bilevel = bilevel or suffix_of(path) in BILEVEL_ONLY
    alone = sum(layout.frames for layout in layouts) == 1
    frames = map(_ink if bilevel else partial(_stored, alone=alone), results)
    first = next(frames)
    name = WRITTEN[suffix_of(path)]
    if bilevel:
        software += INK_NOTE
    elif name == "bitmap" and first.dtype not in (np.uint8, np.uint16):
        raise ValueError(
            f"{path}: a PNG holds whole numbers up to 65,535, and this result has {first.dtype} "
            f"up to {first.max():,}; save as .tif"
        )
    is_lazy = not isinstance(first, np.ndarray)
    with atomic(path, overwrite=overwrite) as draft:
        contents = Contents(layouts, chain([first], frames), first.dtype, software, is_lazy)
        module_for(name).write(draft, contents)


def write_array(path: Path, array: np.ndarray, geometry: Geometry, *, overwrite: bool) -> None:
    """Save one picture or volume."""
    write_results(path, [array], [Layout(array.shape, 1, geometry)], overwrite=overwrite)
