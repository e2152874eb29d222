"""The lines that a run ends with: what was done, and what came out empty or doubtful."""

import math
from itertools import groupby
from numbers import Real

from pulseseg.cli.batch.records import FrameResult, Job, JobConfig, Outcome
from pulseseg.cli.console import counted, listed, shown

_MOST_EMPTY_FILES_NAMED = 50
_MOST_DOUBTS_TOLD = 5


def _frame_noun(outcome: Outcome) -> str:
    return "page" if outcome.are_pages else "frame"


def title_of(job: Job, outcome: Outcome, result: FrameResult) -> str:
    number = result.frame + outcome.are_pages
    place = f", {_frame_noun(outcome)} {number}" * (outcome.frames > 1)
    return f"{job.name}{place}" + f" ({result.labels_name})" * bool(result.labels_name)


def facts_of(result: FrameResult) -> dict[str, float | str]:
    """The estimates, each as a number or as words."""

    def plain(value: object) -> float | str:
        if isinstance(value, Real):
            return float(value)
        return (
            " ".join(shown(plain(each)) for each in value)
            if isinstance(value, tuple | list)
            else str(value)
        )

    return {name: plain(value) for name, value in result.estimates.items() if value is not None}


def _in_ranges(numbers: list[int]) -> str:
    """Such as "2, 5-7"."""
    stretches = (
        [number for _, number in group]
        for _, group in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    )
    return ", ".join(f"{each[0]}" + f"-{each[-1]}" * (len(each) > 1) for each in stretches)


class Tally:
    def __init__(self, jobs: int) -> None:
        self.jobs = jobs
        self.failures: list[str] = []
        self.kept = self.pictures = self.empty = self.doubtful = 0
        self._empty_files: list[str] = []
        self._empty_frames: dict[str, list[int]] = {}
        self._doubts: list[str] = []
        self._amount = self._pixels = 0
        self._latest: tuple[Job, Outcome, FrameResult] | None = None

    @property
    def done(self) -> int:
        return self.jobs - len(self.failures)

    def add(self, job: Job, outcome: Outcome, result: FrameResult) -> None:
        self.pictures += 1
        self._amount += result.amount
        self._pixels += math.prod(result.shape)
        self._latest = job, outcome, result
        title = title_of(job, outcome, result)
        if result.amount == 0:
            self.empty += 1
            if outcome.frames == 1:
                self._empty_files.append(title)
            else:
                is_page = outcome.are_pages
                heading = f"{'Blank pages' if is_page else 'Empty frames'} of {job.name}"
                heading += f" ({result.labels_name})" * bool(result.labels_name)
                self._empty_frames.setdefault(heading, []).append(result.frame + is_page)
        elif result.doubts:
            self.doubtful += 1
        # Among many, it is enough that an empty one is named.
        is_told = result.amount or self.jobs == outcome.frames == 1
        if result.doubts and is_told and len(self._doubts) < _MOST_DOUBTS_TOLD:
            self._doubts.append(f"Doubtful: {title}: {' '.join(result.doubts)}")

    def notes(self) -> list[str]:
        lines = [f"{title}: {_in_ranges(frames)}" for title, frames in self._empty_frames.items()]
        if self._empty_files and self.pictures > 1:
            lines.append(f"Empty: {listed(self._empty_files, _MOST_EMPTY_FILES_NAMED)}")
        more = self.doubtful - len(self._doubts)
        rest = f"Doubtful: {more:,} more, which --report and --image-table list"
        return lines + self._doubts + [rest] * (more > 0)

    def _flagged(self) -> str:
        counts = {"empty": self.empty, "doubtful": self.doubtful}
        return "".join(f", {count:,} {word}" for word, count in counts.items() if count)

    def of_all(self, config: JobConfig) -> str:
        """Such as "14 files segmented, 4 empty."."""
        failed, verb = len(self.failures), "segmented" if config.task else "measured"
        noun = "image" if self._latest and self._latest[0].input.channel_files else "file"
        line = f"{counted(self.done - self.kept, noun)} {verb}"
        line += f", {self.kept:,} kept" * bool(self.kept) + f", {failed:,} failed" * bool(failed)
        if self.pictures != self.done and self._flagged():
            return f"{line}; of {counted(self.pictures, 'picture')}{self._flagged()}."
        return f"{line}{self._flagged()}."

    def of_one(self) -> str:
        """The line for a run on one input."""
        assert self._latest
        job, outcome, latest = self._latest
        task = job.config.task
        if task and task.result == "mask":
            found = f"{self._amount / self._pixels:.1%} {task.name}"
        else:
            found = counted(self._amount, task.noun if task else "object")
        if outcome.frames > 1:
            found += f" in {counted(outcome.frames, _frame_noun(outcome))}"
        elif len(latest.shape) == 3:
            found += f" in a volume of {counted(latest.shape[0], 'plane')}"
        if outcome.frames == 1 and (facts := facts_of(latest)):
            found += f" ({', '.join(f'{name} {shown(value)}' for name, value in facts.items())})"
        ending = f", {'kept' if outcome.is_kept else 'saved'} as {job.output}" if task else ""
        return f"{job.name}: {found}{self._flagged()}{ending}"
