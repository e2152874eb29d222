"""Run a neuron's equations on every pixel: what `run` and the built-in networks share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.simd import LANES
from pulseseg.models._constants import by_site, check_names, checked
from pulseseg.models._engine import fast_linking, synchronous
from pulseseg.models._engine.expressions import Value, number, value_of
from pulseseg.models._engine.fast_spread import OVERHANG
from pulseseg.models._engine.linking_sum import link_tables
from pulseseg.models._engine.program import Assembler, Inputs, Program
from pulseseg.models._pulses import Pulses, check_steps
from pulseseg.models._recording import Pixels, Record, Recording
from pulseseg.models._stimulus import Stimulus, gray_range, stimulus_of
from pulseseg.models._weights import kernel_reach


class _Variables:
    """A neuron's `state`. A variable that is read before it is set comes from the last step."""

    def __init__(self, carried: list[str]) -> None:
        vars(self).update(__carried__=carried, Y=Value("Y"), step=Value("step"))

    def __getattr__(self, name: str) -> Value:
        if name.startswith("__"):
            raise AttributeError(name)
        if name not in (carried := vars(self)["__carried__"]):
            carried.append(name)
        return Value("stored", source=name)

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)[name] = value_of(value)


def _traced(
    neuron: Callable[..., Any], stimuli: Sequence[Stimulus], constants: Mapping[str, Any]
) -> tuple[Any, list[str], dict[str, Value]]:
    """Call the neuron once: its result, the variables that it carries over, and those it sets."""
    carried: list[str] = []
    state = _Variables(carried)
    given = set(vars(state))
    result = neuron(state, Value("N"), *(Value("image", source=it) for it in stimuli), **constants)
    return result, carried, {name: it for name, it in vars(state).items() if name not in given}


def _needed(carried: list[str], final: Mapping[str, Value], outputs: list[Value]) -> list[str]:
    """The carried variables on which these outputs depend, at this step or a later one."""
    waiting, seen, needed = list(outputs), set(), set()
    while waiting:
        if id(value := waiting.pop()) not in seen:
            seen.add(id(value))
            waiting += value.operands
            if value.operation == "stored":
                needed.add(value.source)
                waiting.append(final.get(value.source, value))
    return [name for name in carried if name in needed]


def _laid_out(stimulus: Stimulus, image: Any) -> np.ndarray:
    if isinstance(image, Stimulus):
        return image.sites
    return by_site(stimulus, checked(stimulus.scene, "an array in a neuron", image))


def stimuli_for(
    scenes: Sequence[Scene], weights: np.ndarray, in_range: Any, *, fast: bool = False
) -> list[Stimulus]:
    """A stimulus for each scene. Those of one type share a range, so that they can be compared."""
    ranges = [(scene.image.dtype, *gray_range(scene, in_range)) for scene in scenes]
    reach, overhang, stimuli = kernel_reach(weights), OVERHANG * bool(fast), []
    for scene in scenes:
        _, lows, highs = zip(*(it for it in ranges if it[0] == scene.image.dtype), strict=True)
        stimuli.append(stimulus_of(scene, reach, (min(lows), max(highs)), overhang=overhang))
    return stimuli


def simulate(
    model: str,
    parameters: Mapping[str, Any],
    neuron: Callable[..., Any],
    constants: Mapping[str, Any],
    stimuli: Sequence[Stimulus],
    weights: np.ndarray,
    *,
    start: Mapping[str, Any],
    steps: int,
    record: Record,
    record_at: Pixels,
    fast: bool = False,
    silent: int = 0,
) -> Pulses:
    """Run `neuron(state, N, *stimuli, **constants)` from a checked starting state.

    With `fast`, the neuron is one for `fast_linking`, which finishes a step's variables in the
    next. If `silent` steps are known to pass without a pulse, `start` is the state after them.
    """
    steps, engine = check_steps(steps), fast_linking if fast else synchronous
    stimulus, layout = stimuli[0], stimuli[0].layout
    result, carried, final = _traced(neuron, stimuli, constants)
    if not fast and not (isinstance(result, Value) and result.is_truth):
        raise TypeError("a neuron must return whether it fires: a comparison, such as U > theta")
    if unset := [name for name in carried if name not in final and name not in start]:
        raise ValueError(f"the neuron reads state.{unset[0]}, but never sets it")
    public = [name for name in final if not name.startswith("_")]
    check_names("start", start, [*dict.fromkeys([*final, *carried]), "Y"])
    late = int(fast and bool(record))
    recording = Recording(stimulus, steps + late, public, record, record_at)

    recorded = [final[name] for name in recording.names]
    carried = _needed(carried, final, [result, *recorded])
    assembler = Assembler(carried)
    program = Program(
        assembler.listed({name: start.get(name, 0.0) for name in carried}),
        assembler.listed(
            {name: final[name] for name in carried if name in final},
            recorded,
            number(result) if fast else result,
        ),
    )
    if any(constant != constant for constant in assembler.constants):
        raise ValueError("a number in the neuron's equations is NaN")
    history = recording.history
    inputs = Inputs(
        tuple(np.array([*assembler.constants, 0], np.float32)),  # Numba needs one at least
        tuple(_laid_out(stimulus, image) for image in assembler.images or [stimulus]),
        history.ravel(),
        recording.spots,
        (history.shape[1] * history.shape[2], history.shape[2]),
    )
    frames = layout.sets(1 + steps + late)
    if "Y" in start:
        frames[0] = layout.pack(start["Y"] != 0) & stimulus.inside
    network = synchronous.Network(
        inputs, stimulus.inside, link_tables(weights, layout), frames[silent:]
    )
    engine.run(program, network, layout, len(carried) * LANES)
    return Pulses(model, parameters, stimulus, frames[1 : 1 + steps], recording, late)
