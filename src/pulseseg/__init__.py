"""Segment images with networks of pulsing neurons: no training, no settings."""

# NumPy and Numba load on first use, which keeps `import pulseseg` and `--help` instant.
lazy import pulseseg.io as io
lazy import pulseseg.metrics as metrics
lazy import pulseseg.models as models
lazy import pulseseg.viz as viz
lazy from pulseseg._foreground import Estimate, estimate, foreground
lazy from pulseseg._grow import grow
lazy from pulseseg._measure import measure
lazy from pulseseg._objects import objects
lazy from pulseseg._regions import regions
lazy from pulseseg._ridges import ridges

__version__ = "0.2.0"
__all__ = [
    "Estimate",
    "estimate",
    "foreground",
    "grow",
    "io",
    "measure",
    "metrics",
    "models",
    "objects",
    "regions",
    "ridges",
    "viz",
]
