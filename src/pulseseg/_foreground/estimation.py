"""The first look at an image: what kind of thing it holds, how large, and how clear."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from pulseseg._core.inputs import Scene
from pulseseg._core.threads import run_all
from pulseseg._foreground.blankness import significance_of
from pulseseg._foreground.colour_axes import best_axis, colour_candidates, gray_axis, is_bright
from pulseseg._foreground.constants import Constants
from pulseseg._foreground.gray import GrayScale
from pulseseg._foreground.sample import Sample, pixel_side, sample_of
from pulseseg._foreground.setting import smoothing_for
from pulseseg._foreground.stroke_survey import StrokeSurvey, survey_strokes
from pulseseg._foreground.vote import Trial, trial

NOTHING_FOUND = "Nothing stands out from the noise. A higher sensitivity brings out the faintest."

_PLAIN_TEXT = 0.14  # with this much evidence of dark strokes, blobs are not looked for
_CHANCE = 0.005  # the evidence that noise may give
_BRIGHT_INK = 0.5  # bright lines are likelier to be hairs or membranes
_RECTANGLE, _LONG = 0.88, 0.6  # of its bounding box, of which a disc fills 0.79; of the image
_VOTE_RADIUS = 4.0  # pixels: a window of the sample then holds dozens of objects
_PEN = 5.0  # pixels: a usual stroke
_FAINTEST_HUE = 50  # rounding noises: about seven levels of eight bits, before sharpening
_CLOSE_CALL = 0.5  # of the winner's votes


@dataclass(frozen=True)
class Estimate:
    """What `foreground` and `objects` go by. Pass it as `estimate` to treat other images alike.

    Levels are in the image's gray units, and `scale` is in the units of `spacing`.

    Attributes
    ----------
    kind : {"blobs", "strokes"}
        Whether the wave tree is used, or a threshold surface.
    polarity : {"bright", "dark"}
        Of the objects, against their background.
    scale : float
        A typical blob's radius, or stroke's width.
    noise : float
        The standard deviation of the pixels' own noise.
    colour : tuple of tuples of float
        Rows of channel weights. Objects stand out along at least one row.
    contrast, edge, roughness : float
        A typical object's height, the slope at its outline, and the background's slope.
        Slopes are the rise over `scale`, after sharpening. Strokes have only a contrast.
    significance : float
        Under 1, the image is taken for blank at the default sensitivity.
    doubts : tuple of str
        What makes the result worth a look, in plain sentences.
    """

    kind: Literal["blobs", "strokes"]
    polarity: Literal["bright", "dark"]
    scale: float
    noise: float
    colour: tuple[tuple[float, ...], ...]
    contrast: float
    edge: float
    roughness: float
    significance: float
    doubts: tuple[str, ...]


@dataclass(frozen=True)
class Given:
    """What the caller has said. `scale` is in shortest pixel sides, and `noise` in gray units."""

    may_be_strokes: bool
    is_bright: bool | None = None
    scale: float | None = None
    noise: float | None = None


def _polarity(is_bright: bool) -> Literal["bright", "dark"]:
    return "bright" if is_bright else "dark"


def _rows(axes: np.ndarray) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, axes.tolist()))


def blank_estimate(channels: int) -> Estimate:
    colour = _rows(gray_axis(channels))
    return Estimate("blobs", "bright", 0.0, 0.0, colour, 0.0, 0.0, 0.0, 0.0, (NOTHING_FOUND,))


def _ranked_trials(
    sample: Sample, colours: list[np.ndarray], given: Given, tuned: Constants
) -> list[tuple[float, Trial]]:
    gray = gray_axis(len(sample.values))
    attempt = partial(trial, sample, _VOTE_RADIUS, tuned.smoothing, tuned)
    trials = [each for each in run_all(attempt, [gray, -gray, *colours]) if each]
    # Compression leaves clean steps in the hue, a few levels high.
    least = _FAINTEST_HUE * sample.rounding
    trials = [each for each in trials if each.is_gray or each.contrast > least]
    grays = [each for each in trials if each.is_gray]
    usual = max(grays, key=lambda each: each.total).contrast if grays and colours else 1e-9

    def merit(each: Trial) -> float:
        # Hue is smoother than gray in any camera, so it must also be as bold.
        ratio = 1 if each.is_gray else min(each.contrast / usual, 2)
        return each.total * ratio**tuned.vote_hue

    allowed = [
        each for each in trials if given.is_bright is None or given.is_bright == is_bright(each)
    ]
    return sorted(((merit(each), each) for each in allowed), key=lambda pair: -pair[0])


def _is_page_or_margin(found: Trial) -> bool:
    """Whether the best waves hug the frame, or one is a side of the image or a large rectangle."""
    if found.is_cut and found.is_long:
        return True
    if found.voters > 2 or len(found.found) > 2:
        return False
    window = found.found.sum(axis=(1, 2)).argmax()
    wave, inside = found.found[window], found.sample.at(found.level).inside[window]
    sides, whole = (np.array([each.any(axis).sum() for axis in (0, 1)]) for each in (wave, inside))
    if (sides >= _LONG * whole).all() and wave.sum() > _RECTANGLE * sides.prod():
        return True
    return bool(found.is_cut and (sides == whole).any())


def _level_for(radius: float, least: float, sample: Sample) -> int:
    return int(min(math.log2(max(radius / least, 1)), sample.levels[-1]))


def _estimate(sample: Sample, pixels: np.ndarray, given: Given, tuned: Constants) -> Estimate:
    """In pixels and on the standard scale."""
    channels = len(sample.values)
    gray, colours = gray_axis(channels), colour_candidates(pixels) if channels > 1 else []
    # Noise that was enlarged or compressed shows only at the second level.
    noise = max(sample.noise, min(1.4 * sample.pixel_noise(1), 4 * sample.noise))
    noise = noise if given.noise is None else given.noise

    def inks(survey: StrokeSurvey) -> Estimate:
        axes = (np.eye(channels) if colours else gray) * (1 if survey.is_bright else -1)
        polarity, colour = _polarity(survey.is_bright), _rows(axes)
        return Estimate(
            "strokes", polarity, survey.width, noise, colour, survey.contrast, 0, 0, math.inf, ()
        )

    strokes = survey_strokes(sample, gray, given.is_bright) if given.may_be_strokes else None
    if strokes and not strokes.is_bright and strokes.evidence > _PLAIN_TEXT:
        return inks(strokes)
    voters = sample
    if given.scale is not None:
        voters = sample.at(_level_for(given.scale * math.sqrt(2), _VOTE_RADIUS, sample))
    ranked = _ranked_trials(voters, colours, given, tuned)
    if not ranked:
        return replace(blank_estimate(channels), noise=noise)
    votes, winner = ranked[0]
    bright = is_bright(winner)
    significance = significance_of(winner, pixels, sample)
    axes = best_axis(winner) if colours else winner.axes
    if strokes and significance >= 1:
        if _is_page_or_margin(winner):
            marks = survey_strokes(sample, gray, bool(given.is_bright))
            # With no writing to measure, the width is that of the noise.
            return inks(marks if marks.evidence > _CHANCE else replace(marks, width=_PEN))
        odds = _BRIGHT_INK if strokes.is_bright else 1
        if odds * tuned.vote_strokes * (strokes.evidence - _CHANCE) > votes:
            return inks(strokes)

    # Edges and roughness are measured again on the grid that the whole image will be seen on.
    radius = winner.radius_for_all(tuned.vote_second) if given.scale is None else given.scale
    level = _level_for(radius, tuned.working_radius, sample)
    smoothing = smoothing_for(radius, noise / winner.contrast, tuned)
    closer = trial(sample.at(level), radius / 2**level, smoothing, tuned, axes) or winner
    doubts = [NOTHING_FOUND] if significance < 1 else []
    rivals = (is_bright(each) != bright for own, each in ranked[1:] if own > _CLOSE_CALL * votes)
    if not doubts and any(rivals):
        doubts.append(
            "Bright and dark objects are almost equally likely. Set polarity if it is wrong."
        )
    return Estimate(
        "blobs",
        _polarity(bright),
        radius,
        noise,
        _rows(axes),
        closer.contrast,
        closer.edge,
        closer.roughness,
        significance,
        tuple(doubts),
    )


def estimate_scene(
    scene: Scene, scale: GrayScale, pixels: np.ndarray, given: Given, tuned: Constants
) -> Estimate:
    """The estimate in the caller's units."""
    side, span = pixel_side(scene), scale.span
    standard = replace(
        given,
        may_be_strokes=given.may_be_strokes and scene.tiling.shape[0] == 1,
        scale=given.scale and given.scale / side,
        noise=given.noise and given.noise / span,
    )
    sample = sample_of(scene, scale)
    if not sample.levels.size:
        return blank_estimate(scale.zero.size)
    pixels = np.clip((pixels - scale.zero) / span, -1e5, 1e5)
    found = _estimate(sample, pixels, standard, tuned)
    levels = {
        name: getattr(found, name) * span for name in ("noise", "contrast", "edge", "roughness")
    }
    length = (given.scale or found.scale * side) * scene.unit
    return replace(found, scale=length, **levels)
