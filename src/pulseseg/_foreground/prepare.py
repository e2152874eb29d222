"""What `foreground`, `objects` and `estimate` do first: check options, mask fill, and estimate."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pulseseg._core.inputs import Scene, check_choice, check_number
from pulseseg._core.tiling import Tile
from pulseseg._foreground.constants import TUNED, Constants
from pulseseg._foreground.estimation import (
    NOTHING_FOUND,
    Estimate,
    Given,
    blank_estimate,
    estimate_scene,
)
from pulseseg._foreground.gray import gray_scale_of
from pulseseg._foreground.setting import Setting
from pulseseg._ops.fill import lattice_of, without_fill

POLARITIES = {"auto": None, "bright": True, "dark": False}


def length_in_pixels(name: str, length: float | None, scene: Scene) -> float | None:
    """A caller's length in shortest pixel sides, and no longer than the image."""
    if length is None:
        return None
    pixels = check_number(name, length, above=0) / scene.unit
    if pixels < (0.5 if name == "scale" else 1):
        raise ValueError(
            f"{name} is {length:g}, which is under a pixel ({scene.unit:g} in the units of spacing)"
        )
    return min(pixels, float(np.multiply(scene.tiling.shape, scene.spacing).max()))


def _nothing(tile: Tile) -> int:
    return 0


@dataclass(frozen=True)
class Prepared:
    scene: Scene  # without any flat fill
    estimate: Estimate
    setting: Setting | None  # None if the image is blank

    def blank(self, dtype: type) -> Any:
        return self.scene.tiling.paint(_nothing, self.scene.tiling.cut(), dtype=dtype)

    def summary(self, *, is_empty: bool) -> dict[str, Any]:
        """What the command and the plugin show."""
        found = self.estimate
        doubts = tuple(doubt for doubt in found.doubts if doubt != NOTHING_FOUND)
        if self.setting is None:
            return {"noise": found.noise, "doubts": (NOTHING_FOUND,)}
        if is_empty:
            doubts = ("Nothing was found. A higher sensitivity brings out the faintest.",)
        names = "kind", "polarity", "scale", "noise"
        return {name: getattr(found, name) for name in names} | {"doubts": doubts}


def _check_reused(estimate: Any, scene: Scene, channels: int, given: Given) -> None:
    if not isinstance(estimate, Estimate):
        raise ValueError(f"estimate must come from pulseseg.estimate, not be {estimate!r}")
    if given.is_bright not in (None, estimate.polarity == "bright"):
        raise ValueError(
            f"polarity contradicts the estimate, which is for {estimate.polarity} things"
        )
    if len(estimate.colour[0]) != channels:
        raise ValueError(f"the estimate is for {len(estimate.colour[0])} channels, not {channels}")
    if estimate.kind == "strokes" and not (given.may_be_strokes and scene.tiling.shape[0] == 1):
        raise ValueError('the estimate is for strokes on a page; make one with task="objects"')
    if estimate.contrast == 0:
        raise ValueError("the estimate comes from a blank image; make it from a typical one")


def prepare(
    scene: Scene,
    *,
    may_be_strokes: bool,
    sensitivity: float = 0.5,
    polarity: str = "auto",
    noise: float | None = None,
    epsilon: float | None = None,
    scale: float | None = None,
    linking: bool = True,
    estimate: Estimate | None = None,
    tuned: Constants = TUNED,
) -> Prepared:
    check_choice("polarity", polarity, POLARITIES)
    leniency = 2 * check_number("sensitivity", sensitivity, least=0, most=1) - 1
    # Fine steps about the default, and at the ends enough to bring out anything, or nothing.
    leniency *= 0.5 + 1.5 * leniency**2
    noise = noise if noise is None else check_number("noise", noise, least=0)
    epsilon = epsilon if epsilon is None else check_number("epsilon", epsilon, least=0)
    given = Given(
        may_be_strokes, POLARITIES[polarity], length_in_pixels("scale", scale, scene), noise
    )
    values, inside = lattice = lattice_of(scene)
    channels = values.shape[3]
    if estimate is not None:
        _check_reused(estimate, scene, channels, given)
        stated: dict[str, Any] = {"scale": scale, "noise": noise}
        estimate = replace(estimate, **{k: v for k, v in stated.items() if v is not None})
    if (field := without_fill(scene, lattice)) is not scene:
        scene, (values, inside) = field, lattice_of(field)
    pixels = values[inside] if scene.mask is None or inside.sum() > 256 else _masked_pixels(scene)
    gray = gray_scale_of(scene, pixels) if pixels.size else None
    if gray is None:
        return Prepared(scene, estimate or blank_estimate(channels), None)
    if estimate is None:
        estimate = estimate_scene(scene, gray, pixels, given, tuned)
        if estimate.contrast == 0 and leniency > 0:  # no wave at all was good enough to vote
            eager = tuned._replace(vote_bias=tuned.vote_bias + leniency)
            estimate = estimate_scene(scene, gray, pixels, given, eager)
    if estimate.significance * 4**leniency < 1 or estimate.contrast == 0:
        return Prepared(scene, estimate, None)
    longest = math.hypot(*np.multiply(scene.tiling.shape, scene.spacing))
    setting = Setting(
        gray,
        np.array(estimate.colour),
        min(estimate.scale / scene.unit, longest),
        scene.spacing,
        estimate.noise / gray.span,
        estimate.contrast / gray.span,
        estimate.edge / gray.span,
        estimate.roughness / gray.span,
        leniency,
        epsilon and epsilon / gray.span,
        linking,
        tuned,
    )
    return Prepared(scene, estimate, setting)


def _some_pixels(tile: Tile, image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    pixels = image.reshape(*mask.shape, -1)[mask]
    return pixels[:: len(pixels) // 1024 + 1]


def _masked_pixels(scene: Scene) -> np.ndarray:
    """For a mask so small that the lattice all but misses it."""
    tiling = scene.tiling
    return np.concatenate(tiling.gather(_some_pixels, tiling.cut(), scene.image, scene.mask))
