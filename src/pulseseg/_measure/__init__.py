"""A table of each object's size, shape and intensity."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene, channels_last, scene_of
from pulseseg._core.tiling import Tiling
from pulseseg._measure.label_stats import Moments
from pulseseg._measure.relatives import parents_of
from pulseseg._measure.thin_shapes import lengths_and_widths
from pulseseg._measure.totals import Totals, totals_of
from pulseseg._ops.label import label

Columns = dict[str, np.ndarray]


def measure(
    labels: Any,
    image: Any = None,
    *,
    spacing: Sequence[float] | float | None = None,
    channel_axis: int | None = None,
    parents: Any = None,
    children: Any = None,
    thin: bool = False,
) -> Columns:
    """Measure each labelled object.

    Parameters
    ----------
    labels : ([P,] M, N) array of int or bool
        0 is background. Labels need not be consecutive, nor objects connected. The objects of
        a mask are its parts, connected through faces and numbered in scan order.
    image : ([P,] M, N[, C]) array, optional
        The intensities. An object that covers a NaN gets NaN for them.
    spacing : float or sequence of float, optional
        A pixel's side along each axis. Lengths, areas and centroids are then in its units.
    channel_axis : int, optional
        The image's axis of channels. Each gets its own columns: ``intensity_mean-0`` and so on.
    parents : ([P,] M, N) array of int or bool, optional
        Larger objects, such as the cells of these nuclei. Adds the column ``parent``: the one
        that shares the most pixels with the object, or 0 if none shares any.
    children : ([P,] M, N) array of int or bool, optional
        Smaller objects, such as the foci in these nuclei. Adds the column ``children``: how
        many of them have the object as their parent.
    thin : bool
        Adds ``length`` and ``mean_width``, for vessels, cracks and fibres. They are those of the
        ribbon (in 3-D, the tube) with the object's size and size of boundary, so branches count.

    Returns
    -------
    table : dict of str to (K,) array
        A row an object, in order of label, ready for ``pandas.DataFrame``. Names and
        definitions are those of `skimage.measure.regionprops_table`, where it has them:

        - ``label``, ``area`` (in 3-D, the volume), ``num_pixels``
        - ``centroid-0``, ... and, always in pixels, ``bbox-0``, ...
        - ``extent``, ``equivalent_diameter_area``, ``axis_major_length``, ``axis_minor_length``
        - in 2-D: ``eccentricity``, ``orientation``, ``perimeter`` (NaN unless pixels are square)
        - with an image: ``intensity_mean``, ``intensity_std``, ``intensity_min``,
          ``intensity_max``, ``intensity_sum`` (the integrated intensity), ``intensity_median``
        - ``solidity``, and ``touches_border``: whether it reaches the image's edge

    Examples
    --------
    >>> import numpy as np
    >>> labels = np.array([[1, 1, 0, 0], [1, 1, 0, 7]])
    >>> image = np.array([[10, 20, 0, 0], [30, 40, 0, 99]])
    >>> table = measure(labels, image, spacing=0.5)
    >>> table["label"], table["area"], table["intensity_mean"]
    (array([1, 7]), array([1.  , 0.25]), array([25., 99.]))
    """
    _check_labels("labels", labels)
    scene = scene_of(labels, spacing=spacing)
    tiling = scene.tiling
    scene = replace(scene, image=_objects(scene.image, tiling))
    sides = np.broadcast_to(np.asarray(1 if spacing is None else spacing, float), scene.ndim)
    image = None if image is None else _under(scene, "the image", image, channel_axis)
    outline = scene.ndim == 2 and bool(np.isclose(sides[0], sides[1], rtol=1e-6, atol=0))
    totals = totals_of(scene, image, perimeters=outline, hulls=True)
    moments = totals.moments

    table = _size_and_place(moments, sides) | _form(moments, sides)
    if image is not None:
        table |= _intensity(totals, image, numbered=channel_axis is not None)
    table["solidity"] = moments.counts / totals.hulls
    axes, lasts = slice(3 - scene.ndim, 3), np.subtract(tiling.shape, 1)
    is_at_edge = (moments.lowest[:, axes] == 0) | (moments.highest[:, axes] == lasts[axes])
    table["touches_border"] = is_at_edge.any(axis=1)
    if thin:
        table["length"], table["mean_width"] = lengths_and_widths(
            tiling, scene.image, sides, table["area"]
        )
    own = moments.labels.astype(np.uint64)
    if parents is not None:
        _check_labels("parents", parents)
        parents = _objects(_under(scene, "parents", parents), tiling)
        adopted, found = parents_of(tiling, scene.image, parents)
        table["parent"] = np.zeros(len(own), _label_type(parents))
        table["parent"][own.searchsorted(adopted)] = found
    if children is not None:
        _check_labels("children", children)
        children = _objects(_under(scene, "children", children), tiling)
        _, found = parents_of(tiling, children, scene.image)
        table["children"] = np.bincount(own.searchsorted(found), minlength=len(own))
    return table


def measure_intensity(labels: Any, image: Any) -> Columns:
    """Only the intensity columns of `measure`, for a further channel."""
    scene = scene_of(labels, spacing=(1,) * labels.ndim)
    image = _under(scene, "the image", image)
    return _intensity(totals_of(scene, image, perimeters=False, hulls=False), image, numbered=False)


def _check_labels(name: str, labels: Any) -> None:
    dtype = labels.dtype if hasattr(labels, "dtype") else np.asarray(labels).dtype
    if dtype.kind not in "biu":
        raise ValueError(f"{name} must be integers or a mask of bool, not {dtype}")


def _objects(labels: Any, tiling: Tiling) -> Any:
    return label(labels, tiling) if labels.dtype == bool else labels


def _under(scene: Scene, name: str, array: Any, channel_axis: int | None = None) -> Any:
    """An array, laid out like the scene's labels."""
    array = channels_last(array, channel_axis, scene.tiling)
    shape, wanted = array.shape[: None if channel_axis is None else -1], scene.tiling.shape
    if shape != wanted[-scene.ndim :]:
        has_channels = name == "the image" and len(shape) > scene.ndim
        raise ValueError(
            f"the shape of {name}, {shape}, is not the labels', {wanted[-scene.ndim :]}"
            + "; name its channels with channel_axis" * has_channels
        )
    return array[np.newaxis] if scene.ndim == 2 else array


