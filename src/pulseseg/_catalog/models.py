"""The papers' networks. One that is listed here has a command, and a place in napari."""

from dataclasses import dataclass, replace
from typing import Literal

from pulseseg._catalog import Entry, Option
from pulseseg._catalog.tasks import EPSILON


@dataclass(frozen=True, kw_only=True)
class Model(Entry):
    """A function of `pulseseg.models`. Only those that return Pulses take a `spacing`."""

    result: Literal["Pulses", "GrayClasses", "Oscillation"] = "Pulses"
    # The image of a Pulses that says most: a first-fire map is flat if all fire at once.
    shows: Literal["first_fire", "best_frame"] = "first_fire"


def _number(name: str, help: str, default: float | None = None) -> Option:
    return Option(name, "number", help, default)


def _time_constant(name: str, of: str, default: float) -> Option:
    return Option(name, "number", f"The time constant of the {of}.", default, "steps")


def _decay(name: str, of: str, default: float) -> Option:
    help = f"The fraction of the {of} that lasts to the next step."
    return Option(name, "number", help, default, limits=(0, 1))


_STEPS = Option("steps", "integer", "The number of steps.", 30)
_IN_RANGE = Option(
    "in_range",
    "range",
    "The intensities that become 0 and 1.",
    unit="levels",
    unset="0,255 for 8 bits; 0,1 for floats within that; else the image's own",
)
_BETA = _number("beta", "The linking strength.", 0.5)
_RADIUS = Option("radius", "integer", "The reach of the 1/r kernel.", 3, "pixels")
_TAU_THETA = _time_constant("tau_theta", "threshold", 10.0)
_V_L = _number("v_l", "The gain of the linking.", 1.0)
_V_THETA = _number("v_theta", "The gain of the threshold.", 2.0)
_H = _number("h", "How far a pulse raises the threshold.", 20.0)
_THETA0 = _number("theta0", "The threshold at the start.", 1.0)
_GRAY_RADIUS = Option(
    "radius", "number", "Grays this close attract.", unit="levels", unset="8.7% of the range"
)

_MODELS = (
    Model(
        "pcnn",
        "The classic pulse-coupled network.",
        (
            _STEPS,
            _BETA,
            _RADIUS,
            Option("fast_linking", "switch", "Let a wave run to its end within a step.", False),
            _time_constant("tau_f", "feeding", 0.001),
            _time_constant("tau_l", "linking", 1.0),
            _TAU_THETA,
            _number("v_f", "The gain of the pulses in the feeding.", 0.01),
            _V_L,
            _V_THETA,
            _IN_RANGE,
        ),
    ),
    Model(
        "nipcnn",
        "The neighbourhood-inspiring network, which resists noise.",
        (
            _STEPS,
            EPSILON,
            _BETA,
            _RADIUS,
            Option("max_substeps", "integer", "The most rounds of capture a step.", unset="any"),
            _TAU_THETA,
            _V_L,
            _V_THETA,
            _IN_RANGE,
        ),
    ),
    Model(
        "spcnn",
        "The simplified network, with automatic parameters.",
        (
            _STEPS,
            _number("alpha_f", "The decay rate of the activity."),
            replace(_BETA, default=None),
            _number("v_e", "The gain of the threshold."),
            _number("alpha_e", "The decay rate of the threshold."),
            _IN_RANGE,
        ),
        "Every pixel fires at the first step, so -o saves the best frame, and --plot shows how "
        "often each pixel fired.",
        shows="best_frame",
    ),
    Model(
        "icm",
        "The intersecting cortical model.",
        (
            _STEPS,
            _decay("f", "feeding", 0.9),
            _decay("g", "threshold", 0.8),
            _H,
            _THETA0,
            _IN_RANGE,
        ),
    ),
    Model(
        "scm",
        "The spiking cortical model.",
        (
            _STEPS,
            _decay("f", "activity", 0.2),
            _decay("g", "threshold", 0.9),
            _H,
            _THETA0,
            _IN_RANGE,
        ),
    ),
    Model(
        "unit_linking",
        "The unit-linking network: any pulse nearby links fully.",
        (
            replace(_STEPS, default=200),
            replace(_BETA, default=0.2),
            _number("alpha", "How far the threshold falls in a step.", 0.005),
            replace(_V_THETA, default=1.0),
            _THETA0,
            _IN_RANGE,
        ),
    ),
    Model(
        "multiscale",
        "Gather the gray levels into classes.",
        (
            _GRAY_RADIUS,
            Option("eta", "number", "The longest move.", unset="0.005, or radius / 20"),
            Option("gamma", "number", "How fast attraction falls.", unset="8, or by radius"),
            _decay("beta", "proximity", 0.1),
            _number("psi", "The weakest attraction that counts as near.", 0.5),
            Option("max_steps", "integer", "Stop here if the levels still move.", 2000),
            _IN_RANGE,
        ),
        result="GrayClasses",
    ),
    Model(
        "oscillate",
        "Let the regions fire in turn, with a chaotic neuron each.",
        (
            _GRAY_RADIUS,
            Option(
                "background",
                "number",
                "Regions this dark or darker stay silent.",
                unit="levels",
                unset="none",
            ),
            Option("seed", "integer", "Draws the starting states, and so the order.", 0),
            _IN_RANGE,
        ),
        result="Oscillation",
    ),
)
MODELS = {model.name: model for model in _MODELS}
