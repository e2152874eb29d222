"""The networks of the papers, exact and with their dynamics on view."""

lazy from pulseseg.models._cortical import icm, scm
lazy from pulseseg.models._custom import run
lazy from pulseseg.models._nipcnn import NifMaps, nif_maps, nipcnn
lazy from pulseseg.models._oscillators.grid import GridPulses, chaotic_grid
lazy from pulseseg.models._oscillators.multiscale import GrayClasses, multiscale
lazy from pulseseg.models._oscillators.neuron import ChaoticNeuron, Traces
lazy from pulseseg.models._oscillators.oscillate import Oscillation, oscillate
lazy from pulseseg.models._pcnn import pcnn
lazy from pulseseg.models._pulses import Pulses
lazy from pulseseg.models._spcnn import spcnn
lazy from pulseseg.models._unit_linking import unit_linking

__all__ = [
    "ChaoticNeuron",
    "GrayClasses",
    "GridPulses",
    "NifMaps",
    "Oscillation",
    "Pulses",
    "Traces",
    "chaotic_grid",
    "icm",
    "multiscale",
    "nif_maps",
    "nipcnn",
    "oscillate",
    "pcnn",
    "run",
    "scm",
    "spcnn",
    "unit_linking",
]
