"""The networks of the papers, exact and with their dynamics on view."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Each name's module, which loads on first use: the tasks import this package and need none of them.
_MODULES = {
    "ChaoticNeuron": "_chaotic",
    "GrayClasses": "_multiscale",
    "GridPulses": "_chaotic_grid",
    "NifMaps": "_nipcnn",
    "Oscillation": "_oscillate",
    "Pulses": "_pulses",
    "Traces": "_chaotic",
    "chaotic_grid": "_chaotic_grid",
    "icm": "_icm",
    "multiscale": "_multiscale",
    "nif_maps": "_nipcnn",
    "nipcnn": "_nipcnn",
    "oscillate": "_oscillate",
    "pcnn": "_pcnn",
    "scm": "_scm",
    "spcnn": "_spcnn",
    "unit_linking": "_unit_linking",
}
__all__ = list(_MODULES)

if TYPE_CHECKING:
    from pulseseg.models._chaotic import ChaoticNeuron as ChaoticNeuron
    from pulseseg.models._chaotic import Traces as Traces
    from pulseseg.models._chaotic_grid import GridPulses as GridPulses
    from pulseseg.models._chaotic_grid import chaotic_grid as chaotic_grid
    from pulseseg.models._icm import icm as icm
    from pulseseg.models._multiscale import GrayClasses as GrayClasses
    from pulseseg.models._multiscale import multiscale as multiscale
    from pulseseg.models._nipcnn import NifMaps as NifMaps
    from pulseseg.models._nipcnn import nif_maps as nif_maps
    from pulseseg.models._nipcnn import nipcnn as nipcnn
    from pulseseg.models._oscillate import Oscillation as Oscillation
    from pulseseg.models._oscillate import oscillate as oscillate
    from pulseseg.models._pcnn import pcnn as pcnn
    from pulseseg.models._pulses import Pulses as Pulses
    from pulseseg.models._scm import scm as scm
    from pulseseg.models._spcnn import spcnn as spcnn
    from pulseseg.models._unit_linking import unit_linking as unit_linking


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'pulseseg.models' has no attribute {name!r}")
    return getattr(import_module(f"pulseseg.models.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
