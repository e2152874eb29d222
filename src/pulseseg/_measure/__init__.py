"""A table of each object's size, shape and intensity."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene, channels_last, scene_of
from pulseseg._measure.label_stats import OUTLINE_HALO, Moments, merged, moments_in

Columns = dict[str, np.ndarray]


def measure(
    labels: Any,
    image: Any = None,
    *,
    spacing: Sequence[float] | float | None = None,
    channel_axis: int | None = None,
) -> Columns:
    """Measure each labelled object.

    Parameters
    ----------
    labels : ([P,] M, N) array of int
        0 is background. Labels need not be consecutive, nor objects connected.
    image : ([P,] M, N[, C]) array, optional
        The intensities. An object that covers a NaN gets NaN for them.
    spacing : float or sequence of float, optional
        A pixel's side along each axis. Lengths, areas and centroids are then in its units.
    channel_axis : int, optional
        The image's axis of channels. Each gets its own columns: ``intensity_mean-0`` and so on.

    Returns
    -------
    table : dict of str to (K,) array
        A row an object, in order of label, ready for ``pandas.DataFrame``. Names and
        definitions are those of `skimage.measure.regionprops_table`:

        - ``label``, ``area`` (in 3-D, the volume), ``num_pixels``
        - ``centroid-0``, ... and, always in pixels, ``bbox-0``, ...
        - ``extent``, ``equivalent_diameter_area``, ``axis_major_length``, ``axis_minor_length``
        - in 2-D: ``eccentricity``, ``orientation``, ``perimeter`` (NaN unless pixels are square)
        - with an image: ``intensity_mean``, ``intensity_std``, ``intensity_min``,
          ``intensity_max``

    Examples
    --------
    >>> import numpy as np
    >>> labels = np.array([[1, 1, 0, 0], [1, 1, 0, 7]])
    >>> image = np.array([[10, 20, 0, 0], [30, 40, 0, 99]])
    >>> table = measure(labels, image, spacing=0.5)
    >>> table["label"], table["area"], table["intensity_mean"]
    (array([1, 7]), array([1.  , 0.25]), array([25., 99.]))
    """
    dtype = labels.dtype if hasattr(labels, "dtype") else np.asarray(labels).dtype
    if dtype.kind not in "iu":
        raise ValueError(
            f"labels must be integers, not {dtype}; scipy.ndimage.label numbers a mask's objects"
        )
    scene = scene_of(labels, spacing=spacing)
    sides = np.broadcast_to(np.asarray(1 if spacing is None else spacing, float), scene.ndim)
    outline = scene.ndim == 2 and bool(np.isclose(sides[0], sides[1], rtol=1e-6, atol=0))
    moments = merged(
        scene.tiling.gather(
            partial(moments_in, outline=outline),
            scene.tiling.cut(OUTLINE_HALO if outline else 0),
            scene.image,
            None if image is None else _under(scene, image, channel_axis),
        )
    )
    table = _size_and_place(moments, sides) | _form(moments, sides)
    if image is not None:
        table |= _intensity(moments, numbered=channel_axis is not None)
    return table


def _under(scene: Scene, image: Any, channel_axis: int | None) -> Any:
    """The image, laid out like the scene's labels."""
    image = channels_last(image, channel_axis, scene.tiling)
    shape, wanted = image.shape[: None if channel_axis is None else -1], scene.tiling.shape
    if shape != wanted[-scene.ndim :]:
        advice = "; name its channels with channel_axis" if len(shape) > scene.ndim else ""
        raise ValueError(
            f"the image's shape {shape} is not the labels', {wanted[-scene.ndim :]}{advice}"
        )
    return image[np.newaxis] if scene.ndim == 2 else image


def _numbered(name: str, values: np.ndarray) -> Columns:
    return {f"{name}-{number}": column for number, column in enumerate(values.T.copy())}


def _size_and_place(moments: Moments, sides: np.ndarray) -> Columns:
    ndim = len(sides)
    axes = slice(3 - ndim, 3)
    area = moments.counts * sides.prod()
    starts, stops = moments.lowest[:, axes], moments.highest[:, axes] + 1
    return {
        "label": moments.labels.astype(np.uint64 if moments.labels.dtype == np.uint64 else int),
        "area": area,
        "num_pixels": moments.counts,
        **_numbered("centroid", moments.means[:, axes] * sides),
        **_numbered("bbox", np.hstack([starts, stops]).astype(int)),
        "extent": moments.counts / (stops - starts).prod(axis=1),
        "equivalent_diameter_area": (2 * ndim * area / np.pi) ** (1 / ndim),
    }


def _form(moments: Moments, sides: np.ndarray) -> Columns:
    """The ellipse or ellipsoid that has the object's second moments."""
    ndim = len(sides)
    spread = np.hstack([moments.squares[:, :3], moments.products])
    matrices = spread[:, [[0, 5, 4], [5, 1, 3], [4, 3, 2]]][:, -ndim:, -ndim:]
    covariance = matrices * np.outer(sides, sides) / moments.counts.reshape(-1, 1, 1)
    variances = np.linalg.eigvalsh(covariance).clip(0)
    least, most = variances[:, 0], variances[:, -1]
    table = {
        "axis_major_length": np.sqrt(4 * (ndim + 2) * most),
        "axis_minor_length": np.sqrt(4 * (ndim + 2) * least),
    }
    if ndim == 2:
        down, across, both = covariance[:, 0, 0], covariance[:, 1, 1], covariance[:, 0, 1]
        roundness = np.divide(least, most, out=np.ones_like(most), where=most > 0)
        table["eccentricity"] = np.sqrt(1 - roundness)
        table["orientation"] = np.where(
            down == across,
            np.where(both > 0, 1, -1) * np.pi / 4,
            np.arctan2(2 * both, down - across) / 2,
        )
        table["perimeter"] = moments.perimeters * sides[0]
    return table


def _intensity(moments: Moments, *, numbered: bool) -> Columns:
    means = moments.means[:, 3:]
    statistics = {
        "intensity_mean": means,
        "intensity_std": np.sqrt(moments.squares[:, 3:] / moments.counts[:, np.newaxis]),
        "intensity_min": np.where(np.isnan(means), np.nan, moments.lowest[:, 3:]),
        "intensity_max": np.where(np.isnan(means), np.nan, moments.highest[:, 3:]),
    }
    table: Columns = {}
    for name, values in statistics.items():
        table |= _numbered(name, values) if numbered else {name: values[:, 0].copy()}
    return table
