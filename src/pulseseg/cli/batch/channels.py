"""An input's pictures and its other channels, whether they are in one file or in several."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from pulseseg.cli.batch.records import Job
from pulseseg.io._discover import Source
from pulseseg.io._pixels import Picture
from pulseseg.io._read import ImageFile, open_image


class Channels:
    def __init__(self, job: Job, image: ImageFile, files: dict[str, ImageFile]) -> None:
        self.image, self._files = image, files
        # With no channel chosen, as when measuring, none has a claim to the plain columns.
        self.are_all_named = job.config.task is None and job.config.reading.channel is None
        self.are_all_named &= len(files) > 1 or any(each.size("C") > 1 for each in image.series)

    def pictures(self) -> Iterator[Picture]:
        if self.are_all_named and not self._files:
            self.image.options = replace(self.image.options, channel="0")
        return self.image.pictures()

    def named(self, frame: int, picture: Picture) -> Iterator[tuple[str, Any]]:
        """The name and intensities of each channel but `picture`, or of all if all are named."""
        for name, file in self._files.items():
            if file is not self.image or self.are_all_named:
                file.is_chunked = self.image.is_chunked and file.has_chunks
                with _naming(file.source):
                    other = picture if file is self.image else file.picture(frame)
                if other.channel_axis is None:
                    yield name, other.intensities
                else:
                    yield from ((f"{name}-{n}", other.intensities[..., n]) for n in range(3))
        if picture.channel is not None:
            for name, intensities in self.image.channels(frame):
                if name != picture.channel or self.are_all_named:
                    yield name, intensities


@contextmanager
def _naming(source: Source) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{source.name}: {error}") from error


@contextmanager
def open_channels(job: Job) -> Iterator[Channels]:
    source, sources = job.input.source, job.input.channel_files
    reading = replace(job.config.reading, channel=None) if sources else job.config.reading
    with ExitStack() as opened:
        masked = replace(reading, mask=job.companions.get("mask"))
        image, files = opened.enter_context(open_image(source, masked)), {}
        shapes = [layout.whole_shape for layout in image.layouts]
        for name, other in sources.items():
            with _naming(other):
                files[name] = (
                    image if other == source else opened.enter_context(open_image(other, reading))
                )
                if [layout.whole_shape for layout in files[name].layouts] != shapes:
                    raise ValueError("its shape is not that of the other channels")
        yield Channels(job, image, files)