def _label_type(labels: Any) -> type:
    return np.uint64 if labels.dtype == np.uint64 else np.int64


def _numbered(name: str, values: np.ndarray) -> Columns:
    return {f"{name}-{number}": column for number, column in enumerate(values.T.copy())}


def _size_and_place(moments: Moments, sides: np.ndarray) -> Columns:
    ndim = len(sides)
    axes = slice(3 - ndim, 3)
    area = moments.counts * sides.prod()
    starts, stops = moments.lowest[:, axes], moments.highest[:, axes] + 1
    return {
        "label": moments.labels.astype(_label_type(moments.labels)),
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


def _intensity(totals: Totals, image: Any, *, numbered: bool) -> Columns:
    moments = totals.moments
    means = moments.means[:, 3:]
    sums = means * moments.counts[:, np.newaxis]
    statistics = {
        "intensity_mean": means,
        "intensity_std": np.sqrt(moments.squares[:, 3:] / moments.counts[:, np.newaxis]),
        "intensity_min": np.where(np.isnan(means), np.nan, moments.lowest[:, 3:]),
        "intensity_max": np.where(np.isnan(means), np.nan, moments.highest[:, 3:]),
        "intensity_sum": sums if image.dtype.kind == "f" else np.rint(sums),
        "intensity_median": np.where(np.isnan(means), np.nan, totals.medians),
    }
    table: Columns = {}
    for name, values in statistics.items():
        table |= _numbered(name, values) if numbered else {name: values[:, 0].copy()}
    return table
