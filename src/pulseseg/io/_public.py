"""The functions that `pulseseg.io` offers to scripts."""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pulseseg.io._atomic import check_outputs
from pulseseg.io._axes import ReadOptions
from pulseseg.io._header import Geometry, Layout
from pulseseg.io._outlines import OUTLINE_SUFFIXES, outline_writer
from pulseseg.io._pixels import Picture
from pulseseg.io._read import labels_on, opened
from pulseseg.io._write import check_format, write_results

type PathOrText = str | PathLike[str]


def _options(
    channel: int | str | None,
    axes: str | None,
    spacing: float | Sequence[float] | None,
    unit: str | None,
    mask: PathOrText | None,
) -> ReadOptions:
    return ReadOptions(
        None if channel is None else str(channel),
        axes,
        None if spacing is None else tuple(map(float, np.ravel(spacing))),
        unit,
        None if mask is None else Path(mask),
    )


def read(
    path: PathOrText,
    *,
    frame: int | None = None,
    channel: int | str | None = None,
    axes: str | None = None,
    spacing: float | Sequence[float] | None = None,
    unit: str | None = None,
    mask: PathOrText | None = None,
) -> Picture:
    """Read one image or volume, upright and with its calibration.

    Parameters
    ----------
    path : path
        An image file, a Zarr store, or a folder with one DICOM series.
    frame : int, optional
        The page, time point or position, from 0. Needed if the file has several.
    channel : int or str, optional
        A number from 0, a channel's name, or "red", "green" or "blue". Needed if the file has
        several channels; a colour picture is otherwise read in colour.
    axes : str, optional
        A letter for each stored axis, where the file does not say or is wrong: T (time or
        pages), Z, C (channels), Y, X and S (RGB samples).
    spacing : float or sequence of float, optional
        A pixel's sides in ([plane,] row, column) order, in place of the file's.
    unit : str, optional
        The unit of `spacing`, such as "um" or "mm".
    mask : path, optional
        An image of the same shape that is 0 where pixels are to be left out.

    Returns
    -------
    Picture
        Segment it with, for example, ``objects(picture.pixels, **picture.options)``.

    Raises
    ------
    ValueError
        If the file is damaged or ambiguous. The message names the argument that settles it.
    """
    with opened(Path(path), _options(channel, axes, spacing, unit, mask)) as image:
        if frame is None:
            image.check_single("choose one with `frame`")
        return image.picture(frame or 0)


def read_frames(
    path: PathOrText,
    *,
    channel: int | str | None = None,
    axes: str | None = None,
    spacing: float | Sequence[float] | None = None,
    unit: str | None = None,
    mask: PathOrText | None = None,
) -> Iterator[Picture]:
    """Yield each page, time point or position of a file in turn. The options are `read`'s."""
    with opened(Path(path), _options(channel, axes, spacing, unit, mask)) as image:
        yield from image.pictures()


def read_labels(path: PathOrText, *, like: Picture | None = None) -> np.ndarray:
    """Read a mask, seeds or labels as whole numbers, with 0 for the background.

    A palette image gives its indices, and a colour picture a label for each colour but black.
    Transparent pixels are 0. If `like` is given, the file must have its shape and position.
    """
    if like is not None:
        (labels,) = labels_on(Path(path), [Layout(like.shape, 1, like.geometry)])
        return labels
    with opened(Path(path), ReadOptions()) as image:
        image.check_single()
        return image.labels(0)


def write(
    path: PathOrText,
    labels: ArrayLike,
    *,
    like: Picture | None = None,
    bilevel: bool = False,
    overwrite: bool = False,
) -> None:
    """Save a mask or labels, whole or not at all, in the format that the path's ending names.

    Parameters
    ----------
    path : path
        Missing folders are made. The endings .geojson (QuPath) and .zip (ImageJ's ROIs) save
        the objects' outlines.
    labels : array of ([plane,] row, column)
        A boolean mask is saved as 0 and 255, and any other values as they are.
    like : Picture, optional
        The image that was segmented. The result gets its spacing, unit, position and DPI.
    bilevel : bool
        Save a mask black on white at one bit a pixel, as for OCR. A .pbm or .pdf always is.
    overwrite : bool
        Replace a file that exists. The files that `like` was read from are never replaced.

    Raises
    ------
    FileExistsError
        If the path exists and `overwrite` is false.
    ValueError
        If the format cannot hold the result, or its shape is not that of `like`.
    """
    path = Path(path)
    array = np.asarray(labels)
    if array.ndim not in (2, 3) or array.dtype.kind not in "buif" or not array.size:
        raise ValueError(
            f"labels must be a 2-D or 3-D array of numbers, not {array.dtype} of {array.shape}"
        )
    if like is not None and not isinstance(like, Picture):
        raise ValueError(f"like must be a Picture from read(), not {type(like).__name__}")
    if like and array.shape != like.shape:
        raise ValueError(f"the shape of labels, {array.shape}, is not that of like, {like.shape}")
    layouts = [Layout(array.shape, 1, like.geometry if like else Geometry())]
    are_outlines = path.suffix.lower() in OUTLINE_SUFFIXES and not bilevel
    if not are_outlines:
        check_format(path, layouts, bilevel=bilevel)
    check_outputs([path], like.files if like else (), overwrite=overwrite)
    if are_outlines:
        with outline_writer(path, layouts, overwrite=overwrite) as add:
            add(array)
    else:
        write_results(path, [array], layouts, overwrite=overwrite, bilevel=bilevel)
