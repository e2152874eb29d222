"""Save masks, labels and other results where they will lie on their image."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from pulseseg.io._atomic import atomic
from pulseseg.io._formats import WRITTEN, module_for, suffix_of
from pulseseg.io._header import SOFTWARE, Contents, Geometry, Layout


def check_format(path: Path, layouts: Sequence[Layout] = ()) -> None:
    """Refuse a format that cannot hold pictures so laid out."""
    if (name := WRITTEN.get(suffix_of(path))) is None:
        raise ValueError(
            f"{path}: results are saved exactly, as "
            ".png, .tif, .ome.tif, .ome.zarr, .npy, .nii or .nii.gz"
        )
    module_for(name)
    if name == "bitmap" and any(len(layout.whole_shape) > 2 for layout in layouts):
        raise ValueError(f"{path}: a PNG cannot hold a volume or a time series; save as .tif")
    if name != "tiff" and len(layouts) > 1:
        raise ValueError(f"{path}: only TIFF holds several pages or positions; save as .tif")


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


def write_results(
    path: Path,
    results: Iterable[np.ndarray],
    layouts: Sequence[Layout],
    *,
    overwrite: bool,
    software: str = SOFTWARE,
) -> None:
    """Save an array for each frame of each layout. Masks become 0 and 255."""
    check_format(path, layouts)
    alone = sum(layout.frames for layout in layouts) == 1
    frames = (_stored(result, alone=alone) for result in results)
    first = next(frames)
    name = WRITTEN[suffix_of(path)]
    if name == "bitmap" and first.dtype not in (np.uint8, np.uint16):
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
