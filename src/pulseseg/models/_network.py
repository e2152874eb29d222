"""The steps that the lattice networks share, between their options and their result."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from pulseseg._core.inputs import check_number
from pulseseg.models._engine.padded_layout import PaddedLayout
from pulseseg.models._engine.synchronous import Network, network_of
from pulseseg.models._pulses import Pulses, check_steps
from pulseseg.models._stimulus import Stimulus
from pulseseg.models._weights import LARGEST


class Engine(Protocol):
    def run(self, network: Network, layout: PaddedLayout) -> None: ...


def simulate(
    model: str,
    parameters: Mapping[str, Any],
    engine: Engine,
    stimulus: Stimulus,
    weights: np.ndarray,
    *,
    constants: tuple[float, ...],
    start: tuple[float | None, ...],
    steps: int,
) -> Pulses:
    """Run a neuron's equations with these `constants`, from the state `start`.

    A variable that starts as None is not kept, and is 0 at the start of every step.
    """
    steps = check_steps(steps)
    network = network_of(
        stimulus.layout, stimulus.sites, stimulus.inside, weights, constants, start, steps
    )
    engine.run(network, stimulus.layout)
    return Pulses(model, parameters, stimulus, network.frames[1:])


def checked_gains(**gains: float) -> dict[str, float]:
    """The same parameters, once they are known to be in range."""
    return {name: check_number(name, value, least=0, most=LARGEST) for name, value in gains.items()}


def checked_decays(f: float, g: float, h: float, theta0: float) -> dict[str, float]:
    """The parameters of the two cortical models, by name."""
    check_number("f", f, least=0, most=1)
    check_number("g", g, least=0, most=1)
    return {"f": f, "g": g, **checked_gains(h=h, theta0=theta0)}
