"""The work on one picture: segment it, and note what the result shows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
lazy import dask.array as da

from pulseseg._measure import Columns, measure, measure_intensity
from pulseseg._measure.label_runs import label_runs
from pulseseg._ops.label import label
from pulseseg.cli.batch.channels import Channels
from pulseseg.cli.batch.records import FrameResult, JobConfig
from pulseseg.cli.signatures import flag_of
from pulseseg.io._pixels import Picture
lazy from pulseseg._dask.compute import for_each_chunk
lazy from pulseseg.cli.batch.previews import thumbnail_of

_WHITES = (255, 65535)


def as_objects(labels: Any) -> Any:
    """A file that is only black and white is a mask, whose parts are the objects."""
    if (white := int(labels.max())) in _WHITES and ((labels == 0) | (labels == white)).all():
        return label(labels != 0)
    return labels


def _seeds_at(points: tuple[tuple[int, ...], ...], picture: Picture) -> Any:
    shape = picture.shape
    if isinstance(picture.pixels, np.ndarray):
        seeds = np.zeros(shape, np.int32)
    else:
        seeds = da.zeros(shape, dtype=np.int32, chunks=picture.pixels.chunks[: len(shape)])
    for number, point in enumerate(points, 1):
        if len(point) != len(shape) or min(point) < 0 or np.greater_equal(point, shape).any():
            raise ValueError(
                f"--point {','.join(map(str, point))} is not in its shape, {shape}; a point is "
                f"{'Z,Y,X (plane, ' if len(shape) == 3 else 'Y,X ('}row, column) in pixels from 0"
            )
        seeds[point] = number
    return seeds


def _check_lengths(config: JobConfig, picture: Picture) -> None:
    assert config.task
    side = min(picture.spacing or [1])
    for option in config.task.options:
        if option.unit == "length" and 0 < (length := config.options.get(option.name, 0)) < side:
            unit = unit_of(picture)
            raise ValueError(
                f"{flag_of(option.name)} {length:g} is less than a pixel, which is {side:g} {unit}"
                + "; with --spacing 1, lengths are in pixels" * (picture.spacing is not None)
            )


def segmented(config: JobConfig, picture: Picture, seeds: Any = None) -> tuple[Any, dict[str, Any]]:
    """The task's result for a picture, and what it estimated."""
    assert config.task
    _check_lengths(config, picture)
    options = dict(config.options)
    if "in_range" in options:
        options["in_range"] = picture.seen(options["in_range"])
    if config.points:
        seeds = _seeds_at(config.points, picture)
    arrays = (picture.pixels, seeds) if config.task.takes_seeds else (picture.pixels,)
    return config.task.segment(*arrays, **picture.options, **options)


def unit_of(picture: Picture) -> str:
    return "px" if picture.spacing is None else picture.unit or "unstated"


def _tally(chunk: np.ndarray) -> Any:
    if chunk.dtype == bool:
        return np.count_nonzero(chunk)
    return label_runs(np.ascontiguousarray(chunk).reshape(1, -1, chunk.shape[-1])).labels


def _amount(result: Any) -> int:
    """A mask's pixels, or the number of labels."""
    if isinstance(result, np.ndarray):
        tallies = [_tally(result)]
    else:
        tallies = for_each_chunk(lambda box, chunk: _tally(chunk), result)
    return int(sum(tallies)) if result.dtype == bool else len(np.unique(np.concatenate(tallies)))


def _columns(
    config: JobConfig,
    channels: Channels,
    frame: int,
    picture: Picture,
    result: Any,
    relatives: Mapping[str, Any],
) -> Columns:
    labels = label(result) if result.dtype == bool else result
    if not config.table:
        return measure(labels, spacing=picture.spacing, thin=config.thin)
    columns = measure(
        labels,
        None if channels.are_all_named else picture.intensities,
        spacing=picture.spacing,
        channel_axis=picture.channel_axis,
        thin=config.thin,
        **relatives,
    )
    for name, intensities in channels.named(frame, picture):
        own = measure_intensity(labels, intensities)
        columns |= {f"{statistic}-{name}": values for statistic, values in own.items()}
    return columns


def described(
    config: JobConfig,
    channels: Channels,
    frame: int,
    picture: Picture,
    result: Any,
    estimates: Mapping[str, Any],
    relatives: Mapping[str, Any],
) -> FrameResult:
    """`relatives` may have the labels of "parents" and of "children"."""
    others = {name: value for name, value in estimates.items() if name != "doubts"}
    doubts = tuple(estimates.get("doubts", ()))
    found = FrameResult(frame, picture.shape, unit_of(picture), _amount(result), others, doubts)
    if config.summaries:
        found.columns = _columns(config, channels, frame, picture, result, relatives)
    if config.report:
        found.thumbnail = thumbnail_of(picture, result, config.options.get("in_range"))
    return found
