"""When an image is worked on in chunks, and on how many local threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

lazy import dask
lazy from distributed import system

from pulseseg._core.threads import thread_count
from pulseseg.cli.batch.records import Job
from pulseseg.cli.progress import counting_chunks
from pulseseg.io._formats import WRITTEN, missing_extra, suffix_of
from pulseseg.io._read import MOST_PIXELS, ImageFile

_SURELY_FITS = 2**26  # pixels
# The image, the work on it and the result, with room to spare.
_BYTES_A_PIXEL = 48
_BYTES_A_THREAD = 2**30
_WRITTEN_IN_PARTS = ("ome_zarr", "tiff", "npy")


def _obstacle(image: ImageFile, job: Job) -> str | None:
    if not image.has_chunks:
        return "only OME-Zarr, NPY and TIFF in tiles or strips are read in chunks"
    if job.outlines or job.config.bilevel:
        return "--outlines and --bilevel do not work in chunks"
    if job.output and WRITTEN[suffix_of(job.output)] not in _WRITTEN_IN_PARTS:
        return "a result in chunks is saved as .ome.zarr, .tif or .npy"
    if not (find_spec("dask") and find_spec("distributed")):
        return missing_extra("images in chunks", "large")
    return None


def takes_chunks(image: ImageFile, job: Job) -> bool:
    """Raise a ValueError if the image can be done neither whole nor in chunks."""
    asked, on_cluster = job.config.chunked, bool(job.config.scheduler)
    if image.largest <= _SURELY_FITS and not asked:
        image.check_size()
        return False
    if obstacle := _obstacle(image, job):
        if asked:
            raise ValueError(obstacle)
        try:
            image.check_size()
        except ValueError as error:
            raise ValueError(f"{error} in memory, and {obstacle}") from None
        return False
    return (
        asked or on_cluster or image.load > min(MOST_PIXELS, system.MEMORY_LIMIT / _BYTES_A_PIXEL)
    )


@contextmanager
def in_chunks(name: Path) -> Iterator[None]:
    threads = max(1, min(thread_count(), system.MEMORY_LIMIT // _BYTES_A_THREAD - 1))
    with dask.config.set(num_workers=threads), counting_chunks(str(name)):
        yield
