"""What every pulse network returns."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from pulseseg._core.inputs import check_choice, check_number
from pulseseg._core.threads import run_all
from pulseseg.models._engine.frame_stats import count_pulses, sum_under, summarise_steps
from pulseseg.models._recording import Recording
from pulseseg.models._stimulus import NO_NEURON, Stimulus
lazy from pulseseg.models._thumbnail import shrunk, step_colours, thumbnail_png


def check_steps(steps: int) -> int:
    return check_number("steps", steps, least=1, most=np.iinfo(np.uint16).max, whole=True)


def _times_log(factor: np.ndarray, value: np.ndarray) -> np.ndarray:
    return factor * np.log(np.where(value > 0, value, 1))


class Pulses:
    """Which neuron pulsed at which step, kept at one bit a pixel a step. Steps count from 1.

    Attributes
    ----------
    model : str
        The network's name.
    parameters : dict
        The values that the run used, automatic ones included. They repeat the run when passed to
        the same function with the same image, mask and spacing.
    shape : tuple of int
        The image's shape.
    steps : int
        The number of steps.
    states : dict of float32 arrays
        The variables that `record` named, as each step left them: (step, row, column), or
        (step, pixel) with `record_at`. Step n is at index n - 1. They are 0 outside the mask.
    recorded_pixels : array or None
        The coordinates that `record_at` gave, a row each.

    Examples
    --------
    >>> from pulseseg import models
    >>> pulses = models.pcnn([[1.0, 0.5, 0.0]], beta=0, steps=14)
    >>> pulses
    <Pulses of pcnn: 1×3 pixels, 14 steps, 67% fired>
    >>> pulses.first_fire
    array([[ 7, 14,  0]], dtype=uint8)
    >>> pulses.frame(7)
    array([[ True, False, False]])
    """

    def __init__(
        self,
        model: str,
        parameters: Mapping[str, Any],
        stimulus: Stimulus,
        frames: np.ndarray,
        recording: Recording | None = None,
        skipped_steps: int = 0,
    ) -> None:
        self.states = recording.states(skipped_steps) if recording else {}
        self.recorded_pixels = recording.pixels if recording else None
        self.model = model
        self.steps = len(frames)
        self.parameters = {**parameters, "steps": self.steps, "in_range": stimulus.in_range}
        self.shape: tuple[int, ...] = stimulus.layout.shape[-stimulus.scene.ndim :]
        self._layout, self._sites, self._inside = stimulus.layout, stimulus.sites, stimulus.inside
        self._frames = frames

    def _image(self, volume: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(volume.reshape(self.shape))

    def _summary(self, *, counting: bool) -> np.ndarray:
        sites = self._layout.sites(np.min_scalar_type(self.steps))
        run_all(
            lambda band: summarise_steps(self._frames, sites, counting, *band), self._layout.bands()
        )
        return self._image(self._layout.view(sites))

    @cached_property
    def stimulus(self) -> np.ndarray:
        """The image as the neurons saw it: float32 from 0 to 1, and 0 outside the mask."""
        sites = self._layout.view(self._sites)
        return self._image(np.where(sites == NO_NEURON, 0, sites))

    @cached_property
    def first_fire(self) -> np.ndarray:
        """The step of each pixel's first pulse, 0 for never: uint8, or uint16 past 255 steps."""
        return self._summary(counting=False)

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of pulses of each pixel, with the type of `first_fire`."""
        return self._summary(counting=True)

    @cached_property
    def signature(self) -> np.ndarray:
        """The number of pulses in each step; step n is at index n - 1."""
        counts = np.empty(self.steps, np.int64)
        count_pulses(self._frames, counts)
        return counts

    def frame(self, n: int) -> np.ndarray:
        """The pixels that pulsed at step `n`, as a bool image."""
        check_number("the step", n, least=1, most=self.steps, whole=True)
        return self._image(self._layout.unpack(self._frames[n - 1]))

    def frames(self) -> Iterator[np.ndarray]:
        """Every frame in turn, each made when it is asked for."""
        return map(self.frame, range(1, self.steps + 1))

    def best_step(self, criterion: str = "cross-entropy") -> int:
        """The step whose frame best splits the image in two; the earliest, if several tie.

        Parameters
        ----------
        criterion : {"cross-entropy", "entropy"}
            "cross-entropy" takes the least cross-entropy between the stimulus and its two-level
            copy, in which the pulsing and the silent pixels each have their mean. The pulsing
            pixels may be the bright or the dark ones. "entropy" takes the frame nearest to an even
            split, whatever the image shows.
        """
        check_choice("criterion", criterion, ("cross-entropy", "entropy"))
        pixels = np.bitwise_count(self._inside).sum(dtype=np.int64)
        if criterion == "entropy":
            return int(np.argmin(abs(2 * self.signature - pixels))) + 1
        sums, whole = np.zeros(self.steps), np.zeros(1)
        sum_under(self._frames, self._sites, sums)
        sum_under(self._inside[None], self._sites, whole)
        # The cross-entropy is a constant less this.
        fit = sum(
            _times_log(mass, mass / np.maximum(count, 1))
            for mass, count in ((sums, self.signature), (whole - sums, pixels - self.signature))
        )
        return int(np.argmax(fit)) + 1

    def best_frame(self, criterion: str = "cross-entropy") -> np.ndarray:
        """The frame of `best_step`."""
        return self.frame(self.best_step(criterion))

    def __repr__(self) -> str:
        fired = np.bitwise_count(np.bitwise_or.reduce(self._frames)).sum()
        share = fired / max(1, np.bitwise_count(self._inside).sum())
        size = "×".join(map(str, self.shape))
        return f"<Pulses of {self.model}: {size} pixels, {self.steps} steps, {share:.0%} fired>"

    def _repr_png_(self) -> bytes:
        # Where all fire at the first step, how often they fire says more.
        shown = shrunk(self.first_fire if self.first_fire.max() > 1 else self.counts)
        return thumbnail_png(step_colours(shown, int(shown.max())))
