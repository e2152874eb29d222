"""The work on one input: read, segment, save and measure, a frame at a time."""

import errno
import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext
from itertools import chain, repeat
from typing import Any, NamedTuple

from pulseseg._ops.label import label
from pulseseg.cli.batch.channels import Channels, open_channels
from pulseseg.cli.batch.chunking import in_chunks, takes_chunks
from pulseseg.cli.batch.frames import as_objects, described, segmented
from pulseseg.cli.batch.previews import overlay_of
from pulseseg.cli.batch.records import Job, Outcome
from pulseseg.cli.batch.resume import NotOursError, Stamp, new_or_same, saved_estimates
from pulseseg.cli.batch.spool import Spool
from pulseseg.cli.console import reason
from pulseseg.io._outlines import outline_writer
from pulseseg.io._pixels import Picture
from pulseseg.io._write import check_format, write_results

# Gives a picture's result and estimates. Its second argument is the seeds, if there are any.
Segmenter = Callable[[Picture, Any], tuple[Any, dict[str, Any]]]


class Allowance(NamedTuple):
    """What a worker takes on. It holds all frames' measurements until it sends them."""

    pixels: float  # of one picture
    frames: float


class _Work:
    """One pass over an input's frames. The overlay and outlines are saved as `extras` closes."""

    def __init__(self, job: Job, channels: Channels, outcome: Outcome, extras: ExitStack) -> None:
        self.job, self.channels, self.outcome = job, channels, outcome
        self.estimates: dict[str, Any] | None = None  # of the latest frame
        self._overlay, outlines = (
            path and extras.enter_context(new_or_same(path, overwrite=job.config.overwrite))
            for path in (job.overlay, job.outlines)
        )
        self._add_outlines = outlines and extras.enter_context(
            outline_writer(outlines, channels.image.layouts, overwrite=False)
        )

    def _companion(self, name: str) -> Iterator[Any]:
        path = self.job.companions.get(name)
        return map(as_objects, self.channels.image.labels_from(path)) if path else repeat(None)

    def _draw(self, frame: int, picture: Picture, result: Any) -> None:
        if self._overlay and frame == 0:
            overlay = overlay_of(picture, result, self.job.config.options.get("in_range"))
            overlay.save(self._overlay, compress_level=1)
        if self._add_outlines:
            self._add_outlines(label(result) if result.dtype == bool else result)

    def _note(
        self, frame: int, picture: Picture, result: Any, around: tuple, name: str = ""
    ) -> None:
        pairs = zip(("parents", "children"), around, strict=True)
        relatives = {kind: labels for kind, labels in pairs if labels is not None}
        found = described(
            self.job.config, self.channels, frame, picture, result, self.estimates or {}, relatives
        )
        found.labels_name = name
        self.outcome.results.append(found)

    def results(self, segment: Segmenter) -> Iterator[Any]:
        pictures = self.channels.pictures()
        seeds, parents, children = map(self._companion, ("seeds", "parents", "children"))
        for frame in range(self.channels.image.count):
            picture = next(pictures)
            result, self.estimates = segment(picture, next(seeds))
            self._note(frame, picture, result, (next(parents), next(children)))
            self._draw(frame, picture, result)
            yield result
            del picture, result  # before the next is read

    def measure(self) -> None:
        """Each set of labels has the one before it for parents, and the next for children."""
        names, image = list(self.job.labels), self.channels.image
        given = (map(as_objects, image.labels_from(path)) for path in self.job.labels.values())
        nested = [self._companion("parents"), *given, self._companion("children")]
        for frame, picture in enumerate(self.channels.pictures()):
            sets = [next(each) for each in nested]
            for place, name in enumerate(names, 1):
                around = sets[place - 1], sets[place + 1]
                self._note(frame, picture, sets[place], around, name if names[1:] else "")
            self._draw(frame, picture, sets[1])


def _keep(work: _Work, saved: dict[str, Any] | None) -> None:
    """Take an earlier run's result in place of segmenting."""
    config, image, output = work.job.config, work.channels.image, work.job.output
    assert config.task and output
    results = image.labels_from(output)
    is_mask = config.task.result == "mask"

    def earlier(picture: Picture, seeds: Any) -> tuple[Any, dict[str, Any]]:
        estimates, result = saved, next(results)
        # A stamp is written ahead of the frames, and so lacks the estimates of a series.
        if estimates is None and (config.report or config.image_table):
            estimates = segmented(config, picture, seeds)[1]
        return result != 0 if is_mask else result, estimates or {}

    deque(work.results(earlier), maxlen=0)


def _make(work: _Work, stamp: Stamp) -> None:
    config, image, output = work.job.config, work.channels.image, work.job.output
    assert output
    results = work.results(lambda picture, seeds: segmented(config, picture, seeds))
    if image.count == 1:
        results = chain([next(results)], results)
    write_results(
        output,
        results,
        image.layouts,
        overwrite=config.overwrite,
        software=stamp.text(work.estimates),
        bilevel=config.bilevel,
    )


def _outcome_of(job: Job, channels: Channels, *, may_spool: bool) -> Outcome:
    config, image = job.config, channels.image
    geometry = image.layouts[0].geometry
    are_pages = config.bilevel or bool(geometry.dpi and not geometry.sides)

    def attempt(step: Callable[[_Work], None], *, is_kept: bool = False) -> Outcome:
        outcome = Outcome(frames=image.count, are_pages=are_pages, is_kept=is_kept)
        with ExitStack() as on_failure:
            if may_spool and config.summaries and image.count > 1:
                outcome.results = Spool(config.summaries[0])
                on_failure.callback(outcome.results.close)
            with ExitStack() as extras:
                step(_Work(job, channels, outcome, extras))
            on_failure.pop_all()
        return outcome

    if job.output is None:
        return attempt(_Work.measure)
    stamp = Stamp.of(job, image.files)
    if config.skip_existing and job.output.exists():
        try:
            saved = saved_estimates(job.output, stamp)
        except NotOursError as error:
            raise ValueError(f"{job.output} cannot be kept: {error}; move it away") from error
        except ValueError as error:
            if not config.overwrite:
                raise ValueError(
                    f"{job.output} cannot be kept: {error}; add --overwrite to replace it"
                ) from error
        else:
            try:
                return attempt(lambda work: _keep(work, saved), is_kept=True)
            except ValueError:  # as when its pixels are damaged
                if not config.overwrite:
                    raise
    return attempt(lambda work: _make(work, stamp))


def run_job(job: Job, allowance: Allowance | None = None) -> Outcome:
    """Do a job. Whatever goes wrong is in the outcome, so that other jobs go on."""
    config = job.config
    try:
        with open_channels(job) as channels:
            image = channels.image
            if job.output:
                check_format(job.output, image.layouts, bilevel=config.bilevel)
            image.is_chunked = takes_chunks(image, job)
            pixels = math.inf if image.is_chunked else image.largest
            frames = image.count if config.summaries else 1
            if allowance and (pixels > allowance.pixels or frames > allowance.frames):
                return Outcome(is_put_off=True)
            with in_chunks(job.name) if image.is_chunked else nullcontext():
                return _outcome_of(job, channels, may_spool=allowance is None)
    except Exception as error:
        name = f"{job.name}: "
        is_disk_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        return Outcome(error=name + reason(error).removeprefix(name), is_disk_full=is_disk_full)
