"""Segment images with networks of pulsing neurons: no training, no settings."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = ["foreground", "measure", "models", "objects", "regions", "viz"]

if TYPE_CHECKING:
    from pulseseg import models, viz
    from pulseseg.tasks.foreground import foreground
    from pulseseg.tasks.measure import measure
    from pulseseg.tasks.objects import objects
    from pulseseg.tasks.regions import regions


def __getattr__(name: str) -> Any:
    # NumPy and Numba load on first use, which keeps `import pulseseg` and `--help` instant.
    if name in ("models", "viz"):
        return import_module(f"pulseseg.{name}")
    if name in __all__:
        task = getattr(import_module(f"pulseseg.tasks.{name}"), name)
        globals()[name] = import_module("pulseseg._dispatch").accepting_dask(task)
        return globals()[name]
    raise AttributeError(f"module 'pulseseg' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
