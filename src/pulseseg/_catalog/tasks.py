"""The segmenting tasks. One that is listed here has a command, and a place in napari."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

from pulseseg._catalog import Entry, Option


@dataclass(frozen=True, kw_only=True)
class Task(Entry):
    result: Literal["mask", "labels"]
    noun: str  # what its table has a row for
    takes_seeds: bool = False  # as its second argument
    takes_estimate: bool = False  # from `pulseseg.estimate(image, task=name)`
    fills_image: bool = False  # every pixel gets a label
    is_thin: bool = False  # its parts have a length and a width worth measuring

    def segment(self, *arrays: Any, **options: Any) -> tuple[Any, dict[str, Any]]:
        """The result, and what was estimated for it, with any sentences under "doubts"."""
        return import_module(f"pulseseg._{self.name}").segment(*arrays, **options)


POLARITY = Option(
    "polarity",
    "choice",
    "Whether objects are brighter or darker than their background.",
    "auto",
    choices=("auto", "bright", "dark"),
)
SCALE = Option("scale", "number", "A stroke's width, or a blob's radius.", unit="length")
SIZE = Option("size", "number", "A typical object's diameter.", unit="length")
SENSITIVITY = Option(
    "sensitivity", "number", "From only the plainest (0) to the faintest (1).", 0.5, limits=(0, 1)
)
NOISE = Option("noise", "number", "The noise's standard deviation.", unit="levels")
EPSILON = Option("epsilon", "number", "Neighbours closer than this are alike.", unit="levels")
LINKING = Option("linking", "switch", "Let neurons recruit their neighbours.", True)

_FOREGROUND = Task(
    "foreground",
    "Separate ink, cells or parts from their background.",
    (
        Option(
            "method",
            "choice",
            "waves: ink or blobs of any kind. nipcnn: that network, for a few large, even shapes.",
            "waves",
            choices=("waves", "nipcnn"),
        ),
        SENSITIVITY,
        POLARITY,
        SCALE,
        NOISE,
        EPSILON,
        LINKING,
    ),
    takes_estimate=True,
    result="mask",
    noun="part",
)
_OBJECTS = Task(
    "objects",
    "Label each object, and split those that touch.",
    (
        SENSITIVITY,
        POLARITY,
        SIZE,
        Option(
            "min_size",
            "number",
            "Drop objects of a smaller diameter.",
            unit="length",
            unset="no limit",
        ),
        Option(
            "max_size",
            "number",
            "Drop objects of a larger diameter.",
            unit="length",
            unset="no limit",
        ),
        Option("clear_border", "switch", "Drop objects that touch the edge.", False),
        SCALE,
        NOISE,
        EPSILON,
        LINKING,
    ),
    "Background is 0, and objects count from 1.",
    takes_estimate=True,
    result="labels",
    noun="object",
)
_REGIONS = Task(
    "regions",
    "Divide the whole image into regions.",
    (
        Option(
            "method",
            "choice",
            "What tells regions apart. waves: edges, colour and texture, as in photographs. "
            "walls: thin walls between packed cells or grains. oscillators: a few gray classes. "
            "nipcnn: the pulses of that network.",
            "waves",
            choices=("waves", "walls", "oscillators", "nipcnn"),
        ),
        Option("detail", "number", "From coarse (0) to fine (1).", 0.5, limits=(0, 1)),
        Option("n_regions", "integer", "Ask for this many regions.", unset="by detail"),
        Option(
            "polarity",
            "choice",
            "For the method walls: whether they are brighter or darker than the cells.",
            "auto",
            choices=POLARITY.choices,
        ),
        Option(
            "in_range",
            "range",
            "The range of intensities to tell apart, as in CT.",
            unit="levels",
            unset="all",
        ),
        Option("min_size", "integer", "The smallest region.", unit="pixels"),
        NOISE,
        EPSILON,
        LINKING,
    ),
    "Regions count from 1; only pixels outside the mask are 0.",
    result="labels",
    noun="region",
    fills_image=True,
)
_GROW = Task(
    "grow",
    "Spread each seed to the object that it lies in.",
    (
        Option("fill", "switch", "Give every pixel to some seed, the background's too.", False),
        Option(
            "max_distance",
            "number",
            "The furthest that a label spreads from its seeds.",
            unit="length",
            unset="no limit",
        ),
    ),
    "Each object has its seed's label, and the rest is 0.",
    result="labels",
    noun="object",
    takes_seeds=True,
)
_RIDGES = Task(
    "ridges",
    "Trace long, thin things: vessels, cracks, fibres and neurites.",
    (
        SENSITIVITY,
        POLARITY,
    ),
    result="mask",
    noun="ridge",
    is_thin=True,
)

TASKS = {task.name: task for task in (_FOREGROUND, _OBJECTS, _REGIONS, _RIDGES, _GROW)}
