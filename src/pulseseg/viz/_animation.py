"""Pulses and oscillations as animated GIF files."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from pulseseg.viz._colours import thinned_plane
lazy from pulseseg._core.inputs import check_number
lazy from pulseseg.models import Oscillation, Pulses

MOST_REGIONS = 200
_SHORTEST_SIDE, _LONGEST_SIDE = 256, 768
# The palette has so many shades of gray for each state: yet to fire, has fired, fires now.
_SHADES = 64
_DARKEST = ((0, 0, 0), (10, 25, 60), (255, 150, 0))
_BRIGHTEST = ((150, 150, 150), (100, 150, 220), (255, 250, 150))
_PALETTE = np.linspace(_DARKEST, _BRIGHTEST, _SHADES, axis=1).astype(np.uint8).tobytes()


def _states_of_pulses(pulses: Pulses, shown: tuple) -> Iterator[np.ndarray]:
    before = np.zeros(pulses.stimulus[shown].shape, np.uint8)
    for frame in pulses.frames():
        yield np.where(frame[shown], np.uint8(2), before)
        before |= frame[shown]


def _states_of_regions(turns: np.ndarray) -> Iterator[np.ndarray]:
    areas = np.bincount(turns.ravel())[1:]
    largest = np.argsort(-areas, kind="stable")[: min(MOST_REGIONS, np.count_nonzero(areas))]
    for turn in sorted(largest + 1) or [-1]:
        yield ((turns > 0) & (turns <= turn)).astype(np.uint8) + (turns == turn)


def save_gif(
    result: Pulses | Oscillation, path: str | Path, *, plane: int | None = None, fps: float = 5
) -> None:
    """Save an animation in which pixels light up as they fire, and stay blue afterwards.

    Parameters
    ----------
    result : Pulses or Oscillation
        Pulses get a frame a step. An Oscillation gets a frame a region; of more than 200, the
        largest 200 do, and the others turn blue in their turn.
    path : str or Path
        The file, which is replaced if it exists. Pictures are scaled to 256 to 768 pixels.
    plane : int, optional
        The plane of a volume to show: by default the middle one.
    fps : float
        Frames a second, up to 50.
    """
    check_number("fps", fps, least=0.1, most=50)
    shape = result.shape if isinstance(result, Pulses) else result.labels.shape
    shown = thinned_plane(shape, plane, _LONGEST_SIDE)
    zoom = math.ceil(_SHORTEST_SIDE / max(shape[-2:]))
    if isinstance(result, Pulses):
        levels, states = result.stimulus[shown], _states_of_pulses(result, shown)
    else:
        levels = np.append(0, result.levels)[result.labels[shown]]
        states = _states_of_regions(result.turns[shown])
    shades = np.rint(levels * (_SHADES - 1)).astype(np.uint8)

    def drawn(state: np.ndarray) -> Image.Image:
        picture = Image.fromarray((shades + state * _SHADES).repeat(zoom, 0).repeat(zoom, 1))
        picture.putpalette(_PALETTE)
        return picture

    frames = map(drawn, states)
    next(frames).save(
        path,
        "GIF",
        save_all=True,
        append_images=frames,
        duration=1000 / fps,
        loop=0,
        optimize=True,
    )
